"""The fuzzers' seeds, whole and cut short, crash no reader and no analysis."""

import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT

TARGETS = BUILD / "tests/fuzz_targets"
READERS = ["trace", "log", "table", "json", "csv", "onnx", "npy", "idx", "benchdnn", "breakdown",
           "openvino", "paddle", "tflite", "timeline", "zendnn", "graph"]
# An input's length chooses its analysis, so this many lengths in a row reach every one.
CUTS = 20


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    pytest.importorskip("onnx")
    folder = tmp_path_factory.mktemp("seeds")
    subprocess.run([sys.executable, "-B", ROOT / "tests/fuzz/seeds.py", BUILD / "bin/opscope",
                    folder], check=True)
    assert {path.name for path in folder.iterdir() if path.is_dir()} == set(READERS)
    return folder


@pytest.mark.parametrize("reader", READERS)
def test_seeds(seeds, reader):
    files = sorted((seeds / reader).iterdir())
    whole = (seeds / reader / "seed-0").read_bytes()
    for cut in range(1, CUTS):
        files.append(Path(f"cut-{cut}"))
        files[-1].write_bytes(whole[:-cut])
    done = subprocess.run([TARGETS, f"fuzz_{reader}", *files], capture_output=True, text=True)
    tried = done.stdout.splitlines()
    assert done.returncode == 0, f"{tried[-1:]}: {done.stderr}"
    assert tried == [str(file) for file in files]
