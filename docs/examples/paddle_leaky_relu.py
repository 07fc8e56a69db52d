"""A small network in Paddle's predictor. With the argument "off", leaky_relu is not on oneDNN."""

import os
import sys
import tempfile

import numpy

# Only the older program format lets a config choose the ops that run on oneDNN.
os.environ["FLAGS_enable_pir_api"] = "0"

import paddle  # noqa: E402
from paddle import inference, nn  # noqa: E402

paddle.seed(1)
layers = []
for inputs in (3, 32, 32, 32):
    layers += [nn.Conv2D(inputs, 32, 1, bias_attr=False), nn.MaxPool2D(2, 1), nn.LeakyReLU(0.2)]
model = nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1))
model.eval()
with tempfile.TemporaryDirectory() as folder:
    paddle.jit.save(model, f"{folder}/net", [paddle.static.InputSpec([4, 3, 96, 96])])
    config = inference.Config(f"{folder}/net.pdmodel", f"{folder}/net.pdiparams")
    config.disable_glog_info()
    if sys.argv[1:] == ["off"]:
        config.set_mkldnn_op({"conv2d", "pool2d"})
    predictor = inference.create_predictor(config)

images = predictor.get_input_handle(predictor.get_input_names()[0])
for _ in range(100):
    images.copy_from_cpu(numpy.ones((4, 3, 96, 96), "f4"))
    predictor.run()
print(f"{predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu().sum():.3f}")
