"""Saves that are killed or run out of room, and files that have been damaged."""

import argparse
import collections
import contextlib
import datetime
import itertools
import json
import multiprocessing
import random
import resource
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import paddle
from paddle import nn, static
from paddle.interop.model_file.writer import sealed

EXPORTS = Path(__file__).parents[2] / "tests" / "model_file" / "paddle_cases.zip"
SAVERS = "save", "safetensors", "jit.save", "static.save", "Model.save"
DAMAGED = "protocol 2", "protocol 4", "safetensors", "binary", "program", "resealed", "parameters"
_WIDTH = 200


def _saver(how: str, prefix: Path) -> Callable[[int], None]:
    """A function that saves a model in which every number is the given one."""
    guard = static.program_guard(main := static.Program(), static.Program())
    with guard if how == "static.save" else contextlib.nullcontext():
        net = nn.Linear(_WIDTH, _WIDTH)
        optimizer = paddle.optimizer.Adam(parameters=net.parameters())
        if how == "static.save":
            optimizer.minimize(net(static.data("x", [1, _WIDTH])).sum())
    if how == "Model.save":
        (model := paddle.Model(net)).prepare(optimizer, nn.MSELoss())
        model.train_batch(*[[paddle.ones([1, _WIDTH])]] * 2)

    def save(number: int) -> None:
        if how == "static.save":
            state = {x.name: np.full(x.shape, number, x.dtype.numpy) for x in main.state.values()}
            static.set_program_state(main, state)
            return static.save(main, prefix)
        for owner in net, optimizer:
            state = owner.state_dict()
            tensors = {k: x for k, x in state.items() if isinstance(x, paddle.Tensor)}
            owner.set_state_dict(state | {k: x * 0 + number for k, x in tensors.items()})
        if how == "jit.save":
            return paddle.jit.save(net, prefix, [static.InputSpec([None, _WIDTH])])
        if how == "Model.save":
            return model.save(prefix)
        return paddle.save(net.state_dict(), f"{prefix}.pdparams", safetensors=how != "save")

    return save


def _numbers(how: str, prefix: Path) -> set[float]:
    """The distinct numbers in a saved model's matrices."""
    if how == "jit.save":
        states = [paddle.jit.load(prefix).state_dict()]
    else:
        states = [paddle.load(path) for path in prefix.parent.iterdir() if path.stem == prefix.name]
    matrices = [x for state in states for x in state.values() if np.ndim(x) == 2]
    return set(np.unique(np.stack(matrices)).tolist())


def killed_saves(how: str, folder: Path, count: int) -> int:
    """How many kills at random moments leave a mixture of saves. A file that is lost raises."""
    save, draw, mixed = _saver(how, folder / "model"), random.Random(0), 0
    save(0)
    start = time.perf_counter()
    save(1)
    seconds = time.perf_counter() - start

    def save_for_ever() -> None:
        for number in itertools.count(draw.randrange(1 << 20)):
            save(number)

    for _ in range(count):
        (child := multiprocessing.get_context("fork").Process(target=save_for_ever)).start()
        time.sleep(draw.uniform(1, 6) * seconds)
        child.kill()
        child.join()
        assert child.exitcode == -9
        mixed += len(_numbers(how, folder / "model")) > 1
    return mixed


@contextlib.contextmanager
def limited(kind: int, most: int) -> Iterator[None]:
    """Lower one of this process's limits until the block ends."""
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (most, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


def full_disks(how: str, folder: Path, count: int) -> int:
    """How many saves that run out of room change anything in the folder."""
    save, changed = _saver(how, folder / "model"), 0
    save(1)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for room in np.linspace(0, max(map(len, before.values())) - 1, count, dtype=int).tolist():
        with limited(resource.RLIMIT_FSIZE, room), contextlib.suppress(OSError):
            save(2)
        changed += before != {path: path.read_bytes() for path in folder.iterdir()}
    return changed


class _Branching(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2), nn.MaxPool2D(2))

    def forward(self, x: Any) -> Any:
        y = self.layers(x).flatten(1)[:, 1::2]
        return static.nn.cond(y.sum() > 0, y.exp, y.sin) + paddle.arange(4)


def _whole_file(kind: str, folder: Path) -> tuple[Path, Callable[[], Any]]:
    """A file to damage, and what loads it. Other kinds name an export of PaddlePaddle's."""
    net, path = _Branching(), folder / "model"
    if kind not in DAMAGED:
        zipfile.ZipFile(EXPORTS).extractall(folder)
        return folder / f"{kind}.json", lambda: paddle.jit.load(folder / kind)
    if kind in ("program", "resealed", "parameters"):
        paddle.jit.save(net, path, [static.InputSpec([None, 1, 6, 6])])
        suffix = ".pdiparams" if kind == "parameters" else ".json"
        return path.with_suffix(suffix), lambda: paddle.jit.load(path)
    if kind == "binary":
        paddle.save(paddle.ones([2, 3]), path, use_binary_format=True)
    elif kind == "safetensors":
        paddle.save(net.state_dict(), path, safetensors=True)
    else:
        plain = [{1, (2, 3)}, range(4), 1j, b"x", np.float32(2), np.array(["é"]), slice(1), 2**70]
        plain += [collections.deque([1]), collections.defaultdict(list), Path("a"), np.dtype("i4")]
        settings = argparse.Namespace(plain=plain, now=datetime.datetime.now(datetime.UTC))
        paddle.save([net.state_dict(), settings], path, protocol=int(kind[-1]))
    return path, lambda: paddle.load(path)


def _damaged(whole: bytes, draw: random.Random) -> bytes:
    """Cut short, with a stretch zeroed or lost, or with a few bits flipped."""
    data, at, how = bytearray(whole), draw.randrange(len(whole)), draw.randrange(8)
    if how == 0:
        return whole[:at]
    if how == 1:
        data[at : at + 16] = draw.choice([b"", bytes(16)])
    for _ in range(0 if how == 1 else draw.choice([1, 1, 3])):
        data[draw.randrange(len(data))] ^= 1 << draw.randrange(8)
    return bytes(data) if data != whole else _damaged(whole, draw)


def damaged_loads(kind: str, folder: Path, count: int) -> tuple[int, float]:
    """How many damaged copies load, and the most CPU seconds for one. Any unclear error raises.

    A "resealed" program has had its checksum made right, so that the damage reaches the reader.
    """
    (path, load), draw, loaded, slowest = _whole_file(kind, folder), random.Random(0), 0, 0.0
    whole = path.read_bytes()
    load()
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    for _ in range(count):
        data = _damaged(whole, draw)
        with contextlib.suppress(ValueError):
            data = sealed(json.loads(data)) if kind == "resealed" else data
        path.write_bytes(data)
        start = time.process_time()
        with (
            limited(resource.RLIMIT_AS, mapped + (1 << 30)),
            limited(resource.RLIMIT_CPU, int(start) + 20),
        ):
            try:
                load()
                loaded += 1
            except ValueError as error:
                assert path.stem in str(error) and not isinstance(error.__cause__, MemoryError)
        slowest = max(slowest, time.process_time() - start)
    return loaded, slowest
