"""PaddlePaddle's ops, against its own profiler and oneDNN's log, and the advice on them."""

import collections
import json
import re
from pathlib import Path

import pytest
from harness import (OPSCOPE, ROOT, apply, counts, counts_in_log, example, findings, one_of,
                     opscope, pasted, python_with, record, report, result, rows, run)

STEPS = 8


def workload(*words, name="paddle"):
    return [python_with("paddle", name), ROOT / "tests/programs/paddle_workloads.py", *words]


def last_line(done):
    return done.stdout.splitlines()[-1]


@pytest.mark.parametrize("name", ["paddle", "paddle-2.6", "paddle-3.3"])
def test_training_has_the_ops_of_paddles_own_profiler(name):
    recorded = record(*workload("profiled", name=name), flags=["--layers"])
    assert last_line(recorded) == last_line(run(*workload("train", name=name)))
    calls, microseconds = collections.Counter(), collections.Counter()
    for event in json.loads(Path("own.json").read_text())["traceEvents"]:
        if event.get("cat") == "Operator":
            calls[event["name"].partition("[")[0]] += 1
            microseconds[event["name"].partition("[")[0]] += event["dur"]
    ours, imported = rows(), rows(trace="own.json")
    assert {op: row["calls"] for op, row in ours.items()} == calls
    assert {op: row["calls"] for op, row in imported.items()} == calls
    [backward] = [op for op in calls if "Conv2dGradNode" in op]
    for op in ("conv2d dygraph", backward):
        assert calls[op] == 2 * STEPS
        assert ours[op]["total_ms"] == pytest.approx(microseconds[op] / 1000, rel=0.1)
    assert report(trace="own.json")["environment"]["framework"] == "PaddlePaddle"
    assert report()["totals"]["steps"] == STEPS
    assert rows("--by", "layer,op")["second / conv2d dygraph"]["calls"] == STEPS
    assert rows("--by", "direction,op")[f"backward / {backward}"]["calls"] == 2 * STEPS
    assert "none for training" in findings()["outside-onednn"]["fix"]


@pytest.mark.parametrize("name, convolution, culprit", [
    ("paddle", "onednn_op.conv2d", "pd_op.cumsum"), ("paddle-2.6", "conv2d", "cumsum")])
def test_a_predictor(name, convolution, culprit):
    command = workload("predict", name=name)
    logged = run(*command, env={"ONEDNN_VERBOSE": "2"})
    assert last_line(record(*command)) == last_line(logged)
    assert counts() == counts_in_log(logged.stdout)
    assert report()["totals"]["steps"] == STEPS and report()["totals"]["step_source"] == "calls"
    assert rows()[convolution]["calls"] == 2 * STEPS and rows()[convolution]["onednn_ms"] > 0
    assert rows("--by", "layer")["conv2d.1"]["calls"] == STEPS
    breaks = [row for row in result("layouts", "t.opscope")["rows"]
              if row["cause"] == "layout-break"]
    assert [(row["op"], row["calls"]) for row in breaks] == [(culprit, STEPS)] * 2
    if name == "paddle":
        assert one_of(breaks, to_name="nchw", from_op=convolution, to_op=culprit)
    found = findings()
    assert found["op-breaks-layout"]["where"] == culprit
    assert "config.set_cpu_math_library_num_threads(" in found["thread-count"]["fix"]


def test_a_predictor_that_paddle_3_3_can_run():
    command = workload("predict", "config.disable_mkldnn()", name="paddle-3.3")
    assert last_line(record(*command)) == last_line(run(*command))
    assert rows()["pd_op.conv2d"]["calls"] == 2 * STEPS


def test_one_op_off_onednn_shows_in_a_comparison():
    off = record(*example("paddle_leaky_relu", "off"), trace="off.opscope")
    assert record(*example("paddle_leaky_relu")).stdout == off.stdout
    assert findings("off.opscope")["op-breaks-layout"]["where"] == "leaky_relu"
    assert "op-breaks-layout" not in findings()
    # Out of the layout and back, at three places between convolutions, and out at the fourth.
    assert counts("off.opscope")["reorder_calls"] - counts()["reorder_calls"] >= 100 * 6


def test_the_cache_of_ten_shapes():
    record(*workload("twelve_widths"))
    finding = findings()["shape-cache"]
    assert "It got 12 shapes" in finding["evidence"]
    assert "  config.set_mkldnn_cache_capacity(12)\n" in finding["fix"]
    before = counts()
    apply(["paddle-cache=12", "threads=2"], OPSCOPE, "record", "-q", "-o", "t.opscope", "--",
          *workload("twelve_widths"))
    assert counts()["cache_hits"] < before["cache_hits"] and "shape-cache" not in findings()
    assert report()["environment"]["threads"] == "2"


def test_the_fix_for_eager_inference():
    before = record(*workload("infer"))
    pasted(findings()["outside-onednn"]["fix"])
    after = record(*workload("infer", "exec(open('fix.py').read())"))
    old, new = (float(last_line(done).split()[1]) for done in (before, after))
    assert new == pytest.approx(old, 1e-4)
    assert rows()["onednn_op.conv2d"]["calls"] == 2 * STEPS


@pytest.mark.parametrize("name", ["paddle", "paddle-2.6"])
def test_a_model_is_translated_as_it_is_alone(name):
    command, env = workload("translated", name=name), {"MIN_GRAPH_SIZE": "0", "SOT_LOG_LEVEL": "2"}
    translations = [re.findall(r"start to translate: <code object (\w+)", done.stdout)
                    for done in (run(*command, env=env),
                                 record(*command, env=env, flags=["--layers"]))]
    assert translations[0] == translations[1] != []
    ours = rows()
    assert ours.get("pd_op.conv2d", ours.get("conv2d"))["calls"] == 2 * STEPS


def test_tuning_compares_what_a_predictor_gives():
    tried = json.loads(opscope(
        "tune", "-o", "r.json", "--format", "json", "--only", "paddle-onednn-off", "--tolerance",
        "1e-12", "--", *workload("twelve_widths")).stdout)["rows"]
    assert one_of(tried, remedy="paddle-onednn-off", status="changes-output")["error"] < 1e-4


def test_a_predictor_that_is_made_for_each_request():
    record(python_with("paddle", "paddle"), "-c", """import numpy, paddle
from paddle.inference import Config, create_predictor
model = paddle.nn.Sequential(paddle.nn.Conv2D(3, 32, 3), paddle.nn.BatchNorm2D(32))
model.eval()
paddle.jit.save(model, "net", [paddle.static.InputSpec([1, 3, 48, 48])])
kept = []
for _ in range(8):
    kept.append(create_predictor(Config("net.json", "net.pdiparams")))
    kept[-1].run([paddle.to_tensor(numpy.ones((1, 3, 48, 48), "f"))])""")
    name, top = next(iter(findings().items()))
    assert (name, top["where"]) == ("call-overhead", "paddle.create_predictor")
    assert report()["totals"]["steps"] == 8
