"""No command harms a program, loses a file or leaks a secret."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (OPSCOPE, PROGRAMS, ROOT, is_running, opscope, record, report, result, run,
                     wait_until)

STAND_IN = [sys.executable, "-S", ROOT / "tests/programs/stand_in.py"]
NET = PROGRAMS / "small_net_onednn"
QUICK = ["--only", "keep-pages", "--keep-unchecked"]


@pytest.fixture(autouse=True)
def own_temporary_folder(in_scratch_folder, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def start(*words):
    return subprocess.Popen([str(word) for word in (OPSCOPE, *words)], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
                            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))


def tune(path="r.json", answer="faster", *words, **options):
    return opscope("tune", "-o", path, *QUICK, *words, "--", *STAND_IN, answer, **options)


def pid_in(name):
    wait_until(lambda: Path(name).exists() and Path(name).read_text())
    return int(Path(name).read_text())


def contents(*places):
    paths = [path for place in map(Path, places) for path in (place, *place.rglob("*"))]
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_program_outlives_record_once_its_trace_is_written(ending):
    script = "echo $$ >pid; while [ ! -e go ]; do sleep 0.05; done; /bin/true && echo on >alive"
    launcher = start("record", "--duration", 0.2, "-o", "t.opscope", "--", "sh", "-c", script)
    wait_until(Path("t.opscope").exists)
    launcher.send_signal(ending)
    assert launcher.wait(60) == -ending
    Path("go").touch()
    wait_until(lambda: not is_running(pid_in("pid")))
    assert Path("alive").read_text() == "on\n"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_ending_tune_ends_what_a_wrapper_started(ending):
    tuning = start("tune", "--", "sh", "-c",
                   """env -i sh -c 'trap "" TERM; echo $$ >pid; exec sleep 600'; true""")
    pid = pid_in("pid")
    tuning.send_signal(ending)
    assert tuning.wait(60) == -ending
    wait_until(lambda: not is_running(pid))


@pytest.mark.parametrize("command", ["tune", "ab"])
def test_no_run_leaves_a_worker_behind(command):
    script = f"setsid env -i sleep 600 & echo $! >>pids; {NET} 4"
    opscope(command, *(["--runs", 1, script, script] if command == "ab" else
                       ["--only", "lift-isa-cap", "--", "sh", "-c", script]))
    pids = Path("pids").read_text().split()
    assert len(pids) >= 2 and not any(map(is_running, pids))


def test_a_first_run_that_does_not_end_is_named_and_limited():
    said = opscope("tune", "--budget", 11, "--", "sleep", 600, status=2).stderr
    assert "waiting for the first run of `sleep 600`" in said
    assert "still waiting, after 10 s" in said and "(sleep)" in said and "ends by itself" in said
    assert os.listdir() == []


def test_a_users_folder_of_the_same_name_is_left_alone():
    for name in ("run-1/weights", "before-001.opscope", "plain.txt"):
        Path("train-runs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("train-runs", name).write_text("mine")
    mine = contents("train-runs")
    opscope("tune", "-o", "train.json", "--", "pyhton", "train.py", status=2)
    assert "train-runs-2/before" in tune("train.json").stderr
    assert contents("train-runs") == mine
    assert "keep-pages" in opscope("export", "train.json", "--to", "html").stdout


def test_a_new_tuning_replaces_only_the_old_ones_files():
    tune()
    for name in ("notes.txt", "before-099.opscope"):
        Path("r-runs", name).write_text("mine")
    tune("r.json", "same")
    assert not list(Path("r-runs").glob("after-*"))
    assert Path("r-runs/notes.txt").exists() and Path("r-runs/before-099.opscope").exists()


def test_ab_replaces_no_file_in_its_folder():
    Path("mine").mkdir()
    Path("mine/b-002.txt").write_text("mine")
    assert "b-002.txt" in opscope("ab", "-o", "mine", f"{NET} 4", f"{NET} 4", status=2).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_tuning_that_is_stopped_leaves_the_earlier_one(ending, own_temporary_folder):
    tune()
    earlier = contents("r.json", "r-runs")
    second = start("tune", "-o", "r.json", *QUICK, "--", *STAND_IN, "hang")
    pid_in("hanging")
    assert "another tuning is writing" in tune(status=2).stderr
    [work] = own_temporary_folder.iterdir()
    assert stat.S_IMODE(work.stat().st_mode) == 0o700
    os.killpg(second.pid, ending)
    said = second.communicate()[1]
    assert contents("r.json", "r-runs") == earlier
    assert ending == signal.SIGKILL or "the last run was with keep-pages" in said
    tune("r.json", "same")
    assert not list(own_temporary_folder.iterdir()) and not list(Path().glob(".*"))


def test_a_tuning_that_fails_or_tries_nothing_leaves_the_earlier_one():
    tune()
    earlier = contents("r.json", "r-runs")
    failure = opscope("tune", "-o", "r.json", "--", "sh", "-c", "echo oops; false", status=2)
    assert "\n  oops" in failure.stderr
    assert "left as it was" in tune("r.json", "faster", "--budget", 1, status=2).stderr
    assert contents("r.json", "r-runs") == earlier


def test_similar_names_have_folders_of_their_own():
    for name in ("model.v1", "model.v2", "model", "model.json"):
        tune(name, "same")
    assert len(list(Path().glob("*/tuning-result.json"))) == 4


def test_what_a_program_printed_is_private():
    tune("r.json", "crash")
    assert "last words" in Path("r-runs/keep-pages.txt").read_text()
    opscope("ab", "--runs", 1, "-o", "ab", f"{NET} 4", f"{NET} 4")
    for path in ("r-runs", "r-runs/keep-pages.txt", "ab/a-001.txt"):
        assert os.stat(path).st_mode & 0o077 == 0


@pytest.mark.parametrize("answer, words", [("same", []), ("crash", []), ("hang", ["--budget", 10])])
def test_the_last_run_is_never_a_rejected_remedys(answer, words):
    tune("r.json", answer, *words)
    runs = Path("runs.txt").read_text().split()
    assert "remedy" in runs and runs[-1] == "plain"


@pytest.mark.parametrize("place", ["results", "temporary"])
def test_a_full_disk_still_gives_the_table(place):
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("cannot mount a small disk")
    Path("disk").mkdir()
    # The third run fills the disk, as another job might.
    fill = "[ $(cat runs.txt | wc -l) = 2 ] && cat /dev/zero >disk/filler; exec \"$@\""
    done = run("unshare", "-rm", "sh", "-c",
               'mount -t tmpfs -o size=4m none disk; "$@"; ls -A disk >left', "sh",
               *["env", f"TMPDIR={Path('disk').resolve()}"] * (place == "temporary"), OPSCOPE,
               "tune", "-o", "disk/r.json" if place == "results" else "r.json", *QUICK, "--",
               "sh", "-c", fill, "sh", *STAND_IN, "faster")
    assert "keep-pages" in done.stdout and "failed" not in done.stdout
    assert ("No space left" if place == "results" else "is full") in done.stderr
    assert Path("left").read_text() == "filler\n"


def test_a_failed_run_with_no_events_leaves_the_old_trace():
    record(NET, 3)
    good = Path("t.opscope").read_bytes()
    assert "left as it was" in record(sys.executable, "no_such_file.py", status=2).stderr
    record("sh", "-c", "kill -9 $$", status=-9)
    assert Path("t.opscope").read_bytes() == good
    record("sh", "-c", f"{NET} 5; false", status=1)
    assert report()["environment"]["exit_status"] == "1"


SECRETS = ["--token=hunter2", "--api-key", "hunter2", "https://me:hunter2@example.org/",
           "--batch", "77", "--max-new-tokens", "16"]
MASKED = ("--token=*** --api-key *** https://me:***@example.org/ --batch 77 --max-new-tokens 16")


def shown(path):
    return "".join(opscope("export", path, "--to", kind).stdout
                   for kind in (["html"] if path.endswith(".json") else ["html", "chrome"]))


def test_secrets_are_neither_stored_nor_printed():
    command = ["env", "HF_TOKEN=hunter2", "sh", "-c", f"{NET} 4; exit $0", 0, *SECRETS]
    said = record(*command).stderr
    assert report()["environment"]["command"].endswith(MASKED)
    rest, stream = Path("t.opscope").read_bytes()[12:], b""
    while rest:  # as docs/data.md has it
        end = 12 + int.from_bytes(rest[:4], "little")
        stream, rest = stream + rest[12:end], rest[end:]
    stored = run("zstd", "-dc", input=stream, text=False, status=None).stdout
    assert b"--batch 77" in stored and b"hunter2" not in stored
    said += record(*command[:5], 3, *SECRETS, status=3).stderr
    said += opscope("tune", "-o", "r.json", "--only", "runner-fuse", "--", *command).stderr
    said += opscope("ab", "false --password hunter2", "true", status=2).stderr
    assert "hunter2" not in said + shown("t.opscope") + shown("r.json") + Path(
        "r-runs/tuning-result.json").read_text()


def test_a_tuning_of_the_first_release_opens_without_its_secret():
    shutil.copytree(ROOT / "traces/samples/tuning-1", ".", dirs_exist_ok=True)
    assert "hunter2" in Path("tuned-runs/tuning-result.json").read_text()
    trace = "tuned-runs/before-001.opscope"
    assert result("report", trace)["environment"]["command"].endswith("--token=***")
    page = shown("tuned.json")
    assert "keep-pages" in page and "hunter2" not in page + shown(trace)
    tune("tuned.json", "same")
    assert json.loads(Path("tuned.json").read_text())["remedies"] == []
    assert not list(Path("tuned-runs").glob("after-*"))
