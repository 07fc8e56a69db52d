"""`diff` and `ab`."""

import json
import re
from pathlib import Path

import pytest
from harness import (OPSCOPE, PROGRAMS, ROOT, opscope, python_with, result, run_model,
                     shared_data)


def by_event(found):
    return {row["event"]: row for row in found["rows"]}


def tables(name, times):
    for i, ms in enumerate(times):
        Path(f"{name}{i}.csv").write_text(f"event,total_ms\nconv,{ms}\nrelu,{1 + i / 100}\n")
    return [f"{name}{i}.csv" for i in range(len(times))]


def test_paddles_leaky_relu():
    paths = [shared_data("samples") / f"paddle-leaky-relu-{side}.txt"
             for side in ("before", "after")]
    found = result("diff", *paths)
    top = found["rows"][0]
    assert (top["event"], top["before_ms"], top["after_ms"]) == ("leaky_relu", 132.44, 38.5553)
    assert (round(top["speedup"], 2), top["verdict"]) == (3.44, "untested")
    assert sum(row["delta_ms"] for row in found["rows"]) == pytest.approx(
        found["totals"]["after_ms"] - found["totals"]["before_ms"])
    for path in paths:
        own = {words[0][9:]: float(words[-1])
               for words in map(str.split, path.read_text().splitlines()[1:])}
        ratios = {name: row["ratio"] for name, row in by_event(result("report", path)).items()}
        assert ratios == pytest.approx(own, rel=1e-5)


def test_eager_against_channels_last():
    paths = [shared_data("samples") / f"pytorch-resnet50-{mode}-10-steps.log.gz"
             for mode in ("eager", "channels-last")]
    rows = by_event(result("diff", *paths))
    # That the weights' reorders grew rests on the times of one run, so it is not given.
    assert rows["reorder"]["cause"] == "call count, activation reorders gone"
    assert rows["convolution"]["cause"] == "implementation, layout"
    layers = [row for row in result("diff", *paths, "--by", "layer")["rows"]
              if row["event"] not in ("(primitive creation)", "(outside oneDNN)")]
    assert len(layers) == 53 and {row["verdict"] for row in layers} == {"untested"}


def test_fused_layers_align():
    for preset in ("eager", "tuned"):
        run_model("resnet50", "--shape", "input=1x3x64x64", "--preset", preset, "--steps", 3)
        Path("t.opscope").rename(preset)
    rows = by_event(result("diff", "eager", "tuned", "--by", "layer"))
    [fused] = [row for name, row in rows.items() if "layer1.0.bn1" in name]
    assert fused["event"].startswith("layer1.0.conv1 + layer1.0.bn1") and "fusion" in fused["cause"]
    assert (fused["before_calls"], fused["after_calls"]) == (3, 1)


def test_a_saved_csv_against_its_own_trace():
    trace = ROOT / "traces/samples/format-1.opscope"
    for keys in ("shape", "op,primitive"):
        Path("t.csv").write_text(opscope("report", trace, "--by", keys, "--format", "csv").stdout)
        for row in result("diff", "t.csv", trace, "--by", keys)["rows"]:
            assert (row["speedup"], row["cause"]) == (pytest.approx(1), None)
    assert "cannot regroup" in opscope("report", "t.csv", "--by", "impl").stderr
    for command in (["report", "t.csv"], ["diff", trace, trace]):
        assert "no row matches" in opscope(*command, "--filter", "nothing").stderr


def test_the_gate():
    before = tables("a", [99, 100, 101, 100])
    slower = tables("b", [110, 109, 111, 112])
    noisy = tables("c", [80, 150, 95, 120])

    def gate(limit, first, second, status):
        return opscope("diff", "--fail-if-slower", limit, *first, "--vs", *second, status=status)
    assert "10.4% slower" in gate("5%", before, slower, 1).stderr
    gate("15%", before, slower, 0)
    gate("5%", slower, before, 0)
    assert "cannot rule out" in gate("5%", before, noisy, 2).stderr
    assert "at least 3" in gate("5%", before[:1], slower[:1], 2).stderr
    assert "given twice" in gate("5%", before[:1] * 3, slower, 2).stderr
    assert "such as 5%" in gate("0.05", before, slower, 2).stderr
    rows = by_event(result("diff", *before, "--vs", *slower))
    assert (rows["conv"]["verdict"], rows["relu"]["verdict"]) == ("slower", "same")
    assert rows["conv"]["speedup_low"] < rows["conv"]["speedup"] < rows["conv"]["speedup_high"] < 1
    markdown = opscope("diff", *before, "--vs", *slower, "--format", "markdown").stdout
    assert re.search(r"^\| conv \| 100.00 \| 110.50 \| \+10.50 \|", markdown, re.M)


def test_ab_alternates_keeps_its_traces_and_agrees_with_diff():
    program = PROGRAMS / "small_net_onednn"
    found = result("ab", "--runs", 3, "-o", "kept", f"printf A >>order; {program} 4",
                   f"printf B >>order; {program} 6")
    assert Path("order").read_text() == "ABBAAB"
    assert Path("kept/b-003.txt").read_text() == "ran 6 steps\n"
    assert found["totals"]["verdict"] != "untested"
    assert by_event(found)["Conv"]["before_calls"] == pytest.approx(2)
    again = result("diff", *sorted(Path("kept").glob("a-*.opscope")), "--vs",
                   *sorted(Path("kept").glob("b-*.opscope")))
    assert (again["totals"], again["rows"]) == (found["totals"], found["rows"])
    assert "another comparison" in opscope("ab", "-o", "kept", "a", "b", status=2).stderr


def test_ab_of_the_runner_and_of_a_failing_command():
    command = f"{OPSCOPE} run mnist --steps 3 -o /dev/null"
    rows = by_event(result("ab", "--runs", 1, command, command + " --reference-ops Relu"))
    assert rows["Relu"]["cause"].startswith("moved off oneDNN")
    assert "failed with status 3" in opscope("ab", command, "exit 3", status=2).stderr


def test_ab_stops_as_soon_as_its_gate_is_settled():
    def sleeper(seconds):
        return (f"/usr/bin/python3 -S -c 'import opscope, time\nfor _ in range(4):\n"
                f" with opscope.step(), opscope.op(\"a\"): time.sleep({seconds})'")

    def runs(limit, after, status):
        found = result("ab", "--fail-if-slower", limit, sleeper(0.01), sleeper(after),
                       status=status)
        return found["totals"]["after_runs"]
    assert runs("50%", 0.01, 0) < 40 and runs("50%", 0.04, 1) < 40
    # The second takes half as long and twice as long in turn.
    erratic = f"if rm flag; then {sleeper(0.005)}; else touch flag; {sleeper(0.02)}; fi"
    undecided = result("ab", "--runs", 12, "--fail-if-slower", "5%", sleeper(0.01), erratic,
                       status=2)
    assert undecided["totals"]["after_runs"] == 12


def profile(name, steps, ops_per_step, op_us=1000, idle_us=0):
    """A trace as PyTorch's profiler exports it."""
    step_us = ops_per_step * op_us + idle_us
    events = []
    for step in range(steps):
        start = step * step_us
        events.append(("user_annotation", f"ProfilerStep#{step}", start, step_us))
        events += [("cpu_op", "aten::linear", start + i * op_us, op_us)
                   for i in range(ops_per_step)]
    Path(name).write_text(json.dumps({"traceEvents": [
        {"ph": "X", "cat": category, "name": event, "pid": 1, "tid": 1, "ts": start, "dur": length}
        for category, event, start, length in events]}))
    return name


@pytest.mark.parametrize("steps, what", [(4, "the mean step"), (1, "the run's wall time")])
def test_the_gate_fails_on_time_between_ops(steps, what):
    quick, idle = ([profile(f"{idle_us}-{i}.json", steps, 2, 999 + i, idle_us) for i in range(3)]
                   for idle_us in (0, 2000))
    gate = ["diff", "--fail-if-slower", "5%"]
    assert f"{what} is 100" in opscope(*gate, *quick, "--vs", *idle, status=1).stderr
    opscope(*gate, *idle, "--vs", *quick, status=0)
    filtered = opscope(*gate, "--filter", "linear", *quick, "--vs", *idle, status=0)
    assert "passed on the filtered rows" in filtered.stderr


def test_steps_that_are_other_units_of_work_are_not_compared():
    requests, tokens = profile("a.json", 3, 8), profile("b.json", 12, 2)
    for sides in ([requests, tokens], [tokens, requests]):
        found = result("diff", *sides)
        totals = found["totals"]
        assert (totals["basis"], totals["speedup"], totals["before_step_ms"]) == ("total", 1, None)
        assert "whole runs were compared" in found["warnings"][0]
        assert "4.0 times" in found["warnings"][0]
    smaller_model = result("diff", requests, profile("c.json", 3, 2))["totals"]
    assert (smaller_model["basis"], smaller_model["speedup"]) == ("step", 4)


@pytest.mark.parametrize("module, model", [
    ("torch", "model, x = torch.nn.Linear(256, 256), torch.ones(batch, 256)"),
    ("tensorflow", "model = tensorflow.function(lambda x: x @ weights)\n"
                   "weights, x = tensorflow.ones((256, 256)), tensorflow.ones((batch, 256))")])
def test_larger_batches_of_the_same_inputs_are_no_slower_steps(module, model):
    python = python_with(module, "pytorch" if module == "torch" else module)
    for name, batch, steps in (("small", 16, 80), ("large", 128, 10), ("short", 16, 10)):
        opscope("record", *["--shapes"] * (module == "tensorflow"), "-o", name, "--", python, "-c",
                f"import {module}\nbatch = {batch}\n{model}\nfor _ in range({steps}): model(x)")
    found = result("diff", "small", "large")
    assert found["totals"]["basis"] == "total" and "8.0 times the work" in found["warnings"][-1]
    assert result("diff", "small", "short")["totals"]["basis"] == "step"
