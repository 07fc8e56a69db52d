"""Small Paddle programs: paddle_workloads.py KIND [PYTHON], where PYTHON may change `config`."""

import os
import sys
import tempfile

import numpy
import paddle
from paddle import inference, nn

STEPS = 8


class RunningSum(nn.Layer):
    """It has no oneDNN kernel."""

    def forward(self, x):
        return paddle.cumsum(x, 3)


def network():
    paddle.seed(0)
    return nn.Sequential(
        ("first", nn.Conv2D(3, 32, 3, bias_attr=False)), ("sum", RunningSum()),
        ("second", nn.Conv2D(32, 32, 3, bias_attr=False)), ("pool", nn.AdaptiveAvgPool2D(1)),
        ("flat", nn.Flatten()), ("head", nn.Linear(32, 4)))


def image(width=64):
    return numpy.random.default_rng(width).random((4, 3, 48, width), "f4")


def train():
    model = network()
    optimizer = paddle.optimizer.SGD(1e-4, model.parameters())
    for _ in range(STEPS):
        loss = model(paddle.to_tensor(image())).mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
    print("result", float(loss))


def profiled():
    with paddle.profiler.Profiler(on_trace_ready=lambda own: own.export("own.json"),
                                  targets=[paddle.profiler.ProfilerTarget.CPU]):
        train()


def infer(change=lambda model: model):
    model, x = network(), paddle.to_tensor(image())
    model.eval()
    names = {"paddle": paddle, "model": change(model), "x": x}
    exec(" ".join(sys.argv[2:]), names)
    for _ in range(STEPS):
        y = names["model"](x)
    print("result", float(y.sum()))


def translated():
    infer(paddle.jit.to_static)


def predict(widths=(64,) * STEPS):
    model = network()
    model.eval()
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(model, f"{folder}/net", [paddle.static.InputSpec([4, 3, 48, None])])
        ending = "json" if os.path.exists(f"{folder}/net.json") else "pdmodel"
        config = inference.Config(f"{folder}/net.{ending}", f"{folder}/net.pdiparams")
        exec(" ".join(sys.argv[2:]))
        predictor = inference.create_predictor(config)
    source = predictor.get_input_handle(predictor.get_input_names()[0])
    result = predictor.get_output_handle(predictor.get_output_names()[0])
    for width in widths:
        source.copy_from_cpu(image(width))
        predictor.run()
    print("result", result.copy_to_cpu().sum())


def twelve_widths():
    predict([*range(200, 212)] * 4)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
