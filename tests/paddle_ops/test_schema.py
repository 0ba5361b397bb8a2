"""The schema agrees with PaddlePaddle's files and with the functions that run its ops."""

import inspect
import re
import runpy
from importlib import resources
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

import paddle
from paddle import _C_ops, _legacy_C_ops
from paddle.interop.paddle_ops import calls, schema
from paddle.interop.paddle_ops.functions import FUNCTIONS, public_function

oracle = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("oracle.py"))))
DECLARED = {name: x for name, x in schema.schemas().items() if x.parameters is not None}
OLD_ONLY = resources.files(schema).joinpath("legacy.txt")
#: The kinds of attributes in a file, where they are not `0.a_` and the schema's kind.
KINDS = {"dtype": "1.a_dtype", "place": "1.a_place", "shape": "1.a_intarray"}
SCALARS = ("1.a_scalar", "0.a_f32", "0.a_f64", "0.a_i32", "0.a_i64")
TESTED_BELOW = ("assert", "select_input", "read_file", "decode_jpeg")
ANNOTATIONS = {"stop_gradient", "op_callstack", "struct_name"}


def test_every_op_has_a_call():
    """Those of legacy.txt are tested with the reader of .pdmodel files."""
    text = " ".join(oracle.parts(call)[0] for call in oracle.read_calls())
    names = re.findall(r"(old\.)?(\w+)\(", text)
    called = [(calls.find_old if old else calls.find)(name) for old, name in names]
    exported = (x["files"][0] for x in oracle.read_store().values() if x["files"])
    called += [calls.find(op["#"][2:]) for x in exported for op in oracle.ops_of(x)]
    elsewhere = re.findall(r"[\w.]+", OLD_ONLY.read_text()) if OLD_ONLY.is_file() else []
    untested = DECLARED.keys() - {x.name for x in called if x} - set(TESTED_BELOW)
    assert {x for x in untested if not (x.startswith("legacy.") and x in elsewhere)} == set()


def test_every_function_has_an_op():
    assert FUNCTIONS.keys() - DECLARED.keys() == set()


@pytest.mark.parametrize("name", DECLARED)
def test_the_parameters_fit_the_function(name):
    names = [slot.name for slot in DECLARED[name].parameters if not slot.is_hidden]
    if name in FUNCTIONS:
        inspect.signature(FUNCTIONS[name]).bind(**dict.fromkeys(names))
    else:
        bound = inspect.signature(public_function(DECLARED[name].calls)).bind(*names).arguments
        assert not bound.keys() & {"name", "out"}
        assert all(x == y or x not in names for x, y in bound.items() if isinstance(y, str))


def fits(kind, attribute):
    if attribute["#"] == "0.a_array":
        return kind.endswith("s") and all(fits(kind[:-1], x) for x in attribute["D"])
    return attribute["#"] in (SCALARS if kind == "scalar" else [KINDS.get(kind, f"0.a_{kind}")])


def test_operands_attributes_and_results_are_those_of_paddles_files():
    wrong = set()
    for known in oracle.read_store().values():
        for op in (op for document in known["files"][:1] for op in oracle.ops_of(document)):
            if op["#"].startswith("1.") and (declared := calls.find(op["#"][2:])):
                found = {x["N"]: x["AT"] for x in op["A"] if x["N"] not in ANNOTATIONS}
                kinds = {slot.attribute: slot.kind for slot in declared.attributes}
                if (len(op["I"]), len(op["O"])) != (len(declared.operands), len(declared.results)):
                    wrong.add((op["#"], len(op["I"]), len(op["O"])))
                wrong |= {(op["#"], name) for name in found.keys() ^ kinds.keys()}
                wrong |= {
                    (op["#"], x, str(y)[:50])
                    for x, y in found.items()
                    if x in kinds and not fits(kinds[x], y)
                }
    assert wrong == set()


def test_assert_and_select_input():
    getattr(_C_ops, "assert")(paddle.to_tensor([True]))
    with pytest.raises(ValueError, match="the condition is false"):
        getattr(_C_ops, "assert")(paddle.to_tensor([True, False]))
    pair = paddle.zeros([1]), paddle.ones([1])
    assert [_C_ops.select_input(paddle.to_tensor([n]), *pair).item() for n in (0, 1)] == [0, 1]


def test_rms_norm_means_the_fused_op_in_files_from_before_3_3():
    x, residual, weight = paddle.full([1, 2], 1.0), paddle.full([1, 2], 2.0), paddle.full([2], 5.0)
    operands, attrs = [x, None, residual, weight, None], {"epsilon": 0.0, "begin_norm_axis": 1}
    y, total = calls.record(calls.find("rms_norm"), operands, attrs, {0, 1})
    assert paddle.allclose(y[0], weight) and total.tolist() == [[3, 3]]


def test_read_file_and_decode_jpeg(tmp_path):
    Image.new("RGB", (3, 2), "white").save(path := tmp_path / "white.jpg")
    data = _C_ops.read_file(str(path), paddle.uint8, paddle.CPUPlace())
    assert _C_ops.decode_jpeg(data, "gray", paddle.CPUPlace()).tolist() == [[[255] * 3] * 2]


X = paddle.ones([2, 3])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: _C_ops.relu(X, 1), ValueError, r"relu: got 2 arguments .* expected \['x'\]"),
        (lambda: _C_ops.matmul(X), ValueError, r"matmul: got nothing for \['y'\]"),
        (lambda: _C_ops.mean(X, [0], "yes"), TypeError, "got 'yes' as keepdim, expected a bool"),
        (lambda: _C_ops.fc(X, X, None, 1, "", True), NotImplementedError, "padding_weights=True"),
        (lambda: _legacy_C_ops.scale(X, X, X), ValueError, "scale: got 3 tensors"),
        (lambda: _legacy_C_ops.relu(X, "slope", 1), ValueError, "slope"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
