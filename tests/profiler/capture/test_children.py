"""Every process of a job is recorded, or named in a warning."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import PROGRAMS, counts, counts_in_log, install_copy, record, report, run, scenario

NET = PROGRAMS / "small_net_onednn"
NOBODY = 65534


@pytest.fixture(scope="module")
def executions():
    return counts_in_log(run(NET, 2, env={"ONEDNN_VERBOSE": "1"}).stdout)["exec_calls"]


@pytest.fixture
def public_folder():
    if os.geteuid() != 0:
        pytest.skip("only root can change its user")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        shutil.copy(NET, folder)
        yield Path(folder)


@pytest.mark.parametrize("way", ["execv", "execve", "execvp", "execvpe", "execl", "execlp",
                                 "execle", "fexecve", "posix_spawn", "posix_spawnp", "system",
                                 "popen"])
def test_a_child_with_an_empty_environment(way, executions):
    done = record(PROGRAMS / "start_child", way, NET, 2)
    assert (done.stdout, done.stderr) == ("ran 2 steps\n", "")
    assert counts()["exec_calls"] == executions


def test_a_python_child_keeps_the_environment_that_it_was_given(executions):
    done = record("/usr/bin/python3", "-c", f"""import subprocess
subprocess.run(["{NET}", "2"])
subprocess.run(["sh", "-c", "echo $MINE $HOME; {NET} 2"], env={{"MINE": "kept"}})""")
    assert (done.stdout, done.stderr) == ("ran 2 steps\nkept\nran 2 steps\n", "")
    assert counts()["exec_calls"] == 2 * executions


def test_a_script_with_its_own_preload(executions):
    done = record("bash", "-c", f"{NET} 2; export LD_PRELOAD={PROGRAMS}/other_hook.so; {NET} 2")
    assert done.stdout.endswith(f"hooked {executions}\n")
    assert counts()["exec_calls"] == 2 * executions


def test_an_empty_spool_variable_leaves_a_child_out(executions):
    record("sh", "-c", f"{NET} 2; OPSCOPE_SPOOL= {NET} 2")
    assert counts()["exec_calls"] == executions


def as_nobody(folder):
    return ["/usr/bin/python3", "-c", f"""import subprocess
for user in (0, {NOBODY}): subprocess.run(["{folder / NET.name}", "2"], user=user)"""]


def test_a_child_of_another_user(public_folder, executions):
    done = run(install_copy(public_folder), "record", "-q", "-o", "t.opscope", "--",
               *as_nobody(public_folder), env={"TMPDIR": "/tmp"})
    assert done.stderr == ""
    assert counts()["exec_calls"] == 2 * executions


def test_a_child_that_cannot_read_the_recorder_is_named(public_folder, executions):
    installed = install_copy(public_folder / "private")
    (public_folder / "private").chmod(0o700)
    done = run(installed, "record", "-q", "-o", "t.opscope", "--", *as_nobody(public_folder))
    assert done.stdout == "ran 2 steps\n" * 2 and "ld.so" not in done.stderr
    assert f"`{NET.name}` are missing: after a change of user" in done.stderr
    assert counts()["exec_calls"] == executions


@pytest.mark.parametrize("is_reachable", [True, False])
def test_a_process_that_changes_its_own_user(public_folder, is_reachable):
    public_folder.chmod(0o755 if is_reachable else 0o700)
    done = record(*scenario("onednn", "nobody", 20000), env={"TMPDIR": str(public_folder)})
    assert (counts()["exec_calls"] == 40000) == is_reachable
    assert ("`load_scenarios` are missing" in done.stderr) != is_reachable
    assert "killed" not in done.stderr


def test_a_static_child_is_named():
    Path("big").write_bytes((PROGRAMS / "annotated_static").read_bytes() + bytes(2 << 20))
    Path("big").chmod(0o755)
    done = record("sh", "-c", f"{NET} 1; ./big; {PROGRAMS}/annotated_static")
    assert done.stderr.count("warning") == 1
    assert "`big` are missing: it is linked fully statically" in done.stderr


def test_a_background_job_is_named_or_waited_for(executions):
    job = f"{NET} 2; (sleep $0; {NET} 2) >/dev/null 2>&1 & echo $! >pid"
    done = record("sh", "-c", job, 3)
    pid = int(Path("pid").read_text())
    os.kill(pid, signal.SIGKILL)
    assert f"{pid} (sh)" in done.stderr and "--wait" in done.stderr
    assert record("sh", "-c", job, 1.5, flags=["--wait"]).stderr == ""
    assert counts()["exec_calls"] == 2 * executions


@pytest.mark.parametrize("name, expected", [("daemon", 6), ("quick-exit", 3)])
def test_an_unusual_exit_is_not_blamed_on_a_signal(name, expected):
    record(*scenario("onednn", name, 3), flags=["--wait"], env={"OMP_NUM_THREADS": "1"})
    assert (counts()["exec_calls"], report()["warnings"]) == (expected, [])


def test_a_job_that_empties_its_temporary_folder():
    Path("tmp").mkdir()
    done = record("sh", "-c", f"{NET} 2; rm -r $TMPDIR/*; {NET} 2", env={"TMPDIR": "tmp"})
    assert done.stdout == "ran 2 steps\n" * 2
    assert "were removed while the program ran" in done.stderr and "static" not in done.stderr
