import re

from harness import ROOT

MAY_USE = {"traces": [], "layouts": ["traces"],
           "profiler/capture": ["traces/spool_layout.hpp", "opscope/opscope.h"],
           "profiler/analysis": ["traces", "layouts"], "profiler/runner": ["traces", "layouts"],
           "profiler/cli": ["traces", "layouts", "profiler/analysis"],
           "gui": ["traces", "layouts", "profiler/analysis"]}


def test_dependencies_point_one_way():
    for folder, allowed in MAY_USE.items():
        included = {name for path in (ROOT / folder).rglob("*.?pp")
                    for name in re.findall(r'#include "(.*)"', path.read_text())}
        assert included
        assert not {name for name in included if not name.startswith((folder, *allowed))}, folder


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
            assert not anchor or anchor in anchors, (page.name, anchor)
