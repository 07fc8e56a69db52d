"""`opscope run`: its switches, and what it does with bad input."""

import os
import resource
from pathlib import Path

import numpy
import pytest
from harness import (BUILD, events, opscope, relative_error, report, rows, run, run_model,
                     runner_alone, save_model)

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnx.numpy_helper")
pytest.importorskip("onnx.helper")
node = onnx.helper.make_node
SMALL = ["--shape", "input=1x3x64x64"]


def calls(*words):
    return {name: row["calls"] for name, row in rows(*words).items()}


def steady():
    return report("--steps", "1:2")["totals"]


def weight(values, dtype="float32", name="w"):
    return onnx.numpy_helper.from_array(numpy.array(values, dtype), name)


def refusal(model, *words, **options):
    done = opscope("run", model, *words, status=2, **options)
    assert done.stdout == "" and not list(Path().glob("*.opscope"))
    return done.stderr


@pytest.mark.parametrize("model, expected", [
    ("mnist", {"Conv": 2, "Relu": 2, "MaxPool": 2, "Gemm": 1}),
    ("resnet50", {"Conv": 53, "BatchNormalization": 53, "Relu": 49, "Add": 16}),
    ("mobilenet_v1", {"Conv": 27, "BatchNormalization": 27, "Clip": 27}),
    ("mobilenet_v2", {"Conv": 52, "Clip": 35, "Add": 10}),
    ("generator", {"Conv": 4, "LeakyRelu": 4, "ConvTranspose": 4, "BatchNormalization": 3,
                   "Relu": 3, "Tanh": 1})])
def test_no_switch_changes_a_built_in_models_outputs(runner, model, expected):
    shape = ["--batch", 3] if model == "mnist" else SMALL
    run_model(model, *shape, "--backend", "reference", "--steps", 1, runner=runner)
    assert expected.items() <= calls().items()
    assert report()["totals"]["exec_calls"] == 0
    truth = numpy.load("out/output_0.npy")
    assert 0.01 < truth.std() < 100
    for switches in ("--layout propagate", "--layout nchw", "--layout nhwc --cache clear",
                     "--preset eager", "--preset tuned", "--preset eager --fuse on",
                     "--fuse on --layout nhwc --weights every-call --threads 1",
                     "--fuse on --reference-ops relu,clip,add"):
        run_model(model, *shape, "--steps", 2, *switches.split(), runner=runner)
        assert relative_error(numpy.load("out/output_0.npy"), truth) < 1e-4, switches


def test_the_cache_switch(runner):
    totals = {}
    for mode in ("keep", "library", "clear"):
        run_model("mnist", "--cache", mode, "--steps", 3, runner=runner)
        totals[mode] = steady()
    assert totals["keep"]["create_calls"] == 0
    assert totals["library"]["cache_hits"] == totals["library"]["exec_calls"]
    assert totals["clear"]["cache_misses"] == totals["clear"]["exec_calls"]


def test_the_weights_layout_and_fuse_switches(runner):
    def reorders(*switches):
        run_model("resnet50", *SMALL, "--steps", 2, *switches, runner=runner)
        return steady()["reorder_calls"]
    assert reorders() <= 2
    assert 53 <= reorders("--weights", "every-call") <= 56
    assert reorders("--layout", "eager") >= 2 * 53 - 1
    assert reorders("--layout", "nchw") == 0
    assert reorders("--preset", "tuned", "--layout", "propagate") <= 2
    assert not {"Relu", "Add", "BatchNormalization"} & set(calls())
    assert all(event["op"] and event["layer"] for event in events() if event["kind"] == "exec")


def test_a_reference_op_shows_its_cost_and_the_reorders_around_it(runner):
    run_model("generator", *SMALL, "--steps", 2, runner=runner)
    before = calls("--by", "op,primitive", "--steps", "1")
    assert before["LeakyRelu / eltwise"] == 4 and "LeakyRelu / reorder" not in before
    run_model("generator", *SMALL, "--steps", 2, "--reference-ops", "leaky_relu", runner=runner)
    after = calls("--by", "op,primitive", "--steps", "1")
    assert "LeakyRelu / eltwise" not in after and after["LeakyRelu / reorder"] == 4
    assert after["Conv / reorder"] == before.get("Conv / reorder", 0) + 3
    leaky = rows()["LeakyRelu"]
    assert leaky["total_ms"] > leaky["onednn_ms"] == leaky["reorder_ms"] > 0


def test_steps_warmup_threads_seed_and_shapes():
    shapes = ["--shape", "input=1x1x28x28", "--shape", "input=5x1x28x28"]
    run_model("mnist", "--steps", 4, "--warmup", 2, "--threads", 1, *shapes)
    found = report()
    assert (found["totals"]["steps"], found["totals"]["warmup_steps"]) == (6, 2)
    assert found["environment"]["threads"] == "1"
    assert calls("--by", "shape")["inner_product mb5ic800oc10"] == 3
    first = numpy.load("out/output_0.npy")
    for seed, same in ((0, True), (1, False)):
        run_model("mnist", "--steps", 2, "--threads", 1, "--seed", seed, *shapes)
        assert numpy.array_equal(numpy.load("out/output_0.npy"), first) == same


def test_a_steady_step_allocates_nothing_of_its_own(runner):
    counter = BUILD / "bench/count_allocations.so"
    if not counter.exists() or b"__asan_init" in runner.read_bytes():
        pytest.skip("needs the benchmarks, in a build without sanitizers")
    for backend in ("onednn", "reference"):
        counts = [run(*runner_alone(runner, "model=mnist", f"backend={backend}", f"steps={steps}"),
                      env={"LD_PRELOAD": str(counter)}).stderr.split() for steps in (2, 9)]
        assert int(counts[0][0]) == int(counts[1][0]) > 0


def test_a_fallback_is_visible():
    assert "Erf x1" in run_model(save_model([node("Erf", ["x"], ["y"])])).stdout


def test_npy_inputs_in_either_order():
    x = numpy.arange(6, dtype="float32").reshape(2, 3) - 2
    model = save_model([node("Relu", ["x"], ["y"])], ["n", "m"])
    for array in (x, numpy.asfortranarray(x)):
        numpy.save("x.npy", array)
        run_model(model, "--input", "x=x.npy")
        assert numpy.load("out/output_0.npy").tolist() == [[0, 0, 0], [1, 2, 3]]


@pytest.mark.parametrize("nodes, weights, message", [
    ([node("Tan", ["x"], ["a"]), node("Det", ["a"], ["b"]), node("Tan", ["b"], ["c"]),
      node("Relu", ["c"], ["y"], domain="my")], [], "Det (1 node), Tan (2 nodes), my.Relu"),
    ([node("Add", ["x", "y"], ["a"]), node("Relu", ["a"], ["y"])], [], "has a cycle"),
    ([node("Add", ["x", "ghost"], ["y"])], [], "reads 'ghost', which nothing produces"),
    ([node("Add", ["x", "w"], ["y"], "sum")], [weight([1, 2, 3])],
     "node 'sum' (Add): the shapes 1x4 and 3 do not broadcast"),
    ([node("Add", ["x", "x", "x"], ["y"])], [], "it has 3 inputs, and the op takes 2"),
    ([node("BatchNormalization", ["x", *"wwww"], ["y", *"abcd"])], [weight([1] * 4)],
     "training mode"),
    ([node("Resize", ["x", "", "", "w"], ["y"])], [weight([10**6] * 2, "int64")], "of memory"),
    ([node("Relu", ["x"], ["y"], novelty=1)], [], "the attribute 'novelty' is not supported"),
    ([node("Add", ["x", "w"], ["y"])], [weight([1], "float16")], "weight 'w': the data type"),
    ([node("Expand", ["x", "w"], ["y"])], [weight([10**12, 4], "int64")], "of memory"),
    ([node("ConstantOfShape", ["w"], ["y"])], [weight([10**6, 10**6], "int64")], "of memory"),
    ([node("Expand", ["x", "w"], ["y"])], [weight([2**62, 4], "int64")], "larger than any memory"),
    ([node("GatherElements", ["x", "w"], ["y"])], [weight([[0, 3]], "int64")], "index 3 is out"),
    ([node("GatherND", ["x", "w"], ["y"])], [weight([0] * 3, "int64")], "do not fit the data"),
    ([node("Range", [*"www"], ["y"])], [weight(0)], "its delta is 0"),
    ([node("Conv", [*"wwb"], ["y"])], [weight([[[1]]]), weight([1, 2], name="b")], "the bias 2"),
    ([node("Gather", ["x", "w"], ["y"])], [weight([7], "int64")], "index 7 is out of range"),
])
def test_bad_graphs(nodes, weights, message):
    said = refusal(save_model(nodes, weights=weights))
    assert message in said and "m/m.onnx" in said


def test_a_memory_limit_is_respected():
    if b"__asan_init" in (BUILD / "bin/opscope").read_bytes():
        pytest.skip("AddressSanitizer cannot start under an address space limit")
    said = refusal("resnet50", "--batch", 512,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31)))
    assert "of memory" in said


def test_a_model_cut_anywhere_is_refused():
    whole = Path(save_model([node("Add", ["x", "w"], ["y"])], weights=[weight([1])])).read_bytes()
    for size in range(len(whole)):
        Path("cut.onnx").write_bytes(whole[:size])
        assert "cut.onnx: " in refusal("cut.onnx")


@pytest.mark.parametrize("location, message", [
    ("w.bin", None), ("../secret", "leaves the model's folder"),
    ("/etc/passwd", "leaves the model's folder"), ("link", "leaves the model's folder"),
    ("absent", "is missing"), ("short", "cut short")])
def test_external_weights(location, message):
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[4], data_location=1)
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="offset", value="4")
    model = save_model([node("Identity", ["w"], ["y"])], weights=[tensor])
    for path, count in (("m/w.bin", 5), ("secret", 5), ("m/short", 4)):
        numpy.arange(count, dtype="float32").tofile(path)
    os.symlink("../secret", "m/link")
    if message:
        assert message in refusal(model)
    else:
        run_model(model)
        assert numpy.load("out/output_0.npy").tolist() == [1, 2, 3, 4]


def test_bad_options():
    model = save_model([node("Relu", ["x"], ["y"])], [2, "length"])
    numpy.save("doubles.npy", numpy.ones((2, 3)))
    for words, message in [
            (["resnet51"], "neither a file nor a built-in model (mnist,"),
            (["mnist", "--layout", "best"], "'best' is not one of propagate"),
            (["mnist", "--reference-ops", "Rule"], "'Rule' is not one of Abs"),
            (["mnist", "--steps", "0"], "--steps takes a whole number"),
            (["mnist", "--shape", "data=1x1"], "the inputs of mnist are: input"),
            (["mnist", "--shape", "input=1x1x64x64"], "node 'fc' (Gemm)"),
            (["mnist", "--runner", "absent"], "is not a program"),
            ([model], "[2, length]; give its sizes with --shape x="),
            ([model, "--shape", "x=3x3"], "which 3x3 does not fit"),
            ([model, "--shape", "x=2x3", "--batch", "4"], "--batch has no effect"),
            ([model, "--input", "x=doubles.npy"], "doubles.npy: its data type is '<f8'"),
            ([model, "-o", model], "would replace it")]:
        assert message in refusal(*words)


def test_a_bias_that_an_exporter_shared_between_two_convolutions():
    def ones(name, shape):
        return onnx.numpy_helper.from_array(numpy.ones(shape, "f4"), name)

    model = save_model([node("Conv", ["x", "wide", "b"], ["a"]),
                        node("Conv", ["a", "narrow", "b"], ["y"])], (1, 1, 2, 2),
                       [ones("wide", (4, 1, 1, 1)), ones("narrow", (2, 4, 1, 1)), ones("b", 4)])
    numpy.save("x.npy", numpy.ones((1, 1, 2, 2), "f4"))
    assert "another's longer bias" in run_model(model, "--input", "x=x.npy").stderr
    assert (numpy.load("out/output_0.npy") == 4 * 2 + 1).all()
