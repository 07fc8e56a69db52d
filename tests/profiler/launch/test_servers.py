"""Programs that run on: windows, snapshots and the disk limit."""

import collections
import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import OPSCOPE, counts, events, opscope, record, report, rows, scenario, wait_until

STOP_LAUNCHER = ("sh", "-c", 'kill -STOP $PPID; exec "$@"', "sh")


@contextlib.contextmanager
def server(*flags, prefix=()):
    Path("tmp").mkdir()
    command = [OPSCOPE, "record", "-o", "t.opscope", *flags, "--", *prefix,
               *scenario("onednn", "serve", "7")]
    env = {**os.environ, "TMPDIR": str(Path("tmp").resolve()), "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env=env) as launcher:
        try:
            yield launcher
            launcher.stdin.close()
            assert launcher.wait(60) == 7
            assert not list(Path("tmp").iterdir())
        finally:
            launcher.kill()


def serve(launcher, requests):
    print(requests, file=launcher.stdin, flush=True)
    assert launcher.stdout.readline() == "served\n"


def spooled_bytes():
    return sum(path.stat().st_size for path in Path("tmp").rglob("*") if path.is_file())


def snapshot(pid, status=0):
    return opscope("snapshot", pid, "-o", "s.opscope", status=status)


def test_a_window_holds_its_own_events_and_the_disk_is_still_outside_it():
    # The launcher moves the window, so stopping it gives each part all the time that it needs.
    with server("--delay", "1", "--duration", "2", prefix=STOP_LAUNCHER) as launcher:
        serve(launcher, 10)
        before = spooled_bytes()
        serve(launcher, 20000)
        # Each new address of a handle takes a record, until malloc reuses them. A record for each
        # creation would take 56 bytes, and so 1.1 MB.
        assert spooled_bytes() - before < 500_000
        assert "has not begun" in snapshot(launcher.pid, 2).stderr

        launcher.send_signal(signal.SIGCONT)
        wait_until(lambda: list(Path("tmp").rglob("*.samples")))
        launcher.send_signal(signal.SIGSTOP)
        serve(launcher, 6)
        launcher.send_signal(signal.SIGCONT)
        wait_until(Path("t.opscope").exists)

        written, after = Path("t.opscope").read_bytes(), spooled_bytes()
        serve(launcher, 5000)
        assert spooled_bytes() == after < before
        assert "has ended" in snapshot(launcher.pid, 2).stderr
    assert Path("t.opscope").read_bytes() == written
    shapes = collections.Counter(event["shape"] for event in events() if event["kind"] == "exec")
    assert shapes == {"1x40x2x2": 6, "1x8x2x2": 2, "1x9x2x2": 2, "1x10x2x2": 2}
    assert rows()["request"]["calls"] == 6
    environment = report()["environment"]
    assert environment["notes"] == {"model": "served"}
    assert "onednn_version" in environment and "exit_status" not in environment


def test_a_program_may_end_before_its_window_or_in_it():
    done = record(*scenario("onednn", "plain", 3), flags=["--delay", "1000"])
    assert "ended before --delay" in done.stderr
    record(*scenario("onednn", "plain", 3), flags=["--duration", "1000"])
    assert counts()["exec_calls"] == 3
    assert "cut" not in report()["environment"]


@pytest.mark.parametrize("flag, value", [("--delay", "soon"), ("--delay", "-1"), ("--delay", "nan"),
                                         ("--duration", "0"), ("--disk-limit", "0")])
def test_a_bad_window_starts_nothing(flag, value):
    assert flag in record("touch", "ran", flags=[f"{flag}={value}"], status=2).stderr
    assert not Path("ran").exists()


def test_snapshots_take_nothing_from_the_recording():
    prefix = ("sh", "-c", 'echo $$; exec "$@"', "sh")
    with server(prefix=prefix) as launcher:
        program = int(launcher.stdout.readline())
        for pid, executions in ((launcher.pid, 10), (program, 20)):
            serve(launcher, 5)
            snapshot(pid)
            assert counts("s.opscope")["exec_calls"] == executions
            assert report(trace="s.opscope")["environment"]["command"].endswith("serve 7")
        serve(launcher, 5)
    assert counts()["exec_calls"] == 30


def test_a_snapshot_of_a_busy_program_describes_every_event():
    with server() as launcher:
        serve(launcher, 1)
        print(10000, file=launcher.stdin, flush=True)
        for _ in range(3):
            assert "warning" not in snapshot(launcher.pid).stderr
            assert set(rows(trace="s.opscope")) == {"request", "(outside any op)"}


def test_a_snapshot_needs_a_recorded_process():
    assert "is not being recorded" in snapshot(os.getpid(), 2).stderr
    assert "there is no process" in snapshot(2**31 - 1, 2).stderr
    assert "not a process id" in snapshot("server", 2).stderr
    assert "-o FILE" in opscope("snapshot", os.getpid(), status=2).stderr
    assert not list(Path().iterdir())


def test_the_disk_limit_stops_the_recording_and_not_the_program(capfd):
    with server("--disk-limit", "1") as launcher:
        serve(launcher, 10000)
        assert 700_000 < sum(path.stat().st_size for path in Path("tmp").rglob("*.spool")) <= 2**20
    assert "reached 1 MB" in capfd.readouterr().err
    assert 0 < counts()["exec_calls"] < 20000


def test_peak_memory_is_what_the_program_saw():
    _, peak_kib = record(*scenario("onednn", "touch", 25000)).stdout.split()
    peak_mb = float(report()["environment"]["peak_rss_mb"])
    assert peak_mb == pytest.approx(int(peak_kib) / 1024, rel=0.02)
