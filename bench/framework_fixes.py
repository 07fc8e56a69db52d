"""Runs the code that `advise` prints, and shows whether the finding goes and what the step takes.

Usage: framework_fixes.py [PYTHON...], each an interpreter with torchvision or with TensorFlow.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from side_by_side import OPSCOPE, opscope_json

Cases = list[tuple[str, dict[str, Any]]]
TORCH = """import opscope, torch, torchvision
model = torchvision.models.resnet18().eval()
{fault}
{model_fix}
with torch.no_grad():
    for step in range(30):
        opscope.step()
        x = torch.ones(1, 3, 224, {width})
        {input_fix}
        model({input})
"""
KERAS = """import numpy, tensorflow as tf
model = tf.function(tf.keras.applications.MobileNetV2(weights=None))
for _ in range(30):
    model(numpy.ones((1, 224, 224, 3), "float32"))
"""
MKLDNN = "import torch.utils.mkldnn; model = torch.utils.mkldnn.to_mkldnn(model)"
TORCH_CASES: Cases = [
    ("weights-reordered", {}),
    ("layout-round-trips", {}),
    ("missed-fusion", {}),
    ("weights-mispacked", {"fault": MKLDNN, "input": "x.to_mkldnn()"}),
    ("new-shapes", {"width": "193 + step"}),
    ("cache-evictions", {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "4"}),
    ("thread-count", {"fault": "torch.set_num_threads(16)"}),
]
KERAS_CASES: Cases = [
    ("weights-reordered", {}), ("thread-count", {"TF_NUM_INTRAOP_THREADS": "16"})]


def advice(python: str, template: str, settings: dict[str, str], folder: Path) -> Any:
    fields = {"fault": "", "model_fix": "", "input_fix": "", "width": "224", "input": "x"}
    (folder / "job.py").write_text(template.format(**{**fields, **settings}))
    variables = {name: value for name, value in settings.items() if name.isupper()}
    subprocess.run([OPSCOPE, "record", "-o", "trace", "--", python, "job.py"], cwd=folder,
                   env={**os.environ, "TF_ENABLE_ONEDNN_OPTS": "1", **variables}, check=True,
                   capture_output=True)
    return opscope_json("advise", folder / "trace")


def with_fix(settings: dict[str, str], fix: str) -> dict[str, str]:
    code = [line.strip() for line in fix.splitlines() if line.startswith("  ")]
    fixed = {} if settings.get("fault") == MKLDNN else dict(settings)
    fixed.update(re.findall(r"^([A-Z_]+)=(.*)$", "\n".join(code), re.M))
    fixed["input_fix"] = "; ".join(line for line in code if line.startswith("x ="))
    fixed["model_fix"] = "\n".join(line for line in code if not re.match(r"x =|[A-Z_]+=", line))
    return fixed


def try_fixes(python: str, folder: Path) -> None:
    is_torch = subprocess.run([python, "-c", "import torch"], capture_output=True).returncode == 0
    template, cases = (TORCH, TORCH_CASES) if is_torch else (KERAS, KERAS_CASES)
    for finding, settings in cases:
        before = advice(python, template, settings, folder)
        name = f"{before['environment']['framework']}, {finding}"
        fixes = [row["fix"] for row in before["rows"] if row["id"] == finding]
        if not fixes:
            print(f"{name}: not found")
            continue
        after = advice(python, template, with_fix(settings, fixes[0]), folder)
        stays = any(row["id"] == finding for row in after["rows"])
        print(f"{name}: {'STAYS' if stays else 'gone'}; {before['totals']['step_ms']:.1f} ms to "
              f"{after['totals']['step_ms']:.1f} ms", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for interpreter in sys.argv[1:] or [sys.executable]:
            try_fixes(interpreter, Path(scratch))
