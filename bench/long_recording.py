"""The recorded program's memory over a long run. Usage: long_recording.py [MINUTES]"""

from __future__ import annotations

import subprocess
import sys
import tempfile

from side_by_side import OPSCOPE, opscope_json

# It mostly sleeps, so that it can run beside other work.
PROGRAM = """import resource, sys, time, torch
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Conv2d(8, 8, 3, groups=2), torch.nn.ReLU())
x, start = torch.randn(2, 8, 6, 6), time.monotonic()
with torch.no_grad():
    for share in (0.1, 0.25, 0.5, 0.75, 1):
        while time.monotonic() - start < 60 * float(sys.argv[1]) * share:
            for _ in range(20):
                model(x)
            time.sleep(0.1)
        pages = int(open("/proc/self/statm").read().split()[1])
        print(f"at {share:.0%}: {pages * resource.getpagesize() / 1e6:.1f} MB", flush=True)"""

if __name__ == "__main__":
    with tempfile.NamedTemporaryFile() as trace:
        subprocess.run([str(OPSCOPE), "record", "-q", "-o", trace.name, sys.executable, "-c",
                        PROGRAM, *(sys.argv[1:] or ["60"])], check=True)
        print(opscope_json("report", trace.name)["totals"]["exec_calls"], "executions")
