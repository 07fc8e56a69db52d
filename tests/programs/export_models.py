"""Writes NAME.onnx, NAME.in.npy and NAME.out.npy; ONNX Runtime gives the outputs if present."""

import importlib.util
import sys

import numpy
import torch
import torchvision

torch.manual_seed(0)
for case in sys.argv[1:]:
    name, exporter = case.split("-")
    if name == "vit":
        model = torchvision.models.VisionTransformer(224, 32, 3, 4, 128, 256)
        torch.nn.init.normal_(model.heads.head.weight)
    else:
        model = getattr(torchvision.models, name)()
        # One batch sets the running statistics, without which the signal dies out.
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        with torch.no_grad():
            model(torch.randn(4, 3, 224, 224))
    x = torch.randn(2, 3, 224, 224)
    options = {} if torch.__version__.startswith("1.") else {"dynamo": exporter == "dynamo"}
    torch.onnx.export(model.eval(), (x,), f"{case}.onnx", input_names=["x"],
                      dynamic_axes={"x": {0: "batch"}}, **options)
    x = torch.randn(3, 3, 224, 224)
    if importlib.util.find_spec("onnxruntime"):
        import onnxruntime
        expected = onnxruntime.InferenceSession(f"{case}.onnx").run(None, {"x": x.numpy()})[0]
    else:
        expected = model(x).detach().numpy()
    numpy.save(f"{case}.in.npy", x.numpy())
    numpy.save(f"{case}.out.npy", expected)
