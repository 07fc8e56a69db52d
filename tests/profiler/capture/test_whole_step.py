"""Ops' inputs, memory and source lines, and the findings that use them, on real PyTorch."""

import json
import os
import statistics
from pathlib import Path

import pytest
from harness import (BUILD, OPSCOPE, PROGRAMS, ROOT, findings, only_in_matrix, pasted, python_with,
                     record, report, result, rows, run)

PROGRAM = ROOT / "tests/programs/torch_faults.py"
RETURNS_PAGES = {"MALLOC_MMAP_THRESHOLD_": "131072"}


@pytest.fixture
def python():
    return python_with("torch", "pytorch")


@pytest.mark.parametrize("name", ["debian", "pytorch", "pytorch-2.10"])
def test_inputs_work_and_conversions(name):
    command = [python_with("torch", name), PROGRAM, "mixed"]
    module = next((BUILD / "share").rglob("opscope.py"))
    profiled = json.loads(run(*command, "profile", env={"PYTHONPATH": str(module.parent)}).stdout)
    record(*command, flags=["--shapes", "--source"])
    found = report("--by", "op,inputs", "--steps", "3")["rows"]
    assert {(row["op"], tuple(tensor.split(":")[0] for tensor in row["inputs"].split(", "))):
            row["calls"] for row in found} == {
        (op, tuple(sizes)): calls for (op, sizes), calls in profiled}

    peaks = report()["environment"]
    by_op = {row["op"]: row for row in found}
    assert by_op["aten::neg"]["inputs"] == "1x2x1x3x1x4:s64"
    assert by_op["aten::neg"]["gflop_per_s"] is None
    for op, multiply_adds, elements in [
            ("aten::conv2d", 2 * 8 * 8 * 8 * 4 * 3 * 3, 2048 + 288 + 1024),
            ("aten::linear", 2 * 5 * 7 * 12, 120 + 84 + 70),
            ("aten::matmul", 2 * 5 * 7 * 12, 120 + 84 + 70)]:
        nanoseconds = by_op[op]["total_ms"] * 1e6
        assert by_op[op]["gflop_per_s"] * nanoseconds == pytest.approx(2 * multiply_adds)
        assert by_op[op]["gb_per_s"] * nanoseconds == pytest.approx(4 * elements)
        if "peak_gb_per_s" in peaks:  # not measured while the machine is busy
            assert by_op[op]["peak_share"] * nanoseconds == pytest.approx(max(
                2 * multiply_adds / float(peaks["peak_gflop_per_s"]),
                4 * elements / float(peaks["peak_gb_per_s"])))

    layouts = result("layouts", "t.opscope", "--steps", "3")
    [copy] = [row for row in layouts["rows"] if row["by"] == "framework"]
    line = 1 + PROGRAM.read_text().split("# the conversion")[0].count("\n")
    assert (copy["from"], copy["to"], copy["shape"], copy["calls"], copy["bytes"]) == (
        "abcd", "acdb", "2x4x16x16", 1, 2 * 4 * 2048)
    assert (copy["from_name"], copy["to_name"]) == ("nchw", "nhwc")
    assert copy["op"].startswith("aten::contiguous (")
    assert copy["op"].endswith(f"torch_faults.py:{line})")
    assert layouts["totals"]["framework_conversion_calls"] == 1


def test_page_faults_and_their_fix(python):
    done = record(python, PROGRAM, "page_faults", flags=["--memory"], env=RETURNS_PAGES)
    totals = report()["totals"]
    counted = json.loads(done.stdout)[totals["warmup_steps"]:]
    assert totals["page_faults_per_step"] == pytest.approx(statistics.mean(counted), rel=0.05)
    add = rows("--steps", "steady")["aten::add"]
    assert add["page_faults"] == pytest.approx(sum(counted), rel=0.05)
    assert add["allocated_mb"] == pytest.approx(16 * add["calls"], rel=0.01)
    finding = findings()["page-faults"]
    assert finding["where"].startswith("aten::add")

    fix = pasted(finding["fix"])
    record(python, PROGRAM, "page_faults", env=fix)
    assert report()["totals"]["page_faults_per_step"] < totals["page_faults_per_step"] / 5


def test_products_and_their_fix(python):
    record(python, PROGRAM, "products")
    pasted(findings()["products-off-onednn"]["fix"])
    record(python, PROGRAM, "products", "fixed")
    assert "products-off-onednn" not in findings()
    assert report("--steps", "3")["totals"]["exec_calls"] >= 2


@pytest.mark.parametrize("program, finding", [("conversions", "framework-conversions"),
                                              ("input_wait", "input-wait"),
                                              ("eager", "eager-overhead")])
def test_a_finding_goes_with_its_fault(python, program, finding):
    record(python, PROGRAM, program, flags=["--shapes"])
    assert findings()[finding]["saving_ms_per_step"] > 0
    record(python, PROGRAM, program, "fixed", flags=["--shapes"])
    assert finding not in findings()


def test_a_late_rank(python):
    job = [python, ROOT / "tests/programs/torch_ranks.py"]
    record(*job, 0.1, env={"GLOO_SOCKET_IFNAME": "lo"})
    finding = findings()["rank-wait"]
    assert finding["where"].startswith("rank 1")
    assert 50 < finding["saving_ms_per_step"] < 200
    assert set(rows("--by", "phase", "--steps", "steady")) == {"forward", "backward", "optimizer"}
    Path("meeting").unlink(missing_ok=True)
    record(*job, 0, env={"GLOO_SOCKET_IFNAME": "lo"})
    assert "rank-wait" not in findings()


def test_a_cap_on_the_instruction_set():
    if " avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no AVX2")
    program = [PROGRAMS / "small_net_onednn", 20]
    record(*program, env={"ONEDNN_MAX_CPU_ISA": "SSE41"})
    record(*program, env={"ONEDNN_MAX_CPU_ISA": "SSE41", **pasted(findings()["isa-unused"]["fix"])})
    assert "isa-unused" not in findings()


def test_the_caches_memory(python):
    record(python, PROGRAM, "shapes", flags=["--memory"])
    full_mb, finding = report()["totals"]["peak_rss_mb"], findings()["cache-memory"]
    fix = pasted(finding["fix"])
    record(python, PROGRAM, "shapes", flags=["--memory"], env=fix)
    freed_mb = full_mb - report()["totals"]["peak_rss_mb"]
    assert 0.1 < finding["saving_mb"] / freed_mb < 1.5  # a lower bound; the peaks vary
    assert "cache-memory" not in findings()
    record(python, PROGRAM, "shapes", "fixed", flags=["--memory"])
    assert "cache-memory" not in findings()


def test_a_cpu_quota():
    only_in_matrix()
    is_version_1 = Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
    group = Path("/sys/fs/cgroup", "cpu" * is_version_1, f"opscope-test-{os.getpid()}")
    limit, none = ("cpu.cfs_quota_us", "-1") if is_version_1 else ("cpu.max", "max")
    group.mkdir()
    try:
        for quota_us, cpus in [("20000", "0.2"), (none, None)]:
            (group / limit).write_text(quota_us)
            run("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', group, OPSCOPE, "record",
                "-o", "t.opscope", PROGRAMS / "small_net_onednn", 100, env={"OMP_NUM_THREADS": "1"})
            assert report()["environment"].get("cpu_quota") == cpus
            assert ("cpu-throttled" in findings()) == bool(cpus)
    finally:
        group.rmdir()


def test_rows_by_rank_and_host():
    record("sh", "-c", 'RANK=0 "$0" 200; RANK=1 "$0" 300', PROGRAMS / "small_net_onednn")
    by_rank = rows("--by", "rank,op")
    assert (by_rank["0 / Conv"]["calls"], by_rank["1 / Conv"]["calls"]) == (400, 600)
    assert list(rows("--by", "host")) == [os.uname().nodename]
