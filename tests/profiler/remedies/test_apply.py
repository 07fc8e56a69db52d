"""`apply` and `opscope.apply`: their file, and what they say."""

from pathlib import Path

import pytest
from harness import BUILD, ROOT, apply, opscope, python_with, remedy_file, run

PACKING = ["pack-convolution-weights", "pack-linear-weights", "fold-batch-norm", "inference-mode"]
WITH_PACKAGE = {"PYTHONPATH": str(BUILD / "share/opscope/python")}
SHOWS_GRADIENT = "import torch; print(torch.nn.Linear(2, 2).eval()(torch.ones(2)).requires_grad)"


@pytest.mark.parametrize("name", ["inference-mode", "fold-batch-norm", "compile-freezing",
                                  "tf-function"])
def test_an_assuming_remedy_must_be_allowed(name):
    done = opscope("apply", remedy_file(name), "--", "sh", "-c", "echo [$OPSCOPE_REMEDIES]")
    assert done.stdout == "[]\n"
    assert f"{name} is left out, since it assumes" in done.stderr and '"allowed"' in done.stderr


def test_an_allowed_one_acts():
    command = [python_with("torch", "pytorch"), "-c", SHOWS_GRADIENT]
    assert opscope("apply", remedy_file("inference-mode"), "--", *command).stdout == "True\n"
    done = apply(["inference-mode"], *command)
    assert done.stdout == "False\n" and "inference-mode: acted on 1 call" in done.stderr


def test_a_file_of_the_first_release():
    done = opscope("apply", "--verbose", ROOT / "traces/samples/tuning-1/tuned.json", "--", "sh",
                   "-c", "echo $MALLOC_MMAP_THRESHOLD_")
    assert done.stdout == "33554432\n"


def test_it_says_when_nothing_acted():
    assert "lists no remedy" in opscope("apply", remedy_file(), "--", "true").stderr
    said = opscope("apply", remedy_file("pack-linear-weights"), "--", "/usr/bin/python3", "-c",
                   "").stderr
    assert "nothing acted" in said and "its framework was not imported" in said


def test_from_inside_a_program_and_in_its_children():
    remedy_file({"id": "inference-mode", "allowed": True}, "keep-pages")
    done = run(python_with("torch", "pytorch"), "-c", f"""import os, subprocess, sys, torch
import opscope
opscope.apply("r.json")
exec({SHOWS_GRADIENT!r})
print(os.environ["MALLOC_MMAP_THRESHOLD_"], flush=True)
subprocess.run([sys.executable, "-c", {SHOWS_GRADIENT!r}])""", env=WITH_PACKAGE)
    assert done.stdout.split() == ["False", "33554432", "False"] and done.stderr == ""
    said = run("/usr/bin/python3", "-c", "import opscope; opscope.apply(remedies=['magic'])",
               env=WITH_PACKAGE, status=1).stderr
    assert "cannot apply 'magic'" in said


@pytest.mark.parametrize("name, shown, expected", [
    ("lift-isa-cap", "$ONEDNN_MAX_CPU_ISA", "DEFAULT"),
    ("tf-onednn-on", "$TF_ENABLE_ONEDNN_OPTS", "1"),
    ("tf-onednn-off", "$TF_ENABLE_ONEDNN_OPTS", "0"),
    ("threads=3", "$OMP_NUM_THREADS", "3"),
    ("jemalloc", "$(grep -o -m1 jemalloc /proc/self/maps)", "jemalloc"),
    ("tcmalloc", "$(grep -o -m1 tcmalloc /proc/self/maps)", "tcmalloc")])
def test_settings_reach_the_program(name, shown, expected):
    done = apply([name], "sh", "-c", f"echo {shown}")
    assert done.stdout.strip() == ("" if "is not installed" in done.stderr else expected)


def test_an_old_pytorch_runs_as_it_is():
    command = [python_with("torch"), "-c", "import torch; torch.manual_seed(0); "
               "print(torch.nn.Linear(2, 2).eval()(torch.ones(1, 2)).tolist())"]
    done = apply(PACKING, *command)
    assert done.stdout == run(*command).stdout and "needs PyTorch 2.3 or later" in done.stderr


def test_keras_runs_as_a_graph_only_where_it_can():
    command = [python_with("tensorflow", "tensorflow"), "-c", """import keras, tensorflow as tf
class Model(keras.Model):
    def __init__(self, branches):
        super().__init__()
        self.dense, self.branches = keras.layers.Dense(1, kernel_initializer="ones"), branches
    def call(self, x):
        y = self.dense(x) + (0 if tf.executing_eagerly() else 100)
        return -y if self.branches and tf.executing_eagerly() + x.numpy().sum() > 0 else y
x, plain, branching = tf.ones((1, 2)), Model(False), Model(True)
show = lambda y: print(int(y[0, 0]))
plain(x), branching(x), show(plain(x)), show(branching(x))
plain.dense.kernel.assign(3 * plain.dense.kernel)
show(plain(x))
with tf.GradientTape():
    show(plain(x))"""]
    assert apply(["tf-function"], *command).stdout.split() == ["102", "-2", "106", "6"]


def test_the_program_gets_the_settings_and_keeps_its_status():
    path = remedy_file("keep-pages", {"id": "cache-capacity", "amount": 4096.0})
    done = opscope("apply", path, "--", "sh", "-c",
                   "echo $MALLOC_MMAP_THRESHOLD_ $ONEDNN_PRIMITIVE_CACHE_CAPACITY; cat; exit 7",
                   input="typed", status=7)
    assert (done.stdout, done.stderr) == ("33554432 4096\ntyped", "")
    assert "cannot run nowhere" in opscope("apply", path, "--", "nowhere", status=127).stderr
    assert "COMMAND is missing" in opscope("apply", path, status=2).stderr


def test_another_processor_or_version_is_pointed_out():
    path = remedy_file({"id": "threads", "amount": 1}, cpu="Z80", versions={"torch": "0.1"})
    warnings = opscope("apply", path, "--", python_with("torch"), "-c", "import torch").stderr
    assert "tuned on Z80" in warnings and "tuned with torch 0.1" in warnings


@pytest.mark.parametrize("entry, message", [
    ("rm -rf", "remedy 2: this opscope cannot apply 'rm -rf'"),
    ({"id": "bf16", "enabled": False}, 'remedy 2: the key "enabled" is not one of'),
    ({"id": "bf16", "allowed": "no"}, 'remedy 2: "allowed" must be true or false'),
    ("keep-pages", "remedy 2: 'keep-pages' is listed twice"),
    ({"code": "print()"}, 'remedy 2: it has no "id"'),
    ({"id": "threads", "amount": "2; reboot"}, "remedy 2: 'threads' needs an \"amount\" from 1"),
    ({"id": "threads", "amount": 1.5}, "remedy 2: 'threads' needs an \"amount\" from 1"),
    ({"id": "threads", "amount": 0}, "remedy 2: 'threads' needs an \"amount\" from 1")])
def test_a_bad_file_starts_nothing(entry, message):
    done = opscope("apply", remedy_file("keep-pages", entry), "--", "echo", "ran", status=2)
    assert f"r.json: {message}" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("text, message", [
    ("", "no file of remedies"), ('{"remedies": [\n{]', "line 2"), ("[]", "no file of remedies"),
    ('{"opscope_remedies": 2, "remedies": []}', "needs a newer opscope")])
def test_a_file_of_another_kind(text, message):
    Path("r.json").write_text(text)
    assert message in opscope("apply", "r.json", "--", "true", status=2).stderr
