import re

from harness import ROOT

FRAMEWORK_HOMES = ("traces/frameworks", "traces/importers", "profiler/capture", "profiler/remedies")


def test_only_their_homes_name_a_frameworks_ops_or_api():
    names = re.compile(r'"[^"\n]*(aten::|quantized::|autograd::|\btorch[._]|\btf\.|TF_|keras|'
                       r'ProfilerStep|Optimizer\.|to_mkldnn|channels_last\b)[^"\n]*"')
    sources = [path for folder in ("traces", "layouts", "profiler", "gui")
               for path in (ROOT / folder).rglob("*.?pp")]
    naming = {str(path.relative_to(ROOT)) for path in sources if names.search(path.read_text())}
    assert "traces/frameworks/pytorch.cpp" in naming
    assert {path for path in naming if not path.startswith(FRAMEWORK_HOMES)} <= {
        "traces/file/spool_layout.hpp",  # the variables that the recorder notes
        "profiler/runner/model/onnx_file.cpp",  # reads an exporter's metadata
        "profiler/launch/recording_warnings.cpp"}  # says how to turn oneDNN on


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
            assert not anchor or anchor in anchors, (page.name, anchor)


def test_only_their_homes_ask_which_framework_ran():
    asking = {str(path.relative_to(ROOT)) for folder in ("traces", "layouts", "profiler", "gui")
              for path in (ROOT / folder).rglob("*.?pp")
              if re.search(r"\bFramework::(?!Other)", path.read_text())}
    assert asking and all(path.startswith(FRAMEWORK_HOMES) for path in asking), asking
