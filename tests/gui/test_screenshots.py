import struct
from pathlib import Path

import pytest
from harness import BUILD, ROOT, opscope

pytestmark = pytest.mark.skipif(not (BUILD / "bin/opscope-gui").exists(), reason="built without Qt")
SAMPLE = ROOT / "traces/samples/format-1.opscope"
NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "QT_QPA_PLATFORM": ""}


def test_each_page_draws_without_a_display():
    pictures = set()
    for page in ("summary", "ops", "layouts", "cache", "timeline", "compare"):
        opscope("view", SAMPLE, SAMPLE, "--page", page, "--screenshot", "page.png", env=NO_DISPLAY)
        picture = Path("page.png").read_bytes()
        assert struct.unpack(">II", picture[16:24]) == (1280, 800)
        pictures.add(picture)
    assert len(pictures) == 6


@pytest.mark.parametrize("words, cause", [
    (["missing.opscope", "--screenshot", "page.png"], "missing.opscope"),
    ([SAMPLE, "--page", "nope", "--screenshot", "page.png"], "--page"),
    ([SAMPLE], "no display")])
def test_refusals(words, cause):
    assert cause in opscope("view", *words, env=NO_DISPLAY, status=2).stderr
    assert not Path("page.png").exists()
