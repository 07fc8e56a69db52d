"""The page to share, in a real browser."""

import json
import shutil
from pathlib import Path

import pytest
from browser import start_chromium
from harness import HOSTILE, ROOT, opscope, record_hostile_names, result

pytest.importorskip("selenium")
pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="no chromedriver")
SAMPLE = ROOT / "traces/samples/format-1.opscope"
CONTROL, ENTER, TAB, RIGHT, DOWN = "\ue009", "\ue007", "\ue004", "\ue014", "\ue015"


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, *files):
        opscope("export", *files, "--to", "html", "-o", "page.html")
        self.driver.get(Path("page.html").resolve().as_uri())

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.all(selector)[0]

    def columns(self, section):
        return self.driver.execute_script("""
            const [head, ...rows] = document.querySelector(`#${arguments[0]} table`).rows;
            return Object.fromEntries([...head.cells].map((title, i) =>
                [title.textContent, rows.map((row) => row.cells[i].textContent)]));""", section)

    def header(self, section, title):
        return next(button for button in self.all(f"#{section} th button") if button.text == title)

    def pasted(self):
        box = self.driver.execute_script(
            "return document.body.appendChild(document.createElement('textarea'))")
        box.send_keys(CONTROL, "v")
        return box.get_attribute("value")


@pytest.fixture
def page(chromium):
    yield Page(chromium)
    assert chromium.get_log("browser") == []


def assert_column(cells, rows, key):
    """Each cell is the JSON's value, to the digits that it shows."""
    assert len(cells) == min(len(rows), 15) > 0
    for cell, row in zip(cells, rows):
        digits = len(cell.partition(".")[2])
        assert float(cell.lstrip("<")) == pytest.approx(row[key], abs=1.01 * 10**-digits)


def test_its_figures_are_the_command_lines(page):
    page.open(SAMPLE)
    report = result("report", SAMPLE, "--steps", "steady")
    ops = page.columns("ops")
    assert ops["Event"] == [row["event"] for row in report["rows"]]
    for title, key in (("Calls", "calls"), ("Total (ms)", "total_ms"), ("Max (ms)", "max_ms")):
        assert_column(ops[title], report["rows"], key)
    totals = report["totals"]
    mean, median = totals["wall_ms"] / totals["steps"], totals["step_ms"]
    assert page.one("#time .headline").text == (
        f"{mean:.2f} ms a step (mean; the median is {median:.2f} ms)")
    assert page.one("#time .split .reorder").size["width"] / page.one("#time .split").size[
        "width"] == pytest.approx(totals["reorder_ms"] / totals["wall_ms"], abs=0.01)
    conversions = result("layouts", SAMPLE, "--steps", "steady")["rows"]
    assert_column(page.columns("conversions")["Total (ms)"], conversions, "total_ms")
    assert [title.text for title in page.all("#findings strong")] == [
        row["id"] for row in result("advise", SAMPLE)["rows"]]


def test_sorting_and_search(page):
    opscope("run", "mnist", "--preset", "eager", "-o", "t.opscope")
    page.open("t.opscope")
    rows = result("report", "t.opscope", "--steps", "steady")["rows"]
    by_max = [row["event"] for row in sorted(rows, key=lambda row: -row["max_ms"])]
    page.header("ops", "Max (ms)").click()
    assert page.columns("ops")["Event"] == by_max
    page.header("ops", "Max (ms)").send_keys(ENTER)
    assert page.columns("ops")["Event"] == by_max[::-1]
    page.header("ops", "Event").click()
    assert page.columns("ops")["Event"] == sorted(by_max, key=str.lower)
    [found] = [row for row in rows if row["event"] == "MaxPool"]
    page.one("#ops input").send_keys("POOL|absent", ENTER)
    assert page.columns("ops")["Event"] == [found["event"]]
    words = page.one("#ops [role=status]").text.split()
    assert words[:3] + words[-1:] == ["1", "of", str(len(rows)), f"({found['ratio']:.1%})"]
    assert_column([words[5]], [found], "total_ms")
    assert page.driver.switch_to.active_element == page.one("#ops .scroller")


def test_a_fix_is_copied_whole_and_alone(page):
    reorder = ("cpu,reorder,jit:uni,undef,src:f32::blocked:abcd::f0 "
               "dst:f32::blocked:ABcd8b8a::f0,,,8x8x3x3")
    convolution = ("cpu,convolution,jit:avx2,forward_inference,src:f32::blocked:aBcd8b::f0 "
                   "wei:f32::blocked:ABcd8b8a::f0 dst:f32::blocked:aBcd8b::f0,,,"
                   "mb1_ic8oc8_ih8oh8kh3sh1dh0ph1_iw8ow8kw3sw1dw0pw1")
    lead = "onednn_verbose,v1,primitive,exec"
    Path("bare.log").write_text(5 * f"{lead},{reorder},2\n{lead},{convolution},4\n")
    page.open("bare.log")
    page.one("#findings .fix button").click()
    pasted = page.pasted()
    assert pasted.startswith("# pack") and "\nopscope.apply(" in pasted
    assert "tf." not in pasted
    compile(pasted, "pasted", "exec")


def test_names_notes_and_commands_stay_text(page):
    record_hostile_names()
    page.open("t.opscope", "t.opscope")
    assert sorted(page.columns("ops")["Event"]) == sorted(HOSTILE)
    assert sorted(page.columns("comparison")["Event"]) == sorted([*HOSTILE, "(outside ops)"])
    page.one("canvas").send_keys(RIGHT)
    assert page.one("#timeline .details").text.startswith(HOSTILE[0])
    assert HOSTILE[0] in page.one("#run details").get_attribute("textContent")
    assert page.all("img") == []
    assert page.driver.title.endswith(": t.opscope → t.opscope — opscope")
    assert page.driver.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_comparison_and_its_waterfall(page):
    for preset in ("eager", "tuned"):
        opscope("run", "mnist", "--preset", preset, "-o", preset)
    page.open("eager", "tuned")
    diff = result("diff", "eager", "tuned")
    assert f"{diff['totals']['speedup']:.2f}x" in page.one("#comparison .headline").text
    assert_column(page.columns("comparison")["Delta (ms)"], diff["rows"], "delta_ms")
    before, after = (page.one(f".waterfall .{side}").size["width"] for side in ("before", "after"))
    assert before / after == pytest.approx(diff["totals"]["speedup"], rel=0.03)


def test_what_tune_kept(page):
    tuning = json.loads(opscope("tune", "--only", "keep-pages,bind-threads", "--keep-unchecked",
                                "-o", "tuned.json", "--format", "json", "--", "/usr/bin/python3",
                                "-S", ROOT / "tests/programs/stand_in.py", "faster").stdout)
    page.open("tuned.json")
    assert page.columns("tuning")["Status"] == [row["status"] for row in tuning["rows"]]
    assert [lead.text for lead in page.all("#tuning .fix .bar p")] == ["keep-pages"]
    assert page.all("#comparison")
    assert [name.text for name in page.all("#tuning .waterfall .name")] == ["keep-pages"]
    assert "bind-threads" in page.all("#tuning dl")[-1].text
    shutil.copy("tuned.json", "alone.json")
    refusal = opscope("export", "alone.json", "--to", "html", "-o", "alone.html", status=2)
    assert "alone.json only lists remedies" in refusal.stderr


def test_the_keyboard_reaches_the_timeline_and_the_theme(page):
    page.open(SAMPLE)
    background = page.one("body").value_of_css_property("background-color")
    page.one("body").send_keys(TAB)
    page.driver.switch_to.active_element.send_keys(ENTER)
    assert page.one("body").value_of_css_property("background-color") != background
    page.one("canvas").send_keys(RIGHT, DOWN)
    assert ", step " in page.one("#timeline .details").text


def test_a_narrow_window_needs_no_sideways_scrolling(page):
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False})
    page.open(SAMPLE, SAMPLE)
    width = page.driver.execute_script("return document.documentElement.scrollWidth")
    name, last = page.driver.execute_script("""
        document.querySelector('#ops .scroller').scrollLeft = 5000;
        const {cells} = document.querySelector('#ops tbody tr');
        return [cells[0], cells[cells.length - 1]].map((cell) => cell.getBoundingClientRect())""")
    page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert 300 < width <= 360
    assert 0 <= name["left"] < name["right"] <= last["left"] < last["right"] <= 360


def test_the_picture_of_layouts_gives_a_layers_conversions_and_their_fix(page):
    for preset in ("eager", "tuned"):
        opscope("run", "mnist", "--preset", preset, "-o", preset)
    page.open("eager", "tuned")
    assert page.driver.title.startswith("mnist: ")
    before, after = page.all("#layouts .layouts > div:first-child button")
    assert before.location["x"] == after.location["x"]
    assert before.location["y"] < after.location["y"]
    before.click()
    details = page.one("#layouts .details")
    assert "again for each call. It can be avoided." in details.text
    assert "--weights cached" in details.text
    before.send_keys(DOWN)
    assert ", after." in details.text and "repacked" not in details.text


def test_the_timeline_offers_the_slowest_step_and_zooms_to_the_clicked_op(page):
    from selenium.webdriver import ActionChains
    Path("steps.py").write_text("""import time, opscope
for seconds in (0.02, 0.02, 0.02, 0.02, 0.02, 0.1, 0.02):
    with opscope.step():
        for name in ("left", "right"):
            with opscope.op(name):
                time.sleep(seconds)
""")
    opscope("record", "-o", "t.opscope", "--", "/usr/bin/python3", "steps.py")
    page.open("t.opscope")
    slowest = page.all("#timeline option")[1]
    assert slowest.text.startswith("The slowest steady step (step 5)")
    slowest.click()
    canvas, details = page.one("canvas"), page.one("#timeline .details")
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)

    def point(share):
        size = canvas.size
        return ActionChains(page.driver).move_to_element_with_offset(
            canvas, int((share - 0.5) * size["width"]), 30 - size["height"] // 2)

    def op_at(share):
        point(share).perform()
        name, _, rest = details.text.partition(",")
        assert "step 5" in rest
        return name

    point(0.25).click().perform()
    assert op_at(0.75) == "right"
    page.one("#timeline .buttons button").click()
    assert op_at(0.75) == "left"
    page.all("#timeline .buttons button")[-1].click()
    point(0.75).double_click().perform()
    assert op_at(0.25) == "right"


def test_a_search_may_have_spaces_and_terms_are_explained(page):
    page.open(SAMPLE)
    page.one("#conversions input").send_keys(" weights  repacked ")
    assert set(page.columns("conversions")["Cause"]) == {"repacked"}
    assert "again for each call" in page.one("#conversions").text
    assert "Primitive" in page.one("#terms").text


def test_a_table_of_totals_says_what_it_lacks(page):
    Path("t.csv").write_text(opscope("report", SAMPLE, "--format", "csv").stdout)
    page.open("t.csv")
    assert page.one("#timeline p").text.startswith("Nothing to show")
    assert_column(page.columns("ops")["Total (ms)"], result("report", "t.csv")["rows"], "total_ms")


def test_the_size_is_bounded_and_what_is_left_out_is_said(page):
    Path("many.py").write_text("""import opscope
for i in range(30000):
    with opscope.op(f"{i} " + "<" * 300, "é" * 300):
        pass
""")
    opscope("record", "-o", "t.opscope", "--", "/usr/bin/python3", "many.py")
    page.open("t.opscope", "t.opscope")
    assert Path("page.html").stat().st_size < 5e6
    assert "leaves out" in page.one("#timeline").text
    page.one("#ops > div > button").click()
    assert page.columns("ops")["Event"][-1] == "(29,500 others)"
    page.header("ops", "Total (ms)").click()
    assert page.columns("ops")["Event"][-1] == "(29,500 others)"


@pytest.mark.parametrize("words, cause", [
    ([SAMPLE] * 3, "BEFORE AFTER"), (["absent"], "absent"),
    (["t.opscope", "-o", "t.opscope"], "is the input")])
def test_refusals(words, cause):
    shutil.copy(SAMPLE, "t.opscope")
    assert cause in opscope("export", *words, "--to", "html", status=2).stderr
