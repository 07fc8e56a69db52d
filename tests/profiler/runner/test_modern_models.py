"""Transformers, a detector, int8 and bf16, against ONNX Runtime."""

import os
import shlex
from pathlib import Path

import numpy
import pytest
from harness import (OPSCOPE, ROOT, findings, opscope, python_with, relative_error, report, result,
                     rows, run, run_model, runner_alone, save_model)

helper = pytest.importorskip("onnx.helper")
node = helper.make_node
F32 = ["bert-dynamo", "bert-legacy", "bert-old", "gpt2-dynamo", "gpt2-legacy", "llama-dynamo",
       "vit-dynamo", "vit-legacy", "ssdlite-legacy"]
INT8 = ["resnet18-legacy-static", "resnet18-legacy-dynamic", "bert-legacy-dynamic",
        "bert-legacy-static"]
SETTINGS = [[], ["--fuse", "on"], ["--preset", "eager"], ["--backend", "reference"]]
HAS_BF16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text() and (
    "ONEDNN_MAX_CPU_ISA" not in os.environ)


def python():
    return python_with("onnxruntime", "pytorch")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    run(python_with("transformers", "pytorch"),
        ROOT / "tests/programs/export_modern_models.py", "small", *F32, *INT8, cwd=folder)
    return folder


def inputs_of(case):
    return [f"--input={file.stem.removeprefix('input_')}={file}" for file in case.glob("input_*")]


def outputs(case, *words, **options):
    """Each as the runner found it, and as ONNX Runtime did."""
    run_model(case / "model.onnx", "--steps", 4, *inputs_of(case), *words, **options)
    return [(numpy.load(f"out/output_{i}.npy"), numpy.load(case / f"expected_{i}.npy"))
            for i in range(len(list(case.glob("expected_*"))))]


def conversions(*words):
    return result("layouts", "t.opscope", *words)["rows"]


def steady(*words):
    return rows("--steps", "steady", *words)


@pytest.mark.parametrize("name", F32)
def test_f32_models(models, runner, name):
    for settings in SETTINGS:
        for found, expected in outputs(models / name, *settings, runner=runner):
            assert relative_error(found, expected) < 1e-3, settings


@pytest.mark.parametrize("name", INT8)
def test_int8_models_differ_by_less_than_quantizing_does(models, runner, name):
    distance, exact = numpy.linalg.norm, numpy.load(models / name / "f32.npy")
    for settings in SETTINGS:
        [(found, expected)] = outputs(models / name, *settings, runner=runner)
        assert distance(found - expected) < distance(expected - exact)
        if "reference" not in settings:
            layers = [row for row in steady("--by", "primitive,dtype") if "u8, s8 ->" in row]
            assert layers, settings


@pytest.mark.parametrize("name, products", [
    ("bert-dynamo", 16), ("bert-old", 16), ("gpt2-legacy", 13)])
def test_a_fused_transformer_has_only_its_large_primitives(models, runner, name, products):
    outputs(models / name, "--fuse", "on", runner=runner)
    steps = report("--steps", "steady")["totals"]["steps"]
    calls = {kind.removesuffix("_v2"): row["calls"] / steps
             for kind, row in steady("--by", "primitive").items()}
    assert calls.pop("matmul") + calls.pop("inner_product", 0) == products
    assert (calls.pop("layer_normalization"), calls.pop("softmax")) == (5, 2)
    # What is left adds the embeddings and the masks, and packs no weights.
    assert calls["binary"] <= 4 and "eltwise" not in calls
    assert all(row["role"] != "weights" for row in conversions("--steps", "steady"))


def test_transposes_are_conversions_that_fusing_removes(models):
    outputs(models / "bert-legacy")
    layouts = conversions("--steps", "2")
    assert {(row["cause"], row["op"], row["from_name"]) for row in layouts} == {
        ("transpose", "Transpose", "abcd")}
    assert sum(row["calls"] for row in layouts) == 8
    outputs(models / "bert-legacy", "--fuse", "on")
    assert "Transpose" not in steady()


def test_needless_quantizing_is_a_finding_whose_fix_works(models, runner):
    case = models / "resnet18-legacy-static"
    outputs(case, runner=runner)
    pairs = [row for row in conversions() if row["cause"] == "type-conversion"]
    assert {"QuantizeLinear", "DequantizeLinear"} <= {row["op"] for row in pairs}
    fix = findings()["type-round-trips"]["fix"].splitlines()[-1].split()
    outputs(case, *fix, runner=runner)
    # Those at the model's two ends, and around its average.
    step = rows("--steps", "2")
    assert (step["QuantizeLinear"]["calls"], step["DequantizeLinear"]["calls"]) == (2, 2)
    assert "missed-fusion" not in findings()


def test_dynamic_quantizing_is_shown_and_is_no_waste(models):
    outputs(models / "bert-legacy-dynamic", "--fuse", "on")
    shown = [row for row in conversions("--steps", "steady")
             if row["op"] == "DynamicQuantizeLinear" and row["cause"] == "type-conversion"]
    assert {(row["to_name"][-2:], row["avoidable_ms_per_step"]) for row in shown} == {("u8", 0)}


def test_sizes_are_given_by_name_and_a_plan_runs(models):
    model = models / "gpt2-legacy/model.onnx"
    assert "--dim tokens=N" in opscope("run", model, status=2).stderr.replace("'", "")
    assert "are: batch, tokens" in opscope("run", model, "--dim", "words=3", status=2).stderr
    run_model(model, "--dim", "tokens=7", "--batch", 3, "--preset", "tuned")
    assert numpy.load("out/output_0.npy").shape == (3, 7, 500)


@pytest.mark.parametrize("name", ["bert-dynamo", "resnet18-legacy-static", "ssdlite-legacy"])
def test_verify_passes(models, name):
    opscope("verify", models / name / "model.onnx", *inputs_of(models / name), "--fuse", "on")


def test_an_output_has_the_size_that_each_steps_data_gives():
    zero = helper.make_tensor("zero", 1, [], [0])
    model = save_model([node("Greater", ["x", "zero"], ["positive"]),
                        node("NonZero", ["positive"], ["places"]),
                        node("Transpose", ["places"], ["pairs"]),
                        node("GatherND", ["x", "pairs"], ["y"])], (1, 40), [zero])
    for values, expected in ([1, -2, 3, 4] * 10, [1, 3, 4] * 10), ([-1] * 40, []):
        numpy.save("x.npy", numpy.array([values], "float32"))
        run_model(model, "--input", "x=x.npy")
        assert numpy.load("out/output_0.npy").tolist() == expected
    assert "sizes that depend on the data" in report()["environment"]["fallbacks"]


@pytest.mark.skipif(not HAS_BF16, reason="this processor has no bf16")
@pytest.mark.parametrize("name", ["bert-dynamo", "gpt2-legacy", "vit-legacy", "resnet18-legacy"])
def test_bf16(models, runner, name):
    case = models / name
    source = models / "resnet18-legacy-static"
    for fuse in ("off", "on"):
        words = ["--precision", "bf16", "--fuse", fuse]
        if name == "resnet18-legacy":
            run_model(case / "model.onnx", *inputs_of(source), *words, runner=runner)
            found, expected = numpy.load("out/output_0.npy"), numpy.load(source / "f32.npy")
        else:
            found, expected = outputs(case, *words, runner=runner)[0]
        assert 1e-4 < relative_error(found, expected) < 0.05
        heavy = [row for row in steady("--by", "primitive,dtype")
                 if row.startswith(("matmul", "convolution", "inner_product"))]
        assert heavy and all(row.endswith("/ bf16") for row in heavy)


def test_bf16_is_never_emulated(runner):
    refusal = opscope("run", "mnist", "--precision", "bf16", "--runner", runner, status=2,
                      env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert "has no bf16" in refusal.stderr


def test_one_message_names_every_missing_op_and_a_way_that_works():
    branch = helper.make_graph([node("Atan", ["a"], ["b"])], "branch", [],
                               [helper.make_tensor_value_info("b", 1, None)])
    model = save_model([node("Sinh", ["x"], ["a"]),
                        node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)],
                       weights=[helper.make_tensor("c", 9, [], [True])])
    message = opscope("run", model, status=2).stderr.splitlines()
    assert message[0].endswith("unsupported ops: Atan (2 nodes), Sinh (1 node)")
    way = shlex.split(message[-1])
    assert way[:4] == ["opscope", "record", "--", "python"]
    Path(way[4]).write_text(f"""import numpy, onnx, onnxruntime
model = onnx.load({model!r})
model.ir_version = 8
session = onnxruntime.InferenceSession(model.SerializeToString())
session.run(None, {{"x": numpy.ones((1, 4), "f")}})""")
    run(OPSCOPE, "record", "-o", "t.opscope", "--", python(), way[4])
    assert "Sinh" in run(OPSCOPE, "report", "t.opscope").stdout


def test_random_products_and_quantized_layers(runner, random_products):
    wrong = []
    for graph in random_products:
        for settings in [*SETTINGS, ["--fuse", "on", "--preset", "eager"]]:
            words = [f"{name[2:]}={value}" for name, value in zip(settings[::2], settings[1::2])]
            run(*runner_alone(runner, f"model={graph}.onnx", f"input={graph}.in.npy", "steps=2",
                              "save-outputs=out", *words))
            for i, expected in enumerate(numpy.load(f"{graph}.out.npz").values()):
                errors = abs(numpy.load(f"out/output_{i}.npy") - expected)
                share = numpy.mean(errors <= 2e-4 * max(abs(expected).max(), 1))
                # A value at the edge between two integers can round to either.
                is_quantized = int(graph.name) % 2 == 1
                if not (share == 1 or (is_quantized and share > 0.97 and errors.max() < 0.051)):
                    wrong.append((graph.name, *words))
    assert wrong == []


@pytest.fixture(scope="module")
def random_products(tmp_path_factory):
    count = int(os.environ.get("OPSCOPE_TEST_GRAPHS", 120))
    folder = tmp_path_factory.mktemp("graphs")
    run(python(), ROOT / "tests/programs/random_products.py", count, cwd=folder)
    return [folder / str(index) for index in range(count)]
