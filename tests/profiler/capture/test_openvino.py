"""OpenVINO's nodes, against its own counters, and its settings."""

import json
import re

import pytest
from harness import (ROOT, apply, environment, events, findings, one_of, opscope, python_with,
                     record, report, result, rows, run, save_broken_chain)

START = """import json, numpy, openvino
def serve(count=6):
    request = model.create_infer_request()
    for step in range(count):
        y = request.infer(numpy.full((1, 16, 64, 64), step, "f"))[0]
    print(y.sum())
    return request
"""
MODEL = "model = openvino.Core().compile_model('m/m.onnx', 'CPU', {'PERF_COUNT': True})"


def program(*lines, name="pytorch"):
    save_broken_chain()
    return [python_with("openvino", name), "-c", "\n".join([START, *lines])]


def test_nodes_agree_with_its_counters():
    command = program(MODEL, "counters = serve(200).profiling_info",
                      "json.dump([(c.node_name, c.node_type, c.real_time.total_seconds()) for c in "
                      "counters if c.status.name == 'EXECUTED'], open('own.json', 'w'))")
    log = run(*command, env={"ONEDNN_VERBOSE": "profile_create"}).stdout
    assert record(*command).stdout == log.splitlines()[-1] + "\n"
    found = report()
    assert (found["totals"]["steps"], found["warnings"]) == (200, [])
    assert found["environment"]["precision"] in ("f32", "bf16")
    ours = rows("--by", "layer,op", "--steps", "0:200")
    own = {f"{name} / {kind}": seconds for name, kind, seconds in json.load(open("own.json"))
           if kind not in ("Input", "Output")}
    assert {name: ours[name]["calls"] for name in own} == dict.fromkeys(own, 200) and len(own) > 7
    assert sum(ours[name]["ave_ms"] for name in own) == pytest.approx(1000 * sum(own.values()), 0.1)
    # Each convolution's primitive runs once a request, however many threads share it.
    executed = [(event["impl"], event["shape"]) for event in events()
                if (event["kind"], event["event"]) == ("exec", "convolution")]
    assert len(executed) == 600
    assert set(executed) == set(re.findall(r",cpu,convolution,([^,]*),.*,(.*),.*", log))


def test_the_op_that_breaks_a_layout_is_named():
    record(*program(MODEL, "serve()"))
    assert {(row["from_op"], row["to_op"], row["op"], row["calls"], row["evidence"])
            for row in result("layouts", "t.opscope")["rows"]
            if row["cause"] == "layout-break"} == {
        ("Convolution", "CumSum", "CumSum", 6, "exact"),
        ("CumSum", "Convolution", "CumSum", 6, "exact")}
    assert findings()["op-breaks-layout"]["where"] == "CumSum"


def test_its_c_library_is_recorded_too():
    library = next(environment("pytorch").glob("lib/*/*/openvino/libs/libopenvino_c.so*"))
    record("/usr/bin/python3", ROOT / "tests/programs/openvino_workload.py", library,
           save_broken_chain())
    assert rows()["Convolution"]["calls"] == 12 and report()["totals"]["steps"] == 4


@pytest.mark.parametrize("name, env", [("pytorch", {"INTEL_LIBITTNOTIFY64": "another.so"}),
                                       ("older-runtimes", {})])
def test_without_itt_it_says_what_is_missing(name, env):
    command = program(MODEL, "serve()", name=name)
    done = record(*command, env=env)
    assert done.stdout == run(*command).stdout and "benchmark_app" in done.stderr
    assert report()["environment"]["framework"].startswith("OpenVINO 20")


@pytest.mark.parametrize("name", ["pytorch", "older-runtimes"])
def test_two_models_of_one_name_are_one_request(name):
    record(*program("a, b = (openvino.compile_model('m/m.onnx', 'CPU') for _ in 'ab')",
                    "x = numpy.ones((1, 16, 64, 64), 'f')", "for _ in range(12): a(x), b(x)",
                    name=name))
    assert report()["totals"]["steps"] == 12


@pytest.mark.parametrize("name", ["pytorch", "older-runtimes"])
def test_settings_reach_the_compiled_model(name):
    done = apply(["threads=1", "openvino-f32", "openvino-throughput"], *program(
        MODEL, "auto = openvino.compile_model('m/m.onnx').get_property('DEVICE_PROPERTIES')['CPU']",
        "for get in (model.get_property, auto.get): print(get('INFERENCE_NUM_THREADS'), "
        "get('INFERENCE_PRECISION_HINT').get_type_name(), get('PERFORMANCE_HINT'))", name=name))
    assert done.stdout.replace("PerformanceMode.", "") == "1 f32 THROUGHPUT\n" * 2


def test_tuning_compares_what_a_request_gives():
    tried = json.loads(opscope("tune", "-o", "r.json", "--format", "json", "--only", "threads",
                               "--", *program(MODEL, "serve(40)")).stdout)["rows"]
    assert one_of(tried, remedy="threads")["error"] < 1e-4
