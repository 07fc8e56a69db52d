"""`report` and `export` on logs, through the command line."""

import csv
import gzip
import io
import json
import shutil
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, opscope, record, result, run, runner_alone, shared_data

SAMPLES = ROOT / "traces/samples"
LINE = ("onednn_verbose,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0 "
        "dst_f32::blocked:aBcd8b:f0,,,2x16x7x7,{}\n")
LOG = "é😀 output\n" + LINE.format(0.25) + LINE.format(1.5)
NAMES = ["=1+1", "+x", "-x", "@x", 'a,"b"\nc']


# The corpus's sums leave out wrapped and graph records. These files have one each, of so many ms.
BEYOND_THE_CORPUS = {"08": 0.0170898, "12": 0.026123, "35": 18.824, "46": 0.193115}


def test_the_public_corpus():
    corpus = shared_data("corpus")
    lines = [line for line in (corpus / "EXPECTED.tsv").read_text().splitlines() if line[0] != "#"]
    expectations = list(csv.DictReader(lines, delimiter="\t"))
    assert len(expectations) > 30
    for expected in expectations:
        path = corpus / expected.pop("file")
        if path.name[:2] in BEYOND_THE_CORPUS:
            expected["exec_lines"] = int(expected["exec_lines"]) + 1
            expected["exec_ms"] = float(expected["exec_ms"]) + BEYOND_THE_CORPUS[path.name[:2]]
        if path.name.startswith("35"):  # it also compiles its graph
            expected.update(create_lines=1, cache_misses=1)
        if not any(map(float, expected.values())):
            assert "no usable record" in opscope("report", path, status=2).stderr
            continue
        totals = result("report", path)["totals"]
        for key, value in expected.items():
            found = totals[key.replace("_lines", "_calls")] or 0
            assert found == pytest.approx(float(value), rel=1e-12), (path.name, key)


def test_steps_in_whole_model_logs():
    logs = list(shared_data("samples").glob("*-steps.log.gz"))
    assert logs
    for log in logs:
        steps = int(log.name.split("-")[-2])
        assert result("report", log)["totals"]["steps"] == steps, log.name
        per_step = result("report", log, "--by", "step", "--steps", "1:")["rows"]
        assert len({row["calls"] for row in per_step}) == 1, log.name


@pytest.mark.parametrize("encode", [
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: ("\ufeff" + text).encode("utf-16-be"),
    lambda text: gzip.compress(text[:60].encode()) + gzip.compress(text[60:].encode()),
    lambda text: gzip.compress(text.encode("utf-16")),
    lambda text: run("zstd", input=text.encode(), text=False).stdout,
])
def test_encodings_from_a_file_and_a_pipe(encode):
    Path("log").write_bytes(encode(LOG * 3000))
    for path in ("log", "-"):
        with open("log", "rb") as file:
            found = result("report", path, stdin=file)
        assert (found["totals"]["exec_ms"], found["warnings"]) == (5250, [])


def test_a_cut_archive_opens_up_to_the_cut():
    whole = gzip.compress("".join(LINE.format(1000 + i) for i in range(5000)).encode())
    Path("log.gz").write_bytes(whole[:len(whole) // 2])
    found = result("report", "log.gz")
    assert 1000 < found["totals"]["exec_calls"] < 5000
    assert found["rows"][0]["min_ms"] == 1000
    assert "gzip data is cut short" in found["warnings"][0]


def test_a_trace_of_format_version_2_opens_whole():
    # A recording of `torch_faults.py mixed`, with --shapes, --memory and --source.
    sample = SAMPLES / "format-2.opscope"
    assert sample.read_bytes()[8] == 2
    found = result("report", sample, "--by", "op,inputs,source")
    assert (found["totals"]["steps"], found["warnings"]) == (20, [])
    [linear] = [row for row in found["rows"] if row["op"] == "aten::linear"]
    assert (linear["calls"], linear["inputs"], linear["source"]) == (
        20, "2x5x12:f32, 7x12:f32", "torch_faults.py:25")
    assert linear["allocated_mb"] * 2**20 >= 20 * 70 * 4
    assert found["totals"]["peak_rss_mb"] > 0


def test_a_trace_of_format_version_1_opens_whole():
    found = result("report", SAMPLES / "format-1.opscope", "--by", "layer")
    assert found["warnings"] == []
    # The example network: two convolutions and six reorders in each of five steps.
    assert [found["totals"][key] for key in ("steps", "exec_calls", "reorder_calls")] == [5, 40, 30]
    assert {row["event"]: row["calls"] for row in found["rows"]} == {"conv1": 5, "conv2": 5}


def test_a_long_log_names_the_same_top_finding_as_advise():
    lines = run(*runner_alone(BUILD / "bin/opscope-runner", "model=mnist", "preset=eager",
                              "steps=2"),
                env={"ONEDNN_VERBOSE": "1"}).stdout.splitlines(True)
    timed = [line for line in lines if ",exec," in line]
    Path("long.log").write_text("".join(timed[len(timed) // 2:]) * 20000)
    first = result("advise", "long.log")["rows"][0]["id"]
    assert f"{first}, in the first few steps" in opscope("report", "long.log").stdout
    assert result("report", "long.log")["totals"]["exec_calls"] == 10000 * len(timed)


def test_ranks_merge():
    for name in ("rank0", "rank1"):
        shutil.copy(SAMPLES / "format-1.opscope", name)
    found = result("report", "rank0", "rank1", "--by", "process")
    assert (found["totals"]["steps"], found["totals"]["exec_calls"]) == (5, 80)
    assert [row["calls"] for row in found["rows"]] == [10, 10]


def test_csv_for_spreadsheets():
    Path("log").write_text(LOG)
    data = opscope("report", "log", "--format=csv", "--decimal-comma", "--bom", text=False).stdout
    assert data.startswith(b"\xef\xbb\xbfevent;calls;total_ms;min_ms;max_ms;ave_ms;ratio;")
    assert data.splitlines()[1].startswith(b"reorder;2;1,75;0,25;1,5;0,875;1;")
    text = opscope("report", "log", "--format=csv", "--decimal-comma", "--delimiter", ",").stdout
    assert next(csv.DictReader(io.StringIO(text)))["total_ms"] == "1,75"


def test_names_stay_text_in_every_format():
    record(PROGRAMS / "load_scenarios", PROGRAMS / "scenarios_onednn.so", "names", 1)
    assert set(NAMES) < {row["event"] for row in result("report", "t.opscope")["rows"]}
    for command in (["report", "--format", "csv"], ["export", "--to", "events-csv"]):
        table = csv.DictReader(io.StringIO(opscope(*command, "t.opscope").stdout))
        assert {"'=1+1", "'+x", "'-x", "'@x", NAMES[-1]} < {row["event"] for row in table}
    assert "\x1b" not in opscope("report", "t.opscope").stdout
    assert r"| &lt;b&gt;\|\* |" in opscope("report", "t.opscope", "--format", "markdown").stdout
    chrome = json.loads(opscope("export", "t.opscope", "--to", "chrome").stdout)
    assert set(NAMES) < {event["name"] for event in chrome["traceEvents"]}


def test_exports_hold_every_event():
    trace = SAMPLES / "format-1.opscope"
    exec_ms = result("report", trace)["totals"]["exec_ms"]
    opscope("export", trace, "--to", "events-csv", "-o", "events.csv")
    with open("events.csv") as file:
        executions = [row for row in csv.DictReader(file) if row["kind"] == "exec"]
    assert sum(float(row["duration_ms"]) for row in executions) == pytest.approx(exec_ms)
    assert {(row["op"], row["step"]) for row in executions} == {("Conv", str(i)) for i in range(5)}
    opscope("export", trace, "--to", "chrome", "-o", "trace.json")
    slices = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert sum(e["dur"] for e in slices if e.get("cat") == "exec") == pytest.approx(1000 * exec_ms)


@pytest.mark.parametrize("words, message", [
    (["report"], "FILE is missing"),
    (["report", "absent"], "cannot open absent: No such file"),
    (["report", "."], "cannot read .: Is a directory"),
    (["report", "log", "--by", "colour"], "'colour' is not one of op, layer"),
    (["report", "log", "--sort", "size"], "the columns are event, calls"),
    (["report", "log", "--top", "-1"], "--top takes a whole number"),
    (["report", "log", "--steps", "3:1"], "--steps takes"),
    (["report", "log", "--steps", "7:9"], "no steps were marked"),
    (["report", SAMPLES / "format-1.opscope", "--steps", "7:9"], "the trace has 5 steps"),
    (["report", "log", "--time", "0:1"], "needs timestamps"),
    (["report", "log", "--format", "xml"], "'xml' is not one of"),
    (["report", "log", "--wat"], "--wat"),
    (["export", "log", "--to", "chrome", "-o", "log"], "would replace it"),
    (["export", "log", "--to", "chrome", "-o", "/dev/full"], "No space left"),
    (["export", "absent", "--to", "chrome", "-o", "out"], "cannot open"),
    (["frobnicate"], "not a command"),
])
def test_bad_usage(words, message):
    Path("log").write_text(LOG)
    done = opscope(*words, status=2)
    assert message in done.stderr and done.stdout == ""
    assert [path.name for path in Path().iterdir()] == ["log"]


@pytest.mark.parametrize("words", [["report", "--format", "csv"], ["report", "--format", "json"],
                                   ["report", "--format", "markdown"], ["report"],
                                   ["export", "--to", "events-csv"], ["export", "--to", "chrome"],
                                   ["export", "--to", "html"]])
def test_no_output_can_drive_a_terminal(words):
    controls = "\a\x1b\x7f\x9b\u202e\u2066"
    Path("t.json").write_text(json.dumps({"traceEvents": [
        {"ph": "X", "cat": "cpu_op", "name": f"aten::first{controls}last", "ts": 1, "dur": 1}]}))
    shown = opscope(words[0], "t.json", *words[1:]).stdout
    assert "first" in shown and not set(controls) & set(shown)


def test_what_was_kept_only_for_old_programs_is_gone():
    assert "no-dispatch" in opscope("record", "--no-dispatch", "--", "true", status=2).stderr
    assert "opscope run" in run(BUILD / "bin/opscope-runner", "model=mnist", status=2).stderr
    opscope("record", "-o", "t.opscope", "--", "/usr/bin/python3", "-c",
            "import opscope; opscope.note('colour', 'red'); opscope.step()")
    environment = result("report", "t.opscope")["environment"]
    assert environment["notes"] == {"colour": "red"} and "colour" not in environment
