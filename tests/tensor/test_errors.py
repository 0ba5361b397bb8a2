"""Bad input gets an error that names the function, in both modes."""

import pytest

import paddle

CASES = [
    (ValueError, "to_tensor", lambda x: paddle.to_tensor([[1], [1, 2]])),
    (ValueError, "to_tensor", lambda x: paddle.to_tensor("text")),
    (ValueError, "to_tensor", lambda x: paddle.to_tensor([x, x[0]])),
    (TypeError, "to_tensor", lambda x: paddle.to_tensor(1, "int4")),
    (ValueError, "zeros", lambda x: paddle.zeros([-1])),
    (TypeError, "ones", lambda x: paddle.ones([1.5])),
    (ValueError, "full", lambda x: paddle.full([2], x)),
    (ValueError, "arange", lambda x: paddle.arange(0, 1, 0)),
    (ValueError, "arange", lambda x: paddle.arange(float("inf"))),
    (ValueError, "linspace", lambda x: paddle.linspace(0, 1, -1)),
    (ValueError, "eye", lambda x: paddle.eye(-1)),
    (ValueError, "diag", lambda x: x[None].diag()),
    (ValueError, "meshgrid", lambda x: paddle.meshgrid(x, x)),
    (ValueError, "assign", lambda x: paddle.assign(x, x[0])),
    (ValueError, "finfo", lambda x: paddle.finfo("int8")),
    (ValueError, "iinfo", lambda x: paddle.iinfo("bool")),
    (TypeError, "tanh", lambda x: paddle.tanh(None)),
    (ValueError, "clip", lambda x: x.clip(2, 1)),
    (ValueError, "scale", lambda x: x.scale(act="copy")),
    (ValueError, "add_n", lambda x: paddle.add_n([x, x[0]])),
    (ValueError, "sum", lambda x: x.sum([0, -2])),
    (ValueError, "var", lambda x: x.var(unbiased=True, correction=2)),
    (TypeError, "argmax", lambda x: x.argmax(dtype="float32")),
    (ValueError, "topk", lambda x: x.topk(4)),
    (ValueError, "where", lambda x: paddle.where(x > 0, x)),
    (TypeError, "masked_select", lambda x: x.masked_select(x)),
    (ValueError, "bmm", lambda x: x.bmm(x.T)),
    (ValueError, "dot", lambda x: x.dot(x[0])),
    (ValueError, "t", lambda x: x[None].t()),
    (ValueError, "mT", lambda x: x[0].mT),
    (ValueError, "norm", lambda x: x.norm(3, [0, 1])),
    (ValueError, "norm", lambda x: x.norm("max")),
    (ValueError, "reshape", lambda x: x.reshape([4])),
    (ValueError, "reshape", lambda x: x.reshape([2, 3, 0])),
    (TypeError, "reshape", lambda x: x.reshape(-1, 1.0)),
    (TypeError, "flatten", lambda x: paddle.flatten([1, 2])),
    (ValueError, "flatten", lambda x: x.flatten(1, 0)),
    (ValueError, "squeeze", lambda x: x.squeeze(2)),
    (ValueError, "unsqueeze", lambda x: x.unsqueeze(3)),
    (ValueError, "moveaxis", lambda x: x.moveaxis([0, 1], [0, 0])),
    (ValueError, "slice", lambda x: x.slice([0, 1], [0], [1])),
    (ValueError, "split", lambda x: x.split(2, 1)),
    (ValueError, "split", lambda x: x.split([4, -1], 1)),
    (ValueError, "split", lambda x: x.split([-1, -1], 1)),
    (ValueError, "chunk", lambda x: x.chunk(0)),
    (ValueError, "unstack", lambda x: x.unstack(num=3)),
    (ValueError, "concat", lambda x: paddle.concat([])),
    (TypeError, "stack", lambda x: paddle.stack(x)),
    (ValueError, "expand", lambda x: x.expand([-1, 2, 3])),
    (ValueError, "roll", lambda x: x.roll([1, 1], 0)),
    (ValueError, "gather", lambda x: x.gather(paddle.to_tensor([0]), -3)),
    (TypeError, "gather", lambda x: x.gather(x)),
    (ValueError, "take_along_axis", lambda x: x.take_along_axis(x.T.cast("int64"), 1, False)),
    (ValueError, "uniform", lambda x: paddle.uniform([1], min=2)),
    (ValueError, "normal", lambda x: paddle.normal(std=-1)),
    (TypeError, "rand", lambda x: paddle.rand([1], "int32")),
    (ValueError, "randint", lambda x: paddle.randint(3, 3)),
    (ValueError, "randint", lambda x: paddle.randint(2**40, dtype="int32")),
    (ValueError, "add_", lambda x: x[0].add_(x)),
    (TypeError, "divide_", lambda x: x.cast("int32").divide_(2)),
    (ValueError, "set_value", lambda x: x.set_value(x[0])),
    (TypeError, "to", lambda x: x.to("int8", dtype="int32")),
    (ValueError, "set_printoptions", lambda x: paddle.set_printoptions(precision=-1)),
]


@pytest.mark.parametrize("switch", [paddle.disable_static, paddle.enable_static])
@pytest.mark.parametrize(("error", "name", "function"), CASES, ids=[case[1] for case in CASES])
def test_bad_input_is_refused(error, name, function, switch):
    switch()
    with pytest.raises(error, match=rf"^(\(\w+\) )?{name}: "):
        function(paddle.ones([2, 3]))


def test_values_are_checked():
    with pytest.raises(IndexError, match="got index 2"):
        paddle.ones([2]).gather(paddle.to_tensor([2]))
    with pytest.raises(ValueError, match=r"probability 1\.5"):
        paddle.bernoulli(paddle.to_tensor([0.5, 1.5]))
