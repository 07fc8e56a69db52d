"""Models as people first write them: tuning_models.py NAME [FIX OUTPUT].

With two more arguments it runs the Python in FIX on the model, saves a result in OUTPUT, and then
takes a timed step for each line of its input.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any

# Each with the environment of scripts/create-environments that has it.
MODELS = {"resnet50": "pytorch-2.10", "mobilenet_v2": "pytorch-2.10", "vit_b_32": "pytorch-2.10",
          "segformer": "pytorch-newest", "bert": "pytorch-newest", "llama": "pytorch-newest",
          "wav2vec2": "pytorch-newest", "keras_mobilenet": "tensorflow"}
STEPS = 12


def from_keras() -> dict[str, Any]:
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    model = keras.applications.MobileNetV2(weights=None, classifier_activation=None)
    x = tf.random.normal((1, 224, 224, 3))
    for layer in model.layers:
        layer.momentum = 0.0
    model(x, training=True)  # real statistics keep the values from vanishing
    return {"model": model, "x": x, "tf": tf}


def from_transformers(name: str) -> tuple[Any, Any]:
    import torch
    import transformers as hf

    tokens = torch.randint(1000, (1, 128))
    if name == "segformer":
        return hf.SegformerModel(hf.SegformerConfig()), torch.randn(1, 3, 512, 512)
    if name == "bert":
        return hf.BertModel(hf.BertConfig(num_hidden_layers=6, vocab_size=1000)), tokens
    if name == "llama":
        return hf.LlamaForCausalLM(hf.LlamaConfig(
            vocab_size=8000, hidden_size=512, intermediate_size=1408, num_hidden_layers=6,
            num_attention_heads=8)), tokens[:, :32]
    return hf.Wav2Vec2Model(hf.Wav2Vec2Config(num_hidden_layers=4)), torch.randn(1, 16000)


def from_pytorch(name: str) -> dict[str, Any]:
    import torch

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    if MODELS[name] == "pytorch-newest":
        model, x = from_transformers(name)
        return {"model": model.eval(), "x": x, "torch": torch}
    import torchvision

    model, x = getattr(torchvision.models, name)(), torch.randn(1, 3, 224, 224)
    if name.startswith("vit"):
        model.heads.head.reset_parameters()  # it starts at zero, and so would the outputs
    else:
        for module in model.modules():
            module.momentum = 1.0
        model(x)  # as for Keras
    return {"model": model.eval(), "x": x, "torch": torch}


def main(name: str, fix: str = "", output: str = "") -> None:
    scope = from_keras() if name.startswith("keras") else from_pytorch(name)
    if fix:
        exec(Path(fix).read_text(), scope)
    model, x = scope["model"], scope["x"]
    for _ in range(4 if fix else STEPS):
        y = model(x)
    if fix:
        import numpy

        numpy.save(output, y[0].numpy())
        for _ in sys.stdin:
            time.sleep(0.02)  # the others' threads stop spinning
            model(x)
            start = time.perf_counter()
            model(x)
            print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
