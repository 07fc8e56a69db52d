"""`plan`, `--layout auto` and `whatif`, on real oneDNN. The benchmarks judge their times."""

from pathlib import Path

import numpy
import pytest
from harness import (BUILD, ROOT, opscope, python_with, relative_error, report, result, run,
                     run_model, runner_alone, save_model)

SMALL = ["--shape", "input=1x3x32x32"]


@pytest.mark.parametrize("model", ["resnet50 --fuse on", "mobilenet_v2 --reference-ops Clip"])
def test_auto_runs_the_plan(runner, model):
    words = [*model.split(), *SMALL]
    plan = result("plan", *words, "--runner", runner)
    assert plan["totals"]["exact"]
    assert plan["totals"]["predicted_step_ms"] == pytest.approx(
        sum(row["op_ms"] + row["reorder_ms"] for row in plan["rows"]))
    assert [row["policy"] for row in plan["policies"]] == "auto propagate nchw nhwc eager".split()
    run_model(*words, "--steps", 1, "--backend", "reference")
    truth = numpy.load("out/output_0.npy")
    run_model(*words, "--steps", 2, "--layout", "auto", runner=runner)
    assert relative_error(numpy.load("out/output_0.npy"), truth) < 1e-4
    step = report("--steps", "1:2", "--by", "layer,primitive,impl")
    ran = {row["layer"]: row["impl"] for row in step["rows"] if row["primitive"] != "reorder"}
    assert ran == {row["layer"]: row["impl"] for row in plan["rows"]
                   if row["impl"] not in ("view", "reference")}
    # A fused add whose residual is needed again also copies it.
    assert 0 <= step["totals"]["reorder_calls"] - len(plan["conversions"]) <= 4 * ("fuse" in model)


def test_measurements_are_kept_and_a_damaged_cache_is_rebuilt(tmp_path):
    own = {"env": {"XDG_CACHE_HOME": str(tmp_path)}}
    first, second = (result("plan", "mnist", "--threads", 2, **own) for _ in range(2))
    assert (first["totals"]["cached"], second["totals"]["cached"]) == (False, True)
    assert first["rows"] == second["rows"]
    [kept] = Path("opscope").iterdir()
    assert not result("plan", "mnist", "--threads", 1, **own)["totals"]["cached"]
    for damage in (b"", kept.read_bytes()[:-9], kept.read_bytes().replace(b" 0.", b" 9.", 1)):
        kept.write_bytes(damage)
        assert "is damaged" in opscope("plan", "mnist", "--threads", 2, **own).stderr
        assert result("plan", "mnist", "--threads", 2, **own)["totals"]["cached"]
    unwritable = {"XDG_CACHE_HOME": str(kept.resolve())}
    assert "not kept" in opscope("plan", "mnist", env=unwritable).stderr


@pytest.mark.parametrize("change", [{"dilations": [2, 2], "pads": [2] * 4}, {"last": "Tanh"},
                                    {"exponent": 3.0}])
def test_models_of_the_same_shapes_do_not_share_measurements(tmp_path, change):
    from onnx import helper, numpy_helper

    def is_cached(last="Relu", exponent=2.0, pads=(1,) * 4, **window):
        nodes = [helper.make_node("Pow", ["x", "e"], ["p"]),
                 helper.make_node("Conv", ["p", "w"], ["c"], pads=pads, **window),
                 helper.make_node(last, ["c"], ["y"])]
        weights = [numpy_helper.from_array(numpy.ones((8, 8, 3, 3), "f"), "w"),
                   numpy_helper.from_array(numpy.array(exponent, "f"), "e")]
        return result("plan", save_model(nodes, (1, 8, 8, 8), weights), "--fuse", "on",
                      env={"XDG_CACHE_HOME": str(tmp_path)})["totals"]["cached"]
    assert [is_cached(), is_cached(**change), is_cached()] == [False, False, True]


def test_planning_leaves_nothing_in_the_trace(tmp_path):
    def counts():
        run_model("mnist", "--layout", "auto", env={"XDG_CACHE_HOME": str(tmp_path)})
        totals = report()["totals"]
        return [totals[key] for key in ("steps", "exec_calls", "cache_hits", "cache_misses")]
    measuring = counts()
    assert list(Path("opscope").iterdir()), "the first run measured nothing"
    assert measuring == counts()
    assert measuring[0] == 20 and measuring[1] > 0


@pytest.mark.parametrize("words", ["model=mobilenet_v2 preset=eager", "model=generator fuse=on",
                                   "model=resnet50 preset=eager train="])
def test_a_log_replays_whole_on_the_onednn_that_wrote_it(runner, words):
    shape = "shape=2x3x32x32"
    log = run(*runner_alone(runner, *words.split(), shape, "steps=4"),
              env={"ONEDNN_VERBOSE": "1"}).stdout
    found = result("whatif", "-", input=log)
    rows = {row["scenario"]: row for row in found["rows"]}
    assert found["warnings"] == []
    assert found["environment"]["replay.onednn_version"] == found["environment"]["onednn_version"]
    assert ("weights-packed" in rows) == ("train" not in words)
    layouts = found["rows"][:list(rows).index("best")]
    assert rows["best"]["speedup"] == max(row["speedup"] for row in layouts) != min(
        row["speedup"] for row in layouts)
    assert min(rows[name]["coverage"] for name in ("as-recorded", "channels-last", "blocked")) > 0.9


def test_a_scenario_saves_the_reorders_that_it_does_without(runner):
    def log(steps, *words):
        return run(*runner_alone(runner, "model=mnist", "layout=eager", f"steps={steps}", *words),
                   env={"ONEDNN_VERBOSE": "1"}).stdout

    def reorders_a_step(*words):
        return log(5, *words).count(",cpu,reorder,") - log(4, *words).count(",cpu,reorder,")

    # Each reorder is said to take 1 ms and each kernel next to nothing, so that the times of the
    # replay do not matter.
    lines = [line.rpartition(",")[0] + (",1" if ",cpu,reorder," in line else ",0.000001")
             if ",exec," in line else line for line in log(6, "weights=every-call").splitlines()]
    found = result("whatif", "-", input="\n".join(lines) + "\n")
    predicted = {row["scenario"]: row["predicted_step_ms"] for row in found["rows"]}
    every_call, cached = reorders_a_step("weights=every-call"), reorders_a_step("weights=cached")
    assert every_call > cached
    assert predicted["as-recorded"] == pytest.approx(every_call, abs=0.01)
    assert predicted["weights-packed"] == pytest.approx(cached, abs=0.01)


def test_another_implementation_is_not_covered():
    log = run(*runner_alone(BUILD / "bin/opscope-runner", "model=mnist", "steps=4"),
              env={"ONEDNN_VERBOSE": "1"})
    found = result("whatif", "-", input=log.stdout.replace(",convolution,", ",convolution,acl+")
                   .replace("isa:", "isa:Other "))
    covered = result("whatif", "-", input=log.stdout)["rows"][0]["coverage"]
    assert found["rows"][0]["coverage"] < 0.9 * covered
    assert "instruction set" in found["warnings"][0] and "acl+" in found["warnings"][1]


def test_advice_is_measured_on_a_pytorch_log():
    # Debian's PyTorch has the runner's own oneDNN, so every kernel of its log can be replayed.
    log = run(python_with("torchvision"), ROOT / "tests/programs/torch_job.py", "resnet18", 5,
              env={"ONEDNN_VERBOSE": "1", "ONEDNN_VERBOSE_TIMESTAMP": "1"}).stdout
    found = result("advise", "-", "--measure", input=log)
    measured = {row["id"] for row in found["rows"] if row["saving_is_measured"]}
    dropped = set((found["totals"]["dropped"] or "").split(","))
    assert {"weights-reordered", "layout-round-trips"} <= measured | dropped
