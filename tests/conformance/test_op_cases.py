"""Ops tested as Paddle's are, in each form that OpTest takes."""

import numpy as np

import paddle
from paddle.testing import op_test


class Checks:
    """The checks that every case gets."""

    differentiable = ("X",)
    differentiated = "Out"

    def test_output(self):
        self.check_output(check_pir=True, check_prim_pir=True)

    def test_gradient(self):
        self.check_grad(self.differentiable, self.differentiated, check_prim_pir=True)


class TestTanh(Checks, op_test.OpTest):
    shape = (3, 5)

    def store(self, values):
        return values

    def setUp(self):
        x = np.random.uniform(-2, 2, self.shape)
        self.python_api = paddle.tanh
        self.inputs, self.outputs = {"X": self.store(x)}, {"Out": self.store(np.tanh(x))}


class TestTanhOfNothing(TestTanh):
    shape = (0, 5)


class TestTanhOfAScalar(TestTanh):
    shape = ()


class TestTanhInFloat16(TestTanh):
    store = staticmethod(np.float16)


class TestTanhInBfloat16(TestTanh):
    store = staticmethod(op_test.convert_float_to_uint16)


class TestAStepHasNoSlope(Checks, op_test.OpTest):
    def setUp(self):
        self.python_api = paddle.trunc
        self.inputs = {"X": np.array([-2.5, -0.5, 0.25, 7.75])}
        self.outputs = {"Out": np.array([-2.0, 0, 0, 7])}


class TestBroadcastByLegacyName(Checks, op_test.OpTest):
    differentiable = ("X", "Y")

    def setUp(self):
        x, y = np.random.uniform(1, 2, (2, 3, 4)), np.random.uniform(1, 2, (3, 1))
        self.op_type, self.attrs = "elementwise_div", {"axis": -1, "use_onednn": False}
        self.inputs, self.outputs = {"X": x, "Y": y}, {"Out": x / y}


class TestReductionWithLegacyAttributes(Checks, op_test.OpTest):
    def setUp(self):
        x = np.random.normal(size=(2, 3, 4)).astype("float32")
        self.python_api = paddle.mean
        self.attrs = {"dim": [0, 2], "keep_dim": True, "reduce_all": False}
        self.inputs, self.outputs = {"X": x}, {"Out": x.mean((0, 2), keepdims=True)}


class TestSoftmax(Checks, op_test.OpTest):
    def setUp(self):
        x = np.random.normal(size=(3, 4))
        self.python_api, self.attrs = paddle.nn.functional.softmax, {"axis": 0}
        self.inputs, self.outputs = {"X": x}, {"Out": np.exp(x) / np.exp(x).sum(0)}


class TestListOfInputs(Checks, op_test.OpTest):
    differentiable = ("narrow", "wide")

    def setUp(self):
        narrow, wide = np.random.normal(size=(2, 1)), np.random.normal(size=(2, 3))
        self.python_api, self.attrs = paddle.concat, {"axis": 1}
        self.inputs = {"X": [("narrow", narrow), ("wide", wide)]}
        self.outputs = {"Out": np.hstack([narrow, wide])}


class TestListOfInputsByName(TestListOfInputs):
    def setUp(self):
        super().setUp()
        self.python_api, self.op_type = None, "concat"


class TestListOfOutputs(Checks, op_test.OpTest):
    differentiated = ("head", "tail")

    def setUp(self):
        x = np.random.normal(size=(5, 2))
        self.python_api, self.attrs = paddle.split, {"num_or_sections": [2, 3]}
        self.inputs, self.outputs = {"X": x}, {"Out": [("head", x[:2]), ("tail", x[2:])]}


class TestIntegerInputBesideAFloat(Checks, op_test.OpTest):
    def setUp(self):
        x, index = np.random.normal(size=(4, 2)), np.array([3, 0, 3])
        self.python_api = paddle.gather
        self.inputs, self.outputs = {"X": x, "Index": index}, {"Out": x[index]}
