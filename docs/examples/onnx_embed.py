"""Embeds text with an ONNX file: on ONNX Runtime, or on OpenVINO if RUNTIME=openvino."""

import os
from typing import Any

import numpy
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from workload import paragraph, serve

MODEL = "Xenova/all-MiniLM-L6-v2"
path, tokenizer = hf_hub_download(MODEL, "onnx/model.onnx"), Tokenizer.from_pretrained(MODEL)
tokenizer.enable_padding()

if os.environ.get("RUNTIME") == "openvino":
    import openvino

    infer = openvino.compile_model(path, "CPU")
else:
    import onnxruntime

    session = onnxruntime.InferenceSession(path)

    def infer(feed: Any) -> Any:
        return session.run(None, feed)


def first_states(texts: Any) -> Any:
    rows = tokenizer.encode_batch(texts)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    feed = {name: numpy.array([getattr(row, field) for row in rows])
            for name, field in fields.items()}
    return infer(feed)[0][:, 0].copy()


serve(first_states, lambda: [paragraph() for _ in range(12)], 48)
