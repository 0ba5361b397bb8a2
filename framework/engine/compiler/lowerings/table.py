"""The table of lowerings, and the copies and conversions that they share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle.devices import DType
from paddle.devices.backend import Backend, Region, Template
from paddle.devices.layout import Layout, is_one
from paddle.ops import Spec

from ...graph.nodes import Var
from ..regions import Regions
from ..rules import Rules
from ..steps import Access, TemplateStep, copy_loop

#: `rule(lowering, node, result, *operands)` gets regions. It adds the steps that fill the result,
#: or gives False to leave the call to the op's kernel. An op with a device's override keeps that.
LOWERINGS = Rules[Callable[..., bool]]()
#: The lowerings that are preferred even to an override.
OVERRIDING = Rules[Callable[..., bool]]()


def fresh(shape: tuple[int, ...], dtype: DType) -> Region:
    return Region(Var(Spec(shape, dtype)), dtype, Layout.dense(shape))


def spread(region: Region, shape: tuple[int, ...]) -> Region:
    return region._replace(layout=region.layout.broadcast_to(shape))


class Lowering:
    """The steps of a graph so far."""

    def __init__(self, regions: Regions, backend: Backend) -> None:
        self.regions, self.backend = regions, backend
        self.steps: list[Any] = []
        #: The buffers that count up from 0, with their lengths; and indices with the sizes of the
        #: axes that they have been checked for.
        self.counts: dict[Any, int] = {}
        self.checked: set[tuple[Var, int]] = set()
        self._converted: dict[Any, Region] = {}

    def copy(self, source: Region, target: Region, **flags: bool) -> Region:
        """The flags are those of a `Loop`."""
        is_plain = source.dtype is target.dtype and not flags.get("overwrites")
        if is_plain and (template := self.backend.transpose(source.layout, target.layout)):
            self.steps.append(TemplateStep(template, [source], target))
        elif size := math.prod(target.layout.shape):
            self.steps.append(copy_loop(size, Access.of(source), Access.of(target), **flags))
        return target

    def converted(self, x: Region, dtype: DType, layout: Layout | None = None) -> Region:
        """A copy with no gaps, made once however many ops want it."""
        if (x, dtype, layout) not in self._converted:
            target = fresh(x.layout.shape, dtype)
            if layout:  # a loop walks its result in the order of memory
                order = tuple(sorted(range(len(layout.shape)), key=lambda n: -layout.strides[n]))
                turned = x._replace(layout=x.layout.transpose(order))
                target = self.converted(turned, dtype)._replace(layout=layout)
            self._converted[x, dtype, layout] = target if layout else self.copy(x, target)
        return self._converted[x, dtype, layout]

    def in_memory(self, x: Region, dtype: DType) -> Region:
        """The elements in a dtype, and in a buffer even if they are one constant."""
        return self.converted(x, dtype) if x.dtype is not dtype or Access.of(x).is_constant else x

    def dense(self, x: Region, dtype: DType) -> Region:
        x = self.in_memory(x, dtype)
        return x if x.layout.is_dense else self.converted(x, dtype)

    def with_adjacent_elements(self, x: Region, dtype: DType) -> Region:
        """Along the last axis."""
        x = self.in_memory(x, dtype)
        is_adjacent = is_one(x.layout.strides[-1]) or is_one(x.layout.shape[-1])
        return x if is_adjacent else self.converted(x, dtype)

    def launch(
        self, template: Template, inputs: Sequence[Region | None], result: Region, dtype: DType
    ) -> None:
        """Fill a result with a template that writes this dtype."""
        made = result if result.dtype is dtype else fresh(result.layout.shape, dtype)
        self.steps.append(TemplateStep(template, list(inputs), made))
        if made is not result:
            self.copy(made, result)
