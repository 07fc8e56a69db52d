"""`tune` from start to end. The programs' gains are sleeps, so no verdict hangs on the machine."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import (OPSCOPE, ROOT, apply, only_in_matrix, opscope, pasted, python_with, record,
                     result, rows, run, shared_data)

STAND_IN = [sys.executable, "-S", ROOT / "tests/programs/stand_in.py"]


def tune(*words, command, **options):
    done = opscope("tune", "-o", "r.json", "--format", "json", *words, "--", *command, **options)
    found = json.loads(done.stdout)
    return {row["remedy"]: row for row in found["rows"]}, found["totals"], done.stderr


def kept():
    return [entry["id"] for entry in json.loads(Path("r.json").read_text())["remedies"]]


def paced(kind, name="debian"):
    """Debian's PyTorch starts the soonest, but takes only settings."""
    return [python_with("torch", name), "-B", ROOT / "tests/programs/torch_paced.py", kind]


def test_a_race_keeps_what_earns_its_place():
    tried, totals, said = tune("--only", "pack-linear-weights,products-on-onednn,bind-threads,"
                               "channels-last", command=paced("rivals", "pytorch"))
    assert kept() == ["pack-linear-weights"] and totals["verdict"] == "faster"
    assert totals["speedup"] == tried["pack-linear-weights"]["speedup"]
    assert totals["speedup"] == pytest.approx(2, rel=0.25) and totals["runs"] <= 12
    assert tried["channels-last"]["status"] == "not-applicable"
    assert totals["error"] < 1e-5 and totals["calls_compared"] == 24 and "s left" in said
    assert result("diff", "r-runs/before-001.opscope", "--vs", "r-runs/after-001.opscope")["rows"]
    pasted(tried["pack-linear-weights"]["fix"])
    record(paced("", "pytorch")[0], "-c", "exec(open('fix.py').read()); import torch; "
           "torch.nn.Linear(64, 64)(torch.ones(4, 64))")
    assert rows()["aten::linear"]["reorder_ms"] > 0


def test_sleep_between_requests_hides_no_gain():
    _, totals, _ = tune("--only", "keep-pages", command=paced("sleepy"))
    assert totals["speedup"] == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize("kind", ["ensemble", "list", "text", "masked", "workers"])
def test_outputs_that_change_are_seen(kind):
    if kind in ("list", "masked"):
        only_in_matrix()
    tried, _, _ = tune("--only", "lift-isa-cap", command=paced(kind))
    assert tried["lift-isa-cap"]["status"] == "changes-output"
    assert tried["lift-isa-cap"]["error"] > 0.1 and kept() == []


@pytest.mark.parametrize("kind, reason", [
    ("noisy", "plain program give different outputs"), ("unseeded", "inputs differ"),
    ("generator", "outputs of every model")])
def test_outputs_that_were_not_compared_are_not_called_equal(kind, reason):
    tried, _, _ = tune("--only", "lift-isa-cap", command=paced(kind))
    assert tried["lift-isa-cap"]["status"] == "unchecked" and kept() == []
    assert reason in tried["lift-isa-cap"]["reason"]


@pytest.mark.parametrize("kind, status", [("plain", "kept"), ("one_row", "changes-output"),
                                          ("few", "unchecked")])
def test_a_similarity_is_judged_by_the_worst_row(kind, status):
    if kind == "few":
        only_in_matrix()
    tried, totals, _ = tune("--only", "int8", "--similarity", 0.99, command=paced(kind, "pytorch"))
    assert tried["int8"]["status"] == status
    if status == "kept":
        assert 0.99 < totals["similarity"] < 1
        assert json.loads(Path("r.json").read_text())["similarity"] == 0.99


def test_lower_precision_is_only_pointed_out_without_a_similarity():
    tried, _, _ = tune("--only", "int8,products-on-onednn", command=paced("text", "pytorch"))
    assert tried["int8"]["status"] == "not-tried" and "--similarity" in tried["int8"]["reason"]


@pytest.mark.parametrize("is_forking", [False, True])
def test_a_server(is_forking):
    if not is_forking:
        only_in_matrix()
    program, python = ROOT / "tests/programs/paced_server.py", python_with("torch", "pytorch")
    address = "s.sock" if is_forking else f"opscope-test-{os.getpid()}"
    command = [python, "-B", "-m", "gunicorn", "--preload", "-w", 2, "-b", f"unix:{address}",
               "--pythonpath", program.parent, "paced_server:app"] if is_forking else [
        python, "-B", program, "serve", address]
    _, totals, _ = tune("--only", "products-on-onednn", "--load",
                        f"{sys.executable} -S {program} ask {address}", command=command,
                        env={"OMP_NUM_THREADS": "1"})
    assert kept() == ["products-on-onednn"] and totals["throughput_speedup"] > 1.2
    assert totals["calls_compared"] >= 12
    assert address not in Path("/proc/net/unix").read_text()


@pytest.mark.parametrize("server, load, message", [
    ("exit(3)", "true", "ended with status 3 before it listened"),
    ("import time; time.sleep(600)", "true", "listen"),
    ("import socket, time; s = socket.create_server(('127.0.0.1', 0)); time.sleep(600)",
     "echo refused; exit 7", "the load ended with status 7\n  refused")])
def test_a_server_or_a_load_that_fails(server, load, message):
    assert message in opscope("tune", "--budget", 3, "--load", load, "--", sys.executable, "-c",
                              server, status=2).stderr


def test_the_goal_of_memory():
    command = [python_with("torch"), "-c", """import os, time, torch
held = b"x" * (int(os.environ.get("ONEDNN_PRIMITIVE_CACHE_CAPACITY", 1024)) << 17)
model = torch.nn.Conv2d(4, 4, 5)
model.register_forward_hook(lambda *_: time.sleep(0.01 if len(held) < 1 << 27 else 0.015))
for size in range(80): model(torch.ones(2, 4, 8, 8 + size))"""]
    _, totals, _ = tune("--goal", "memory", "--only", "cache-capacity", command=command,
                        env={"OMP_NUM_THREADS": "1"})
    assert kept() == ["cache-capacity"]
    assert totals["before_peak_rss_mb"] - totals["after_peak_rss_mb"] > 100


def test_twin_convolutions_keep_their_own_weights():
    command = [python_with("tensorflow", "tensorflow"),
               shared_data("cases/keras_twin_convolutions.py")]
    env = {"TF_ENABLE_ONEDNN_OPTS": "1"}
    tried, _, _ = tune("--only", "tf-function", "--allow", "tf-function", command=command, env=env)
    assert tried["tf-function"]["error"] < 1e-4
    assert apply(["tf-function"], *command, env=env).stdout == run(*command, env=env).stdout


def test_an_unchecked_gain_is_kept_only_on_request():
    tried, totals, said = tune("--only", "keep-pages", command=[*STAND_IN, "faster"])
    assert "many times" in said.splitlines()[0]
    assert tried["keep-pages"]["status"] == "unchecked" and kept() == []
    assert totals["speedup"] == 1
    _, totals, _ = tune("--only", "keep-pages", "--keep-unchecked", command=[*STAND_IN, "faster"])
    assert kept() == ["keep-pages"] and totals["error"] is None and totals["speedup"] > 2


def test_no_gain_is_not_kept():
    tried, _, _ = tune("--only", "keep-pages", "--keep-unchecked", command=[*STAND_IN, "same"])
    assert tried["keep-pages"]["status"] == "no-gain" and kept() == []


@pytest.mark.parametrize("later, status", [("slower", "no-gain"), ("crash", "failed")])
def test_a_gain_that_fresh_runs_reject_is_not_shown_as_a_comparison(later, status):
    options = "--only", "keep-pages", "--keep-unchecked"
    with subprocess.Popen([OPSCOPE, "tune", "-o", "r.json", "--format", "json", *options, "--",
                           *STAND_IN, "faster", later], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if "confirming" in line)
        Path("later").touch()
        [row] = json.loads(process.stdout.read())["rows"]
    assert row["status"] == status and kept() == []
    assert not list(Path("r-runs").glob("after-*"))


@pytest.mark.parametrize("fault, reason", [("crash", "signal 6"), ("hang", "had not ended")])
def test_a_candidate_that_breaks_the_program_has_only_failed(fault, reason):
    tried, _, _ = tune("--only", "keep-pages,lift-isa-cap", command=[*STAND_IN, fault])
    assert tried["keep-pages"]["status"] == "failed" and reason in tried["keep-pages"]["reason"]
    assert tried["lift-isa-cap"]["status"] == "no-gain"
    if fault == "crash":
        assert "last words" in Path("r-runs/keep-pages.txt").read_text()
    else:
        assert not Path("/proc", Path("hanging").read_text()).exists()


def test_the_budget_ends_a_run():
    tried, _, _ = tune("--only", "keep-pages", "--budget", 8, command=[*STAND_IN, "hang"])
    assert (tried["keep-pages"]["status"], tried["keep-pages"]["reason"]) == (
        "not-tried", "out of budget")


def test_ctrl_c_keeps_what_is_known():
    with subprocess.Popen([OPSCOPE, "tune", "-o", "r.json", "--only", "keep-pages",
                           "--keep-unchecked", "--", *STAND_IN, "faster"], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          start_new_session=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
                          ) as process:
        next(line for line in process.stderr if "confirming" in line)
        time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        shown, said = process.communicate()
    assert process.returncode == -signal.SIGINT
    assert kept() == [] and "interrupted" in shown and "not confirmed" in shown + said
    assert sorted(os.listdir("r-runs"))[1:] == ["before-001.opscope", "tuning-result.json"]


def test_the_runners_switches():
    command = [OPSCOPE, "run", "mnist", "--preset", "eager", "--steps", 40, "-o", "own.opscope"]
    tried, _, _ = tune("--only", "runner-weights,runner-fuse", command=command)
    assert sorted(tried) == ["runner-fuse", "runner-weights"]
    for row in tried.values():
        assert row["status"] in ("kept", "no-gain")
        # Noise decides whether fresh runs confirm a gain, and a row that they refute has no error.
        assert "does not confirm" in row["reason"] if row["error"] is None else row["error"] < 1e-4
    assert not Path("own.opscope").exists()


@pytest.mark.parametrize("words, message", [
    (["--", "false"], "`false` cannot be tuned: it ended with status 1"),
    (["--", "true"], "nothing was recorded"),
    (["--only", "magic", "--", "true"], "--only"),
    (["--tolerance", "much", "--", "true"], "--tolerance: 'much'"),
    (["-o", "notes.txt", "--", "true"], "notes.txt is no file of remedies")])
def test_refusals(words, message):
    Path("notes.txt").write_text("mine")
    assert message in opscope("tune", *words, status=2).stderr
    assert Path("notes.txt").read_text() == "mine"
    assert not list(Path().glob("*.json"))


@pytest.mark.parametrize("version", [1, 2])
def test_each_stored_format_opens_whole(version):
    sample = ROOT / f"traces/samples/tuning-{version}"
    stored = json.loads((sample / "tuned-runs/tuning-result.json").read_text())
    opscope("export", sample / "tuned.json", "--to", "html", "-o", "page.html")
    page, totals = Path("page.html").read_text(), stored["totals"]
    assert f"{totals['before_ms'] / totals['after_ms']:.2f}x" in page
    assert "export MALLOC_TRIM_THRESHOLD_" in page
