"""Each step spends 10 ms in an op, 20 in Python, 10 in zlib and 20 asleep."""

import os
import time
import zlib

import opscope

DATA = os.urandom(20000)


def zähle():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        sum(range(2000))


def compress():
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        zlib.compress(DATA)


def rest():
    time.sleep(0.02)


def inside_the_op():
    time.sleep(0.01)


for _ in range(30):
    with opscope.step():
        with opscope.op("model"):
            inside_the_op()
        zähle()
        compress()
        rest()
if os.fork() == 0:
    os._exit(0)
