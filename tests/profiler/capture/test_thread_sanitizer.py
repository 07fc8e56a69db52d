"""The recorder under ThreadSanitizer, with many threads, forks, signals and a full disk."""

import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, counts, install_copy, rows, run

# oneDNN is not instrumented, so its atomics would look like races. A forked child would report its
# parent's threads as leaked.
SETTINGS = {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1 report_thread_leaks=0",
            "OMP_NUM_THREADS": "1"}
# Older runtimes cannot cope with as much address randomisation as newer kernels have.
STRESS = f"setarch -R '{PROGRAMS}/recorder_stress' 400"


@pytest.fixture
def record():
    if run("sh", "-c", STRESS, env=SETTINGS, status=None).returncode != 0:
        pytest.skip("ThreadSanitizer does not run here, even without the recorder")
    install_copy(Path("p"))
    shutil.copy(PROGRAMS / "capture_tsan.so", "p/lib/opscope/libopscope_capture.so")
    return f"setarch -R p/bin/opscope record -o t.opscope -- '{PROGRAMS}/recorder_stress' 400"


def test_no_race_and_no_lost_event(record):
    done = run("sh", "-c", record, env=SETTINGS)
    threaded, forked, signals = map(int, done.stdout.split())
    assert "ThreadSanitizer" not in done.stderr and signals > 0
    assert {name: row["calls"] for name, row in rows().items()} == {"threaded": threaded,
                                                                    "forked": forked}
    assert counts()["exec_calls"] == counts()["cache_hits"] + counts()["cache_misses"] == threaded


def test_a_full_disk(record):
    mount = "mkdir -p small && mount -t tmpfs -o size=1m none small"
    if run("unshare", "-rm", "sh", "-c", mount, status=None).returncode != 0:
        pytest.skip("cannot mount a small file system")
    done = run("unshare", "-rm", "sh", "-c", f"{mount} && TMPDIR=small {record}", env=SETTINGS)
    assert "No space left on device" in done.stderr and "ThreadSanitizer" not in done.stderr
    assert 0 < counts()["exec_calls"] < int(done.stdout.split()[0])
