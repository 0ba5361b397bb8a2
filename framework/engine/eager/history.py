"""A read-only look at the tape, which `Tensor.grad_fn` gives."""

from __future__ import annotations

from typing import NamedTuple

from .tape import OpStep, TapeStep


class GradNode(NamedTuple):
    """A step that `backward` would take."""

    step: TapeStep

    def name(self) -> str:
        """Return the op that the step differentiates, or else its kind, such as "Leaf"."""
        if isinstance(self.step, OpStep):
            return self.step.prepared.op.name
        return type(self.step).__name__.lstrip("_")

    @property
    def next_functions(self) -> list[GradNode]:
        """The steps that it passes gradients to."""
        return [GradNode(edge[0]) for edge in self.step.sources if edge]

    def __repr__(self) -> str:
        return f"GradNode({self.name()})"
