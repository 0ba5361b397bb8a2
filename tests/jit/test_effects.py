"""What a compiled function returns, changes, prints and raises is what the eager one does."""

import collections
import dataclasses
import functools
import io
import itertools
import logging
import warnings

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn

WHOLE, EAGER = [], []
whole = lambda function: WHOLE.append(function) or function  # noqa: E731
eager = lambda function: EAGER.append(function) or function  # noqa: E731
ONE = functools.partial(paddle.to_tensor, [1.0, -3.0])


@whole
def containers_and_their_subclasses(compiled):
    class Meters(dict):
        def update(self, x):
            self["last"] = x

    recent, counts = collections.OrderedDict(a=1, b=2), collections.Counter()
    meters, window, seen = Meters(), collections.deque(maxlen=2), {1, 2}
    groups, plain = collections.defaultdict(list), {"a": 1, "b": 2}

    @compiled
    def function(x):
        recent.move_to_end(next(iter(recent)))
        counts.update("aab")
        meters.update(x.sum())
        window.append(x * counts["a"])
        seen.symmetric_difference_update({2, 3})
        groups[len(seen)].append(1)
        plain["a"] = plain.pop("a") + 1

    for _ in range(3):
        function(ONE())
        yield recent, counts, meters, list(window), sorted(seen), groups, plain


@whole
def slots_cells_classes_and_tensors_attributes(compiled):
    class Cell:
        __slots__ = ("value",)
        calls = 0

    cell, total, frozen = Cell(), 0, dataclasses.make_dataclass("Frozen", [], frozen=True)()

    @compiled
    def function(x):
        nonlocal total
        total, Cell.calls = total + 1, Cell.calls + 1
        x.was_seen, cell.value = True, x * 2
        object.__setattr__(frozen, "to" + "tal", total)
        cell.value.stride_in_pixels = 8

    for _ in range(2):
        function(x := ONE())
        yield frozen, total, Cell.calls, x.was_seen, cell.value, cell.value.stride_in_pixels


@whole
def results_with_constructors_of_their_own(compiled):
    @dataclasses.dataclass
    class Output(collections.OrderedDict):
        logits: object

        def __post_init__(self):
            self["logits"], self.top = self.logits, self.logits.max()

    class Levels(list):
        def __init__(self, levels, mask):
            super().__init__(levels)
            self.mask = mask

    Pair = collections.namedtuple("Pair", "a b")
    function = compiled(lambda x: Pair(Output(x * 2), Levels([x, x[0]], x > 0)))
    for x in ONE(), ONE() * 2:
        yield (result := function(x)), result.a.logits is result.a["logits"], result.b[0] is x


@whole
def rates_that_change_inside_a_step(compiled):
    weight = paddle.zeros([2]).requires_grad_()
    optimizer = paddle.optimizer.SGD(0.5, parameters=[weight])

    @compiled
    def step(before, after):
        optimizer.set_lr(before)
        for _ in range(2):
            weight.sum().backward()
            optimizer.step()
            optimizer.clear_grad()
            optimizer.set_lr(after)

    for rates in (0.5, 0.5), (1.0, 0.0), (1.0, 0.0), (10.0, 2.0):
        step(*rates)
        yield weight, optimizer.get_lr()


@whole
def random_numbers_in_branches_and_after_a_seed(compiled):
    @compiled
    def noisy(x, turns):
        for _ in range(turns):
            x = F.dropout(x) + (paddle.rand([2]) if x[0] > 0 else 1 - x)
        return x + paddle.rand([2])

    for turns in 3, 0, 1:
        (y := noisy(x := ONE(stop_gradient=False), paddle.to_tensor(turns))).sum().backward()
        yield y, x.grad, paddle.rand([])
    seeded = compiled(lambda: (paddle.rand([]), paddle.seed(3) and paddle.rand([])))
    yield seeded(), seeded(), paddle.rand([])


@whole
def ways_that_give_unlike_results(compiled):
    weight = ONE(stop_gradient=False)

    def total(x):
        found = 0
        for item in x[x > 0]:
            found += item
        return found

    for function in (
        total,
        lambda x: x * 2 if x[0] > 0 else x,
        lambda x: x[0] if x[0] > 0 else 1,
        lambda x: paddle.nonzero(x > 0).squeeze(),
        lambda x: x[1] < 0 if x[0] > 0 else False,
        lambda x: (abs(x[1].item()) ** 2, paddle.is_tensor(x[0].item())),
        lambda x: isinstance(x[x > 0].shape[0], int),
        lambda x: 0.5 if x[0] > 0 else 1,
        lambda x: x * weight if x[0] > 0 else x * 2,
        lambda x: (x * weight if x[0] > 0 else x * 2).stop_gradient,
        lambda x: (x * 2 if x[0] > 0 else x) is x,
    ):
        function = compiled(function)
        for x in ONE(), -ONE().abs(), ONE():
            yield (y := function(x)), y is x


@whole
def a_total_that_starts_as_a_number(compiled):
    @compiled
    def function(x):
        total = 0
        for n in range(4):
            if x[n] > 0:
                total = total + x[n]
        return total / 2, isinstance(total, int)

    for signs in itertools.product((1.0, -1.0), repeat=4):
        yield function(paddle.to_tensor(signs))
    assert getattr(function, "get_traced_count", int)() <= 2


@whole
def an_error_half_way(compiled):
    state, log = paddle.zeros([1]), []
    schedule = paddle.optimizer.lr.StepDecay(1.0, 1)

    @compiled
    def function(x, index):
        print("begin", paddle.rand([]).item())
        state.add_(x[:1])
        log[:] = ["begun"]
        schedule.step()
        paddle.gather(x, index)
        print("end")
        state.scale_(2)
        log.append("ended")

    for index in 0, 5, 1:
        try:
            function(ONE(), paddle.to_tensor([index]))
        except IndexError:
            yield "raised"
        yield state, log, schedule.last_lr, paddle.rand([])


@whole
def an_unused_op_that_fails_in_a_branch(compiled):
    @compiled
    def function(matrix):
        if matrix.sum() < 100:
            paddle.linalg.cholesky(matrix)
        return matrix + 1

    yield function(paddle.eye(2))
    with pytest.raises((ValueError, RuntimeError)):
        function(-paddle.eye(2))


@whole
def a_tensor_index_makes_a_view(compiled):
    function, table = compiled(lambda x, n: x[:, n]), paddle.ones([2, 3])
    for n in 0, 2:
        function(table, paddle.to_tensor(n)).scale_(n + 2)
        yield table


@eager
def effects_under_a_tensor_condition(compiled):
    file, ticks, log = io.StringIO(), itertools.count(), logging.Logger("effects")
    log.addHandler(logging.StreamHandler(file))
    best, array = [], np.zeros(1)
    for effect in (
        lambda: file.write("a"),
        lambda: next(ticks),
        lambda: log.error("b"),
        lambda: best.append(1),
        lambda: array.fill(array[0] + 1),
        lambda: print("c", file=file),
    ):

        @compiled
        def function(x, effect=effect):
            if x[0] < 0:
                effect()
            return x + 1

        for x in ONE(), -ONE(), ONE():
            yield function(x), file.getvalue(), repr(ticks), best, array.tolist()


@eager
def cleaning_up_happens_once(compiled):
    file, counts = io.StringIO(), {"errors": 0}

    @compiled
    def function(x):
        try:
            with paddle.no_grad():
                return x * x.numpy().sum()
        except:
            counts["errors"] += 1
            raise
        finally:
            file.write("done")

    yield function(ONE()), file.getvalue(), counts, paddle.is_grad_enabled()


@eager
def a_handler_sees_no_error_of_the_trace(compiled):
    @compiled
    def function(x):
        try:
            return x * len(range(x[x > 0].shape[0])[:5])
        except TypeError:
            return -x

    yield function(ONE())


@eager
def files_are_read_again(compiled):
    file = io.BytesIO()
    function = compiled(lambda x: x * np.load(io.BytesIO(file.getvalue())).item())
    for value in 2.0, 3.0:
        file.seek(0)
        np.save(file, value)
        yield function(ONE())


@whole
def warnings_come_when_and_where_they_are_due(compiled):
    @compiled
    def function(x):
        if x[0] > 0:
            warnings.warn("positive", FutureWarning, stacklevel=1)
        return x.add_(x)

    with warnings.catch_warnings(record=True, action="always") as caught:
        function(ONE()), function(-ONE()), function(ONE())
    yield [(x.category, x.filename, x.lineno) for x in caught]
    with warnings.catch_warnings(action="error"), pytest.raises(FutureWarning):
        function(x := ONE())
    yield x


@whole
def an_exit_under_a_condition(compiled):
    @compiled
    def function(x):
        print("checking")
        if x[0] < 0:
            raise SystemExit(3)
        return x + 1

    yield function(ONE())
    with pytest.raises(SystemExit):
        function(-ONE())


@whole
def a_generator_that_is_left_half_way(compiled):
    closed = [0]

    def parts(x):
        try:
            with paddle.no_grad():
                yield from (x * 2, x * 3)
        finally:
            closed[0] += 1

    def function(x):
        rows = parts(x)
        return (lambda: next(rows))()

    function = compiled(function)
    yield function(ONE()), function(ONE()), closed, paddle.is_grad_enabled()


@whole
def lists_that_a_run_fills(compiled):
    @compiled
    def halves(x):
        found = []
        while x.max() > 0.3:
            found.append(x := x / 2)
        return found

    first, second = halves(ONE())
    yield first.zero_(), second, first._is_shared_buffer_with(second)
    first, second = halves(ONE(stop_gradient=False))
    yield paddle.grad(second, first)


@eager
def memory_shared_with_numpy(compiled):
    total = np.zeros(2, "float32")
    add = compiled(lambda x: paddle.from_numpy(total).add_(x))
    double = compiled(lambda a, b: a.scale_(2) + b)
    for _ in range(2):
        add(ONE())
        yield double(paddle.from_numpy(total), paddle.from_numpy(total)), total.tolist()


@pytest.mark.parametrize("script", WHOLE + EAGER, ids=lambda script: script.__name__)
def test_a_script_agrees(script, agrees):
    agrees(script, falls_back=script in EAGER)


def test_a_branch_that_is_not_taken_saves_nothing(tmp_path):
    @paddle.jit.to_static
    def keep_best(loss):
        if loss < 0.1:
            paddle.save({"loss": 0}, str(tmp_path / "best"))

    with pytest.warns(paddle.jit.FallbackWarning):
        keep_best(paddle.to_tensor(5.0))
    assert not list(tmp_path.iterdir())


def test_arrays_are_tensors_inside_and_take_writes():
    @paddle.jit.to_static(full_graph=True)
    def function(counts, names):
        counts += len(names)
        counts[0] = -1
        return nn.functional.relu(counts)

    counts = np.zeros(2, "float32")
    for expected in 2, 4:
        assert function(counts, np.array(["a", "b"])).tolist() == [0, expected]
        assert counts.tolist() == [-1, expected]
