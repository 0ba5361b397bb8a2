"""What the readers of both formats share: errors, limits, loops and the Program itself."""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import DType, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import (
    Block,
    EagerProgram,
    ParameterValue,
    Value,
    Var,
    as_tuple,
    control,
    setting,
)
from paddle.interop.traced import Traced, described_shape, pruned, recording
from paddle.ops import Spec
from paddle.ops.core.promotion import RECORDED_FLOAT, default_of
from paddle.ops.core.sizes import is_known

MOST_DEPTH = 32  # of blocks within blocks

_IMAGE_AXES = (0, 2, 3)
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError),
    *(EOFError, RecursionError, MemoryError, struct.error),
)


class Refused(Exception):
    """A file cannot be read, for a known reason."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report whatever is wrong with a file as an invalid argument."""
    try:
        yield
    except Refused as error:
        raise invalid_argument(f"cannot load {name}: {error}") from None
    except _DAMAGE as error:
        detail = f"{type(error).__name__}: {str(error)[:300]}"
        raise invalid_argument(f"cannot load {name}: it is damaged ({detail})") from error


class Model(NamedTuple):
    #: "forward" and other methods. Their tensors are variables of a scope, with no values yet.
    programs: dict[str, Traced]
    #: What the `.pdiparams` file holds, in order.
    specs: dict[str, Spec]
    #: The parameters that are not trained. The Programs let gradients reach them all the same.
    frozen: set[str]
    params_digest: str | None
    #: `forward` with the input sizes that a file of PaddlePaddle's declares; see `with_free_sizes`.
    declared: Traced | None = None

    @property
    def forward(self) -> Traced:
        if "forward" not in self.programs:
            raise invalid_argument(f"the model has no forward, only {list(self.programs)}")
        return self.programs["forward"]


def check_depth(depth: int) -> None:
    if depth > MOST_DEPTH:
        raise Refused(f"its branches and loops nest more than {MOST_DEPTH} deep")


class _OtherTypes(Exception):
    """Scalars that enter a loop leave it with other specs, as a total does that starts at 0."""


def _unlike(x: Value, y: Any) -> bool:
    return isinstance(y, Value) and not y._spec.weak and (x.ndim, x.dtype) != (y.ndim, y.dtype)


def broadcast_scalar(x: Any, spec: Spec) -> Any:
    """Give a scalar the dtype and the fixed sizes of a spec, and 1 for its other sizes."""
    shape = tuple(n if is_known(n) and n >= 0 else 1 for n in spec.shape)
    return ops.copy(ops.broadcast_to(ops.convert(ops.reshape(x, ()), spec.dtype), shape))


def record_loop(
    goes_on: Any,
    body: Callable[[dict[Any, Any]], tuple[Any, dict[Any, Any]]],
    starts: dict[Any, Any],
    scalars: set[Any],
) -> dict[Any, Any]:
    """Record a loop, in which the `scalars` take the dtype and axes that the body gives them."""
    state, scalars = dict(starts), set(scalars)

    def iteration(entering: dict[Any, Any]) -> tuple[Any, dict[Any, Any]]:
        again, leaving = body(entering)
        if changed := {n: leaving[n]._spec for n in scalars if _unlike(state[n], leaving[n])}:
            raise _OtherTypes(changed)
        return ops.reshape(again, ()), leaving

    while True:
        try:
            return control.loop(ops.reshape(goes_on, ()), iteration, state)
        except _OtherTypes as found:
            state |= {n: broadcast_scalar(starts[n], spec) for n, spec in found.args[0].items()}
            scalars -= found.args[0].keys()


def _freed(shape: Sequence[Any], axes: Sequence[int]) -> set[int]:
    """Return those axes that are fixed, and are a batch's length or an image's height or width."""
    allowed = _IMAGE_AXES if len(shape) == 4 else (0,) if len(shape) > 1 else ()
    return {axis for axis in axes if axis in allowed and shape[axis] != -1}


class Builder:
    """A Program that is being recorded from a file, with what goes in and comes out."""

    def __init__(self, free_axes: Sequence[int] = ()) -> None:
        self.program = EagerProgram()
        #: The axes of the feeds that may have any size, whatever the file says.
        self.free_axes = free_axes
        #: The number of axes of each result of PaddlePaddle's ops, as they are recorded.
        self.ranks: list[int | None] = []
        self.fetches: list[tuple[str, Any]] = []
        self.tensors: dict[str, Value] = {}
        self.frozen: set[str] = set()

    def tensor(self, name: str, spec: Spec, is_parameter: bool, is_frozen: bool) -> Value:
        """Return the stored tensor of a name, which is declared at its first use."""
        if name not in self.tensors:
            var = Var(spec, stop_gradient=not is_parameter)
            if not isinstance(name, str) or -1 in var.spec.shape:
                raise ValueError(f"it has the tensor {name!r} of {var.spec}")
            x = self.tensors[name] = (ParameterValue if is_parameter else Value)(var, self.program)
            self.program.known.add(var)
            self.program.state[var], x.name, x.persistable = x, name, True
            self.frozen |= {name} if is_frozen or not is_parameter else set()
        return self.tensors[name]

    def feed(self, name: str, spec: Spec, described_shape: Sequence[int]) -> Value:
        free = _freed(spec.shape, self.free_axes)
        shape = [None if n == -1 or axis in free else n for axis, n in enumerate(spec.shape)]
        feed = self.program.add_feed(name, shape, spec.dtype)
        feed.stop_gradient = not spec.dtype.is_inexact
        vars(feed)["described_shape"] = described_shape
        return feed

    def fetch(self, name: str, x: Any) -> None:
        x = ops.cast(x, default_of(x.dtype)) if x._spec.weak else ops.copy(x)
        self.fetches.append((name, x))

    def build(self, record: Callable[[], Any], default_float: DType = dtypes.float32) -> Traced:
        """Call a function that records the ops, and return what the fetches need."""
        with recording(self.program), setting(RECORDED_FLOAT, default_float):
            record()
            names = {x: name for name, x in self.tensors.items()}
            results = [x for _, x in self.fetches]
            traced = pruned(self.program, list(self.program.feeds.values()), results, names)
        traced.fetches = dict(zip(dict(self.fetches), traced.results, strict=True))
        for name, x in traced.fetches.items():
            x.name = name
        self.program.close()
        return traced


def _sizes_read(nodes: Sequence[Any]) -> int:
    """Return how many sizes a run has to read from tensors. Each one interrupts its plan."""
    attrs = (x for node in nodes for value in node.call.attrs.values() for x in as_tuple(value))
    inner = sum(_sizes_read(x.graph.nodes) for x in attrs if isinstance(x, Block))
    return inner + sum(node.call.op is ops.as_size for node in nodes)


def with_free_sizes(read: Callable[[Builder], Traced]) -> Model:
    """Record a file of PaddlePaddle's, whose predictor ignores the sizes that inputs declare.

    Published models count on that. So batches and images are of any size, unless that changes what
    an op does, as it may for a squeeze, or leaves more sizes for a run to read.
    """
    chosen = declared = read(first := Builder())
    shapes = [described_shape(x) for x in declared.program.feeds.values()]
    for axes in (_IMAGE_AXES, (0,)):
        if chosen is declared and any(_freed(shape, axes[1:] or axes) for shape in shapes):
            with suppress(Refused, *_DAMAGE):
                free = read(builder := Builder(axes))
                is_as_fast = _sizes_read(free.program.nodes) <= _sizes_read(declared.program.nodes)
                chosen = free if is_as_fast and builder.ranks == first.ranks else declared
    return model_of({"forward": chosen}, [first], None)._replace(declared=declared)


def model_of(programs: dict[str, Traced], builders: Sequence[Builder], digest: str | None) -> Model:
    specs = {name: x._spec for builder in builders for name, x in builder.tensors.items()}
    frozen = set().union(*(builder.frozen for builder in builders))
    return Model(programs, dict(sorted(specs.items())), frozen, digest)
