"""`import opscope`, outside a recording and inside one."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from harness import (BUILD, HOSTILE, OPSCOPE, ROOT, events, python_with, record,
                     record_hostile_names, result, run)

pandas = pytest.importorskip("pandas")
PACKAGES = BUILD / "share/opscope/python"
sys.path.insert(0, str(PACKAGES))

import opscope  # noqa: E402

SAMPLE = ROOT / "traces/samples/format-1.opscope"


def as_rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.mark.parametrize("method, options, words", [
    ("report", {}, []),
    ("report", {"by": ["op", "primitive"], "top": 3, "steps": "steady"},
     ["--by", "op,primitive", "--top", "3", "--steps", "steady"]),
    ("report", {"tree": True, "filter": None}, ["--tree"]),
    ("layouts", {"flow": False}, []), ("cache", {"misses": True}, ["--misses"]),
    ("advise", {}, [])])
def test_frames_are_the_json_output(method, options, words):
    frame = getattr(opscope.load(SAMPLE, warmup=2), method)(**options)
    expected = result(method, SAMPLE, "--warmup", "2", *words)
    assert as_rows(frame) == expected["rows"] != []
    assert frame.attrs["totals"] == expected["totals"]


def test_diff_takes_traces_paths_and_lists():
    for name in ("-a", "b", "c"):
        shutil.copy(SAMPLE, name)
    frame = opscope.diff(opscope.load("-a"), Path("b"), by="primitive")
    assert as_rows(frame) == result("diff", "./-a", "b", "--by", "primitive")["rows"]
    totals = opscope.diff(["-a", "b", "c"], [SAMPLE, "b"]).attrs["totals"]
    assert (totals["before_runs"], totals["after_runs"]) == (3, 2)


def test_events_are_typed_and_add_up():
    frame = opscope.load(SAMPLE).events()
    totals = result("report", SAMPLE, "--steps", "steady")["totals"]
    assert len(frame) == len(events(SAMPLE))
    counted = frame[frame.steady & frame.outermost]
    assert counted.duration_ms.sum() == pytest.approx(totals["total_ms"])
    assert frame.step.dtype == "Int64" and frame["rank"].isna().all()


@pytest.mark.filterwarnings("ignore::opscope.TraceWarning")
def test_names_stay_as_they_are_and_are_never_markup():
    record_hostile_names()
    trace = opscope.load("t.opscope")
    assert set(trace.report().event) == set(trace.events().op.dropna()) == set(HOSTILE)
    assert trace._repr_html_().count("<") == 2 and "4 marked" in trace._repr_html_()


@pytest.mark.filterwarnings("ignore::opscope.TraceWarning")
def test_an_empty_result_has_its_columns():
    frame = opscope.load(SAMPLE).report(filter="absent")
    assert frame.empty and frame.total_ms.sum() == 0


def test_problems_are_exceptions_and_warnings(monkeypatch):
    with pytest.raises(opscope.Error, match="absent.opscope"):
        opscope.load("absent.opscope")
    with pytest.raises(opscope.Error, match="colour"):
        opscope.load(SAMPLE).report(colour=1)
    with pytest.warns(opscope.TraceWarning, match="--shapes"):
        opscope.load(SAMPLE).report(by="inputs")
    with pytest.raises(opscope.Error, match="opscope record -- jupyter lab"):
        with opscope.profile():
            pass
    monkeypatch.setenv("OPSCOPE_PROGRAM", "/absent")
    with pytest.raises(opscope.Error, match="OPSCOPE_PROGRAM is /absent"):
        opscope.load(SAMPLE)


def test_marking_loads_nothing_more_and_the_single_file_still_works():
    script = ("import opscope, sys; opscope.step(); "
              "print('subprocess' in sys.modules, opscope.__file__)")
    assert run(sys.executable, "-S", "-c", script, env={"PYTHONPATH": str(PACKAGES)}).stdout == (
        f"False {PACKAGES}/opscope/__init__.py\n")
    shutil.copy(PACKAGES / "opscope.py", ".")
    assert run(sys.executable, "-S", "-c", script).stdout.endswith("/opscope.py\n")


BLOCK = """import json, opscope, torch
model, x = torch.nn.Conv2d(16, 16, 3), torch.ones(2, 16, 64, 64)
for _ in range(3):
    model(x)
with opscope.profile() as p:
    for _ in range(5):
        model(x)
model(x).relu()
ops = p.report()
print(json.dumps([dict(zip(ops.event, ops.calls.tolist())), ops.attrs["totals"]]))
"""


def check_block(printed):
    calls, totals = json.loads(printed)
    assert calls == {"aten::conv2d": 5}
    assert (totals["steps"], totals["cache_misses"]) == (5, 0) and totals["exec_calls"] >= 5


def test_a_block_is_profiled_alone():
    done = record(python_with("pandas", "pytorch"), "-c", BLOCK)
    check_block(done.stdout)
    assert "warning" not in done.stderr.lower()


def test_a_block_in_a_jupyter_kernel():
    python_with("ipykernel")
    Path("notebook.py").write_text(f"""from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(startup_timeout=120)
def show(message):
    content = message["content"]
    print(content.get("text") or content.get("data", {{}}).get("text/html") or
          content.get("evalue", ""), end="")
try:
    client.execute_interactive({BLOCK + "p"!r}, output_hook=show, timeout=120)
finally:
    manager.shutdown_kernel(now=True)
""")
    printed = record("/usr/bin/python3", "notebook.py", env={"HOME": str(Path.cwd())}).stdout
    figures, summary = printed.split("\n", 1)
    check_block(figures)
    assert summary.startswith("<pre>") and "aten::conv2d" in summary


def test_a_copy_without_a_program_looks_on_the_path():
    shutil.copytree(PACKAGES / "opscope", "copy/opscope")
    shutil.copy(SAMPLE, "run.opscope")

    def example(path, **options):
        return run(sys.executable, ROOT / "docs/examples/analyse.py",
                   env={"PYTHONPATH": "copy", "PATH": path}, **options)

    assert "needs the opscope program" in example("/absent", status=1).stderr
    assert "a step takes 2.8 ms" in example(str(OPSCOPE.parent)).stdout


def test_an_exports_ending_chooses_its_format():
    trace = opscope.load(SAMPLE)
    for name, start in (("e.csv", "kind,"), ("e.json", "{"), ("e.html", "<!doctype")):
        trace.export(name)
        assert Path(name).read_text().lower().startswith(start)
    with pytest.raises(ValueError, match="e.parquet"):
        trace.export("e.parquet")
