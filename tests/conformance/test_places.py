"""Places as values, and where tensors go."""

import copy
import pickle
import unittest

import paddle
from paddle.base import dygraph
from paddle.devices import as_place
from paddle.testing.op_test import get_device_place, is_custom_device

NAMES = ["cpu", *paddle.device.get_available_device()]


class TestPlaces(unittest.TestCase):
    def setUp(self):
        self.addCleanup(paddle.set_device, paddle.get_device())
        self.enterContext(dygraph.guard())

    def test_places_are_equal_when_they_name_one_device(self):
        for name in NAMES:
            place = as_place(name)
            twins = [as_place(name), copy.deepcopy(place), pickle.loads(pickle.dumps(place))]
            self.assertEqual({place, *twins}, {place})
            self.assertEqual({type(twin) for twin in twins}, {type(place)})
            self.assertNotEqual(place, name)
        self.assertEqual(len(set(map(as_place, NAMES))), len(NAMES))

    def test_tensors_start_on_the_first_accelerator(self):
        place = paddle.zeros([1]).place
        self.assertEqual(place, get_device_place())
        self.assertEqual(place.is_cpu_place(), NAMES == ["cpu"])
        self.assertTrue(is_custom_device() or not place.is_custom_place())

    def test_set_device_moves_creation_but_not_tensors(self):
        old = paddle.zeros([1])
        for name in NAMES:
            place = paddle.set_device(name)
            self.assertEqual(as_place(paddle.get_device()), place)
            made = paddle.rand([2]), paddle.arange(2), paddle.to_tensor(1.0)
            self.assertEqual({x.place for x in made}, {place})
            self.assertEqual((old + 1).place, old.place)

    def test_a_tensor_travels_through_every_place(self):
        x = paddle.to_tensor([2**62 + 1, -1])
        for name in [*NAMES, "cpu"]:
            x = x.to(device=name)
            self.assertEqual((x.place, x.tolist()), (as_place(name), [2**62 + 1, -1]))

    def test_a_place_can_be_made_exactly_when_it_is_reported(self):
        for reported, make in [
            (paddle.is_compiled_with_cuda(), lambda: paddle.CUDAPlace(0)),
            (paddle.is_compiled_with_xpu(), lambda: paddle.XPUPlace(0)),
            (paddle.is_compiled_with_ipu(), paddle.IPUPlace),
            (
                paddle.is_compiled_with_custom_device("FakeCPU"),
                lambda: paddle.CustomPlace("FakeCPU", 0),
            ),
        ]:
            if reported:
                self.assertEqual(paddle.ones([1]).to(make()).place, make())
            else:
                self.assertRaisesRegex(ValueError, "device is available", make)
