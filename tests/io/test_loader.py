import errno
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pytest

import paddle
from paddle.io import DataLoader, Dataset, IterableDataset, TensorDataset, get_worker_info

with_and_without_workers = pytest.mark.parametrize("workers", [0, 2])


class Samples(Dataset):
    def __init__(self, make, size=8):
        self.make, self.size = make, size

    def __getitem__(self, index):
        return self.make(index)

    def __len__(self):
        return self.size


def values(loader):
    return [x for batch in loader for x in batch.tolist()]


@pytest.fixture(autouse=True)
def no_process_is_left():
    yield
    assert not multiprocessing.active_children()


@with_and_without_workers
def test_fields_are_collated(workers):
    def sample(i):
        half = paddle.full([3000], i, "bfloat16")
        return np.full(2, i, ">f4"), {"n": i, "text": str(i)}, [0.5, half]

    *_, last = loader = DataLoader(Samples(sample), batch_size=3, num_workers=workers)
    array, named, (real, half) = last
    assert len(loader) == 3 and array.tolist() == [[6, 6], [7, 7]] and array.dtype == paddle.float32
    assert named["n"].tolist() == [6, 7] and named["text"] == ["6", "7"]
    assert real.dtype == paddle.float64 and half.dtype == paddle.bfloat16
    assert half[:, -1].tolist() == [6, 7]


@with_and_without_workers
def test_batches_never_share_the_datasets_memory(workers):
    data = np.zeros((4, 2000), "float32")
    for options in {"batch_size": None}, {"collate_fn": lambda batch: batch[0]}, {}:
        for batch in DataLoader(data, num_workers=workers, **options):
            batch += 1
    for (batch,) in DataLoader(TensorDataset([data]), batch_size=2, num_workers=workers):
        batch += 1
    assert not data.any()


@pytest.mark.parametrize("transport", ["shared", "pipe", "full"])
def test_large_batches_stay_whole_while_later_ones_cross(transport, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if transport == "full":
        monkeypatch.setattr(os, "pwrite", no_room)
    samples = Samples(lambda i: (np.full(100_000 + i, i), np.full(3000, -i)), 12)
    batches = list(DataLoader(samples, num_workers=2, use_shared_memory=transport != "pipe"))
    for i, (x, y) in enumerate(batches):
        assert x.shape == [1, 100_000 + i] and (x.numpy() == i).all() and (y.numpy() == -i).all()


@with_and_without_workers
def test_streams_share_their_work(workers):
    class Stream(IterableDataset):
        def __iter__(self):
            info = get_worker_info()
            return iter(range(info.id, 9, info.num_workers) if info else range(9))

    assert sorted(values(list(DataLoader(Stream(), batch_size=2, num_workers=workers)))) == [
        *range(9)
    ]
    assert len(list(DataLoader(Stream(), batch_size=2, drop_last=True, num_workers=workers))) == 4


@with_and_without_workers
def test_loaders_run_eagerly_in_static_mode(workers):
    paddle.enable_static()
    x = paddle.static.data("x", [None, 2])
    samples = Samples(lambda i: [paddle.ones([2]) * i], 2)
    ((feed,),) = DataLoader(samples, [x], return_list=False, batch_size=2, num_workers=workers)
    assert not paddle.static.default_main_program().ops
    assert paddle.static.Executor().run(feed=feed, fetch_list=[x.sum()]) == [2]


@with_and_without_workers
def test_an_exception_arrives_as_itself_and_the_pass_goes_on(workers):
    class BadSample(Exception):
        def __init__(self, index, reason):
            super().__init__(f"{index} is {reason}")
            self.index, self.lock = index, threading.Lock()

    def fragile(index):
        if index == 1:
            raise BadSample(index, "bad")
        return index

    batches = iter(DataLoader(Samples(fragile), num_workers=workers))
    next(batches)
    with pytest.raises(BadSample, match="1 is bad") as caught:
        next(batches)
    assert caught.value.index == 1
    assert "in fragile" in "".join(traceback.format_exception(caught.value))
    assert values(batches) == [*range(2, 8)]


@with_and_without_workers
def test_stop_iteration_in_a_dataset_is_an_error(workers):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(DataLoader(Samples(lambda i: next(iter(()))), num_workers=workers))


def test_unequal_samples_are_explained():
    with pytest.raises(ValueError, match=r"shapes \[\(0,\), \(1,\)\]"):
        list(DataLoader(Samples(np.ones), batch_size=2))


def test_failures_of_workers_are_errors():
    with pytest.raises(RuntimeError, match="killed by signal 9"):
        list(DataLoader(Samples(lambda i: os.kill(os.getpid(), signal.SIGKILL)), num_workers=2))
    with pytest.raises(RuntimeError, match="timed out"):
        list(DataLoader(Samples(lambda i: time.sleep(60)), num_workers=1, timeout=0.1))
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(Samples(int), num_workers=1, worker_init_fn=lambda n: 1 / n))


def test_an_abandoned_pass_ends_its_workers():
    for _ in DataLoader(Samples(lambda i: time.sleep(60 * i) or 0), num_workers=2):
        assert len(multiprocessing.active_children()) == 2
        break


@pytest.mark.parametrize("persistent", [False, True])
def test_the_seed_fixes_different_numbers_for_each_worker_and_epoch(persistent):
    draws = Samples(lambda i: np.array([np.random.rand(), random.random(), paddle.rand([]).item()]))
    loader = DataLoader(draws, num_workers=2, persistent_workers=persistent)
    paddle.seed(3)
    first = values(loader) + values(loader)
    paddle.seed(3)
    assert values(loader) + values(loader) == first and len(np.unique(first)) == 48


def test_workers_run_compiled_ops_after_the_parent_has():
    samples = Samples(lambda i: paddle.full([500, 500], i).tanh().sum(), 4)
    assert values(DataLoader(samples)) == values(DataLoader(samples, num_workers=2))


def test_persistent_workers_stay():
    loader = DataLoader(Samples(lambda i: os.getpid()), num_workers=2, persistent_workers=True)
    assert values(loader) == values(loader)


SCRIPT = """
import multiprocessing, os, sys, time, paddle
multiprocessing.set_start_method(sys.argv[1])
class Slow(paddle.io.Dataset):
    __len__ = lambda self: 9
    def __getitem__(self, i):
        time.sleep(60 * (i > 1))
        return paddle.full([2000], os.getpid(), "int64")
for batch in paddle.io.DataLoader(Slow(), num_workers=2):
    print(batch[0, -1].item(), flush=True)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("method", "stop"), [("fork", "ctrl-c"), ("fork", "kill"), ("spawn", "kill")]
)
def test_workers_end_with_their_parent(method, stop):
    command, pipe = [sys.executable, "-c", SCRIPT, method], subprocess.PIPE
    with subprocess.Popen(
        command,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        os.killpg(parent.pid, signal.SIGINT) if stop == "ctrl-c" else parent.kill()
        _, errors = parent.communicate(timeout=20)
    assert errors.count(b"Traceback") == (stop == "ctrl-c")
    deadline = time.monotonic() + 10
    while any(map(is_running, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
