"""The runner's numbers against PyTorch's and ONNX Runtime's."""

import numpy
import pytest
from harness import ROOT, python_with, relative_error, rows, run, run_model, runner_alone

CNNS = ["resnet50", "mobilenet_v2", "mobilenet_v3_small"]
OTHER = "pytorch"
SETTINGS = [[], ["--fuse", "on"], ["--preset", "eager"], ["--backend", "reference"],
            ["--layout", "nhwc", "--fuse", "on"], ["--layout", "nchw"]]


@pytest.fixture(scope="module", params=["debian", "other"])
def exported(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    if request.param == "debian":
        python, cases = python_with("torchvision"), [f"{name}-script" for name in CNNS]
    else:
        python = python_with("onnxruntime", OTHER)
        cases = [f"{name}-dynamo" for name in [*CNNS, "vit"]] + ["vit-script"]
    run(python, ROOT / "tests/programs/export_models.py", *cases, cwd=folder)
    return [folder / case for case in cases]


def test_torchvision_models(exported, runner):
    for model in exported:
        for settings in SETTINGS[:4]:
            run_model(f"{model}.onnx", "--input", f"x={model}.in.npy", "--steps", 1, *settings,
                      runner=runner)
            error = relative_error(numpy.load("out/output_0.npy"), numpy.load(f"{model}.out.npy"))
            assert error < 1e-3, (model.name, settings)
        if model.name == "resnet50-dynamo":
            assert rows("--by", "layer")["layer3.2.conv1"]["calls"] == 1


@pytest.fixture(scope="module")
def random_graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    run(python_with("onnxruntime", OTHER), ROOT / "tests/programs/random_graphs.py", 200,
        cwd=folder)
    return [folder / str(index) for index in range(200)]


def test_random_graphs(random_graphs, runner):
    wrong = []
    for graph in random_graphs:
        for settings in SETTINGS:
            words = [f"{name[2:]}={value}" for name, value in zip(settings[::2], settings[1::2])]
            run(*runner_alone(runner, f"model={graph}.onnx", f"input={graph}.in.npy", "steps=2",
                              "save-outputs=out", *words))
            for i, expected in enumerate(numpy.load(f"{graph}.out.npz").values()):
                if not relative_error(numpy.load(f"out/output_{i}.npy"), expected) < 1e-4:
                    wrong.append((graph.name, *settings))
    assert wrong == []
