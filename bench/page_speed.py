"""The size of the page of a large trace, and how long Chromium takes to open it."""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/release"
# Until the frame after the first has been drawn, from the start of the navigation.
OPENED_MS = ("requestAnimationFrame(() => requestAnimationFrame(() => "
             "arguments[0](performance.now())))")
TURNS = 7


def main(folder: Path) -> None:
    sys.path.insert(0, str(ROOT / "tests/support"))
    from browser import start_chromium

    trace, page = folder / "large.opscope", folder / "page.html"
    subprocess.run([BUILD / "bench/write_large_trace", "10000000", trace], check=True)
    for name, files in (("one trace", [trace]), ("before and after", [trace, trace])):
        start = time.monotonic()
        subprocess.run([BUILD / "bin/opscope", "export", *files, "--to", "html", "-o", page],
                       check=True)
        seconds = time.monotonic() - start
        opened = []
        for _ in range(TURNS):
            with start_chromium() as chromium:
                chromium.get(page.as_uri())
                opened.append(chromium.execute_async_script(OPENED_MS))
        print(f"{name}: written in {seconds:.1f} s, {page.stat().st_size / 1e6:.2f} MB, "
              f"opens in {statistics.median(opened):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
