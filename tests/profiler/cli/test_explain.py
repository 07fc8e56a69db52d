"""`layouts`, `cache` and `advise` on real runs, where the runner's switches give the truth."""

import collections
from pathlib import Path

import pytest
from harness import events, opscope, report, result, run, run_model, runner_alone, shared_data

MODELS = ["mnist", "resnet50", "mobilenet_v1", "mobilenet_v2", "generator"]
SWITCHES = ["--preset eager", "--fuse on", "--layout eager", "--weights every-call",
            "--layout nhwc", "--layout nchw --weights every-call", "--preset eager --fuse on",
            "--reference-ops Relu,LeakyRelu,Clip", "--reference-ops Add,MaxPool"]


def small(model):
    return [] if model == "mnist" else ["--shape", "input=1x3x64x64"]


def tags(event):
    return [tensor.split("blocked:")[1].split(":")[0] for tensor in event["tensors"].split()
            if "blocked:" in tensor and not tensor.startswith(("wei", "bia"))]


def is_plain(tag):
    return "abcdef".startswith(tag)


def truth(switches):
    """Roles from the addresses that kernels were given, and causes from the switches."""
    found = collections.Counter()
    steps = collections.defaultdict(list)
    for event in events():
        if event["kind"] == "exec":
            steps[event["step"]].append(event)
    for step in steps.values():
        kernels = [i for i, event in enumerate(step) if event["event"] != "reorder"]
        laid_out = [i for i in kernels if not all(map(is_plain, tags(step[i])))]
        for i, event in enumerate(step):
            if i in kernels:
                continue
            user = next((k for k in kernels if k > i), i)
            target = event["buffers"].split()[1]
            reused = any(target in later["buffers"].split() for later in step[i + 1:user])
            if not reused and target.replace("dst", "wei") in step[user]["buffers"].split():
                repeats = "every-call" in switches or "--preset eager" in switches
                kind = ("weights", "repacked" if repeats else "one-time-packing")
            elif not laid_out or not laid_out[0] < i < laid_out[-1]:
                kind = ("activation", "model-io")
            else:
                kind = ("activation", "round-trip" if "eager" in switches else "layout-break")
            found[(*kind, *tags(event), event["shape"])] += 1
    return found


def explained(path):
    found = collections.Counter()
    for row in result("layouts", path)["rows"]:
        assert row["evidence"] == ("exact" if path.endswith(".opscope") else "inferred")
        found[row["role"], row["cause"], row["from"], row["to"], row["shape"]] += row["calls"]
    return found


def test_roles_and_causes_on_runner_traces_and_their_bare_logs(runner):
    right = total = 0
    for model in MODELS:
        for switches in SWITCHES:
            done = run_model(model, *small(model), "--steps", 3, *switches.split(), runner=runner,
                             env={"ONEDNN_VERBOSE": "2"})
            expected = truth(switches)
            assert explained("t.opscope") == expected, (model, switches)
            Path("log").write_text(done.stderr)
            right += sum((explained("log") & expected).values())
            total += sum(expected.values())
    print(f"{runner.name}: {right} of {total} reorders right from bare logs")
    assert total > 5000 and right >= 0.95 * total


def test_an_op_that_breaks_the_layout_is_named_everywhere(runner):
    run_model("generator", "--reference-ops", "LeakyRelu", "--steps", 4, runner=runner)
    breaks = [row for row in result("layouts", "t.opscope")["rows"] if row["op"] == "LeakyRelu"]
    assert {row["cause"] for row in breaks} == {"layout-break"}
    assert sum(row["calls"] for row in breaks) == 8 * 4
    flow = [row["event"] for row in result("layouts", "t.opscope", "--flow")["rows"]]
    first = flow.index("Conv")
    assert flow[first:first + 5] == ["Conv", "reorder", "LeakyRelu", "reorder", "Conv"]


def test_totals_agree_with_the_report():
    run_model("mobilenet_v2", *small(""), "--preset", "eager", "--steps", 4)
    expected = report()["totals"]
    found = result("layouts", "t.opscope", "--top", 3)
    assert found["totals"]["reorder_calls"] == expected["reorder_calls"]
    for rows in (found["rows"], found["from_to"]):
        assert sum(row["total_ms"] for row in rows) == pytest.approx(expected["reorder_ms"])
    top = result("advise", "t.opscope")["rows"][0]["id"]
    assert f"Top finding  {top}" in opscope("report", "t.opscope").stdout


@pytest.mark.parametrize("log, present, absent", [
    ("resnet50-eager-10-steps", {"weights-reordered", "layout-round-trips"}, {"new-shapes"}),
    ("resnet50-channels-last-10-steps", {"weights-reordered"}, {"layout-round-trips"}),
    ("resnet50-to-mkldnn-10-steps", {"weights-mispacked"}, {"layout-round-trips"}),
    ("varying-widths", {"new-shapes"}, {"cache-evictions"})])
def test_findings_in_pytorch_logs(log, present, absent):
    path = shared_data("samples") / f"pytorch-{log}.log.gz"
    found = {row["id"] for row in result("advise", path)["rows"]}
    assert present <= found and not absent & found


@pytest.mark.parametrize("model", ["resnet50", "mobilenet_v2"])
def test_predicted_misses_equal_real_reruns(runner, model):
    command = runner_alone(runner, f"model={model}", "preset=eager", "steps=6",
                           "shape=input=1x3x64x64", "shape=input=1x3x64x96")
    opscope("record", "-q", "-o", "t.opscope", "--", *command)
    for row in result("cache", "t.opscope", "--capacity", "0,4,16,64,128,1024")["rows"]:
        log = run(*command, env={"ONEDNN_VERBOSE": "2",
                                 "ONEDNN_PRIMITIVE_CACHE_CAPACITY": str(row["capacity"])}).stdout
        assert row["misses"] == pytest.approx(log.count(",create:cache_miss,"), rel=0.02), row
    misses = result("cache", "t.opscope", "--misses")["rows"]
    assert {row["varies"] for row in misses if row["reason"] == "new-shape"} == {"width"}
    assert {row["reason"] for row in misses if row["step"] == 0} == {"first-use"}


def test_evictions_and_the_capacity_that_ends_them():
    def misses(capacity):
        run_model("mobilenet_v1", *small(""), "--cache", "library", "--steps", 3,
                  env={"ONEDNN_PRIMITIVE_CACHE_CAPACITY": str(capacity)})
        return result("cache", "t.opscope")["totals"]
    crowded = misses(10)
    assert crowded["evictions"] > 0
    assert "cache-evictions" in {row["id"] for row in result("advise", "t.opscope")["rows"]}
    assert misses(crowded["sufficient_capacity"])["evictions"] == 0
    assert misses(crowded["sufficient_capacity"] - 1)["evictions"] > 0


def test_a_log_without_creations_cannot_answer_for_the_cache():
    Path("log").write_text("onednn_verbose,exec,cpu,reorder,jit,undef,,,,4,1\n")
    assert "log: the cache's behaviour is unknown" in opscope("cache", "log", status=2).stderr
    assert result("layouts", "log")["rows"][0]["cause"] == "unknown"
