"""The one thread pool, itself generated code.

A job is a kernel's tasks, cut into chunks. Each thread has a share of them, so that it meets the
same data in one kernel after another, and takes from the other shares once its own is done. The
caller works too, so a job never waits for a thread to wake. Workers never hold the GIL. They spin
for a moment between jobs and then sleep.
"""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..symbolic import FAMILY, SymInt, later
from ..tile import xp
from ..tile.builder import Pointer
from ..tile.expr import BOOL, Expr
from ..tile.ir import WORD
from . import jit
from .builder import CPUFunction
from .convention import check_layouts, data_address
from .threads import ALONE, LIMIT, thread_count

check_layouts()  # every kernel is started from this module

SPINS = 20_000  # about half a millisecond

# The pool's state, as word offsets. Words that different threads write lie on different lines.
_LINE = 16
_OWNED, _REMAINING, _GENERATION = 0, _LINE, 2 * _LINE
_JOB, _ARRAYS, _SCRATCH, _SCRATCH_STRIDE, _LIMIT = range(_GENERATION + 1, _GENERATION + 6)
_THREADS = 3 * _LINE  # then a line for each thread:
_SHARE, _ASLEEP, _LOCK, _NUMBER, _STATE = range(5)  # a share is (end << 32 | next chunk)

# A job's words in a table, followed by the kernel's arguments.
_KERNEL, _BEGIN, _END, _GRAIN, _LENGTH, _ARGUMENTS = range(6)


class Job(NamedTuple):
    kernel: int
    begin: int
    end: int
    #: Tasks in a chunk. A job of one chunk runs on the caller.
    grain: int
    arguments: list[int]


def _filled(template: np.ndarray, places: np.ndarray, picks: np.ndarray, values: Any) -> np.ndarray:
    words = template.copy()
    words[places] = np.array(values, np.int64)[picks]
    return words


def table(jobs: Iterable[Job], scratch_stride: int = 0) -> np.ndarray:
    words = [scratch_stride]
    for *header, arguments in jobs:
        words += [*header, _ARGUMENTS + len(arguments), *arguments]
    words.append(0)
    places = [n for n, word in enumerate(words) if type(word) is SymInt] if FAMILY.get() else []
    if not places:
        return np.array(words, np.int64)
    values: dict[int, int] = {}
    picks = [values.setdefault(words[n], len(values)) for n in places]
    template = np.array([0 if type(word) is SymInt else word for word in words], np.int64)
    return later(_filled, template, np.array(places), np.array(picks), tuple(values))


def starts_of(jobs: Iterable[Job]) -> np.ndarray:
    """Where each job's words start in their table, and where the last one's end."""
    return np.cumsum([1, *(_ARGUMENTS + len(job.arguments) for job in jobs)])


def excerpt(table: np.ndarray, start: int, stop: int, *tasks: int) -> np.ndarray:
    """A table of the jobs between two of those places. `tasks` may give the first of them another
    begin, end and grain."""
    words = np.concatenate([table[:1], table[start:stop], table[-1:]])
    words[1 + _BEGIN :][: len(tasks)] = tasks
    return words


def _python_function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


_word = ctypes.c_int64
_acquire = _python_function("PyThread_acquire_lock", ctypes.c_int, _word, ctypes.c_int)
_release = _python_function("PyThread_release_lock", None, _word)
if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield


def _atomic(text: str, dtype: np.dtype, at: Pointer, *operands: Expr | int) -> Expr:
    fn = at.function
    return fn.value("inline", dtype, 1, at.place, *map(fn.word, operands), parameter=text)


def _read(at: Pointer) -> Expr:
    return _atomic("{result} = load atomic i64, {0} acquire, align 8", WORD, at)


def _write(at: Pointer, value: Expr | int) -> None:
    _atomic("store atomic {1}, {0} release, align 8", WORD, at, value)


def _update(how: str, at: Pointer, value: Expr | int) -> None:
    _atomic(f"{{result}} = atomicrmw {how} {{0}}, {{1}} acq_rel", WORD, at, value)


def _swap_if(at: Pointer, old: Expr | int, new: Expr | int) -> Expr:
    text = """{result}.pair = cmpxchg {0}, {1}, {2} acq_rel acquire
        {result} = extractvalue {{i64, i1}} {result}.pair, 1"""
    return _atomic(text, BOOL, at, old, new)


def _spin(fn: CPUFunction, waiting: Callable[[], Expr], limit: int) -> None:
    count = fn.variable(fn.constant(0))
    with fn.repeat() as while_:
        while_(waiting() & (count.get() < limit))
        count.set(count.get() + 1)
        if jit.IS_X86:
            fn.do("inline", parameter="call void @llvm.x86.sse2.pause()")
        with fn.when(count.get() & 255 == 0):  # the thread waited for may need this core
            fn.call(_address(_yield))


def _line(state: Pointer, thread: Expr) -> Pointer:
    return state + (_THREADS + thread * _LINE)


def _work(fn: CPUFunction, state: Pointer, me: Expr) -> None:
    """Run chunks until none is left. The job cannot change while a claimed chunk is unfinished."""
    done = fn.variable(fn.constant(0))
    with fn.loop(me, me + thread_count()) as turn, fn.repeat() as while_:
        at = _line(state, fn.divmod(turn, thread_count())[1]) + _SHARE
        share = _read(at)
        chunk = share & 0xFFFFFFFF
        while_((chunk < share >> 32) & (me < _read(state + _LIMIT)))
        with fn.when(_swap_if(at, share, share + 1)):
            job = fn.pointer(state[_JOB])
            begin = job[_BEGIN] + chunk * job[_GRAIN]
            end = xp.minimum(begin + job[_GRAIN], job[_END])
            scratch = state[_SCRATCH] + me * state[_SCRATCH_STRIDE]
            fn.call(job[_KERNEL], (job + _ARGUMENTS).address(), state[_ARRAYS], begin, end, scratch)
            done.set(done.get() + 1)
    with fn.when(done.get() > 0):
        _update("sub", state + _REMAINING, done.get())


@functools.cache
def _worker() -> jit.Kernel:
    fn = CPUFunction()
    line = fn.pointer(fn.parameter())
    state = fn.pointer(line[_STATE])
    with fn.repeat():
        seen = _read(state + _GENERATION)
        _work(fn, state, line[_NUMBER])

        def is_idle() -> Expr:
            return (_read(state + _GENERATION) == seen) | (line[_NUMBER] >= _read(state + _LIMIT))

        _spin(fn, is_idle, SPINS)
        with fn.when(is_idle()):
            _write(line + _ASLEEP, 1)  # a job posted just now runs without this thread
            fn.call(_address(_acquire), line[_LOCK], 1)
    return fn.compile()


def _post(fn: CPUFunction, state: Pointer, chunks: Expr) -> None:
    helpers = xp.minimum(chunks, xp.minimum(state[_LIMIT], thread_count()))
    _write(state + _REMAINING, chunks)
    with fn.loop(0, helpers) as thread:
        start, end = (fn.divmod(n * chunks, helpers)[0] for n in (thread, thread + 1))
        _write(_line(state, thread) + _SHARE, end << 32 | start)
    _update("add", state + _GENERATION, 1)
    with fn.loop(1, helpers) as thread:
        line = _line(state, thread)
        with fn.when(_read(line + _ASLEEP) != 0):
            _write(line + _ASLEEP, 0)
            fn.call(_address(_release), line[_LOCK])


def _compile_runner() -> jit.Kernel:
    fn = CPUFunction()
    limit, state_address, table_array, arrays, scratch_array = (fn.parameter() for _ in range(5))
    state, scratch = fn.pointer(state_address), data_address(scratch_array)
    words = fn.pointer(data_address(table_array))
    owner = fn.variable(fn.constant(False, BOOL))  # whoever finds the pool busy works alone
    with fn.when((state_address != 0) & (limit > 1)):
        owner.set(_swap_if(state + _OWNED, 0, 1))
    position = fn.variable(fn.constant(1))
    with fn.repeat() as while_:
        job = words + position.get()
        while_(job[_KERNEL] != 0)
        shared = owner.get() & (job[_END] - job[_BEGIN] > job[_GRAIN])
        with fn.when(~shared):
            arguments = (job + _ARGUMENTS).address()
            fn.call(job[_KERNEL], arguments, arrays, job[_BEGIN], job[_END], scratch)
        with fn.when(shared):
            _write(state + _LIMIT, limit)
            state[_JOB], state[_ARRAYS] = job.address(), arrays
            state[_SCRATCH], state[_SCRATCH_STRIDE] = scratch, words[0]
            _post(fn, state, fn.ceildiv(job[_END] - job[_BEGIN], job[_GRAIN]))
            _work(fn, state, fn.constant(0))
            _spin(fn, lambda: _read(state + _REMAINING) != 0, sys.maxsize)
        position.set(position.get() + job[_LENGTH])
    with fn.when(owner.get()):
        _write(state + _OWNED, 0)
    return fn.compile()


_runner = _compile_runner()
#: `run(limit, state, table, arrays, scratch)` runs a table's jobs in order, on at most `limit`
#: threads; alone if the state is 0.
run = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 2, *[ctypes.py_object] * 3)(_runner.address)


def _start() -> int:
    # Workers outlive the interpreter, so their state is never freed.
    count = _THREADS + thread_count() * _LINE
    state = _python_function("PyMem_RawCalloc", _word, _word, _word)(count, WORD.itemsize)
    words = (_word * count).from_address(state)
    start_thread = _python_function("PyThread_start_new_thread", ctypes.c_ulong, _word, _word)
    for thread in range(1, thread_count()):
        line, lock = _THREADS + thread * _LINE, _python_function("PyThread_allocate_lock", _word)()
        _acquire(lock, 1)
        words[line + _LOCK], words[line + _NUMBER], words[line + _STATE] = lock, thread, state
        start_thread(_worker().address, state + line * WORD.itemsize)
    return state


_state = 0
_starting = threading.Lock()


def state() -> int:
    """The address of the pool's state. The first call in a process starts the workers."""
    global _state
    if not (_state or ALONE.is_set()):
        with _starting:
            _state = _state or _start()
    return _state


def _forget_workers() -> None:
    global _state, _starting
    _state, _starting = 0, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


def for_each(task: Callable[[int], None], count: int) -> None:
    """Call a Python function on the pool's threads. It pays if the function releases the GIL."""
    errors: list[BaseException] = []
    finished: list[int] = []

    @ctypes.CFUNCTYPE(None, *[_word] * 5)
    def kernel(_arguments: int, _arrays: int, begin: int, end: int, _scratch: int) -> None:
        try:
            for index in range(begin, end):
                if not errors:
                    task(index)
                    finished.append(index)
        except BaseException as error:
            errors.append(error)

    jobs = table([Job(_address(kernel), 0, count, 1, [])])
    run(LIMIT.threads, state(), jobs, (), jobs)
    if len(finished) < count:  # Ctrl-C can strike outside the try, where ctypes swallows it
        raise errors[0] if errors else KeyboardInterrupt
