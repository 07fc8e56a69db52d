"""One of three ranks that train together. Rank 1 is given batches four times as large."""

import os
import sys

import torch

rank = int(os.environ["RANK"])
torch.set_num_threads(1)
torch.distributed.init_process_group("gloo", "file://" + sys.argv[1], rank=rank, world_size=3)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(
    torch.nn.Conv2d(3, 32, 3), torch.nn.ReLU(), torch.nn.Conv2d(32, 32, 3)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(32 if rank == 1 else 8, 3, 64, 64)
for _ in range(12):
    optimizer.zero_grad()
    model(batch).mean().backward()
    optimizer.step()
torch.distributed.destroy_process_group()
