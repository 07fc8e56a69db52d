"""Has no model, and answers the remedy keep-pages as told. It lists its runs in runs.txt.

Usage: stand_in.py faster|same|crash|hang [slower|crash]
The second answer holds once the file `later` is there.
"""

import os
import sys
import time

import opscope

has_remedy = "MALLOC_TRIM_THRESHOLD_" in os.environ
with open("runs.txt", "a") as file:
    print("remedy" if has_remedy else "plain", file=file)
answer = sys.argv[-1 if os.path.exists("later") else 1] if has_remedy else "same"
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
