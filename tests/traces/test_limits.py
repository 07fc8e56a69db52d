"""Input beyond the limits is refused in good time, under a cap on memory."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest
from harness import NO_SANITIZER, OPSCOPE, opscope, result, run

RECORD = "onednn_verbose,exec,cpu,sum,x,undef,,,,1,1"


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def endless(head, line, *words):
    """Feeds a compressed stream that never ends."""
    feed = subprocess.Popen(["sh", "-c", '(printf %s "$0"; yes "$1") | zstd -q -1', head, line],
                            stdout=subprocess.PIPE)
    with feed, feed.stdout:
        return opscope(*words, "-", stdin=feed.stdout, preexec_fn=cap, status=2).stderr


@NO_SANITIZER
@pytest.mark.parametrize("head, line, command, cause", [
    ("", RECORD, "report", "events would take"),
    ('{"traceEvents": [', '{"ph": "X", "name": "a", "ts": 1, "dur": 1},', "report", "would take"),
    ("event,total_ms\n", "a,1", "report", "standard input"),
    ("", "x", "run", "standard input")])
def test_an_endless_stream(head, line, command, cause):
    message = endless(head, line, command)
    assert cause in message and "out of memory" not in message


@NO_SANITIZER
def test_a_line_longer_than_memory_costs_none():
    done = run("sh", "-c", f"(head -c 2000000000 /dev/zero | tr '\\0' x; echo; echo {RECORD}) | "
               f"'{OPSCOPE}' report - --format json", preexec_fn=cap)
    assert json.loads(done.stdout)["totals"]["exec_calls"] == 1


def test_deep_nesting():
    events = [{"ph": "X", "cat": "cpu_op", "name": "aten::f", "ts": i, "dur": 40000 - 2 * i}
              for i in range(10000)]
    deep = '{"ph": "X", "args": ' + "[" * 100000 + "]" * 100000 + "}"
    Path("t.json").write_text(json.dumps({"traceEvents": events})[:-2] + "," + deep + "]}")
    found = result("report", "t.json", "--tree")
    assert found["totals"]["total_ms"] == 40 and max(row["depth"] for row in found["rows"]) == 512
    assert any("skipped 1" in warning for warning in found["warnings"])


def test_sizes_beyond_any_memory():
    shape = "x".join(["2000000000"] * 4)
    line = f"onednn_verbose,exec,cpu,reorder,jit,undef,src_f32::blocked:abcd:f0 " \
           f"dst_f32::blocked:acdb:f0,,,{shape},1\n"
    assert result("whatif", "-", input=line)["rows"][0]["coverage"] == 0
    done = opscope("run", "mnist", "--shape", "2000000000x1x20000x20000", status=2)
    assert "larger than any memory" in done.stderr


def peak_bytes(*words):
    process = subprocess.Popen([OPSCOPE, *words], stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    return os.wait4(process.pid, 0)[2].ru_maxrss * 1024


@NO_SANITIZER
def test_a_model_over_the_limit_is_not_read():
    with open("huge.onnx", "wb") as file:
        file.truncate(3 << 30)
    assert "over 2048 MiB" in opscope("run", "huge.onnx", preexec_fn=cap, status=2).stderr


@NO_SANITIZER
def test_a_report_keeps_to_the_memory_that_the_docs_give():
    count = 2_200_000
    run("sh", "-c", f"yes {RECORD} | head -{count} >steps.log")
    assert result("report", "steps.log")["totals"]["steps"] == count
    assert peak_bytes("report", "steps.log") < (64 + 96) * count
