"""Logs and tables as people post them. Every expected value is worked by hand."""

import csv
import json
import resource
import struct
import textwrap
from pathlib import Path

import pytest
from harness import NO_SANITIZER, ROOT, findings, opscope, report, result, rows, shared_data

EXEC = "onednn_verbose,v1,primitive,exec,cpu,"
TENSORS = "src:{0}:a:blocked:ab::f0 wei:{0}:a:blocked:ab::f0 dst:{0}:a:blocked:ab::f0"


def matmul(ms, shape="4x64:64x64", impl="brg_matmul:avx2", kind="f32"):
    return f"{EXEC}matmul,{impl},undef,{TENSORS.format(kind)},attr-scratchpad:user,,{shape},{ms}\n"


def saved(text):
    Path("t").write_text(text)
    return "t"


def totals_of(text, *words):
    return {name: pytest.approx(row["total_ms"])
            for name, row in rows(*words, trace=saved(text)).items()}


def test_the_public_samples():
    folder = shared_data("cases/inputs")
    expected = list(csv.DictReader((folder / "EXPECTED.tsv").open(), delimiter="\t"))
    assert len(expected) > 10
    for row in expected:
        path = folder / row["file"]
        assert report(trace=path)["totals"]["total_ms"] == pytest.approx(
            float(row["total_ms"]), rel=1e-4), path.name
        assert result("diff", path, path)["totals"]["speedup"] == 1


@pytest.mark.parametrize("marker", ["onednn_verbose,v1,graph,", "onednn_graph_verbose,"])
def test_a_partition_counts_once(marker):
    partition = (marker + "exec,cpu,7,matmul_post_ops,fc;act,,in0_f32:1:strided:undef:4x64:64s1 "
                 "out0_f32:2:strided:undef:4x64:64s1,fpm:strict,dnnl_backend,{}\n").format
    assert totals_of(partition(2.5)) == {"matmul_post_ops (partition)": 2.5}
    log = matmul(9) + matmul(1) + matmul(0.5) + partition(2) + partition(4)
    assert totals_of(log) == {"matmul": 10.5, "matmul_post_ops (partition)": 4}
    assert totals_of(log, "--by", "layer")["fc;act"] == 1.5


def test_ukernels_are_work_and_no_steps():
    call = ("onednn_verbose,v1,ukernel,exec,cpu,brgemm,,undef," + TENSORS.format("f32")
            + ",,bs:3 beta:0,8x16:16x32,0.002\n")
    found = report("--by", "shape", trace=saved(call * 50))
    assert found["rows"][0]["gflop_per_s"] == pytest.approx(2 * 8 * 16 * 32 * 3 / 2000)
    totals = found["totals"]
    assert (totals["total_ms"], totals["ukernel_calls"]) == (pytest.approx(0.1), 50)
    assert not totals["steps"]


def hard_wrapped(line, width):
    return "".join(line[at:at + width] + "\n" for at in range(0, len(line), width))


def test_a_line_wrapped_at_any_width_gives_the_same_record():
    line = matmul(0.208008).strip()
    Path("whole").write_text(f"{line}\n" * 2)
    expected = opscope("export", "whole", "--to", "events-csv").stdout.replace("whole", "t")
    for width in range(40, len(line)):
        for wrapped in (hard_wrapped(line, width),
                        textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False,
                                      initial_indent="> ", subsequent_indent="> ") + "\n"):
            done = opscope("export", saved(wrapped * 2), "--to", "events-csv")
            assert (done.stdout, done.stderr) == (expected, ""), wrapped


def test_a_record_that_fills_its_last_line_does_not_take_the_programs_output():
    line = matmul(0.25).strip()
    line += "0" * (len(line) % 2)
    found = report(trace=saved(hard_wrapped(line, len(line) // 2) + "Done\n"))
    assert (found["totals"]["total_ms"], found["warnings"]) == (0.25, [])


@pytest.mark.parametrize("ms, printed", [(0.208008, "7"), (12.5, "0.31"), (2.5, "1000000")])
def test_a_number_that_the_program_prints_is_no_part_of_a_time(ms, printed):
    assert report(trace=saved(f"{matmul(ms)}{printed}\n"))["totals"]["total_ms"] == ms


def test_a_cut_record_does_not_take_the_programs_output():
    found = report(trace=saved(matmul(1) + matmul(2)[:-14] + "\nepoch 1, 0.5\n" + matmul(4)))
    assert found["totals"]["total_ms"] == 5 and "line 2" in found["warnings"][0]


@pytest.mark.parametrize("prefix", ["[1,{}]<stdout>:", "[prterun-n1-77@1,{}]<stdout>: ", "[{}] ",
                                    "[default{}]:", "[rank{}]: ", " {}: "])
def test_ranks_are_processes(prefix):
    log = "".join(prefix.format(rank) + matmul(1 + rank) for _ in range(6) for rank in (0, 1))
    assert totals_of(log, "--by", "rank") == {"0": 6, "1": 12}
    assert report(trace="t")["totals"]["steps"] == 6


@pytest.mark.parametrize("prefix", ["{}: ", "[12:30:0{}]: ", "[0.{}] "])
def test_line_numbers_and_times_are_no_ranks(prefix):
    log = "".join(prefix.format(line) + matmul(1) for line in range(6))
    assert totals_of(log, "--by", "rank") == {"(no rank)": 6}


LAYER = matmul(1) * 4 + matmul(4, "4x64:64x256") + matmul(4, "4x256:256x64")


@pytest.mark.parametrize("log, steps", [
    (matmul(1) * 4, 0), (LAYER, 0), (LAYER + matmul(1) * 4, 0), (LAYER * 12, 0),
    ((LAYER * 2 + matmul(1, "1x64:64x2")) * 3, 3), (matmul(1) * 10, 10)])
def test_the_layers_of_one_pass_are_no_steps(log, steps):
    assert (report(trace=saved(log))["totals"]["steps"] or 0) == steps


PYTORCH = """----------  --------  --------  ---------  ---------  ----------
      Name  Self CPU  CPU total  Self CUDA  CUDA total  # of Calls
----------  --------  --------  ---------  ---------  ----------
  aten::mm   2.000ms    2.500ms  700.000us   700.000us           2
my  forward  1.000ms    3.500ms    0.000us   700.000us           1
sgemm_128x8  0.000us    0.000us  700.000us   700.000us           2
----------  --------  --------  ---------  ---------  ----------
Self CPU time total: 3.000ms
Self CUDA time total: 700.000us
"""
PADDLE = """Event  Calls  Total  Min.  Max.  Ave.  Ratio.
aten::mm  2  2  1  1  1  0.6
  int_reorder  2  1  1  1  1  0.6
my  forward  1  1  1  1  1  0.3
"""


@pytest.mark.parametrize("table", [PYTORCH, PADDLE])
@pytest.mark.parametrize("prefix", ["", "2026-03-01 09:59:5{},120 - INFO - ", "[rank0]:",
                                    "I0301 09:59:59.12345{}  77 profiler.cc:88] "])
def test_tables_behind_a_prefix(table, prefix):
    text = "".join(prefix.format(i) + line for i, line in enumerate(table.splitlines(True)))
    assert totals_of(text) == {"aten::mm": 2, "my  forward": 1}


@pytest.mark.parametrize("table", [PYTORCH, PADDLE])
def test_the_tables_of_two_ranks(table):
    text = "".join(f"[1,{rank}]<stdout>:{line}" for line in table.splitlines(True)
                   for rank in (0, 1))
    assert totals_of(text) == {"aten::mm": 4, "my  forward": 2}
    assert totals_of(text, "--by", "rank") == {"0": 3, "1": 3}


def test_device_times_are_kept():
    found = report(trace=saved(PYTORCH))
    assert [row["device_ms"] for row in found["rows"]] == pytest.approx([0.7, 0])
    assert found["totals"]["device_ms"] == pytest.approx(0.7)
    assert totals_of("Name  Self XPU  # of Calls\n---\naten::mm  2.000ms  1\ngemm  2.000ms  1\n"
                     "---\nSelf CPU time total: 9.000ms\nSelf XPU time total: 2.500ms\n") == {
        "aten::mm": 2, "(rows not listed)": 0.5}


def test_openvinos_older_log_and_cut_names():
    node = ("ov_cpu_verbose,exec,cpu,a/b:Pooling,jit, src:0:f32::blocked:ab:f0:1x8,Max,"
            "post_ops:'',2\n")
    assert totals_of(node, "--by", "op,layer") == {"Pooling / a/b": 2}
    assert report(trace="t")["totals"]["exec_ms"] is None
    row = "block/co... EXECUTED layerType: Conv execType: jit realTime (ms): {} cpuTime (ms): 0\n"
    table = row.format(1) + row.format(2) + "Total time: 3\n"
    assert totals_of(table * 2, "--by", "layer") == {"block/co...": 2, "block/co... (2)": 4}


FORMATS = ROOT / "tests/traces/formats"


def test_a_breakdown_from_a_spreadsheet():
    assert totals_of('"NCALLS";"Time (ms)";"overall%";"prim_kind"\n10;12,5;80;"matmul"\n;;;\n'
                     "3;2;20;reorder\n13;14,5;100;Total\n") == {"matmul": 12.5, "reorder": 2}


@pytest.mark.parametrize("name, by, expected", [
    ("benchdnn.txt", "layer", {"net:first": 1.5, "net:second": 0.75}),
    ("breakdown.txt", "op", {"matmul": 12.5, "reorder": 2.25}),
    ("breakdown.csv", "shape", {"matmul 4x8:8x2": 12.5, "reorder 8x2": 2.25}),
    ("openvino.csv", "layer", {"conv,relu": 1.25, "to_nchw": 0.25}),
    ("paddle.txt", "op", {"conv2d dygraph": 4.0, "relu": 0.5}),
    ("tflite.txt", "op", {"CONV_2D": 2, "Convolution (NHWC, F32) IGEMM": 1}),
    ("timeline.json", "op,layer", {"MatMul / fc/mm": 3, "Relu / fc/act": 2}),
    ("zendnn.log", "shape", {"matmul 6x8:8x2": 0.5, "matmul 3x16:16x4": 0.25})])
def test_other_tools(name, by, expected):
    found = report("--by", by, trace=FORMATS / name)
    assert {row["event"]: row["total_ms"] for row in found["rows"] if row["calls"]} == expected
    assert found["warnings"] == []


def test_a_part_of_tensorflow_lites_profile():
    lines = (FORMATS / "tflite.txt").read_text().splitlines(keepends=True)
    assert totals_of("".join(lines[-6:])) == {"CONV_2D": 2, "Convolution (NHWC, F32) IGEMM": 1}
    assert "only the slowest" in report(trace=saved("".join(lines[13:17])))["warnings"][0]
    assert "of the start-up" in opscope("report", saved("".join(lines[:6])), status=2).stderr


def test_advice_from_a_table_of_totals():
    table = ("Event  Calls  Total  Min.  Max.  Ave.  Ratio.\n"
             "thread0::conv2d  2  6  3  3  3  0.6\n  int_reorder  2  2  1  1  1  0.33*\n"
             "thread0::mish  2  4  2  2  2  0.4\n  ext_reorder  2  1  0.5  0.5  0.5  0.25*\n")
    finding = findings(saved(table))["op-breaks-layout"]
    assert (finding["where"], finding["saving_ms"]) == ("mish", 1) and "predictor" in finding["fix"]


@pytest.mark.parametrize("kind, impl, is_slow", [
    ("deconvolution", "conv:any+ref:any", True), ("matmul", "ref_int8:any", True),
    ("convolution", "ref_fused_convolution:any:jit_1x1:avx2:jit_dw:avx2", False),
    ("convolution", "ref_fused_convolution:any:jit_1x1:avx2:ref:any", True),
    ("concat", "ref:any", False), ("sum", "ref:any", False), ("rnn", "ref+matmul", False)])
def test_which_kernels_are_references(kind, impl, is_slow):
    assert ("reference-kernel" in findings(saved(f"{EXEC}{kind},{impl},undef,,,,4,9\n"))) == is_slow


def test_any_can_be_the_cause_of_a_reference_kernel():
    log = matmul(900, impl="ref:any") + matmul(0.5).replace("wei:f32:a:", "wei:f32::")
    finding = findings(saved(log))["reference-kernel"]
    assert finding["saving_ms"] == 900 and "given as ab" in finding["evidence"]
    assert "in place of format_tag::any" in finding["fix"] and "choose its" not in finding["fix"]


def test_transposes_around_a_matmul():
    turn = EXEC + "reorder,jit:uni,undef,src:f32::blocked:{}::f0 dst:f32::blocked:{}::f0,,,{},{}\n"
    step = turn.format("ba", "ab", "4x64", 2) + matmul(1, "4x64:64x8") + turn.format(
        "ab", "ba", "4x8", 0.5)
    assert {row["cause"] for row in result("layouts", saved(step * 6))["rows"]} == {"transpose"}
    assert {name: row["saving_ms_per_step"] for name, row in findings("t").items()} == {
        "transposes": 2.5}


def test_amx_that_bf16_would_use():
    amx = matmul(1, impl="brg_matmul:avx10_1_512_amx", kind="bf16")
    assert findings(saved(matmul(3, kind="f16") + amx))["isa-unused"]["saving_ms"] == 2
    header = "onednn_verbose,v1,info,cpu,isa:Intel AVX10.1 and Intel AMX\n"
    assert findings(saved(header + matmul(3)))["isa-unused"]["saving_ms"] is None
    assert not findings(saved(header + amx)) and not findings(saved(matmul(3)))


def plain(**tags):
    return " ".join(f"{name}:f32::blocked:{tag}::f0" for name, tag in tags.items())


@pytest.mark.parametrize("descriptor, flops, elements", [
    ("layer_normalization,jit,forward_training,"
     + plain(src="ab", dst="ab", stats="a", scale="a", shift="a") + ",,flags:CH,4x8",
     None, 32 + 32 + 2 * 4 + 8 + 8),
    ("matmul,jit,undef,src:f32::sparse:csr:f0 " + plain(wei="ab", dst="ab") + ",,,4x8:8x2",
     None, None),
    ("matmul,ref,undef,src:f32::sparse:grouped:0:3:f0 " + plain(wei="abc")
     + " dst:f32::sparse:grouped:0:3:f0,,,10x4:3x4x8", 2 * 10 * 4 * 8, 40 + 96 + 80),
    ("rnn,brgemm,forward_inference,"
     + plain(src_layer="abc", wei_layer="abcde", wei_iter="abcde", bias="abcd", dst_layer="abc")
     + ",,alg:vanilla_lstm direction:bidirectional_concat,l1t3mb2sic8slc4dhc8dic8",
     2 * 2 * 3 * 2 * 4 * 8 * (4 + 8), 24 + 256 + 512 + 64 + 96),
    ("sdpa,micro,forward_inference," + plain(query="abcd", key="abcd", val="abcd", dst="abcd")
     + ",,,1x2x5x8:1x2x8x7:1x2x7x4", 2 * 2 * 5 * 7 * (8 + 4), 80 + 112 + 56 + 40),
    ("convolution,jit,forward_inference,"
     + plain(src="abcd", wei="abcd", src_fused="abcd", wei_fused="abcde", dst="abcd")
     + ",attr-post-ops:dw:k3s2p1,,mb1_ic4oc8_ih6oh6kh1sh1dh0ph0_iw6ow6kw1sw1dw0pw0",
     2 * 36 * 32 + 2 * 9 * 8 * 9, 144 + 32 + 72 + 72)], ids=lambda value: str(value)[:8])
def test_flops_and_bytes(descriptor, flops, elements):
    [row] = report("--by", "shape", trace=saved(f"{EXEC}{descriptor},0.000001\n"))["rows"]
    assert row.get("gflop_per_s") == pytest.approx(flops)
    assert row.get("gb_per_s") == pytest.approx(elements and 4 * elements)


def test_a_trace_that_lacks_a_block_says_so():
    opscope("run", "mnist", "--preset", "eager", "--steps", 900, "-o", "whole")
    data, starts = Path("whole").read_bytes(), [12]
    while starts[-1] < len(data):
        starts.append(starts[-1] + 12 + struct.unpack_from("<I", data, starts[-1])[0])
    assert len(starts) > 4
    for first, end in zip(starts[1:], starts[2:]):
        Path("t").write_bytes(data[:first] + data[end:])
        assert "the trace is" in report(trace="t")["warnings"][0]


@pytest.mark.parametrize("text, column", [("event,calls,ave_ms\nconv,1,2\n", "total_ms"),
                                          ("calls,total_ms\n1,2\n", "event"),
                                          ("kind,event,start_ms\nexec,conv,1\n", "total_ms")])
def test_a_csv_is_told_what_it_lacks(text, column):
    assert f"line 1: it lacks the column {column}" in opscope("report", saved(text),
                                                              status=2).stderr


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size)), "status": 2}


def test_an_export_past_the_file_size_limit():
    done = opscope("export", saved(matmul(1) * 99), "--to", "chrome", "-o", "out.json",
                   **limited(resource.RLIMIT_FSIZE, 1000))
    assert "out.json" in done.stderr and "ulimit -f" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["t"]


@NO_SANITIZER
def test_running_out_of_memory_names_the_file():
    Path("many.log").write_text("".join(matmul(1, f"{i}x8:8x8") for i in range(200_000)))
    done = opscope("report", "many.log", **limited(resource.RLIMIT_DATA, 100 << 20))
    assert "many.log: out of memory; raise" in done.stderr


def test_a_gpus_streams_are_not_added_to_its_ops():
    events = json.loads((FORMATS / "timeline.json").read_text())["traceEvents"]
    stream = [{**event, "pid": 9} for event in events]
    stream[0]["args"] = {"name": "/device:GPU:0/stream:all Compute"}
    assert totals_of(json.dumps({"traceEvents": events + stream})) == {"MatMul": 3, "Relu": 2}


def test_the_posted_files():
    folder = shared_data("cases/posted")
    for row in csv.DictReader((folder / "EXPECTED.tsv").open(), delimiter="\t"):
        totals = report(trace=folder / row["file"])["totals"]
        assert totals["total_ms"] == pytest.approx(float(row["total_ms"]), rel=1e-3), row["file"]
        assert totals["steps"] is None


@pytest.mark.parametrize("gap", ["...", "…", "undef,...", "...,attr-scratchpad:user,..."])
def test_fields_that_were_left_out(gap):
    line = ("onednn_verbose,v1,primitive,exec,cpu,matmul,{}," + gap + ",8x16:16x32,{}\n").format
    log = saved(line("brg_matmul:avx2", 2) + line("ref:any", 500))
    assert rows("--by", "shape", trace=log)["matmul 8x16:16x32"]["total_ms"] == 502
    assert "2.00 ms on brg_matmul" in result("advise", log)["rows"][0]["evidence"]


@pytest.mark.parametrize("width", range(52, 120, 7))
def test_a_wrapped_header(width):
    isa = ("Intel AVX-512 with float16, Intel DL Boost and bfloat16 support and Intel AMX with "
           "bfloat16 and 8-bit integer support")
    line = "onednn_verbose,v1,info,cpu,isa:" + isa
    pieces = [line[at:at + width] for at in range(0, len(line), width)]
    log = "\n".join([*pieces, "Loading the model", matmul(1)])
    assert report(trace=saved(log))["environment"]["isa"] == isa


def test_compiling_a_partition_is_a_creation():
    line = ("onednn_verbose,v1,graph,{},cpu,7,sdp,a;b,,in0_f32:1:strided:undef:4x64:64s1 "
            "out0_f32:2:strided:undef:4x64:64s1,fpm:strict,dnnl_backend,{}\n").format
    totals = report(trace=saved(line("compile:cache_miss", 8) + line("exec", 1)))["totals"]
    assert (totals["total_ms"], totals["create_ms"], totals["cache_misses"]) == (1, 8, 1)


@pytest.mark.parametrize("table", [
    "====  ====  ====\nName  Self CPU  # of Calls\n====  ====  ====\n"
    "aten::mm  3.000ms  2\naten::add  1.000ms  1\n====  ====  ====\n\n",
    "+---+---+---+\n| Name | Self CPU | # of Calls |\n+===+===+===+\n| aten::mm | 3.000ms | 2 |\n"
    "+---+---+---+\n| aten::add | 1.000ms | 1 |\n+---+---+---+\n\n",
    "| Name | Self CPU | # of Calls |\n| --- | ---: | ---: |\n| aten::mm | 3.000ms | 2 |\n"
    "| aten::add | 1.000ms | 1 |\n\n"])
def test_a_table_in_markup(table):
    found = report(trace=saved(table + "**Self CPU time total:** 5.000ms\n"))
    assert {row["event"]: row["total_ms"] for row in found["rows"]} == {
        "aten::mm": 3, "aten::add": 1, "(rows not listed)": 1}
    assert found["warnings"] == []


def test_benchdnns_results_after_a_verbose_header():
    header = ("onednn_verbose,v1,info,oneDNN v3.7.1 (commit 0)\nonednn_verbose,v1,primitive,info,"
              "template:operation,engine,primitive,implementation,problem_desc,exec_time\n")
    results = ("Output template: perf,%prb%,%-ctime%,%0time%\nperf,prb,create_time,avg_time\n"
               "perf,--conv ic8oc8,0.1,2.5\ntotal: 1s; create_pd: 0s\n")
    assert report(trace=saved(header + results))["totals"]["total_ms"] == 2.5


def test_a_log_of_creations_can_show_a_slow_start():
    log = matmul(70000).replace(",exec,", ",create:cache_miss,")
    [finding] = result("advise", saved(log))["rows"]
    assert (finding["id"], finding["once_ms"]) == ("slow-start", 70000)
    assert result("advise", saved(log.replace("70000", "70")))["rows"] == []
