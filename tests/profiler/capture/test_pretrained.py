"""Programs as users write them give the same answers and status when they are recorded."""

import json
from pathlib import Path

import numpy
import pytest
from harness import (OPSCOPE, apply, counts, counts_in_log, example, findings, record, report,
                     result, rows, run)


def same_answers(command, env=None, verbose="2"):
    """Returns the counts in oneDNN's own log, and what the recording said."""
    env = {"ANSWERS": "answers.json", "TF_ENABLE_ONEDNN_OPTS": "1", **(env or {})}
    log = run(*command, env={**env, "ONEDNN_VERBOSE": verbose}).stdout
    alone = Path("answers.json").read_text()
    Path("answers.json").unlink()
    recorded = record(*command, env=env)
    assert Path("answers.json").read_text() == alone and "_verbose," not in recorded.stdout
    answers = json.loads(alone)
    assert answers[0] != answers[1]
    return counts_in_log(log), recorded.stderr


@pytest.mark.parametrize("name, op, calls", [
    # Six layers of six products, and in these two a pooler or a head.
    ("embed", "aten::linear", 6 * 6 + 1), ("sentiment", "aten::linear", 6 * 6 + 2),
    # Twelve tokens, through six layers of four products.
    ("generate", "aten::addmm", 12 * 6 * 4),
    ("transcribe", "aten::conv1d", 2), ("classify_image", "aten::conv2d", 53)])
def test_pytorch(name, op, calls):
    expected, _ = same_answers(example(name, 3))
    assert counts() == expected
    assert rows()[op]["calls"] == 3 * calls
    # None of GPT-2's ops reaches oneDNN, on most processors.
    assert name == "generate" or report()["environment"]["capture"] == "patched"


def test_gradients_rank_below_resnets_weights():
    """Packing gains a third or more there, and no_grad a twentieth."""
    record(*example("classify_image", 12))
    ranked = list(findings())
    assert ranked.index("weights-reordered") < ranked.index("unused-gradients")


def test_onnx_runtime():
    expected, said = same_answers(example("onnx_embed", 3))
    assert expected["exec_calls"] == 0 and "warning" not in said
    # Six layers, each with a softmax and two normalizations, after one for the embeddings.
    assert (rows()["Softmax"]["calls"], rows()["LayerNormalization"]["calls"]) == (3 * 6, 3 * 13)


def test_openvino():
    # Dirty memory makes its oneDNN fail any execution that it logs.
    env = {"RUNTIME": "openvino",
           "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=1"}
    expected, said = same_answers(example("onnx_embed", 3), env, "profile_create")
    assert counts()["cache_misses"] == expected["cache_misses"] and "warning" not in said
    assert rows()["FullyConnected"]["calls"] == 3 * 6 * 6


def test_int8_products_share_the_row_of_those_that_they_replace():
    record(*example("onnx_embed", 3))
    Path("t.opscope").rename("plain.opscope")
    Path("r.json").write_text('{"opscope_remedies": 1, "remedies": [{"id": "int8"}]}')
    record(OPSCOPE, "apply", "r.json", "--", *example("onnx_embed", 3))
    [row] = [row for row in result("diff", "plain.opscope", "t.opscope")["rows"]
             if row["event"].startswith("MatMul")]
    # Each of six layers has six products with weights, and one without.
    assert (row["before_calls"], row["after_calls"]) == (42, 42)
    assert "DynamicQuantizeMatMul" in row["replaced_by"]


def test_paddle():
    expected, _ = same_answers(example("paddle_predict", 3))
    assert counts() == expected and expected["reorder_calls"] > 0


def test_keras():
    same_answers(example("keras_predict", 3), verbose="0")
    assert sum(row["calls"] for name, row in rows("--steps", "all").items()
               if "Conv2D" in name or "Depthwise" in name) >= 3 * 28
    # With AVX2 alone, oneDNN's reference kernels dwarf the overhead.
    if "reference-kernel" in findings():
        assert "TF_ENABLE_ONEDNN_OPTS=0" in findings()["reference-kernel"]["fix"]
        record(*example("keras_predict", 3), env={"TF_ENABLE_ONEDNN_OPTS": "0"})
    assert "predict_on_batch" in findings()["call-overhead"]["fix"]
    plain = json.loads(Path("answers.json").read_text())
    done = apply(["keras-predict-on-batch"], *example("keras_predict", 3),
                 env={"ANSWERS": "answers.json", "TF_ENABLE_ONEDNN_OPTS": "1"})
    assert "acted on 3 calls" in done.stderr
    assert numpy.allclose(json.loads(Path("answers.json").read_text()), plain, atol=1e-4)
