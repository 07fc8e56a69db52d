"""Runs the built programs as a user would."""

import collections
import csv
import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPSCOPE_BUILD", ROOT / "build/release"))
OPSCOPE = BUILD / "bin/opscope"
PROGRAMS = BUILD / "tests/programs"
sys.path.append(str(ROOT / "bench"))
from runner_request import runner_alone  # noqa: E402, F401

IS_STRICT = bool(os.environ.get("OPSCOPE_TEST_STRICT"))
NO_SANITIZER = pytest.mark.skipif(b"__asan_init" in OPSCOPE.read_bytes(),
                                  reason="AddressSanitizer needs more address space than the cap")
COUNTS = ("exec_calls", "reorder_calls", "cache_hits", "cache_misses")


def run(*command, env=None, status=0, text=True, **options):
    done = subprocess.run([str(word) for word in command], env={**os.environ, **(env or {})},
                          capture_output=True, text=text, timeout=900, **options)
    assert status is None or done.returncode == status, (done.returncode, done.stderr)
    return done


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def opscope(*words, **options):
    return run(OPSCOPE, *words, **options)


def result(*words, **options):
    return json.loads(opscope(*words, "--format", "json", **options).stdout)


def record(*command, flags=(), trace="t.opscope", **options):
    return opscope("record", "-q", "-o", trace, *flags, "--", *command, **options)


def report(*words, trace="t.opscope"):
    return result("report", trace, *words)


def rows(*words, trace="t.opscope"):
    return {row["event"]: row for row in report(*words, trace=trace)["rows"]}


def events(trace="t.opscope"):
    return list(csv.DictReader(io.StringIO(opscope("export", trace, "--to", "events-csv").stdout)))


def counts(trace="t.opscope"):
    totals = report(trace=trace)["totals"]
    return {key: totals[key] for key in COUNTS}


def counts_in_log(log):
    """The same counts from oneDNN's own log, without opscope."""
    found = collections.Counter()
    for line in log.splitlines():
        if "_verbose," in line and ",graph," not in line and ",ukernel," not in line:
            found["exec_calls"] += ",exec,cpu," in line
            found["reorder_calls"] += ",exec,cpu,reorder," in line
            found["cache_misses"] += ",create:cache_miss," in line
            found["cache_hits"] += ",create:" in line and "_hit," in line
    return {key: found[key] for key in COUNTS}


def shared_data(name):
    """Public logs that are not ours to ship; OPSCOPE_TEST_DATA names their folder."""
    path = Path(os.environ.get("OPSCOPE_TEST_DATA", ROOT.parent / "shared")) / name
    if not path.exists():
        pytest.skip(f"no test data at {path}")
    return path


def skip_as_missing(reason):
    (pytest.fail if IS_STRICT else pytest.skip)(reason)


def only_in_matrix():
    if not os.environ.get("OPSCOPE_TEST_MATRIX"):
        pytest.skip("runs with scripts/test-matrix")


def environment(name):
    """A folder that scripts/create-environments makes."""
    if name in ("pytorch-2.10", "openvino", "paddle-2.6", "paddle-3.3", "older-runtimes"):
        only_in_matrix()
    for path in (ROOT / "build/pypi" / name, ROOT / "build/conda" / name):
        if path.exists():
            return path
    skip_as_missing(f"no {name}; scripts/create-environments makes it")


def python_with(module, name="debian"):
    """The interpreter of Debian or of an environment, if it has the module."""
    python = "/usr/bin/python3" if name == "debian" else environment(name) / "bin/python"
    probe = f"import importlib.util, sys; sys.exit(importlib.util.find_spec('{module}') is None)"
    if run(python, "-c", probe, status=None).returncode:
        skip_as_missing(f"no {module} in {python}")
    return str(python)


def example(name, *words):
    """The command for one of the pretrained programs."""
    own = {"keras": "tensorflow", "paddle": "paddle"}.get(name.partition("_")[0], "pytorch")
    return [environment(own) / "bin/python", ROOT / f"docs/examples/{name}.py", *words]


def scenario(onednn, name, count):
    return [PROGRAMS / "load_scenarios", PROGRAMS / f"scenarios_{onednn}.so", name, count]


def install_copy(prefix):
    """The programs that record, in another place."""
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(OPSCOPE, prefix / "bin")
    for part in ("lib/opscope", "share"):
        shutil.copytree(BUILD / part, prefix / part)
    return prefix / "bin/opscope"


def run_model(model, *words, runner=None, **options):
    """Profiles a model into t.opscope, and leaves its outputs in out/."""
    chosen = ["--runner", runner] if runner else []
    return opscope("run", model, "-o", "t.opscope", "--save-outputs", "out", *chosen, *words,
                   **options)


def relative_error(found, expected):
    assert found.shape == expected.shape
    return abs(found - expected).max() / abs(expected).max()


def save_model(nodes, shape=(1, 4), weights=(), opset=13):
    """An ONNX file with the input x and the output y."""
    from onnx import helper
    declare = helper.make_tensor_value_info
    graph = helper.make_graph(nodes, "g", [declare("x", 1, shape)], [declare("y", 1, None)],
                              weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    Path("m").mkdir(exist_ok=True)
    Path("m/m.onnx").write_bytes(model.SerializeToString())
    return "m/m.onnx"


HOSTILE = ["</script><img src=x onerror=\"document.title='run'\">", "<!--<script>", "=1+1", "NA",
           "007", "a,\"b\" `c` é"]


def record_hostile_names():
    """Four steps, of one op for each of those names."""
    Path("hostile.py").write_text(f"""import opscope, time
opscope.note({HOSTILE[0]!r}, {HOSTILE[0]!r})
for _ in range(4):
    with opscope.step():
        for name in {HOSTILE!r}:
            with opscope.op(name, name):
                time.sleep(0.002)
""")
    record("/usr/bin/python3", "hostile.py", HOSTILE[0])


def findings(trace="t.opscope"):
    return {row["id"]: row for row in result("advise", trace)["rows"]}


def pasted(*fixes):
    """Writes the Python of printed fixes to fix.py, and returns what a shell makes of the rest."""
    lines = [line[2:] for fix in fixes for line in fix.splitlines() if line.startswith("  ")]
    settings = [line for line in lines if line.startswith("export ")]
    Path("fix.py").write_text("\n".join(line for line in lines if line not in settings))
    shown = run("env", "-i", "sh", "-c", "\n".join([*settings, "/usr/bin/env -u PWD"])).stdout
    return dict(line.split("=", 1) for line in shown.splitlines())


def remedy_file(*remedies, **fields):
    entries = [{"id": remedy} if isinstance(remedy, str) else remedy for remedy in remedies]
    Path("r.json").write_text(json.dumps({"opscope_remedies": 1, "remedies": entries, **fields}))
    return "r.json"


def apply(remedies, *command, **options):
    """Each remedy is an id, or "id=amount", and is allowed."""
    entries = [{"id": name, "allowed": True, **({"amount": int(amount)} if amount else {})}
               for name, _, amount in (remedy.partition("=") for remedy in remedies)]
    return opscope("apply", "--verbose", remedy_file(*entries), "--", *command, **options)


def save_broken_chain():
    """Three convolutions and a product. No framework runs the CumSum in their layout."""
    import numpy
    from onnx import helper, numpy_helper
    random = numpy.random.default_rng(0)
    weights = [numpy_helper.from_array(random.normal(0, 0.1, shape).astype("f"), name)
               for name, shape in (("w1", (32, 16, 3, 3)), ("w2", (32, 32, 3, 3)),
                                   ("w3", (32, 32, 3, 3)), ("w4", (64, 64)))]
    chain = [("Conv", "x w1", "a"), ("Conv", "a w2", "b"), ("CumSum", "b axis", "c"),
             ("Conv", "c w3", "d"), ("MatMul", "d w4", "y")]
    nodes = [helper.make_node(op, inputs.split(), [output], f"node_{output}",
                              **({"pads": [1] * 4} if op == "Conv" else {}))
             for op, inputs, output in chain]
    return save_model(nodes, (1, 16, 64, 64),
                      [*weights, numpy_helper.from_array(numpy.array(3), "axis")], 14)


def one_of(rows, **fields):
    [row] = [row for row in rows if fields.items() <= row.items()]
    return row
