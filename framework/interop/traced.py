"""A model as the files hold it: one pruned Program, with names for its inputs and outputs."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.engine import (
    GRAD_ENABLED,
    Graph,
    Operand,
    Program,
    Value,
    Var,
    mode,
    prune,
    pytree,
    setting,
)
from paddle.ops.core.sizes import Size, is_known, may_match


@dataclass
class Traced:
    """A pruned Program, with names for all that goes in and comes out."""

    #: Its `feeds` are the inputs, in order. Their unknown sizes are symbols.
    program: Program
    fetches: dict[str, Value]
    #: What the Program reads besides its feeds, by the names that `state_dict` gives.
    tensors: dict[str, Any]
    #: The positional arguments and the result, as pytrees whose tensors are feeds and fetches.
    arguments: Sequence[Any]
    results: Any

    @property
    def updates(self) -> dict[str, Var]:
        """What a run leaves in each of the tensors that it writes to."""
        held = {name: self.program.identify(x) for name, x in self.tensors.items()}
        latest = self.program.latest
        return {name: latest[var] for name, var in held.items() if var in latest}

    @property
    def overwritten(self) -> dict[str, Var]:
        """What a run leaves in each of the feeds that it writes to."""
        latest, feeds = self.program.latest, self.program.feeds
        return {name: latest[x._var] for name, x in feeds.items() if x._var in latest}

    @property
    def graph(self) -> Graph:
        """From the feeds and the tensors, to the fetches, the updates and the overwritten feeds."""
        program = self.program
        inputs = map(program.identify, [*program.feeds.values(), *self.tensors.values()])
        outputs = [*(x._var for x in self.fetches.values()), *self.updates.values()]
        return Graph(list(inputs), program.nodes, [*outputs, *self.overwritten.values()])

    def keeping(self, wanted: Sequence[Any]) -> "Traced":
        """With only some fetches, each given by its position, or by a tensor that only it fits."""
        fetches, kept = list(self.fetches.values()), []
        for item in wanted:
            if isinstance(item, Operand):
                found = [
                    x for x in fetches if x.dtype is item.dtype and may_match(x.dims, item.dims)
                ]
            else:
                found = [x for n, x in enumerate(fetches) if n == item]
            if len(found) != 1:
                raise invalid_argument(
                    f"an item of output_spec fits {len(found)} of the results, expected one; give "
                    f"a position from 0 to {len(fetches) - 1}"
                )
            kept += found
        names = {x: name for name, x in self.tensors.items()}
        return pruned(self.program, self.arguments, kept, names)


def flattened(tree: Any, kind: Any) -> list[Any]:
    """Return the leaves of a kind, in the order that a saved model has its inputs and outputs."""
    return list(pytree.leaves(tree, kind, pytree.sorted_children))


def described_shape(feed: Value) -> tuple[int, ...]:
    """The shape in a feed's InputSpec, with -1 for any size. The model may take others too."""
    return vars(feed).get("described_shape", tuple(n if is_known(n) else -1 for n in feed.dims))


@contextmanager
def recording(program: Program) -> Iterator[None]:
    with mode.building(program, Program()), mode.uncast(), setting(GRAD_ENABLED, True):
        yield


def pruned(
    program: Program, arguments: Sequence[Any], results: Any, names: dict[Any, str]
) -> Traced:
    """Cut a Program down, in place, to what its results need. `names` has those of tensors."""
    fetches: dict[str, Value] = {}

    def fetch(x: Any) -> Value:
        value = Value(program.current(program.identify(x)), program)
        return fetches.setdefault(f"fetch_name_{len(fetches)}", value)

    results = pytree.mapped(fetch, results, Operand | Size, pytree.sorted_children)
    inputs = [*program.state, *(x._var for x in program.feeds.values())]
    written = [var for var in inputs if var in program.latest]
    outputs = [*(x._var for x in fetches.values()), *(program.latest[var] for var in written)]
    program.nodes, used = prune(program.nodes, outputs)
    program.state = {var: x for var, x in program.state.items() if var in used or var in written}
    state, taken = set(program.state.values()), set(names.values())
    tensors = {name: x for x, name in names.items() if x in state}
    spare = (f"tensor_{n}" for n in itertools.count() if f"tensor_{n}" not in taken)
    tensors |= {next(spare): x for x in program.state.values() if x not in names}
    return Traced(program, fetches, tensors, arguments, results)
