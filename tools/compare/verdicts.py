"""Runs a case on Twinblade and Paddle. Where they disagree, PyTorch or SciPy decides."""

import enum
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .calls import Call
from .cases import Case
from .sides import OURS, PADDLE, TORCH, Side

#: A library's arrays, or its error.
Answer = Sequence[Any] | str

_TOLERANCES = {2: 2e-2, 4: 3e-4, 8: 1e-6}  # by the bytes of a real number
_STEP = 1e-6


class Verdict(enum.IntEnum):
    """From best to worst. A case gets the worst of its parts'."""

    AGREE = enum.auto()
    PADDLE_REFUSES = enum.auto()
    WE_ARE_RIGHT = enum.auto()
    UNDECIDED = enum.auto()
    WE_ARE_WRONG = enum.auto()


def _widened(x: Any) -> Any:
    is_inexact = isinstance(x, np.ndarray) and x.dtype.kind in "fc"
    return x.astype(np.result_type(x, np.float64)) if is_inexact else x


def _matches(ours: np.ndarray, other: np.ndarray, tolerance: float) -> np.ndarray:
    with np.errstate(all="ignore"):
        if ours.dtype.kind not in "fc":
            return np.asarray(ours == other)
        rounded = other.astype(ours.dtype) if other.dtype.kind == ours.dtype.kind else other
        ours, rounded = _widened(ours), _widened(rounded)
        sizes = abs(ours[np.isfinite(ours) & (ours != 0)])
        typical = max(np.median(np.append(sizes, [1, 1])), 1)  # what a sum may have cancelled
        return np.isclose(ours, rounded, tolerance, tolerance * typical, equal_nan=True)


def _explained(ours: np.ndarray, others: Sequence[np.ndarray], tolerance: float) -> bool:
    """Whether each element is what one of the others gives."""
    fitting = [_matches(ours, x, tolerance) for x in others if x.shape == ours.shape]
    return bool(fitting) and bool(np.logical_or.reduce(fitting).all())


class Trial:
    def __init__(self, call: Call, case: Case, sides: Mapping[str, Side]) -> None:
        self.call, self.case, self.sides = call, case, sides
        self.answers: dict[str, Answer] = {}
        self.tolerance = _TOLERANCES[8]

    def ask(self, what: str, name: str, wide: bool = False) -> Answer:
        source = self.call.torch if name == TORCH else self.call.paddle
        if source is None:
            return "there is no such function"
        operands = list(map(_widened, self.case.operands)) if wide else self.case.operands
        values = self.call.named(operands, self.case.attrs)
        answer = self.sides[name].ask(what, source, values, self.case.strided)
        if self.call.random and not isinstance(answer, str):
            answer = [np.zeros_like(x) for x in answer]
        self.answers[f"{name}{' in double' * wide}: {what}"] = answer
        return answer

    def reference(self) -> Answer:
        """The op's own reference, which is written in NumPy and SciPy."""
        op = self.call.op
        if not op or not op.reference or op.name != self.call.name.removeprefix("Tensor."):
            return "there is no reference"
        try:
            with warnings.catch_warnings(action="ignore"):
                found = op.reference(*map(_widened, self.case.operands), **self.case.attrs)
                arrays = [np.asarray(x) for x in (found if isinstance(found, tuple) else [found])]
                arrays = [np.array(x.tolist()).reshape(x.shape) for x in arrays]
        except Exception as error:
            return repr(error)
        self.answers["SciPy: results"] = arrays
        return arrays

    def judges(self, what: str, count: int) -> list[Sequence[Any]]:
        answers = [self.ask(what, TORCH), self.ask(what, TORCH, wide=True)]
        if what == "results" and all(isinstance(x, str) for x in answers):
            answers = [self.reference()]
        return [x for x in answers if not isinstance(x, str) and len(x) == count]

    def same(self, ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> bool:
        return len(ours) == len(theirs) and all(
            x.dtype == y.dtype and _explained(x, [y], self.tolerance)
            for x, y in zip(ours, theirs, strict=True)
        )

    def on_refusal(self, what: str, ours: str, theirs: Answer) -> Verdict:
        if ours.startswith("Crash"):
            return Verdict.WE_ARE_WRONG
        if isinstance(theirs, str):
            return Verdict.AGREE
        is_unread = ours.startswith("IndexError") and not any(np.size(x) for x in theirs)
        if self.call.torch is None or is_unread:  # the peers check no index into nothing
            return Verdict.UNDECIDED
        refuses = isinstance(self.ask(what, TORCH), str)
        return Verdict.WE_ARE_RIGHT if refuses else Verdict.WE_ARE_WRONG

    def is_limit(self, ours: np.ndarray, others: Sequence[np.ndarray]) -> bool:
        """Whether we differ only where a peer gives NaN, as it may for a limit at infinity."""
        patched = [np.where(np.isnan(x), ours, x) for x in others if x.shape == ours.shape]
        return _explained(ours, patched, self.tolerance)

    def on_results(self, ours: Sequence[np.ndarray], theirs: Answer) -> Verdict:
        refused = isinstance(theirs, str)
        if not refused and self.same(ours, theirs):
            return Verdict.AGREE
        judges = self.judges("results", len(ours))
        if not judges:
            return Verdict.PADDLE_REFUSES if refused else Verdict.UNDECIDED
        peers = judges if refused or len(theirs) != len(ours) else [*judges, theirs]
        if missed := [
            (x, others)
            for x, *others in zip(ours, *peers, strict=True)
            if not _explained(x, others, self.tolerance)
        ]:
            is_limit = self.case.kind == "inf" and all(self.is_limit(*pair) for pair in missed)
            return Verdict.UNDECIDED if is_limit else Verdict.WE_ARE_WRONG
        if refused:
            return Verdict.PADDLE_REFUSES
        torch = self.answers.get(f"{TORCH}: results", "")
        dtypes = [[x.dtype for x in xs] for xs in (theirs, torch) if not isinstance(xs, str)]
        if [x.dtype for x in ours] in dtypes:
            return Verdict.WE_ARE_RIGHT
        if not isinstance(torch, str):
            return Verdict.WE_ARE_WRONG
        our_kinds, their_kinds, right = (
            [x.dtype.kind for x in xs] for xs in (ours, theirs, *judges)
        )
        return Verdict.WE_ARE_RIGHT if our_kinds == right != their_kinds else Verdict.UNDECIDED

    def fits_slope(self, x: np.ndarray, gradient: np.ndarray) -> bool:
        """Whether a finite difference of our results, which have passed, confirms a gradient."""
        direction, ends = np.random.default_rng(0).uniform(-1, 1, x.shape), []
        if x.dtype.kind == "c":
            direction = direction * np.exp(3j * direction)
        for step in (_STEP, -_STEP):
            moved = [np.asarray(y + step * direction) if y is x else y for y in self.case.operands]
            values = self.call.named(list(map(_widened, moved)), self.case.attrs)
            ends.append(self.sides[OURS].ask("weighted_sum", self.call.paddle, values))
        if any(isinstance(end, str) for end in ends):
            return False
        slope, bound = (ends[0] - ends[1]) / (2 * _STEP), 10 * self.tolerance
        return bool(np.isclose(np.vdot(_widened(gradient), direction).real, slope, bound, bound))

    def on_gradients(self, ours: Sequence[Any], theirs: Answer) -> Verdict:
        """A missing or non-finite gradient is no opinion. At a corner, where any of several slopes
        will do, only one that the peers share is binding."""
        inputs = [x for x in self.case.arrays if x.dtype.kind in "fc"]
        ours = [np.zeros_like(x) if g is None else g for x, g in zip(inputs, ours, strict=True)]
        refused = isinstance(theirs, str)
        paddle = [None] * len(ours) if refused else theirs
        disputed = [
            n
            for n, (g, other) in enumerate(zip(ours, paddle, strict=True))
            if refused or (other is not None and not self.same([g], [other]))
        ]
        if not disputed:
            return Verdict.AGREE
        judges = self.judges("gradients", len(ours))
        verdict = Verdict.PADDLE_REFUSES if refused else Verdict.WE_ARE_RIGHT
        for n in disputed:
            decided = [judge[n] for judge in judges if judge[n] is not None]
            others = [g for g in (*decided, paddle[n]) if np.shape(g) == ours[n].shape]
            others = [g for g in others if g is not None]
            if decided and _explained(ours[n], others, self.tolerance):
                continue
            if not decided:
                if not refused and not self.fits_slope(inputs[n], ours[n]):
                    verdict = Verdict.UNDECIDED
                continue
            binding = np.isfinite(others).all(0) & ~np.isnan(inputs[n])
            if self.case.kind in ("ties", "nan", "inf"):
                binding &= not refused and _matches(others[0], others[-1], self.tolerance)
            if not _explained(ours[n][binding], [g[binding] for g in others], self.tolerance):
                return Verdict.WE_ARE_WRONG
            verdict = verdict if refused else Verdict.UNDECIDED
        return verdict

    def verdict(self) -> Verdict:
        ours, theirs = self.ask("results", OURS), self.ask("results", PADDLE)
        if isinstance(ours, str):
            return self.on_refusal("results", ours, theirs)
        floats = [x for x in (*self.case.arrays, *ours) if x.dtype.kind in "fc"]
        self.tolerance = _TOLERANCES[min((x.real.itemsize for x in floats), default=8)]
        verdict = self.on_results(ours, theirs)
        has_floats = all(any(x.dtype.kind in "fc" for x in xs) for xs in (self.case.arrays, ours))
        if verdict >= Verdict.UNDECIDED or not has_floats:
            return verdict
        if self.call.random or not self.call.gradient:
            return verdict
        has_nan = any(np.isnan(y).any() for y in ours)  # then no slope is defined
        ours = self.ask("gradients", OURS)
        theirs = theirs if isinstance(theirs, str) else self.ask("gradients", PADDLE)
        if isinstance(ours, str):
            return max(verdict, self.on_refusal("gradients", ours, theirs))
        worst = Verdict.UNDECIDED if has_nan else Verdict.WE_ARE_WRONG
        return max(verdict, min(self.on_gradients(ours, theirs), worst))

    def __str__(self) -> str:
        """The call, and the answers to the last question that was asked about it."""

        def shown(x: Any) -> str:
            if isinstance(x, list):
                return f"[{', '.join(map(shown, x))}]"
            if not isinstance(x, np.ndarray):
                return str(x)
            elements = np.array2string(x.ravel(), 1000, 4, threshold=12, edgeitems=4)
            return f"{x.dtype}{list(x.shape)} {' '.join(elements.split())}"

        values = self.call.named(self.case.operands, self.case.attrs)
        what = list(self.answers)[-1].split()[-1]
        lines = [f"{self.call.paddle}  # {self.case.kind}{', strided' * self.case.strided}"]
        lines += [", ".join(f"{name}={shown(x)}" for name, x in values.items())]
        lines += [f"{who} {shown(x)}" for who, x in self.answers.items() if who.endswith(what)]
        return "\n    ".join(lines)
