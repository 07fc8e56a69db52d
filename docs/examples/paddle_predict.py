"""Runs a small convolutional network in Paddle's predictor, on strips of varying width."""

import tempfile
from typing import Any

import numpy
import paddle
from paddle import inference, nn
from workload import SEED, chance, serve

paddle.seed(1)
layers = []
for inputs, outputs in ((3, 32), (32, 64), (64, 128), (128, 128)):
    layers += [nn.Conv2D(inputs, outputs, 3, padding=1), nn.LeakyReLU(), nn.MaxPool2D(2)]
model = nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(128, 40))
model.eval()
with tempfile.TemporaryDirectory() as folder:
    paddle.jit.save(model, f"{folder}/net", [paddle.static.InputSpec([4, 3, 32, None])])
    config = inference.Config(f"{folder}/net.json", f"{folder}/net.pdiparams")
    predictor = inference.create_predictor(config)
noise = numpy.random.default_rng(SEED)


def scores(strip: Any) -> Any:
    return predictor.run([paddle.to_tensor(strip)])[0].numpy()


serve(scores, lambda: noise.random((4, 3, 32, chance.randrange(64, 400)), "f4"), 40)
