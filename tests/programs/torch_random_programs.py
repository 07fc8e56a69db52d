"""Random programs that mix calls, writes, views, forks, threads and backward passes.

Usage: torch_random_programs.py COUNT OUTPUT. It saves all that each program could see.
"""

import os
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn
from torch.nn import functional

import any_speed  # noqa: F401

# With more, GNU's OpenMP would hang a forked child of the plain program too.
torch.set_num_threads(1)


class Program:
    def __init__(self, seed):
        torch.manual_seed(seed)
        self.pick, self.seen = random.Random(seed), []
        pick, self.rank = self.pick.choice, self.pick.choice([1, 2, 2, 3])
        self.convolution = getattr(nn, f"Conv{self.rank}d")(
            16, 32, pick([1, 1, 3]), stride=pick([1, 2]), padding=pick([0, 1]),
            dilation=pick([1, 2]), groups=pick([1, 1, 4, 16]), bias=pick([True, False]))
        self.linear = nn.Linear(64, pick([64, 96]), bias=pick([True, False]))
        if self.rank == 2 and pick([True, False]):
            self.convolution.to(memory_format=torch.channels_last)
        self.weights = [*self.convolution.parameters(), *self.linear.parameters()]
        self.aliases = [weight.detach().numpy() for weight in self.weights]

    def see(self, y):
        self.seen.append((y.stride(), y.storage_offset(), y.requires_grad,
                          y.detach().numpy().copy()))

    def input(self, *shape):
        """In one of several layouts."""
        way = self.pick.randrange(5)
        if way == 0:
            return torch.randn(shape[0], *shape[2:], shape[1]).movedim(-1, 1)
        if way == 1:
            return torch.randn(*shape[:-1], 2 * shape[-1])[..., 1::2]
        return torch.randn(1, *shape[1:]).expand(shape) if way == 2 else torch.randn(shape)

    def call(self):
        pick = self.pick.choice
        way = self.pick.randrange(6)
        if way < 2:
            y = self.convolution(self.input(pick([1, 2]), 16, *[pick([5, 18])] * self.rank))
            return functional.max_pool2d(y, 2) if self.rank == 2 and y.shape[-1] > 1 and way else y
        if way == 2:
            return self.input(7, len(self.linear.weight)) @ self.linear.weight
        if way == 3:
            return self.input(2, 128, 128) @ self.input(2, 128, 128)
        return self.linear(self.input(*pick([(1,), (9,), (2, 5)]), 64))

    def calls(self):
        with torch.no_grad():
            for _ in range(6):
                self.see(self.call())

    def write(self):
        number = self.pick.randrange(len(self.weights))
        weight, way = self.weights[number], self.pick.randrange(3)
        if way == 0:
            weight.data[self.pick.randrange(len(weight))] += 1
        elif way == 1:
            self.aliases[number][self.pick.randrange(len(weight))] -= 1
        else:
            weight.data = torch.randn_like(weight)

    def view(self):
        y = self.call().detach()
        y.as_strided((min(y.numel(), 50),), (1,)).mul_(3)
        y[..., :1].numpy()[:] = 7
        self.see(y)
        try:
            self.see(y.view(-1))
        except RuntimeError:
            self.see(torch.zeros(1))

    def train(self):
        if (loss := self.call().relu_().square().mean()).requires_grad:
            loss.backward()
        for weight in self.weights:
            if weight.grad is not None:
                self.see(weight.grad)
                weight.data -= 0.01 * weight.grad.clamp(-1, 1)
                weight.grad = None

    def threads(self):
        with ThreadPoolExecutor(3) as pool:
            for y in pool.map(self.linear, [self.input(9, 64) for _ in range(6)]):
                self.see(y)

    def fork(self):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            self.seen = []
            self.write(), self.calls()
            with open(writing, "wb") as pipe:
                pickle.dump(self.seen, pipe)
            os._exit(0)
        os.close(writing)
        with open(reading, "rb") as pipe:
            self.seen += pickle.load(pipe)
        os.waitpid(child, 0)

    def run(self):
        steps = [self.calls, self.write, self.view, self.train, self.threads, self.fork]
        for step in self.pick.choices(steps, [8, 5, 3, 3, 1, 0.5], k=25):
            step()
        return self.seen


with open(sys.argv[2], "wb") as file:
    for seed in range(int(sys.argv[1])):
        pickle.dump([(*facts, values.shape, values.tobytes())
                     for *facts, values in Program(seed).run()], file)
