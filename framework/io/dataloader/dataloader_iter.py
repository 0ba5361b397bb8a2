"""One pass over a loader."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from paddle.devices import current_place
from paddle.devices.errors import precondition_not_met
from paddle.engine import eagerly
from paddle.ops.random.generator import GENERATOR
from paddle.ops.random.seeding import SEEDS

from .collate import as_tensors
from .dataset import IterableDataset
from .fetcher import End, Fetcher
from .transport import Failure
from .worker import Epoch, Job, Task


class Pass:
    """Makes each batch when it is asked for. After a dataset's exception it can go on."""

    def __init__(self, loader: Any) -> None:
        self._loader, self._fetcher = loader, Fetcher(loader)
        self._owned = self._fetcher.owns_arrays
        self._place = loader.places[0] if loader.places else current_place()
        self._key = GENERATOR.next_key()  # drawn without workers too: their number changes nothing
        if loader.num_workers and SEEDS.numpy_is_last():
            self._key = int(np.random.randint(1 << 63, dtype=np.int64))
        self._tasks: Iterator[Any]
        if isinstance(loader.dataset, IterableDataset):
            self._tasks = itertools.repeat(None)
        elif loader.batch_sampler is None:
            self._tasks = iter(range(len(loader.dataset)))
        else:
            self._tasks = iter(loader.batch_sampler)

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        with eagerly():
            batch = self._batch()
            if batch is End:
                raise StopIteration
            batch = as_tensors(batch, self._place, self._owned)
        if self._loader.return_list or not self._loader.feed_list:
            return batch
        return [self._feed(batch)]

    def _batch(self) -> Any:
        task = next(self._tasks, End)
        return End if task is End else self._fetcher(task)

    def _feed(self, batch: Any) -> dict[str, Any]:
        fields = list(batch.values()) if isinstance(batch, dict) else batch
        fields = fields if isinstance(fields, list) else [fields]
        names = [value.name for value in self._loader.feed_list]
        if len(fields) != len(names):
            raise precondition_not_met(f"DataLoader: got {len(fields)} fields to feed {names}")
        is_named = isinstance(batch, dict) and batch.keys() == set(names)
        return batch if is_named else dict(zip(names, fields, strict=True))


class WorkerPass(Pass):
    """Deals tasks to workers in turn, and takes their batches in the same order."""

    def __init__(self, loader: Any) -> None:
        from .pool import Pool  # multiprocessing is slow to import

        super().__init__(loader)
        self._owned, self._stopped = True, False
        workers, ahead = loader.num_workers, loader.prefetch_factor
        job = Job(self._fetcher, loader.worker_init_fn, workers, ahead)
        idle = loader._idle_pools
        self._pool: Any = (
            idle.pop() if idle else Pool(job, loader.use_shared_memory, loader.timeout)
        )
        self._awaited: deque[int] = deque()
        for number in range(workers):
            self._pool.send(number, Epoch(self._key))
        for number in list(range(workers)) * ahead:
            self._assign(number)

    def _assign(self, number: int) -> None:
        task = next(self._tasks, End)
        if task is not End:
            self._pool.send(number, Task(task))
            self._awaited.append(number)

    def _batch(self) -> Any:
        if self._stopped:
            raise precondition_not_met("DataLoader: this pass was stopped; begin another")
        try:
            answer = self._answer()
        except BaseException:
            self._stopped = True
            self._pool.kill()
            raise
        if isinstance(answer, Failure):
            raise answer.rebuilt()
        return answer

    def _answer(self) -> Any:
        answer = End
        while self._awaited and answer is End:
            number = self._awaited.popleft()
            answer = self._pool.receive(number)
            if answer is not End:
                self._assign(number)
        if self._pool and not self._awaited:
            if self._loader._persistent_workers:
                self._loader._idle_pools.append(self._pool)
            else:
                self._pool.close()
            self._pool = None
        return answer
