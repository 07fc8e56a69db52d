"""Small PyTorch programs of many kinds: torch_workloads.py KIND. Each prints its result."""

import os
import sys
import time

import torch
from torch import nn


def network():
    return nn.Sequential(nn.Conv2d(3, 24, 3), nn.BatchNorm2d(24), nn.ReLU(), nn.Conv2d(24, 32, 3),
                         nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 4))


def images():
    return torch.randn(2, 3, 32, 32)


def infer(model, *inputs):
    with torch.no_grad():
        return [model(*inputs) for _ in range(4)][-1]


def eager():
    return infer(network().eval(), images())


def script():
    return infer(torch.jit.optimize_for_inference(torch.jit.script(network().eval())), images())


def graph_fusion():
    torch.jit.enable_onednn_fusion(True)
    return infer(torch.jit.freeze(torch.jit.trace(network().eval(), images())), images())


def compiled():
    return infer(torch.compile(network().eval(), options={"freezing": True}), images())


def int8():
    quantization = torch.ao.quantization
    torch.backends.quantized.engine = "onednn"
    model = nn.Sequential(quantization.QuantStub(), network(), quantization.DeQuantStub()).eval()
    quantization.fuse_modules(model[1], [["0", "1", "2"], ["3", "4"]], inplace=True)
    model.qconfig = quantization.get_default_qconfig("onednn")
    quantization.prepare(model, inplace=True)(images())
    return infer(quantization.convert(model, inplace=True), images())


def autocast():
    with torch.autocast("cpu"):
        return eager().float() + eager().sum()


def lstm():
    return infer(nn.LSTM(32, 64).eval(), torch.randn(20, 8, 32))[0]


def attention():
    half = torch.randn(2, 4, 256, 64).to(torch.bfloat16)
    return sum(infer(nn.functional.scaled_dot_product_attention, x, x, x).float()
               for x in (half, half.float()))


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
    return loss


class Smoothed(torch.utils.data.Dataset):
    """Its workers run oneDNN too."""

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return nn.functional.conv2d(images(), torch.ones(3, 3, 5, 5) / 75)[0]


def workers():
    return train(network(), torch.utils.data.DataLoader(Smoothed(), batch_size=2, num_workers=2))


def distributed():
    torch.distributed.init_process_group("gloo")
    loss = train(nn.parallel.DistributedDataParallel(network()), [images() for _ in range(3)])
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    time.sleep(0.5)  # Gloo's threads abort the process if they free a tensor while Python ends
    return loss


if __name__ == "__main__":
    torch.manual_seed(0)
    result = globals()[sys.argv[1]]()
    os.write(1, f"result {float(result.detach().double().abs().sum())!r}\n".encode())
