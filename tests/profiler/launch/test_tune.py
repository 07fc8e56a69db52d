"""`tune` from start to end. The programs' gains are sleeps, so no verdict hangs on the machine."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy
import pytest
from harness import (OPSCOPE, ROOT, findings, opscope, pasted, python_with, record, relative_error,
                     result, rows, run, shared_data, wait_until)

STAND_IN = [sys.executable, "-S", ROOT / "tests/programs/stand_in.py"]


def tune(*words, command, **options):
    done = opscope("tune", "-o", "r.json", "--format", "json", *words, "--", *command, **options)
    found = json.loads(done.stdout)
    return {row["remedy"]: row for row in found["rows"]}, found["totals"], done.stderr


def kept():
    return [entry["id"] for entry in json.loads(Path("r.json").read_text())["remedies"]]


def fixable(name):
    return [python_with("torch", "pytorch"), ROOT / "tests/programs/torch_fixable.py", name]


def test_what_is_kept_can_be_applied_compared_and_pasted():
    remedies = {"pack-convolution-weights", "fold-batch-norm", "pack-linear-weights"}
    tried, totals, _ = tune("--only", ",".join(remedies), "--skip", "inference-mode",
                            command=fixable("paced"))
    assert set(kept()) == remedies and totals["verdict"] == "faster"
    assert totals["error"] < 1e-5 and totals["after_peak_rss_mb"] > 0
    before, after = (sorted(Path("r-runs").glob(side)) for side in ("before-*", "after-*"))
    assert len(before) == len(after)
    assert result("diff", *before, "--vs", *after)["totals"]["step_verdict"] == "faster"

    def outputs_and_ops(*command):
        record(*command)
        return numpy.load("y.npy"), set(rows("--steps", "5:8"))

    expected, ops = outputs_and_ops(*fixable("blocks"))
    assert {"weights-reordered", "layout-round-trips"} <= set(findings())
    wasteful = {"aten::conv2d", "aten::batch_norm", "aten::linear"}
    assert wasteful <= ops
    for prefix in ([OPSCOPE, "apply", "r.json", "--"], []):
        if not prefix:
            pasted(tried["fold-batch-norm"]["fix"], tried["pack-linear-weights"]["fix"],
                   tried["pack-convolution-weights"]["fix"])
        found, ops = outputs_and_ops(*prefix, *fixable("blocks"))
        assert relative_error(found, expected) < 1e-5 and not wasteful & ops
        assert not {"weights-reordered", "layout-round-trips"} & set(findings())


def test_a_remedy_that_changes_the_outputs_is_rejected():
    tried, _, _ = tune("--only", "channels-last", command=fixable("strides"))
    assert tried["channels-last"]["status"] == "changes-output"
    assert tried["channels-last"]["error"] > 0.1 and kept() == []


def test_outputs_that_never_repeat_cannot_be_checked():
    tried, _, _ = tune("--only", "keep-pages", command=fixable("noisy"))
    assert tried["keep-pages"]["status"] == "unchecked" and kept() == []
    assert "plain program give different outputs" in tried["keep-pages"]["reason"]


def test_twin_convolutions_keep_their_own_weights():
    command = [python_with("tensorflow", "tensorflow"),
               shared_data("cases/keras_twin_convolutions.py")]
    env = {"TF_ENABLE_ONEDNN_OPTS": "1"}
    tried, _, _ = tune("--only", "tf-function", command=command, env=env)
    assert tried["tf-function"]["error"] < 1e-4
    Path("r.json").write_text('{"opscope_remedies": 1, "remedies": [{"id": "tf-function"}]}')
    assert opscope("apply", "r.json", "--", *command, env=env).stdout == run(
        *command, env=env).stdout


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
        wait_until(lambda: Path("runs.txt").read_text().count("remedy") > 3)
        Path("later").touch()
        [row] = json.loads(process.stdout.read())["rows"]
    assert row["status"] == status and kept() == []
    assert not list(Path("r-runs").glob("after-*"))
    assert result("report", "r-runs/rejected-001.opscope")["totals"]["steps"] == 7
    tune(*options, command=[*STAND_IN, "same"])
    assert not list(Path("r-runs").glob("rejected-*"))


@pytest.mark.parametrize("fault, reason", [("crash", "signal 6"), ("hang", "had not ended")])
def test_a_candidate_that_breaks_the_program_has_only_failed(fault, reason):
    tried, _, _ = tune("--only", "keep-pages,bind-threads", command=[*STAND_IN, fault])
    assert tried["keep-pages"]["status"] == "failed" and reason in tried["keep-pages"]["reason"]
    assert tried["bind-threads"]["speedup"] is not None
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
    assert kept() == ["keep-pages"] and "interrupted" in shown and "not confirmed" in shown + said
    assert sorted(os.listdir("r-runs"))[1:] == ["after-001.opscope", "before-001.opscope",
                                                "tuning-result.json"]


def test_the_runners_switches():
    command = [OPSCOPE, "run", "mnist", "--preset", "eager", "--steps", 40, "-o", "own.opscope"]
    tried, _, _ = tune("--only", "runner-weights,runner-fuse", command=command)
    assert [row["error"] < 1e-4 for row in tried.values()] == [True, True]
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
