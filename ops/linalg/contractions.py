"""Products that sum over labelled axes, and the smaller products beside them."""

import functools
import math
import re
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...devices import dtypes, numpy_versions
from ...devices.errors import failed_check
from ..core.axes import along, as_axis
from ..core.promotion import promote_types
from ..core.samples import Sample
from ..core.sizes import Shape, broadcast_shapes, is_known, may_broadcast_to, may_equal
from ..core.table import Operand, composite
from ..math.conversion import convert, copy
from ..math.logic import where
from ..math.reduction import sum
from ..shape.movement import broadcast_to, concat, reshape, slice, transpose
from ..shape.strided import diagonal
from .matmul import batched_matmul, matmul
from .matrices import conjugated

Labels = Sequence[Hashable]
_TYPICAL = 64  # what an unknown size counts as when an order is chosen
_MOST_LABELS = 52  # as many as NumPy's search for an order takes
_MOST_ORDERED = 64  # operands in one search, whose cost grows with their cube
_SUBSCRIPTS = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


class _Term(NamedTuple):
    """A tensor with a label for each axis."""

    value: Operand
    labels: Labels

    def shape(self, labels: Labels) -> Shape:
        return tuple(self.value.dims[self.labels.index(label)] for label in labels)

    def arranged(self, *groups: Labels) -> Operand:
        """With the labels of each group merged into one axis."""
        order = tuple(self.labels.index(label) for group in groups for label in group)
        sizes = tuple(math.prod(self.shape(group)) for group in groups)
        return reshape(transpose(self.value, order), sizes)

    def spread(self, labels: Labels) -> Operand:
        """With an axis for each of the labels, which include its own."""
        return self.arranged(*([label] if label in self.labels else [] for label in labels))

    def summed_to(self, kept: Collection[Hashable]) -> "_Term":
        axes = tuple(n for n, label in enumerate(self.labels) if label not in kept)
        value = convert(sum(self.value, axes), self.value.dtype) if axes else self.value
        return _Term(value, [label for label in self.labels if label in kept])

    def without_repeats(self) -> "_Term":
        """The diagonal of the axes that share a label."""
        for label in self.labels:
            axes = [n for n, other in enumerate(self.labels) if other == label]
            if len(axes) > 1:
                rest = [other for n, other in enumerate(self.labels) if n not in axes[:2]]
                return _Term(diagonal(self.value, 0, *axes[:2]), [*rest, label]).without_repeats()
        return self


def _product(x: _Term, y: _Term, kept: Collection[Hashable]) -> _Term:
    """One matrix product, unless the labels leave it no rows and columns or nothing to sum."""
    x, y = x.summed_to({*kept, *y.labels}), y.summed_to({*kept, *x.labels})
    batch = [label for label in x.labels if label in y.labels and label in kept]
    inner = [label for label in x.labels if label not in kept]
    rows = [label for label in x.labels if label not in y.labels]
    columns = [label for label in y.labels if label not in x.labels]
    if not (inner and (rows or columns)):
        labels, wide = [*x.labels, *columns], x.value.dtype.widened
        value = convert(x.spread(labels), wide) * convert(y.spread(labels), wide)
        total = _Term(value, labels).summed_to(kept)
        return _Term(convert(total.value, x.value.dtype), total.labels)
    stacks = [[label] for label in batch]
    value = batched_matmul(x.arranged(*stacks, rows, inner), y.arranged(*stacks, inner, columns))
    return _Term(reshape(value, x.shape(batch + rows) + y.shape(columns)), batch + rows + columns)


def _estimate(size: Any) -> int:
    return max(size, 1) if is_known(size) else _TYPICAL


def _cheap_order(terms: list[_Term], result: Labels, sizes: dict[Any, Any]) -> list[Any]:
    """Positions to multiply. Each product goes to the end of the list of terms."""
    if not 3 <= len(terms) <= _MOST_ORDERED or len(sizes) > _MOST_LABELS:
        return [range(len(terms))]
    numbers = {label: n for n, label in enumerate(sizes)}
    arguments: list[Any] = []
    for term in terms:
        shape = [_estimate(sizes[label]) for label in term.labels]
        arguments += np.broadcast_to(False, shape), [numbers[label] for label in term.labels]
    search: Any = "optimal" if len(terms) <= 5 else "greedy", 2**62
    return np.einsum_path(*arguments, [numbers[label] for label in result], optimize=search)[0][1:]


def _label_sizes(terms: list[_Term]) -> dict[Any, Any]:
    sizes: dict[Any, Any] = {}
    for value, labels in terms:
        for label, size in zip(labels, value.dims, strict=True):
            own, known = value.dims[labels.index(label)], sizes.get(label, 1)
            if not may_equal(size, own) or not (1 in (size, known) or may_equal(size, known)):
                shapes = " and ".join(str(list(term.value.dims)) for term in terms)
                raise failed_check(f"got shapes {shapes}, whose axes {label!r} differ in size")
            (sizes[label],) = broadcast_shapes((known,), (size,))
    return sizes


def _contract(terms: list[_Term], result: Labels) -> Operand:
    """Multiply, and sum over the labels that the result lacks. Axes of size 1 broadcast."""
    sizes = _label_sizes(terms)
    dtype = functools.reduce(promote_types, (term.value.dtype for term in terms))

    def fitted(term: _Term) -> _Term:
        term = term.without_repeats()
        labels = [n for n in term.labels if term.shape([n]) != (1,) or sizes[n] == 1]
        value = reshape(convert(term.value, dtype), term.shape(labels))
        return _Term(broadcast_to(value, tuple(sizes[label] for label in labels)), labels)

    terms = list(map(fitted, terms))
    for positions in _cheap_order(terms, result, sizes):
        total, *waiting = (terms[n] for n in sorted(positions))
        terms = [term for n, term in enumerate(terms) if n not in positions]
        while waiting:
            other = waiting.pop(0)
            total = _product(total, other, {*result}.union(*(t.labels for t in terms + waiting)))
        terms.append(total)
    return terms[0].summed_to(result).spread(result)


def _labels(subscripts: str, count: int) -> list[Any]:
    """The `count` axes that an ellipsis stands for are numbered from the right."""
    before, dots, after = subscripts.partition("...")
    return [*before, *range(-count if dots else 0, 0), *after]


def _parse(equation: str, xs: tuple[Operand, ...]) -> tuple[list[_Term], list[Any]]:
    inputs, arrow, output = "".join(equation.split()).partition("->")
    parts = inputs.split(",")
    if len(parts) != len(xs) or not all(map(_SUBSCRIPTS.fullmatch, [*parts, output])):
        raise failed_check(
            f"got the equation {equation!r}, expected letters and one '...' at most for each of "
            f"{len(xs)} operands and for the result, as in 'ij,jk->ik'"
        )
    counts = [x.ndim - len(part.replace("...", "")) for x, part in zip(xs, parts, strict=True)]
    terms = list(map(_Term, xs, map(_labels, parts, counts)))
    for part, (x, labels) in zip(parts, terms, strict=True):
        if len(labels) != x.ndim:
            raise failed_check(f"got {part!r} for shape {list(x.dims)}, expected a label an axis")
    letters = list(filter(str.isalpha, output))
    if len({*letters}) < len(letters) or not {*letters} <= {*inputs}:
        raise failed_check(f"got the result {output!r}, expected operands' labels, each once")
    if not arrow:
        output = "..." + "".join(sorted(n for n in inputs if n.isalpha() and inputs.count(n) == 1))
    return terms, _labels(output, max(counts))


@composite(
    dtypes=dtypes.NUMBER,
    amp="white",
    samples=[
        Sample((2, 3, 4), (1, 5, 4), equation="...qd,...kd->...kq"),
        Sample((3, 2), (2, 2, 4), (4,), equation="ij,jjk,k"),
        Sample((2, 3), (), (3, 2), equation="ij,,ji->j"),
        Sample((0, 3), equation="ba"),
    ],
    reference=lambda *xs, equation: np.einsum(equation, *xs),
)
def einsum(*xs: Operand, equation: str) -> Operand:
    result = _contract(*_parse(equation, xs))
    return result if xs[1:] else copy(result)


@composite(
    dtypes=dtypes.NUMBER,
    amp="white",
    samples=[
        Sample((2, 3, 4), (4, 5, 2), x_axes=(0, -1), y_axes=(2, 0)),
        Sample((2,), (), x_axes=(), y_axes=()),
        Sample((3, 0), (0, 2), x_axes=(1,), y_axes=(0,)),
    ],
    reference=lambda x, y, x_axes, y_axes: np.tensordot(x, y, (x_axes, y_axes)),
)
def tensordot(x: Operand, y: Operand, *, x_axes: Any, y_axes: Any) -> Operand:
    left = list(range(x.ndim))
    right = list(range(x.ndim, x.ndim + y.ndim))
    for first, second in zip(x_axes, y_axes, strict=True):
        right[as_axis(second, y.ndim)] = as_axis(first, x.ndim)
    shared = {*left} & {*right}
    if len(shared) != len(x_axes):
        raise failed_check(f"got axes {list(x_axes)} and {list(y_axes)}, expected no repeats")
    result = [label for label in left + right if label not in shared]
    return _contract([_Term(x, left), _Term(y, right)], result)


def _cheapest_splits(sizes: list[int]) -> dict[tuple[int, int], int]:
    """Where to split each run of a chain in which matrix n is `sizes[n]` by `sizes[n + 1]`."""
    count = len(sizes) - 1
    costs, splits = np.zeros((count + 1, count + 1)), {}
    widths = np.array(sizes, float)
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop = start + length
            cuts = np.arange(start + 1, stop)
            cuts = cuts[np.argsort(abs(2 * cuts - start - stop))]  # ties go to the middle
            totals = costs[start, cuts] + costs[cuts, stop]
            totals += widths[start] * widths[cuts] * widths[stop]
            costs[start, stop], splits[start, stop] = totals.min(), cuts[totals.argmin()]
    return splits


@composite(
    dtypes=dtypes.NUMBER,
    amp="white",
    samples=[Sample((3, 2), (2, 4), (4, 3), (3,)), Sample((2,), (2, 0), (0, 3))],
    reference=lambda *xs: np.linalg.multi_dot(xs),
)
def multi_dot(*xs: Operand) -> Operand:
    ends_fit = len(xs) > 1 and {xs[0].ndim, xs[-1].ndim} <= {1, 2}
    if not (ends_fit and all(x.ndim == 2 for x in xs[1:-1])):
        raise failed_check(
            f"got shapes {[list(x.dims) for x in xs]}, expected two matrices or more, of which "
            "the first and the last may be vectors"
        )
    if len(xs) > _MOST_ORDERED:
        return matmul(multi_dot(*xs[: len(xs) // 2]), multi_dot(*xs[len(xs) // 2 :]))
    sizes = math.prod(xs[0].dims[:-1]), *(x.dims[0] for x in xs[1:]), math.prod(xs[-1].dims[1:])
    splits = _cheapest_splits(list(map(_estimate, sizes)))

    def chain(start: int, stop: int) -> Operand:
        if stop == start + 1:
            return xs[start]
        return matmul(chain(start, splits[start, stop]), chain(splits[start, stop], stop))

    return chain(0, len(xs))


@composite(
    dtypes=dtypes.NUMBER,
    amp="white",
    samples=[Sample((4,), (3, 2), (2, 4), 2, 3), Sample((), (2, 3, 0), (2, 0, 2), 1, 1)],
    reference=lambda bias, x, y, beta, alpha: beta * bias + alpha * (x @ y),
)
def addmm(bias: Operand, x: Operand, y: Operand, beta: Operand, alpha: Operand) -> Operand:
    """As in BLAS, a `beta` of 0 ignores even a NaN in `bias`."""
    product = matmul(x, y)
    if not may_broadcast_to(bias.dims, product.dims):
        raise failed_check(
            f"got input of shape {list(bias.dims)}, expected one that broadcasts to the product's "
            f"{list(product.dims)}"
        )
    total = alpha * convert(product, product.dtype.widened) + where(beta == 0, 0, beta * bias)
    return convert(total, promote_types(bias.dtype, product.dtype))


@composite(
    dtypes=dtypes.NUMBER,
    samples=[Sample((2, 3), (3, 1, 2)), Sample((), (2,)), Sample((0, 2), (2, 2))],
    reference=np.kron,
)
def kron(x: Operand, y: Operand) -> Operand:
    rank = max(x.ndim, y.ndim)
    left, right = ((1,) * (rank - z.ndim) + z.dims for z in (x, y))
    x = reshape(x, tuple(n for size in left for n in (size, 1)))
    y = reshape(y, tuple(n for size in right for n in (1, size)))
    return reshape(x * y, tuple(a * b for a, b in zip(left, right, strict=True)))


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    samples=[Sample((2, 3, 4), (3, 1), axis=-2), Sample((0,), (0,))],
    reference=numpy_versions.vecdot,
)
def vecdot(x: Operand, y: Operand, *, axis: int = -1) -> Operand:
    product = conjugated(x) * y
    return convert(sum(product, axis), product.dtype)


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    samples=[Sample((2, 3, 4), (1, 3, 1), axis=1), Sample((0, 3), (3,))],
    reference=np.cross,
)
def cross(x: Operand, y: Operand, *, axis: int = -1) -> Operand:
    rank = max(x.ndim, y.ndim)
    back = as_axis(axis, rank) - rank
    if not all(z.ndim >= max(-back, 1) and may_equal(z.dims[back], 3) for z in (x, y)):
        raise failed_check(
            f"got shapes {list(x.dims)} and {list(y.dims)}, expected size 3 along axis {axis}"
        )
    spans = (0, 1, None), (1, 2, None), (2, None, None)
    a, b = ([slice(z, along(z.ndim + back, z.ndim, span)) for span in spans] for z in (x, y))
    return concat(*(a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))), axis=back)
