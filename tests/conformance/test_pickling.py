"""Tensors come back as they were, whatever their dtype and place."""

import copy
import functools
import itertools
import pickle
import unittest

import cloudpickle
import numpy as np

import paddle
from paddle.base import dygraph
from paddle.devices import dtypes
from paddle.testing.op_test import get_places


def through(dumps, x):
    return pickle.loads(dumps(x))


COPIERS = {
    "deepcopy": copy.deepcopy,
    "cloudpickle": functools.partial(through, cloudpickle.dumps),
    "protocol 2": functools.partial(through, functools.partial(pickle.dumps, protocol=2)),
    "protocol 5": functools.partial(through, functools.partial(pickle.dumps, protocol=5)),
}


def describe(x):
    return type(x), x.shape, x.dtype, x.place, x.stop_gradient, x.numpy().tobytes()


class TestPickling(unittest.TestCase):
    def setUp(self):
        self.enterContext(dygraph.guard())

    def assert_survives(self, x):
        for name, copier in COPIERS.items():
            self.assertEqual(describe(copier(x)), describe(x), name)

    def test_every_dtype_on_every_place(self):
        values = np.arange(6).reshape(2, 3) * 1.25
        for dtype, place, stop in itertools.product(dtypes.ALL, get_places(), (True, False)):
            with self.subTest(dtype=dtype.label, place=str(place), stop_gradient=stop):
                x = paddle.to_tensor(values, place=place).astype(dtype)
                x.requires_grad = not stop
                self.assert_survives(x)

    def test_odd_shapes_and_values(self):
        x = paddle.to_tensor([[np.nan, -0.0, 1.0], [np.inf, 1e-45, 2.0]])
        for part in x, x.T, x[:, ::2], x[0, 0], x[:0]:
            self.assert_survives(part)

    def test_a_parameter_stays_one(self):
        self.assert_survives(paddle.create_parameter([2, 3], "float32"))

    def test_a_copy_has_memory_of_its_own(self):
        x = paddle.zeros([2])
        for copier in COPIERS.values():
            twin = copier(x)
            twin[0] = 1
            self.assertEqual((x.tolist(), twin.tolist()), ([0, 0], [1, 0]))
