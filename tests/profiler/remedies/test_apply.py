"""`apply`: its file, and remedies that step aside where they would give a wrong result."""

import json
from pathlib import Path

import numpy
import pytest
from harness import ROOT, opscope, python_with, run

PACKING = ["pack-convolution-weights", "pack-linear-weights", "fold-batch-norm", "inference-mode"]


def remedy_file(*remedies, **fields):
    entries = [{"id": remedy} if isinstance(remedy, str) else remedy for remedy in remedies]
    Path("r.json").write_text(json.dumps({"opscope_remedies": 1, "remedies": entries, **fields}))
    return "r.json"


@pytest.mark.parametrize("name, remedies", [("pytorch", PACKING), ("pytorch-2.10", PACKING),
                                            ("pytorch", ["channels-last", "fold-batch-norm"])])
def test_hazards_give_the_same_results(name, remedies):
    command = [python_with("torch", name), ROOT / "tests/programs/torch_hazards.py"]
    expected = json.loads(run(*command).stdout)
    found = json.loads(opscope("apply", remedy_file(*remedies), "--", *command).stdout)
    assert [case for case in expected if found[case]["strides"] != expected[case]["strides"] or not
            numpy.allclose(found[case]["values"], expected[case]["values"], atol=1e-5)] == []
    assert "aten::batch_norm" in set(expected["plain"]["ops"]) - set(found["plain"]["ops"])
    if remedies == PACKING:
        packed = {case for case in found if any("_pointwise" in op for op in found[case]["ops"])}
        assert packed >= {"plain", "ranks", "flattens_with_view", "other_shapes", "loaded_again"}
        assert not packed & {"hooked", "set_to_training", "parametrised", "in_shared_memory",
                             "doubles", "reflects", "needs_gradients", "operator_missing"}


def test_an_old_pytorch_runs_as_it_is():
    command = [python_with("torch"), "-c", "import torch; torch.manual_seed(0); "
               "print(torch.nn.Linear(2, 2).eval()(torch.ones(1, 2)).tolist())"]
    assert opscope("apply", remedy_file(*PACKING), "--", *command).stdout == run(*command).stdout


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
    assert opscope("apply", remedy_file("tf-function"), "--", *command).stdout.split() == [
        "102", "-2", "106", "6"]


def test_the_program_gets_the_settings_and_keeps_its_status():
    path = remedy_file("keep-pages", {"id": "cache-capacity", "amount": 4096})
    done = opscope("apply", path, "--", "sh", "-c",
                   "echo $MALLOC_MMAP_THRESHOLD_ $ONEDNN_PRIMITIVE_CACHE_CAPACITY; cat; exit 7",
                   input="typed", status=7)
    assert (done.stdout, done.stderr) == ("33554432 4096\ntyped", "")
    assert "cannot run nowhere" in opscope("apply", path, "--", "nowhere", status=127).stderr
    assert "COMMAND is missing" in opscope("apply", path, status=2).stderr


def test_another_processor_or_version_is_pointed_out():
    path = remedy_file("inference-mode", cpu="Z80", versions={"torch": "0.1"})
    warnings = opscope("apply", path, "--", python_with("torch"), "-c", "import torch").stderr
    assert "tuned on Z80" in warnings and "tuned with torch 0.1" in warnings


@pytest.mark.parametrize("entry, message", [
    ("rm -rf", "remedy 2: this opscope cannot apply 'rm -rf'"),
    ({"code": "print()"}, 'remedy 2: it has no "id"'),
    ({"id": "threads", "amount": "2; reboot"}, "remedy 2: 'threads' needs an \"amount\" from 1"),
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
