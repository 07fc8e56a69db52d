"""Exports for query engines and for Perfetto."""

import csv
import gzip
import io
import json
import os
import shutil
import socket
from pathlib import Path

import pytest
from harness import (HOSTILE, OPSCOPE, ROOT, environment, events, opscope, record_hostile_names,
                     report, rows, run)

SAMPLE = ROOT / "traces/samples/format-1.opscope"


def test_the_columns_are_stable():
    assert list(events(SAMPLE)[0]) == (
        "kind event start_ms duration_ms process thread step op layer impl propagation shape "
        "tensors attributes auxiliary cache buffers passed_over host rank run phase steady "
        "outermost collective inputs source").split()


def test_the_query_in_the_docs_finds_the_slow_rank():
    duckdb = environment("duckdb") / "bin/duckdb"
    shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
    path = [OPSCOPE.parent, environment("pytorch") / "bin", os.environ["PATH"]]
    run("sh", "record_ranks.sh", env={"PATH": os.pathsep.join(map(str, path))})
    found = json.loads(run(duckdb, "-json", "-f", "slow_rank.sql").stdout)
    assert found[0]["rank"] == 1
    assert sorted((row["run"], row["host"], row["rank"]) for row in found) == [
        ("job-17", socket.gethostname(), rank) for rank in range(3)]
    phases = json.loads(run(duckdb, "-json", "-c", """
        SELECT phase, sum(duration_ms) AS ms FROM 'events/rank1.csv.zst'
        WHERE steady AND outermost GROUP BY phase""").stdout)
    expected = rows("--by", "phase", "--steps", "steady", trace="rank1.opscope")
    assert {"forward", "backward", "optimizer"} <= set(expected)
    assert {row["phase"] or "(no phase)": row["ms"] for row in phases} == pytest.approx(
        {phase: row["total_ms"] for phase, row in expected.items()})


def test_a_compressed_export_is_the_plain_one():
    opscope("run", "mnist", "--steps", "200", "-o", "t.opscope")
    for name in ("e.csv", "e.csv.gz", "e.csv.zst"):
        opscope("export", "t.opscope", "--to", "events-csv", "-o", name)
    plain = Path("e.csv").read_bytes()
    assert len(plain) > 1 << 18
    assert gzip.decompress(Path("e.csv.gz").read_bytes()) == plain
    assert run("zstd", "-dc", "e.csv.zst", text=False).stdout == plain


def test_only_raw_leaves_a_formula_unguarded():
    record_hostile_names()
    raw = opscope("export", "t.opscope", "--to", "events-csv", "--raw").stdout
    assert {row["event"] for row in csv.DictReader(io.StringIO(raw))} == {"step", *HOSTILE}
    assert "'=1+1" in {row["event"] for row in events()}


def test_the_chrome_export_has_a_track_of_steps():
    found = json.loads(opscope("export", SAMPLE, "--to", "chrome").stdout)["traceEvents"]
    steps = [event for event in found if event.get("cat") == "steps"]
    [track] = [event for event in found if event["args"].get("name") == "steps"]
    assert [step["name"] for step in steps] == [
        f"step {n}" for n in range(report(trace=SAMPLE)["totals"]["steps"])]
    assert {event["tid"] for event in steps} == {track["tid"]}
    assert sum(step["dur"] for step in steps if step["args"]["steady"]) / 1000 == pytest.approx(
        report("--steps", "steady", trace=SAMPLE)["totals"]["wall_ms"])
