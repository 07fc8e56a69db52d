"""Other profilers' outputs, and our own CSV after a spreadsheet has had it."""

import collections
import csv
import io
import json
from pathlib import Path

import pytest
from harness import ROOT, opscope, python_with, report, result, rows, run, shared_data

CSV = ('event,calls,total_ms,ratio\n"conv, ""3x3""\nbig",1200,1234.5,0.75\n'
       "'=relu,2,411.5,0.25\n")
CSV_ROWS = {'conv, "3x3"\nbig': (1200, 1234.5), "=relu": (2, 411.5)}


def calls_and_totals(text, encoding="utf-8"):
    Path("table").write_bytes(text.encode(encoding))
    return {name: (row["calls"], pytest.approx(row["total_ms"]))
            for name, row in rows(trace="table").items()}


# Each figure is read off the file by hand.
@pytest.mark.parametrize("name, event, calls, total_ms, all_ms, reorder_ms", [
    ("50-mxnet-table-full.txt", "diag", 1, 0.041, 0.115, None),
    ("52-openvino-counters-cpp.txt", "Convolution", 2, 0.053, 0.096, 0.018),
    ("53-openvino-counters-python.txt", "Convolution", 2, 16.2, 19.769, 3.569),
    ("54-ort-profile-2019-fragment.json", "Conv", 1, 12.944, 12.944, 0),
    ("55-ort-profile-2020-fragment.json", "PRelu", 1, 0.08, 0.122, 0),
    ("57-paddle-table-cpu-gpu.txt", "fill_constant", 4, 1.1566, 1.474467, None),
    ("58-paddle-table-inference.txt", "load", 137, 284.596, 1085.332128, None),
    ("59-paddle-table-int-reorder.txt", "conv2d", 215, 143.892, 475.0702, 17.7685),
    ("60-pytorch-table-modern.txt", "aten::clamp", 350, 1976, 2092.146454, None),
    ("61-pytorch-table-old.txt", "uniform_", None, 247.216, 1098, None)])
def test_posted_profiles(name, event, calls, total_ms, all_ms, reorder_ms):
    path = shared_data("corpus") / name
    row, totals = rows(trace=path)[event], result("report", path)["totals"]
    assert (row["calls"], row["total_ms"]) == (calls, pytest.approx(total_ms))
    assert totals["total_ms"] == pytest.approx(all_ms, rel=1e-3)
    assert totals["reorder_ms"] == pytest.approx(reorder_ms)
    assert totals["exec_ms"] is None and totals["cache_hits"] is None


def test_paddles_variants():
    header = "Event  Calls  Total  Min.  Max.  Ave.  Ratio.\n"
    Path("table").write_text(
        f"Time unit: us\n{header}thread0::conv  1  3000  1 1 1 0.6\n"
        "thread1::conv  1  2000 1 1 1 1\n"
        f"\n{header}conv  2  5000  1 1 1 1\nconv/compute  2  4000  1 1 1 1\n"
        "conv/compute/int_reorder  4  700  1 1 1 0.2*\n  ext_reorder  1  50  1 1 1 0.1*\n")
    found = result("report", "table")
    assert [(row["event"], row["total_ms"], row["reorder_ms"]) for row in found["rows"]] == [
        ("conv", 5, pytest.approx(0.75))]
    assert found["warnings"] == []


def test_a_table_copied_from_a_terminal_or_a_web_page():
    text = "\x1b[1mEvent\x1b[0m Calls Total Min. Max. Ave.\nthread0::fc 2 3.5 1 2.5 1.75\n"
    assert calls_and_totals(text.replace(" ", "\u00a0")) == {"fc": (2, 3.5)}


def test_a_negative_self_time_stays_in_the_sum():
    text = ("Name  Self CPU  # of Calls\n---\naten::a  -250.000us  2\naten::b  2.250ms  2\n---\n"
            "Self CPU time total: 2.000ms\n")
    assert calls_and_totals(text) == {"aten::a": (2, -0.25), "aten::b": (2, 2.25)}


def test_json_with_numbers_as_text():
    event = {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "ts": "5", "dur": "1500.5"}
    assert calls_and_totals(json.dumps([event])) == {"aten::mm": (1, 1.5005)}


def test_openvinos_current_form():
    line = "{} {} layerType: Conv execType: jit realTime (ms): {} cpuTime (ms): 9.0\n"
    text = line.format("a", "EXECUTED", 0.05) + line.format("b", "NOT_RUN", 0)
    assert calls_and_totals(text * 2) == {"Conv": (2, 0.1)}


@pytest.mark.parametrize("variable", ["debian", "pytorch"])
def test_fresh_pytorch_profiles_agree_with_pytorch(variable):
    own = json.loads(run(python_with("torchvision", variable), "-c", """
import json, torch, torchvision
model = torchvision.models.resnet18().eval()
with torch.no_grad(), torch.profiler.profile(profile_memory=True) as profile:
    for _ in range(3):
        with torch.profiler.record_function("my step"):
            model(torch.ones(1, 3, 224, 224))
profile.export_chrome_trace("trace.json")
averages = profile.key_averages()
open("table.txt", "w").write(averages.table(row_limit=-1))
print(json.dumps({e.key: (e.count, e.cpu_time_total, e.self_cpu_time_total) for e in averages}))
""").stdout)
    traced, listed = rows(trace="trace.json"), rows(trace="table.txt")
    for op in ("aten::conv2d", "aten::batch_norm", "aten::relu_", "aten::linear"):
        assert traced[op]["calls"] == own[op][0]
        assert traced[op]["total_ms"] == pytest.approx(own[op][1] / 1000, rel=1e-6)
    assert "aten::convolution" not in traced and "my step" not in traced
    assert result("report", "trace.json")["totals"]["steps"] == 3
    for op, (count, _, self_us) in own.items():
        assert listed[op]["calls"] == count
        assert listed[op]["total_ms"] == pytest.approx(self_us / 1000, rel=1e-3, abs=1e-3)


def test_a_fresh_onnx_runtime_profile_agrees_with_its_own_sums():
    path = run(python_with("onnxruntime", "pytorch"), "-c", """
import onnxruntime, torch, torchvision
x = torch.ones(1, 3, 64, 64)
torch.onnx.export(torchvision.models.mobilenet_v3_small().eval(), (x,), "m.onnx",
                  input_names=["x"], dynamo=False)
options = onnxruntime.SessionOptions()
options.enable_profiling = True
session = onnxruntime.InferenceSession("m.onnx", options)
for _ in range(4):
    session.run(None, {"x": x.numpy()})
print(session.end_profiling())
""").stdout.split()[-1]
    own = collections.Counter()
    for event in json.loads(Path(path).read_text()):
        if event["name"].endswith("_kernel_time"):
            own[event["args"]["op_name"]] += event["dur"] / 1000
    found = result("report", path)
    assert {row["event"]: row["total_ms"] for row in found["rows"]} == pytest.approx(own, abs=1e-3)
    assert found["totals"]["reorder_ms"] == pytest.approx(
        own["ReorderInput"] + own["ReorderOutput"], abs=1e-3)
    assert (found["totals"]["steps"], found["warnings"]) == (4, [])


@pytest.mark.parametrize("style", [[], ["--decimal-comma", "--bom"], ["--delimiter", "tab"],
                                   ["--decimal-comma", "--delimiter", ","], ["--delimiter", " "]])
def test_our_csv_reads_back(style):
    trace = ROOT / "traces/samples/format-1.opscope"
    grouping = ["--by", "layer,layout"]
    Path("t.csv").write_text(opscope("report", trace, *grouping, "--format", "csv", *style).stdout)
    read, original = rows(trace="t.csv"), rows(*grouping, trace=trace)
    assert read.keys() == original.keys()
    for name, row in read.items():
        assert row == pytest.approx({key: original[name][key] for key in row})


def resaved(delimiter=",", number=str, header=str, order=lambda row: row):
    table = list(csv.reader(io.StringIO(CSV)))
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter, lineterminator="\n")
    writer.writerow(order([header(cell) for cell in table[0]]))
    writer.writerows(order([row[0], *map(number, row[1:])]) for row in table[1:])
    return output.getvalue()


@pytest.mark.parametrize("text, encoding", [
    (CSV, "utf-8-sig"),
    (resaved("\t").replace("\n", "\r\n"), "utf-16"),
    (resaved(";", lambda cell: cell.replace(".", ",")), "utf-8"),
    (resaved(";", lambda cell: f"{float(cell):_}".replace(".", ",").replace("_", ".")), "utf-8"),
    (resaved(",", lambda cell: f"{float(cell):,}"), "utf-8"),
    (resaved(header=lambda cell: cell.upper().replace("_", " "), order=reversed), "utf-8"),
    ("My results,,,\n,,,\n" + CSV + ",,,\n\nTotal,1202,1646,1\n", "utf-8")])
def test_our_csv_after_a_spreadsheet(text, encoding):
    assert calls_and_totals(text, encoding) == CSV_ROWS


def test_quoted_cells_short_rows_and_spare_separators():
    text = ('event,"notes, mine",total_ms,calls\n"a ""b""\n\nc, d",x,1.5,2,,\n'
            'short,,2.5\ne,"1\n2",4,1\n')
    assert calls_and_totals(text) == {'a "b"\n\nc, d': (2, 1.5), "short": (None, 2.5), "e": (1, 4)}


def test_a_last_row_that_is_cut_short_is_skipped():
    Path("t.csv").write_text("event,total_ms,calls\na,1.5,2\nb,2")
    found = report(trace="t.csv")
    assert found["totals"]["total_ms"] == 1.5
    assert "line 3: the file ends inside it" in found["warnings"][0]


@pytest.mark.parametrize("last, total, warning", [
    ("Total,21,17.3", 17.2, "left out"), ("Gesamt,21,17.2", 17.2, "left out"),
    ("Gesamt,5,17.2", 34.4, "is counted"), ("Total,21,30", 47.2, "is counted")])
def test_a_sum_row_never_counts_in_silence(last, total, warning):
    Path("t.csv").write_text(f"event,calls,total_ms\na,10,12.4\nb,10,3.4\nc,1,1.4\n{last}\n")
    found = report(trace="t.csv")
    assert found["totals"]["total_ms"] == pytest.approx(total) and warning in found["warnings"][0]


def test_compiled_code_has_a_row():
    spans = [("Torch-Compiled Region: 0/0", 0, 9000), ("aten::convolution", 1000, 2000)]
    Path("t.json").write_text(json.dumps(
        [{"ph": "X", "cat": "cpu_op", "name": name, "ts": start, "dur": length, "pid": 1, "tid": 1}
         for name, start, length in spans]))
    assert {name: row["total_ms"] for name, row in rows(trace="t.json").items()} == {
        "(compiled code)": 7, "aten::convolution": 2}


@pytest.mark.parametrize("text, message", [
    ("event;total_ms\nconv;1,234\n", "line 2: '1,234' could be a decimal or thousands"),
    ("event;total_ms\na;1,5\nb;2.5\n", "line 3: '2.5' has another decimal mark"),
    ("event,total_ms\nconv,1,5\n", "line 2: it has more cells than the header"),
    ('event,total_ms\n"conv,1\n', "line 2: a quote is never closed"),
    ("event,total_ms,Total ms\nconv,1,2\n", "line 1: the column total_ms appears twice"),
    ("event,total_ms\nconv,12-Mar\n", "line 2: total_ms is '12-Mar'"),
    ("kind,event,duration_ms\nexec,conv,1\n", "only the CSV of `report`"),
    ('{"traceEvents": []}', "no op of PyTorch")])
def test_what_cannot_be_read_says_why(text, message):
    Path("table").write_text(text)
    assert message in opscope("report", "table", status=2).stderr


@pytest.mark.parametrize("words", ["layouts", "cache", "export --to chrome",
                                   "report --tree", "report --steps steady"])
def test_a_command_that_needs_events_says_so(words):
    Path("table").write_text(CSV)
    assert "needs events, and table is a summary" in opscope(*words.split(), "table",
                                                             status=2).stderr
