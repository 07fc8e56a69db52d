"""Three ranks train a small network together. Rank 1 is given batches four times as large."""

import os
import subprocess
import sys
import tempfile

RANKS = 3

if "RANK" not in os.environ:
    with tempfile.TemporaryDirectory() as folder:
        jobs = [subprocess.Popen([sys.executable, __file__, folder + "/meeting"],
                                 env={**os.environ, "RANK": str(n)}) for n in range(RANKS)]
        sys.exit(max([job.wait() for job in jobs]))

import torch

rank = int(os.environ["RANK"])
torch.set_num_threads(1)
torch.distributed.init_process_group("gloo", "file://" + sys.argv[1], rank=rank, world_size=RANKS)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(
    torch.nn.Conv2d(3, 32, 3), torch.nn.ReLU(), torch.nn.Conv2d(32, 32, 3)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(32 if rank == 1 else 8, 3, 64, 64)
for _ in range(12):
    optimizer.zero_grad()
    model(batch).mean().backward()
    optimizer.step()
torch.distributed.destroy_process_group()
