"""`run --train`, `train` and `verify`."""

import gzip
import json
import struct
from pathlib import Path

import numpy
import pytest
from harness import PROGRAMS, opscope, report, result, rows, run_model, save_model

FASHION = Path("/usr/share/datasets/fashion-mnist")
IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def stripes(shape=(20, 24), count=100):
    """Three classes, told by which third of the image is bright."""
    Path("data").mkdir(exist_ok=True)
    random = numpy.random.default_rng(0)
    for name in ("train", "t10k"):
        labels = random.integers(0, 3, count, dtype="uint8")
        images = random.integers(0, 60, (count, *shape), dtype="uint8")
        for image, label in zip(images, labels):
            image[6 * label:6 * label + 6] += 150
        Path(f"data/{name}-images-idx3-ubyte").write_bytes(idx(images))
        Path(f"data/{name}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(labels)))
    return "data"


def test_a_training_step_has_rows_for_each_pass(runner):
    run_model("mnist", "--train", "--steps", 4, "--batch", 8, runner=runner)
    calls = {name: row["calls"] // 4 for name, row in rows().items()}
    assert calls == {"Conv": 2, "Relu": 2, "MaxPool": 2, "Flatten": 1, "Gemm": 1,
                     "SoftmaxCrossEntropy": 1, "GemmGrad": 1, "FlattenGrad": 1, "MaxPoolGrad": 2,
                     "ReluGrad": 2, "ConvGrad": 2, "Adam": 6}
    directions = {(row["op"], row["direction"]) for row in report("--by", "op,direction")["rows"]}
    assert {("FlattenGrad", "backward"), ("ConvGrad", "backward")} <= directions


def test_changing_weights_are_not_called_waste(runner):
    run_model("resnet50", "--train", "--steps", 4, "--shape", "input=2x3x64x64", "--preset",
              "eager", runner=runner)
    conversions = result("layouts", "t.opscope")["rows"]
    assert {row["role"] for row in conversions} == {"weights", "activation", "gradient"}
    assert not any(row["avoidable_ms_per_step"] for row in conversions if row["role"] == "weights")
    found = {row["id"] for row in result("advise", "t.opscope")["rows"]}
    assert "layout-round-trips" in found and not found & {"weights-reordered", "missed-fusion"}


@pytest.mark.parametrize("cache", ["keep", "library"])
def test_a_shape_already_seen_never_misses_the_cache(runner, cache):
    # 100 images in batches of 32: three full steps and a short one, in each epoch.
    result("train", "mnist", "--data", stripes(), "--batch", 32, "--epochs", 2, "--cache", cache,
           "-o", "t.opscope", "--trace-steps", "3:7", "--runner", runner)
    assert report()["totals"]["steps"] == 4 and rows()["ConvGrad"]["calls"] == 8
    assert report("--steps", "0:1")["totals"]["cache_misses"] > 0
    later = report("--steps", "1:")["totals"]
    assert later["cache_misses"] == 0 and (later["cache_hits"] > 0) == (cache == "library")


@pytest.mark.parametrize("model", "mnist resnet50 mobilenet_v1 mobilenet_v2 generator".split())
def test_verify_passes_on_the_built_in_models(runner, model):
    shape = ["--batch", 4] if model == "mnist" else ["--shape", "input=2x3x64x64"]
    found = result("verify", model, "--train", *shape, "--fuse", "on", "--runner", runner)
    assert found["totals"]["ok"] and 0 < found["totals"]["max_error"] < 1e-3
    assert {row["pass"] for row in found["rows"]} == {"forward", "backward"}


def test_verify_names_the_layer_with_a_wrong_gradient():
    found = result("verify", "mnist", "--train", status=1,
                   env={"LD_PRELOAD": str(PROGRAMS / "wrong_gradient.so"),
                        "ASAN_OPTIONS": "verify_asan_link_order=0"})
    bad = [(row["layer"], row["pass"]) for row in found["rows"] if not row["ok"]]
    assert bad == [("conv2", "backward")] and found["totals"]["first_diverging"] == "conv2"


@pytest.mark.skipif(not FASHION.exists(), reason="dataset-fashion-mnist is not installed")
def test_both_back_ends_learn_fashion_alike():
    found = result("verify", "mnist", "--data", FASHION, "--limit", 2000, "--epochs", 2)
    first, last = found["epochs"]
    assert last["onednn_loss"] < first["onednn_loss"] and last["onednn_top1"] > 0.7
    assert last["onednn_loss"] == pytest.approx(last["reference_loss"], rel=0.02)
    assert last["onednn_top1"] == pytest.approx(last["reference_top1"], abs=0.02)
    assert len(found["curve"]) == 2 * 32


@pytest.mark.parametrize("model", ["mnist", "mobilenet_v2", "generator"])
def test_models_fit_the_datas_size_channels_and_classes(model):
    found = result("train", model, "--data", stripes((20, 24, 3)), "--batch", 25, "--epochs", 4)
    assert found["totals"]["steps"] == 16
    assert found["rows"][-1]["loss"] < 0.7 * found["rows"][0]["loss"]
    assert found["rows"][-1]["top5"] == (None if model == "generator" else 1)


def test_accuracy_is_that_of_the_models_scores():
    from onnx import helper, numpy_helper
    weights = numpy.random.default_rng(1).normal(size=(480, 9)).astype("float32") / 20
    model = save_model([helper.make_node("Gemm", ["x", "w"], ["y"])], ("n", 480),
                       [numpy_helper.from_array(weights, "w")])
    row = result("train", model, "--data", stripes(), "--lr", 0)["rows"][0]
    train, test = (numpy.fromfile(f"data/{name}-images-idx3-ubyte", "uint8", offset=16)
                   for name in ("train", "t10k"))
    labels = numpy.frombuffer(gzip.open("data/t10k-labels-idx1-ubyte.gz").read()[8:], "uint8")
    scores = (test.reshape(100, -1) - train.mean()) / train.std() @ weights
    own = scores[numpy.arange(100), labels]
    places = (scores > own[:, None]).sum(1)
    assert (row["top1"], row["top5"]) == ((places < 1).mean(), (places < 5).mean())
    losses = numpy.log(numpy.exp(scores).sum(1)) - own
    assert row["test_loss"] == pytest.approx(losses.mean(), 1e-5)


@pytest.mark.parametrize("name, damage, cause", [
    (IMAGES, None, "no file of training images"),
    (IMAGES, lambda data: data[:-5], "needs 48000 bytes, and it has 47995"),
    (IMAGES, lambda data: data[:6], "cut short in the IDX header"),
    (IMAGES, lambda data: data + b"x", "longer than its shape"),
    (IMAGES, lambda data: b"<html>" + data, "not an IDX file"),
    (IMAGES, lambda data: data[:4] + b"\x7f" + data[5:], "cut short"),
    (IMAGES, lambda data: idx(numpy.zeros((100, 28, 28), "uint8")), "training images are 28x28"),
    (LABELS + ".gz", lambda data: data[:-12], LABELS),
    (LABELS + ".gz", lambda data: idx(numpy.zeros(99, "uint8")), "has 99 labels")])
def test_bad_data_is_refused(name, damage, cause):
    path = Path(stripes()) / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    done = opscope("train", "mnist", "--data", "data", status=2)
    assert cause in done.stderr and "data" in done.stderr and done.stdout == ""


def test_an_op_without_a_backward_pass_is_named():
    from onnx import helper, numpy_helper
    model = save_model([helper.make_node("Gemm", ["x", "w"], ["h"]),
                        helper.make_node("Erf", ["h"], ["y"], name="odd")], (2, 4),
                       [numpy_helper.from_array(numpy.ones((4, 3), "float32"), "w")])
    assert "'odd' (Erf) has no backward pass" in opscope("run", model, "--train", status=2).stderr
    assert "--lr needs --train" in opscope("run", model, "--lr", 1, status=2).stderr
    assert json.loads(opscope("verify", model, "--format", "json").stdout)["totals"]["ok"]


def small_model(nodes, shape, **weights):
    helper = pytest.importorskip("onnx.helper")
    numpy_helper = pytest.importorskip("onnx.numpy_helper")
    return save_model([helper.make_node(*words) for words in nodes], shape,
                      [numpy_helper.from_array(values.astype("float32"), name)
                       for name, values in weights.items()])


def test_running_statistics_do_not_move_a_scale_that_was_merged_with_them():
    model = small_model([("BatchNormalization", ["x", "ones", "zeros", "zeros", "ones"], ["y"])],
                        (4, 3, 4, 4), ones=numpy.ones(3), zeros=numpy.zeros(3))
    run_model(model, "--train", "--lr", 0, "--steps", 3)
    assert numpy.load("out/weight_ones.npy").tolist() == [1, 1, 1]
    assert numpy.load("out/weight_zeros.npy").tolist() == [0, 0, 0]


@pytest.mark.parametrize("first, name", [
    ([("MatMul", ["x", "u"], ["b"])], "MatMul"),
    ([("Gemm", ["x", "u"], ["a"]), ("Split", ["a"], ["unread", "b"])], "Split")])
def test_no_weight_goes_untrained_in_silence(first, name):
    model = small_model([*first, ("Gemm", ["b", "v"], ["y"])], (2, 3), u=numpy.ones((3, 3)),
                        v=numpy.ones((3, 3)))
    assert f"({name}) has no backward pass" in run_model(model, "--train", status=2).stderr


def test_one_column_is_a_regression():
    model = small_model([("Gemm", ["x", "w"], ["y"])], (2, 1), w=numpy.ones((1, 1)))
    numpy.save("x.npy", numpy.array([[1], [3]], "float32"))
    numpy.save("target.npy", numpy.zeros((2, 1), "float32"))
    run_model(model, "--train", "--steps", 1, "--input", "x=x.npy", "--target", "target.npy")
    assert numpy.load("out/loss.npy") == (1 + 9) / 2


def test_a_model_that_computes_nothing_is_not_verified():
    model = small_model([("Identity", ["x"], ["y"])], (2, 3))
    assert "nothing to verify" in opscope("verify", model, status=2).stderr
