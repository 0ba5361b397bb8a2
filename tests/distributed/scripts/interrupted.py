"""Trains with checkpoints in a folder. At step 2 of the first attempt, rank 1 ends as told."""

import os
import signal
import sys
from pathlib import Path

import paddle
import paddle.distributed as dist

folder, ending = Path(sys.argv[1]), sys.argv[2]
dist.init_parallel_env()
(folder / f"{os.getpid()}.pid").touch()
paddle.seed(0)
net = paddle.DataParallel(paddle.nn.Linear(2, 1))
optimizer, checkpoint = paddle.optimizer.Adam(0.1, parameters=net.parameters()), folder / "saved"
start = 0
if checkpoint.exists():
    saved = paddle.load(checkpoint)
    net.set_state_dict(saved["net"])
    optimizer.set_state_dict(saved["optimizer"])
    start = saved["step"]
for step in range(start, 4):
    if (dist.get_rank(), step, start) == (1, 2, 0):
        if ending == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        elif ending == "raise":
            raise KeyError("a mistake on one rank")
        elif ending == "leave":
            sys.exit(0)
        elif ending == "stall":
            print("stalled")
            signal.pause()
    net(paddle.full([1, 2], step + dist.get_rank(), "float32")).square().sum().backward()
    optimizer.step()
    optimizer.clear_grad()
    if dist.get_rank() == 0:
        state = {"net": net.state_dict(), "optimizer": optimizer.state_dict(), "step": step + 1}
        paddle.save(state, checkpoint)
    dist.barrier()
