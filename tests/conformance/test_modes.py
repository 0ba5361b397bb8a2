"""The mode switch, and the guards that override it."""

import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import paddle
from paddle import static
from paddle.base import dygraph
from paddle.pir_utils import DygraphPirGuard, IrGuard
from paddle.testing.op_test import get_places


def on_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


class TestModes(unittest.TestCase):
    def setUp(self):
        self.addCleanup(paddle.disable_static if paddle.in_dynamic_mode() else paddle.enable_static)
        self.addCleanup(paddle.set_device, paddle.get_device())
        paddle.disable_static()

    def test_the_switch_is_process_wide(self):
        for switch, eager in (paddle.enable_static, False), (paddle.disable_static, True):
            switch()
            self.assertIs(paddle.in_dynamic_mode(), eager)
            self.assertIs(on_another_thread(paddle.in_dynamic_mode), eager)
            self.assertTrue(paddle.framework.use_pir_api())

    def test_one_function_serves_both_modes_on_every_place(self):
        def model(x):
            return paddle.floor(x * 4).sum(axis=1)

        data = np.array([[0.3, 1.6], [-0.1, 2.0]], "float32")
        for place in get_places():
            with self.subTest(place=str(place)):
                paddle.disable_static(place)
                eager = model(paddle.to_tensor(data))
                self.assertEqual((eager.tolist(), eager.place), ([7, 7], place))
                paddle.enable_static()
                with static.program_guard(static.Program()):
                    y = model(static.data("x", [None, 2]))
                    self.assertEqual(y.shape, [-1])
                    (recorded,) = static.Executor(place).run(feed={"x": data}, fetch_list=[y])
                self.assertEqual(recorded.tolist(), [7, 7])

    def test_ir_guard_records_in_its_own_thread_alone(self):
        with IrGuard():
            self.assertFalse(paddle.in_dynamic_mode())
            self.assertTrue(on_another_thread(paddle.in_dynamic_mode))
            with static.program_guard(static.Program(), static.Program()):
                self.assertIsInstance(paddle.ones([2]), paddle.pir.Value)
            self.assertFalse(paddle.in_dynamic_mode())
        self.assertIsInstance(paddle.ones([2]), paddle.Tensor)

    def test_dygraph_guard_computes_in_the_middle_of_a_program(self):
        paddle.enable_static()
        program, before = static.Program(), paddle.get_device()
        with static.program_guard(program):
            for place in get_places():
                with dygraph.guard(place):
                    x = paddle.ones([2]) * 3
                self.assertEqual((x.tolist(), x.place), ([3, 3], place))
            self.assertEqual(str(program), str(static.Program()))
            self.assertFalse(paddle.in_dynamic_mode())
        self.assertEqual(paddle.get_device(), before)

    def test_dygraph_pir_guard_keeps_the_mode(self):
        for switch, eager in (paddle.enable_static, False), (paddle.disable_static, True):
            switch()
            with DygraphPirGuard():
                self.assertIs(paddle.in_dynamic_mode(), eager)

    def test_guards_unwind_on_an_error(self):
        outer = static.default_main_program()
        with self.assertRaises(KeyError), IrGuard(), static.program_guard(static.Program()):
            raise KeyError
        self.assertTrue(paddle.in_dynamic_mode())
        self.assertIs(static.default_main_program(), outer)

    def test_mistakes_show_while_recording(self):
        with IrGuard(), static.program_guard(static.Program()):
            flags, x = static.data("flags", [3], "bool"), static.data("x", [3, 2])
            self.assertRaisesRegex(TypeError, "floor.*bool", paddle.floor, flags)
            self.assertRaisesRegex(ValueError, "matmul", paddle.matmul, x, x)
            self.assertRaisesRegex(TypeError, "fetch_list", x.numpy)
