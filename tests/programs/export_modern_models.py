"""Writes transformers, a detector and int8 models, with inputs and ONNX Runtime's outputs.

Usage: export_modern_models.py small|full MODEL-EXPORTER[-static|-unsigned|-dynamic]...

EXPORTER is dynamo, legacy, or old for the legacy one at opset 14, which has neither Gelu nor
LayerNormalization. Each case gets a folder with model.onnx, input_NAME.npy and expected_N.npy.
"""

import sys
from pathlib import Path

import numpy
import onnxruntime
import torch
import torchvision
import transformers
from onnxruntime import quantization

IS_SMALL = sys.argv[1] == "small"
SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4,
         "intermediate_size": 128} if IS_SMALL else {}
TOKENS, PIXELS = (24, 64) if IS_SMALL else (128, 224)


class TextModel(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


def text(batch, tokens):
    mask = torch.ones(batch, tokens, dtype=torch.int64)
    mask[-1, -5:] = 0
    return {"input_ids": torch.randint(0, 500, (batch, tokens)), "attention_mask": mask}


def calibrated(model, pixels):
    """One batch sets the running statistics, without which the signal dies out."""
    model.eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = 1.0
    with torch.no_grad():
        model(torch.rand(8, 3, pixels, pixels))
    return model


def build(name):
    """The model, and what makes its inputs for a batch size."""
    words = {"vocab_size": 500} if IS_SMALL else {}
    if name == "bert":
        model = transformers.BertModel(transformers.BertConfig(**SIZES, **words))
    elif name == "gpt2":
        sizes = {"n_embd": 64, "n_layer": 2, "n_head": 4} if IS_SMALL else {}
        config = transformers.GPT2Config(use_cache=False, **sizes, **words)
        model = transformers.GPT2LMHeadModel(config)
    elif name == "llama":
        config = transformers.LlamaConfig(use_cache=False, **SIZES, **words)
        model = transformers.LlamaForCausalLM(config)
    elif name == "vit":
        model = transformers.ViTModel(transformers.ViTConfig(image_size=PIXELS, **SIZES))
    elif name == "ssdlite":
        model = torchvision.models.detection.ssdlite320_mobilenet_v3_large(
            weights_backbone=None, num_classes=5 if IS_SMALL else 91,
            score_thresh=0.3 if IS_SMALL else 0.02)
        return calibrated(model, 320), lambda batch: {"images": torch.rand(1, 3, 320, 320)}
    else:
        model = calibrated(getattr(torchvision.models, name)(), PIXELS)
    # They start at 0 and 1, which would hide a mistake in their use.
    for key, parameter in model.named_parameters():
        if parameter.dim() == 1 and not isinstance(model, torchvision.models.ResNet):
            parameter.data += 0.05 * torch.randn_like(parameter)
    if name in ("bert", "gpt2", "llama"):
        return TextModel(model), lambda batch: text(batch, TOKENS + 8 * (batch - 1))
    return model, lambda batch: {"x": torch.rand(batch, 3, PIXELS, PIXELS)}


def export(name, exporter, model, inputs, path):
    example = inputs(2)
    axes = {key: {0: "batch", **({1: "tokens"} if value.dim() == 2 else {})}
            for key, value in example.items()}
    options = {"dynamic_shapes": list(axes.values())} if exporter == "dynamo" else {
        "dynamic_axes": axes, "opset_version": 14 if exporter == "old" else 20}
    torch.onnx.export(model.eval(), tuple(example.values()), path, input_names=list(example),
                      dynamo=exporter == "dynamo", **({} if name == "ssdlite" else options))


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.batches = iter([{key: x.numpy() for key, x in inputs(1).items()} for _ in range(4)])

    def get_next(self):
        return next(self.batches, None)


def run(path, feed):
    return onnxruntime.InferenceSession(path).run(None, feed)


for case in sys.argv[2:]:
    name, exporter, *quantizer = case.split("-")
    torch.manual_seed(0)
    model, inputs = build(name)
    folder, source = Path(case), Path(f"{name}-{exporter}/model.onnx")
    for made in (folder, source.parent):
        made.mkdir(exist_ok=True)
    if not source.exists():
        export(name, exporter, model, inputs, source)
    # Without VNNI, sums of products of full 8-bit weights overflow, in ONNX Runtime too.
    options = {"per_channel": True, "reduce_range": True}
    if quantizer == ["static"]:
        quantization.quantize_static(source, folder / "model.onnx", Calibration(inputs), **options)
    elif quantizer == ["unsigned"]:
        quantization.quantize_static(source, folder / "model.onnx", Calibration(inputs), **options,
                                     activation_type=quantization.QuantType.QUInt8)
    elif quantizer == ["dynamic"]:
        quantization.quantize_dynamic(source, folder / "model.onnx", **options)
    torch.manual_seed(1)
    feed = {key: x.numpy() for key, x in inputs(1).items()}
    for key, array in feed.items():
        numpy.save(folder / f"input_{key}.npy", array)
    for i, array in enumerate(run(folder / "model.onnx", feed)):
        numpy.save(folder / f"expected_{i}.npy", array)
    if quantizer:
        numpy.save(folder / "f32.npy", run(source, feed)[0])
