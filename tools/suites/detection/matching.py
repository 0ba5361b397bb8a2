"""Compares two lists of detections, in which near ties may have gone either way."""

import numpy as np
from numpy.typing import ArrayLike

from ..jobs import Failed


def _rows(x: ArrayLike) -> np.ndarray:
    """Return a row for each item, with at most about a thousand of its numbers."""
    array = np.atleast_1d(np.asarray(x, "float64"))
    rows = array.reshape(len(array), int(np.prod(array.shape[1:])))
    return rows[:, :: rows.shape[1] // 1000 + 1]


def share_alike(
    what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float, least: float
) -> float:
    """Return the share of items that have a twin on the other side, if it is at least `least`.

    Twins agree in 99% of their numbers, to a tolerance that is a share of the largest of its kind.
    """
    x, y = _rows(ours), _rows(theirs)
    if np.shape(ours)[1:] != np.shape(theirs)[1:] or bool(x.size) != bool(y.size):
        raise Failed(f"{what}: the shapes are {np.shape(ours)} and {np.shape(theirs)}")
    if not y.size:
        return 1.0
    bounds = tolerance * np.abs(y).max(0 if y.shape[1] <= 10 < len(y) else None)
    twins = np.array([(np.abs(y - row) <= bounds).mean(1) >= 0.99 for row in x])
    share = float(min(twins.any(0).mean(), twins.any(1).mean(), len(x) / len(y), len(y) / len(x)))
    if share < least:
        raise Failed(f"{what}: {share:.0%} of {len(y)} agree, expected at least {least:.0%}")
    return share
