"""Findings so slight that another test on the same CPUs would hide them."""

from harness import example, findings, record


def test_openvinos_new_shapes_are_put_down_to_the_tokens():
    record(*example("onnx_embed", 12), env={"RUNTIME": "openvino"})
    found = findings()["new-shapes"]
    assert "what varies: the number of tokens" in found["evidence"]
