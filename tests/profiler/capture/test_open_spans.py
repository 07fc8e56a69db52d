"""Annotations that meet a pause, a fork or the limit of nesting."""

from harness import events, record

DEEPEST = 512


def recorded(script):
    done = record("/usr/bin/python3", "-c", "import contextlib, opscope, os\n" + script)
    return done.stderr, [event["event"] for event in events()]


def test_a_step_that_is_marked_in_a_pause_is_left_out():
    _, names = recorded("""
opscope.pause(); opscope.step(); opscope.resume()
for _ in range(3):
    opscope.step()
    with opscope.op("work"): pass""")
    assert names == ["(paused)", *["step", "work"] * 3]


def test_an_op_that_is_open_at_a_fork_is_the_parents_alone():
    _, names = recorded("""
with opscope.op("outer"):
    child = os.fork()
if child == 0:
    with opscope.op("in child"): pass
else:
    os.wait()""")
    assert sorted(names) == ["in child", "outer"]


def test_ranges_that_nest_too_deep_end_no_other():
    warnings, names = recorded(f"""
with opscope.op("outer"):
    with contextlib.ExitStack() as ranges:
        for _ in range({DEEPEST + 10}): ranges.enter_context(opscope.range("deep"))
    with opscope.op("after"): pass""")
    assert f"nested over {DEEPEST} deep" in warnings
    assert names == ["outer", *["deep"] * (DEEPEST - 1), "after"]
    assert events()[-1]["op"] == "outer"
