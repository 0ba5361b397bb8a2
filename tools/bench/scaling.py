"""Samples per second of several single-core ranks, against one, on the benchmark's Transformer.

Each rank has a batch of the benchmark's size. Jobs take turns, so that noise meets both alike.
"""

import argparse
import os
import statistics
import time
from typing import Any

from side_paddle import Kit
from workloads import TRAINING

import paddle
import paddle.distributed as dist

MODEL = TRAINING["Transformer"]


def samples_per_second(is_compiled: bool, steps: int) -> float:
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[dist.get_rank() % len(cores)]])
    paddle.set_device("cpu")
    dist.init_parallel_env()
    kit = Kit(MODEL)
    kit.layers.forward = kit.forward
    net, optimizer = paddle.DataParallel(kit.layers), kit.optimizer()
    batch = [paddle.to_tensor(array) for array in kit.batch]

    def train(*batch: Any) -> None:
        net(*batch).backward()
        optimizer.step()
        optimizer.clear_grad()

    step = paddle.jit.to_static(train, full_graph=True) if is_compiled else train
    times = []
    for _ in range(4 + steps):
        start = time.perf_counter()
        step(*batch)
        times.append(time.perf_counter() - start)
    return dist.get_world_size() * MODEL.batch / statistics.median(times[4:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ.update(TWINBLADE_NUM_THREADS="1", OMP_NUM_THREADS="1")
    for name, is_compiled in ("eager", False), ("compiled step", True):
        rates: dict[int, list[float]] = {1: [], options.ranks: []}
        for _ in range(options.rounds):
            for count, found in rates.items():
                job = dist.spawn(samples_per_second, (is_compiled, options.steps), count)
                found.append(min(queue.get() for queue in job.return_queues))
        one, many = (statistics.median(rates[count]) for count in (1, options.ranks))
        print(
            f"{name}: {many / one:.2f}x ({one:.1f} samples/s, {many:.1f} on {options.ranks} ranks)"
        )


if __name__ == "__main__":
    main()
