import importlib
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))

from harness import BUILD, IS_STRICT, PROGRAMS, skip_as_missing  # noqa: E402

# Models are downloaded once, though the tests have a cache folder of their own.
MODELS = os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface"))

if IS_STRICT:
    pytest.importorskip = importlib.import_module


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    # Test files run side by side, and threads that spin would then wait out each other's turns.
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    monkeypatch.setenv("HF_HOME", MODELS)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.chdir(tmp_path)
    for name in ("ONEDNN_VERBOSE", "DNNL_VERBOSE", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=["onednn", "onednn_other"])
def onednn(request):
    """The system's oneDNN, and the second one if the build has it."""
    if not (PROGRAMS / f"small_net_{request.param}").exists():
        skip_as_missing("configured without OPSCOPE_OTHER_ONEDNN")
    return request.param


@pytest.fixture(params=["opscope-runner", "opscope-runner-other"])
def runner(request):
    path = BUILD / "bin" / request.param
    if not path.exists():
        skip_as_missing("configured without OPSCOPE_OTHER_ONEDNN")
    return path
