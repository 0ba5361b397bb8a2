"""Paddle's ops give PaddlePaddle's results: eagerly, in a Program, and from its exports."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import paddle

oracle = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("oracle.py"))))
STORE = oracle.read_store()
CALLS = list(oracle.read_calls())


def check(found, known, call):
    """PaddlePaddle's None stands for a result with no value, which may have one here."""
    if isinstance(known, list):
        assert isinstance(found, list) and len(found) == len(known)
        for x, y in zip(found, known, strict=True):
            check(x, y, call)
    elif known is not None:
        assert found and (found["dtype"], found["shape"]) == (known["dtype"], known["shape"])
        limits = (0.03, 0.03) if call.startswith("random:") else (1e-4, 1e-5)
        if known["dtype"].startswith(("int", "bool")) and not call.startswith("random:"):
            assert found["values"] == known["values"]
        np.testing.assert_allclose(found["values"], known["values"], *limits)


def attributes(op):
    return {x["N"]: x["AT"] for x in op["A"]}


def free_first_size(document):
    """Leave a size free, as an exported model does with its batch."""
    for op in oracle.ops_of(document):
        if op["#"] == "1.data" and attributes(op)["name"]["D"] == "x0":
            shape = op["O"][0]["TT"]["D"][1]
            shape[:1] = [-1 if n > 1 else n for n in shape[:1]]


@pytest.fixture(autouse=True)
def seeded():
    paddle.seed(0)


@pytest.mark.parametrize("call", [x for x in CALLS if not x.startswith("static:")], ids=str)
def test_eager_mode(call):
    found, known = oracle.run_eagerly(call), STORE[call]
    check(found["results"], known["results"], call)
    assert found["changed"].keys() == known["changed"].keys()
    check([*found["changed"].values()], [*known["changed"].values()], call)


@pytest.mark.parametrize("call", [x for x in CALLS if "gradients" in STORE.get(x, {})], ids=str)
def test_gradients(call):
    check(oracle.gradients(call), STORE[call]["gradients"], call)


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_a_program(call):
    check(oracle.run_program(call), oracle.leaves(STORE[call]["results"]), call)


@pytest.mark.parametrize("call", [x for x in CALLS if STORE.get(x, {}).get("files")], ids=str)
def test_exports(call, tmp_path):
    results = oracle.leaves(STORE[call]["results"])
    for document in STORE[call]["files"]:
        fetches = [attributes(op) for op in oracle.ops_of(document) if op["#"] == "1.fetch"]
        known = [results[x["col"]["D"]] for x in fetches]
        free_first_size(document)
        (tmp_path / "m.json").write_text(json.dumps(document))
        found = paddle.jit.load(tmp_path / "m")(*oracle.arrays_of(call))
        check(oracle.described(oracle.leaves(found), call.startswith("random:")), known, call)
