"""Has no model, and answers the remedy keep-pages as told: stand_in.py faster|same|crash|hang."""

import os
import sys
import time

import opscope

answer = sys.argv[1] if "MALLOC_TRIM_THRESHOLD_" in os.environ else "same"
if answer == "crash":
    print("last words", flush=True)
    os.abort()
if answer == "hang":
    with open("hanging", "w") as file:
        file.write(str(os.getpid()))
    time.sleep(600)
for _ in range(7):
    with opscope.step():
        time.sleep(0.005 if answer == "faster" else 0.02)
