"""What packing adds to the memory, and how that and the time grow with the number of shapes.

Usage: remedy_growth.py
"""

from __future__ import annotations

import os
import subprocess

from side_by_side import BUILD, ENVIRONMENTS

PROGRAM = """import opscope, sys, time, torch
def resident_mb(): return int(open("/proc/self/statm").read().split()[1]) / 256
torch.set_grad_enabled(False)
model = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(int(sys.argv[1]))))
model(torch.ones(8, 1024))
opscope.apply(remedies=["pack-linear-weights"])
before, start = resident_mb(), time.perf_counter()
for rows in range(1, int(sys.argv[2]) + 1):
    # Views of one size of work, so that only the number of shapes differs.
    for _ in range(3): model(torch.ones(1 + rows % 50, 1024 + rows // 50)[:, :1024])
print(f"{resident_mb() - before:.0f} MB more, {time.perf_counter() - start:.2f} s")"""

if __name__ == "__main__":
    for layers, shapes in ((64, 1), (1, 50), (1, 500), (1, 5000)):
        print(f"{4 * layers} MB of weights, {shapes} shapes: ", end="", flush=True)
        subprocess.run([ENVIRONMENTS / "pytorch/bin/python", "-c", PROGRAM, str(layers),
                        str(shapes)], check=True,
                       env={**os.environ, "PYTHONPATH": str(BUILD / "share/opscope/python")})
