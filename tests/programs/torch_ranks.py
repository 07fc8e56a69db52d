"""Two ranks train one model: torch_ranks.py SECONDS, by which rank 1 is late in each step."""

import os
import subprocess
import sys
import time

if "RANK" not in os.environ:
    ranks = [subprocess.Popen([sys.executable, *sys.argv], env={**os.environ, "RANK": rank})
             for rank in "01"]
    sys.exit(max(rank.wait() for rank in ranks))

import torch

rank = int(os.environ["RANK"])
torch.set_num_threads(1)
torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank,
                                     world_size=2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(12):
    loss = model(torch.ones(8, 64)).sum()
    time.sleep(0.08 + rank * float(sys.argv[1]))
    loss.backward()
    optimizer.step()
torch.distributed.destroy_process_group()
