"""Winograd's transforms for a filter of three taps (Lavin and Gray, 2016), on any kind of value.

Two results take four products, and four take six. The smaller transforms only add and halve, so
they are as accurate as a direct sum. The larger evaluate at 0, infinity, ±5/8 and ±3/2, which loses
about two bits.
"""

from collections.abc import Callable, Sequence
from typing import Any

_A, _B = 0.625, 1.5


def _fma(x: Any, factor: float, y: Any) -> Any:
    return x * factor + y


def data(d: Sequence[Any], fma: Callable[..., Any] = _fma) -> list[Any]:
    if len(d) == 4:
        return [d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]]
    ends = [fma(d[n], (_A * _B) ** 2, fma(d[n + 2], -_A * _A - _B * _B, d[n + 4])) for n in (0, 1)]
    middle: list[Any] = []
    for point, other in (_A, _B), (_B, _A):
        odd, even = (fma(d[n], -other * other, d[n + 2]) for n in (1, 2))
        middle += fma(odd, point, even), fma(odd, -point, even)
    return [ends[0], *middle, ends[1]]


def filters(g: Sequence[Any], products: int) -> list[Any]:
    if products == 4:
        return [g[0], (g[0] + g[2] + g[1]) * 0.5, (g[0] + g[2] - g[1]) * 0.5, g[2]]
    middle = [
        (g[0] + g[1] * x + g[2] * (x * x)) / (2 * x * x * (x * x - other * other))
        for x, other in ((_A, _B), (-_A, _B), (_B, _A), (-_B, _A))
    ]
    return [g[0] / (_A * _B) ** 2, *middle, g[2]]


def results(m: Sequence[Any], fma: Callable[..., Any] = _fma) -> list[Any]:
    if len(m) == 4:
        return [m[0] + m[1] + m[2], m[1] - m[2] - m[3]]
    even, odd = (m[1] + m[2], m[3] + m[4]), (m[1] - m[2], m[3] - m[4])
    return [
        m[0] + even[0] + even[1],
        fma(odd[0], _A, odd[1] * _B),
        fma(even[0], _A**2, even[1] * _B**2),
        fma(odd[0], _A**3, fma(odd[1], _B**3, m[5])),
    ]


def both_ways(
    transform: Callable[[Any], Sequence[Any]], grid: Sequence[Any], side: int
) -> list[Any]:
    """Transform the rows of a flat grid, and then its columns."""
    rows = [transform(grid[n : n + side]) for n in range(0, len(grid), side)]
    columns = [transform(column) for column in zip(*rows, strict=True)]
    return [item for row in zip(*columns, strict=True) for item in row]
