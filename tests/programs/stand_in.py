"""Has no model, and answers the remedy keep-pages as told.

Usage: stand_in.py faster|same|crash|hang [slower|crash]
The second answer holds once `tune -o r.json` has saved a confirming run.
"""

import os
import sys
import time

import opscope

told = sys.argv[-1 if os.path.exists("r-runs/before-001.opscope") else 1]
answer = told if "MALLOC_TRIM_THRESHOLD_" in os.environ else "same"
if answer == "crash":
    print("last words", flush=True)
    os.abort()
if answer == "hang":
    with open("hanging", "w") as file:
        file.write(str(os.getpid()))
    time.sleep(600)
for _ in range(7):
    with opscope.step():
        time.sleep({"faster": 0.005, "same": 0.02, "slower": 0.05}[answer])
