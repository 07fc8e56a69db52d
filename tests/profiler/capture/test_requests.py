"""Requests and idle time, in programs whose pace the test knows."""

import re

import pytest
from harness import opscope, python_with, record, report

START = """import asyncio, random, time, torch
from concurrent.futures import ThreadPoolExecutor
torch.set_num_threads(1)
torch.set_grad_enabled(False)
def work(ms, action=bool):
    end = time.perf_counter() + ms / 1000
    while time.perf_counter() < end:
        action()
class Paced(torch.nn.Linear):
    def forward(self, ms):
        work(ms, lambda: torch.nn.Linear.forward(self, x))
x, model, other = torch.ones(256, 256), Paced(256, 256), Paced(256, 256)
"""


def totals_of(code):
    record(python_with("torch", "pytorch"), "-c", START + code)
    return report()["totals"]


def test_an_event_loops_work_is_part_of_the_request():
    totals = totals_of("""
async def serve():
    for _ in range(30):
        work(15)
        await asyncio.to_thread(model, 20)
        await asyncio.sleep(0.02)
asyncio.run(serve())""")
    assert totals["request_ms"] == pytest.approx(36, abs=5)
    assert totals["idle_ms"] == pytest.approx(20, abs=5)


def test_an_executors_work_is_part_of_the_request():
    totals = totals_of("""
executor = ThreadPoolExecutor(1)
for _ in range(30):
    executor.submit(work, 15).result()
    model(20)""")
    assert totals["request_ms"] == pytest.approx(36, abs=5)


def test_a_threads_own_work_is_no_part_of_it():
    totals = totals_of("""
import hashlib
served = ThreadPoolExecutor(1).submit(lambda: [(model(20), time.sleep(0.04)) for _ in range(30)])
data = bytes(1 << 22)
while not served.done():
    work(300, lambda: hashlib.sha512(data))
    time.sleep(0.2)""")
    assert totals["request_ms"] == pytest.approx(21, abs=5)


def test_each_threads_copy_of_the_model_has_steps():
    totals = totals_of("""
x = torch.ones(512, 512)
def serve(copy):
    for _ in range(15): copy(x)
list(ThreadPoolExecutor(2).map(serve, [torch.nn.Linear(512, 2048) for _ in range(2)]))""")
    assert totals["steps"] == 30


@pytest.mark.parametrize("serve", [
    "for _ in range(12): model(10 + extra); time.sleep(0.03 - extra / 1000)",
    "for _ in range(12): ThreadPoolExecutor(1).submit(lambda: (work(extra), model(10))).result()"])
def test_the_gate_sees_a_request_that_is_slower_in_a_step_that_is_not(serve):
    python = python_with("torch", "debian")
    with open("serve.py", "w") as program:
        program.write(f"{START}import sys\nextra = int(sys.argv[1])\n{serve}")
    done = opscope("ab", "--runs", 12, "--fail-if-slower", "20%", f"{python} serve.py 0",
                   f"{python} serve.py 10", status=1)
    assert "the mean request is" in done.stderr and re.search("Request .*slower", done.stdout)


def test_requests_to_either_of_two_models_stay_apart():
    totals = totals_of("""
random.seed(1)
for _ in range(60):
    model(20) if random.random() < 0.5 else other(10)
    time.sleep(0.02)""")
    assert totals["request_model_ms"] == pytest.approx(15.5, abs=3)
    assert totals["idle_ms"] == pytest.approx(20, abs=4)


@pytest.mark.parametrize("rest", ["time.sleep(0.005); other(10)",
                                  "[other(5) for _ in range(random.randint(1, 3))]"])
def test_models_that_share_a_request_stay_together(rest):
    totals = totals_of(f"""
random.seed(1)
for _ in range(30):
    model(20)
    {rest}
    time.sleep(0.02)""")
    assert totals["request_model_ms"] == pytest.approx(31, abs=4)


def test_an_ensemble_of_equal_models_is_one_request():
    totals = totals_of("""
third = Paced(256, 256)
for _ in range(20): model(10), other(10), third(10)""")
    assert (totals["steps"], totals["step_source"]) == (20, "calls")
    assert totals["request_model_ms"] == pytest.approx(32, abs=4)


@pytest.mark.parametrize("between, idle_ms", [("time.sleep(0.03)", 30), ("work(30)", 0)])
def test_sleep_between_inferred_steps_is_idle(between, idle_ms):
    totals_of(f"""
weights = torch.ones(512, 512)
for _ in range(30):
    torch.relu(weights @ weights) @ weights
    {between}""")
    shown = " ".join(opscope("report", "t.opscope").stdout.split())
    assert "30 inferred" in shown
    [found] = re.findall(r"idle ([\d.]+) ms", shown) or [0]
    assert float(found) == pytest.approx(idle_ms, abs=5)


def test_a_comparison_shows_steps_that_run_at_once():
    for callers in (1, 2):
        opscope("record", "-o", callers, "--", python_with("torch", "pytorch"), "-c",
                START + f"list(ThreadPoolExecutor({callers}).map(model, [20] * 40))")
    shown = opscope("diff", 1, 2).stdout
    [(before, after)] = re.findall(r"At once .* so ([\d.]+) to ([\d.]+) are done", shown)
    assert (float(before), float(after)) == pytest.approx((50, 100), rel=0.2)
