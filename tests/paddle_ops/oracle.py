"""Runs the calls in calls/*.txt. With PaddlePaddle's Python, it adds what is new to expected.xz.

A line is an expression of `_C_ops`' functions, `old` (`_legacy_C_ops`) and the makers of `Inputs`.
It may start with several names, which makes a call of each. Marks:

    random: call    Only the means and deviations of its results are compared.
    eager: call     PaddlePaddle crashes on it in a Program.
    static: call    PaddlePaddle has it in a Program alone.
    call => other   PaddlePaddle cannot run it on the CPU, or is wrong; `other` gives its results.

Run it with 3.3.1 first. Then 3.0 to 3.2 add their exports where those differ.
"""

import contextlib
import json
import lzma
import re
import tempfile
import zlib
from pathlib import Path
from unittest import mock

import numpy as np

import paddle
from paddle import _C_ops, _legacy_C_ops, static

STORE = Path(__file__).with_name("expected.xz")
#: PaddlePaddle's gradients of these calls differ from their slopes, or leave out some results.
_OTHER_SLOPES = r"""mish spectral_norm shuffle_channel svd eigvalsh lu_solve cholesky_solve fill
    triangular_solve masked_fill send_uv p_norm.*0.5 (norm|cross_entropy_with_softmax).*\)$
    batch_norm.*:\d\]$"""
_NO_GRADIENTS = re.compile(
    r"^\w+: |=>|_\(|_grad|old\.|" + "|".join(rf"\b{x}(?![a-z_])" for x in _OTHER_SLOPES.split())
)


def read_calls():
    for path in sorted(Path(__file__).with_name("calls").glob("*.txt")):
        text = re.sub(r"\n +", " ", re.sub(r"(?m)^#.*", "", path.read_text()))
        for line in filter(None, text.splitlines()):
            mark, names, rest = re.fullmatch(r"(\w+: )?([\w. ]*)(.*)", line).groups("")
            yield from (mark + name + rest for name in names.split() or [""])


def parts(call):
    """Return a call without its mark, partitioned at its arrow."""
    return re.sub(r"^\w+: ", "", call).partition(" => ")


def read_store():
    return json.loads(lzma.decompress(STORE.read_bytes())) if STORE.exists() else {}


class Inputs(dict):
    """The names that a call sees. `x[n]` is the nth input that it has made."""

    def __init__(self, call, make):
        self.random = np.random.RandomState(zlib.crc32(parts(call)[0].encode()))
        self.make, self.arrays, self.x = make, [], []
        self.update(paddle=paddle, F=paddle.nn.functional, old=_legacy_C_ops, C=_C_ops)
        self.update(f16=paddle.float16, f32=paddle.float32, f64=paddle.float64)
        self.update(i32=paddle.int32, i64=paddle.int64, cpu=paddle.CPUPlace())
        self.update(nan=np.nan, inf=np.inf, T=True, N=None, map=map)

    def __missing__(self, name):
        if name in ("x", *vars(Inputs)):
            return getattr(self, name)
        return getattr(_C_ops, name)

    def t(self, values, dtype=None):
        array = np.array(values, dtype)
        self.arrays.append(array.astype("f4") if dtype is None and array.dtype == "f8" else array)
        self.x.append(self.make(self.arrays[-1], f"x{len(self.x)}"))
        return self.x[-1]

    def f(self, *shape, dtype=None):
        return self.t(self.random.standard_normal(shape), dtype)

    def p(self, *shape):
        """Make fractions."""
        return self.t(self.random.uniform(0.1, 0.9, shape))

    def n(self, end, *shape, dtype="i8"):
        return self.t(self.random.randint(end, size=shape), dtype)

    def b(self, *shape):
        return self.n(2, *shape, dtype=bool)

    def z(self, *shape):
        return self.t(self.random.standard_normal((*shape, 2)) @ [1, 1j], "c8")

    def spd(self, size):
        """Make a symmetric, positive definite matrix."""
        root = self.random.standard_normal((size, size))
        return self.t(root @ root.T + np.eye(size))

    def array(self, *items):
        array = _C_ops.create_array(items[0].dtype)
        for n, item in enumerate(items):
            _C_ops.array_write_(array, item, paddle.full([1], n, "int64"))
        return array

    def boxes(self, *shape):
        corners, sizes = self.random.uniform(1, 5, (2, *shape, 2))
        return self.t(np.concatenate([corners, corners + sizes + 2], -1))


def leaves(tree):
    return [x for each in tree for x in leaves(each)] if isinstance(tree, list | tuple) else [tree]


def described(tree, is_random):
    """Return results as JSON. What PaddlePaddle leaves without a value is None."""
    if isinstance(tree, list | tuple):
        return [described(x, is_random) for x in tree]
    if tree is None or not getattr(tree, "_is_initialized", lambda: True)():
        return None
    array = np.array(tree)
    values = np.array([array.mean(), array.std()]) if is_random else array.ravel()
    if values.dtype.kind in "fc":
        parts = values.astype("c16").view("f8") if values.dtype.kind == "c" else values
        values = np.array([float(f"{x:.6g}") for x in parts])
    return {"dtype": str(array.dtype), "shape": list(array.shape), "values": values.tolist()}


def run_eagerly(call, is_oracle=False):
    """Return a call's results, and the inputs that it changed."""
    inputs, is_random = Inputs(call, lambda x, _: paddle.to_tensor(x)), call.startswith("random:")
    text, _, other = parts(call)
    if other and is_oracle:
        eval(text, {}, _Rehearsal(inputs))
    results = eval(other if other and is_oracle else text, {}, inputs)
    changed = {
        f"x{n}": described(x, is_random)
        for n, (x, array) in enumerate(zip(inputs.x, inputs.arrays, strict=True))
        if not np.array_equal(x.numpy(), array, equal_nan=True)
    }
    return {"results": described(results, is_random), "changed": changed}


def gradients(call):
    """Return the gradients of a weighted sum of a call's results with respect to its inputs."""
    inputs = Inputs(call, lambda x, _: paddle.to_tensor(x, stop_gradient=x.dtype.kind != "f"))
    results = leaves(eval(parts(call)[0], {}, inputs))
    ys = [y for y in results if y is not None and y.is_floating_point() and not y.stop_gradient]
    weights = [paddle.to_tensor(inputs.random.uniform(1, 2, y.shape)).astype(y.dtype) for y in ys]
    paddle.autograd.backward(ys, weights)
    return described([x.grad for x in inputs.x], False)


class _Rehearsal:
    """Makes a call's inputs, and runs no op."""

    def __init__(self, inputs):
        self.inputs = inputs

    def __getitem__(self, name):
        is_own = name in ("x", "T", "N", "nan", "inf", *vars(Inputs)) and name != "array"
        return self.inputs[name] if is_own else mock.MagicMock()

    def __setitem__(self, name, value):
        pass


def arrays_of(call):
    """Return a call's inputs."""
    inputs = Inputs(call, lambda x, _: x)
    eval(parts(call)[0], {}, _Rehearsal(inputs))
    return inputs.arrays


def record(call):
    """Return a Program of a call, its inputs, and the results that are tensors."""
    inputs = Inputs(call, lambda x, name: static.data(name, x.shape, str(x.dtype)))
    paddle.enable_static()
    try:
        with static.program_guard(program := static.Program(), static.Program()):
            results = eval(parts(call)[0], {}, inputs)
    finally:
        paddle.disable_static()
    # PaddlePaddle gives a bool in place of an optional result.
    return program, inputs, [None if isinstance(x, bool) else x for x in leaves(results)]


def export(call, results):
    """Return PaddlePaddle's file of a call. Its result `y3` is the fourth of `results`."""
    program, _, values = record(call)
    paddle.enable_static()
    try:
        with static.program_guard(program), tempfile.TemporaryDirectory() as folder:
            for n, (value, known) in enumerate(zip(values, leaves(results), strict=True)):
                if known is not None and value is not None:
                    _C_ops.fetch(value, f"y{n}", n)
            version = [1] if paddle.__version__ < "3.2" else []
            paddle.base.core.serialize_pir_program(program, f"{folder}/m.json", *version)
            return json.loads(Path(folder, "m.json").read_text())
    finally:
        paddle.disable_static()


def ops_of(document):
    return document["program"]["regions"][0]["blocks"][0]["ops"]


def _outline(document):
    return [(x["#"], len(x["I"]), {y["N"] for y in x["A"]}) for x in ops_of(document)]


def run_program(call):
    """Return the results of a call in a Program, in a flat list."""
    program, inputs, values = record(call)
    feed = {f"x{n}": x for n, x in enumerate(inputs.arrays)}
    paddle.enable_static()
    try:
        executor = static.Executor(paddle.CPUPlace())
        found = iter(executor.run(program, feed, [x for x in values if x is not None]))
    finally:
        paddle.disable_static()
    return described(
        [None if x is None else next(found) for x in values], call.startswith("random:")
    )


def ask(call, known):
    """Return what is known of a call, with what this version of PaddlePaddle adds."""
    if paddle.__version__ < "3.3" and call.startswith(("argmax", "argmin")):
        return known  # they took other arguments
    is_new = known is None
    if is_new and call.startswith("static:") and " => " not in call:
        known = {"results": run_program(call), "changed": {}, "files": []}
    known = known or run_eagerly(call, is_oracle=True) | {"files": []}
    if is_new and not _NO_GRADIENTS.search(call):
        with contextlib.suppress(Exception):  # not every op has them
            known["gradients"] = gradients(call)
    if "old." in call or call.startswith("eager:"):
        return known
    with contextlib.suppress(Exception):  # a Program of PaddlePaddle's cannot hold every op
        document = export(call, known["results"])
        if _outline(document) not in map(_outline, known["files"]):
            known["files"].append(document)
    return known


def write_store(store):
    STORE.write_bytes(lzma.compress(json.dumps(store, separators=",:").encode()))


if __name__ == "__main__":
    old, new = read_store(), {}
    for call in read_calls():
        try:
            new[call] = ask(call, old.get(call))
        except Exception as error:
            print(call, repr(error)[:200])
            new |= {call: old[call]} if call in old else {}
    write_store(new)
