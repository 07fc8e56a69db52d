"""Classifies pictures with ResNet-50. Like much real code, it leaves gradients on."""

from typing import Any

import timm
from workload import picture, serve

model = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_data_config(model=model))


def scores(image: Any) -> Any:
    return model(prepare(image)[None]).detach().numpy()


serve(scores, picture, 40)
