"""Changes a weight in every way there is. For each, it prints whether a packed copy was in use
before the write, and whether the result after it equals one computed in f64."""

import ctypes
import json
import mmap
import os
import subprocess
import sys
import threading

import torch
from torch import nn
from torch.nn import functional

import any_speed  # noqa: F401

torch.manual_seed(0)
torch.set_grad_enabled(False)
MIDDLE = 20_000  # in whole pages, far from both ends
SHAPE, X, APPLY = {"linear": ((160, 256), torch.randn(4, 256), functional.linear),
                   "convolution": ((80, 32, 4, 4), torch.randn(2, 32, 9, 9), functional.conv2d)
                   }[sys.argv[1]]
SIZE = 4 * torch.Size(SHAPE).numel()
CASES = []
case = CASES.append


def is_right(weight):
    found, expected = APPLY(X, weight), APPLY(X.double(), weight.double())
    return bool((found - expected).abs().max() < 1e-3)


def in_memory():
    return nn.Parameter(torch.randn(SHAPE))


def in_file(name, flags=mmap.MAP_PRIVATE):
    torch.randn(SHAPE).numpy().tofile(name)
    with open(name, "rb" if flags == mmap.MAP_PRIVATE else "r+b") as file:
        memory = mmap.mmap(file.fileno(), SIZE, flags)
    return nn.Parameter(torch.frombuffer(memory, dtype=torch.float32).view(SHAPE)), memory


def in_child(function):
    if (child := os.fork()) == 0:
        os._exit(0 if function() is not False else 1)
    assert os.waitpid(child, 0)[1] == 0


@case
def data():
    yield (weight := in_memory())
    weight.data.view(-1)[MIDDLE] += 9


@case
def first_value():
    yield (weight := in_memory())
    weight.data.view(-1)[0] += 9


@case
def last_value():
    yield (weight := in_memory())
    weight.data.view(-1)[-1] += 9


@case
def old_numpy_alias():
    alias = (weight := in_memory()).detach().numpy().reshape(-1)
    yield weight
    alias[MIDDLE] += 9


@case
def pointer_in_another_thread():
    yield (weight := in_memory())
    value = ctypes.c_float.from_address(weight.data_ptr() + 4 * MIDDLE)
    (thread := threading.Thread(target=setattr, args=(value, "value", 9))).start()
    thread.join()


@case
def read_from_a_file():
    yield (weight := in_memory())
    torch.randn(2048).numpy().tofile("part")
    with open("part", "rb", 0) as file:
        file.readinto(weight.detach().numpy().reshape(-1)[MIDDLE:])


@case
def fused_optimizer():
    weight = in_memory()
    weight.grad = torch.randn(SHAPE)
    yield weight
    torch.optim.Adam([weight], lr=1, fused=True).step()


@case
def new_tensor_at_the_old_address():
    memory = torch.randn(SHAPE).numpy()
    yield (weight := nn.Parameter(torch.from_numpy(memory)))
    weight.data = torch.empty(0)
    memory.reshape(-1)[MIDDLE] += 9
    weight.data = torch.from_numpy(memory)


@case
def mapped_privately():
    yield (weight := in_file("private")[0])
    weight.data.view(-1)[MIDDLE] += 9


@case
def pages_thrown_away():
    weight, memory = in_file("thrown")
    weight.data.mul_(2)
    yield weight
    memory.madvise(mmap.MADV_DONTNEED, mmap.PAGESIZE, mmap.PAGESIZE)


@case
def pages_of_no_file_thrown_away():
    memory = mmap.mmap(-1, SIZE, mmap.MAP_PRIVATE)
    yield nn.Parameter(torch.frombuffer(memory, dtype=torch.float32).view(SHAPE).normal_())
    memory.madvise(mmap.MADV_DONTNEED, mmap.PAGESIZE, mmap.PAGESIZE)


@case
def file_written_by_another_process():
    yield in_file("written")[0]
    subprocess.run("dd if=/dev/zero of=written bs=4096 seek=9 count=1 conv=notrunc".split(),
                   check=True, capture_output=True)


@case
def file_mapped_by_another_process():
    yield in_file("mapped")[0]
    subprocess.run([sys.executable, "-ISc", "import mmap; f = open('mapped', 'r+b'); "
                    "mmap.mmap(f.fileno(), 0)[40960:45056] = bytes(4096)"], check=True)


@case
def shared_with_a_child():
    yield (weight := in_memory().share_memory_())
    in_child(lambda: weight.data.view(-1)[MIDDLE].add_(9))


@case
def a_childs_own_copy():
    yield (weight := in_memory())

    def write():
        weight.data.view(-1)[MIDDLE] += 9
        return is_right(weight)

    in_child(write)


def uses_a_copy(weight):
    with torch.profiler.profile(record_shapes=True) as profile:
        APPLY(X, weight)
    # A packed weight has no strides, and so the profiler notes none.
    return any("_pointwise" in event.name and not event.structured_input_strides[1]
               for event in profile.events())


results = {}
for steps in CASES:
    weight = next(running := steps())
    assert all(is_right(weight) for _ in range(12))
    packed = uses_a_copy(weight)
    next(running, None)
    results[steps.__name__] = {"packed": packed, "right": all(is_right(weight) for _ in range(40))}
print(json.dumps(results))
