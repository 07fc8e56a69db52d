import collections
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import BUILD, ROOT, opscope

pytestmark = pytest.mark.skipif(not (BUILD / "bin/opscope-gui").exists(), reason="built without Qt")
Image = pytest.importorskip("PIL.Image")
SAMPLE = ROOT / "traces/samples/format-1.opscope"
NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "QT_QPA_PLATFORM": ""}
# The light theme's inks.
INKS = {"blue": (0x00, 0x72, 0xB2), "orange": (0xD5, 0x5E, 0x00), "pink": (0xCC, 0x79, 0xA7),
        "green": (0x00, 0x9E, 0x73), "pale blue": (0x87, 0xBD, 0xDB)}
# A legend's swatch has fewer pixels than this.
PLOTTED = 1000


def screenshot(page, *words, file="page.png", theme="light"):
    opscope("view", SAMPLE, SAMPLE, "--page", page, "--screenshot", file, "--theme", theme, *words,
            env=NO_DISPLAY)
    return Image.open(file).convert("RGB") if file.endswith(".png") else ElementTree.parse(file)


def pixels_by_colour(picture):
    return collections.Counter(picture.getdata())


@pytest.mark.parametrize("page, inks, figures", [
    ("summary", {"green", "orange"}, ["the median is 2.82 ms", "layout-round-trips", "10.68"]),
    ("ops", {"pale blue"}, ["Calls, totals and ratios", "24.43", "12.28", "13.31"]),
    ("layouts", {"blue"}, ["round-trip", "OIhw8i8o", "5.790", "Layouts through one step"]),
    ("cache", {"pink"}, ["32 hits, 8 misses", "first-use", "0.295"]),
    ("timeline", {"orange", "green"}, ["thread 9117", "Typical"]),
    ("flame", set(), ["faster, or gone", "2.67 ms to 2.67 ms a step"]),
    ("resources", set(), ["FLOPs per byte", "and “run” sample"]),
    ("compare", {"blue"}, ["Step: 2.85 ms to 2.85 ms", "1.00x"])])
def test_each_page_shows_the_sample_without_a_display(page, inks, figures):
    picture = screenshot(page)
    assert picture.size == (1280, 800)
    pixels = pixels_by_colour(picture)
    assert {name for name, colour in INKS.items() if pixels[colour] > PLOTTED} >= inks
    below_the_tabs = picture.crop((0, 60, 1280, 760)).convert("L")
    assert sum(below_the_tabs.histogram()[:100]) > PLOTTED, "no text"
    drawing = screenshot(page, file="page.svg")
    text = " ".join("".join(node.itertext()) for node in drawing.iterfind(".//{*}text"))
    assert [figure for figure in figures if figure not in text] == []


def test_the_summarys_bar_is_to_scale():
    pixels = pixels_by_colour(screenshot("summary"))
    # The sample's mean step has 1.79 ms of convolutions and 0.870 ms of reorders.
    assert pixels[INKS["green"]] / pixels[INKS["orange"]] == pytest.approx(1.79 / 0.870, rel=0.03)


@pytest.mark.parametrize("theme, is_dark", [("light", False), ("dark", True)])
def test_theme_and_size(theme, is_dark):
    picture = screenshot("ops", "--size", "1400x900", theme=theme)
    background = pixels_by_colour(picture).most_common(1)[0][0]
    assert (picture.size, max(background) < 128) == ((1400, 900), is_dark)


@pytest.mark.parametrize("words, cause", [
    (["missing.opscope", "--screenshot", "page.png"], "missing.opscope"),
    ([SAMPLE, "--page", "nope", "--screenshot", "page.png"], "--page"),
    ([SAMPLE], "no display")])
def test_refusals(words, cause):
    assert cause in opscope("view", *words, env=NO_DISPLAY, status=2).stderr
    assert not Path("page.png").exists()
