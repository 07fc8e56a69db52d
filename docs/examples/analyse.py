"""The costliest ops of a trace, and what could be saved."""

import opscope

trace = opscope.load("run.opscope")
ops = trace.report(steps="steady", top=3)
print(ops[["event", "calls", "total_ms", "ratio"]].round(2))
print("a step takes", round(ops.attrs["totals"]["step_ms"], 1), "ms")
print(trace.advise()[["id", "saving_ms_per_step"]].round(2))
