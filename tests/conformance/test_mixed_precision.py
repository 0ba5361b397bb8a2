"""auto_cast in both modes, and the AMP lists."""

import unittest

import paddle
from paddle import amp, static
from paddle.base import core, dygraph
from paddle.static.amp import AutoMixedPrecisionLists, fp16_lists
from paddle.testing.op_test import get_places


class TestEagerAutoCast(unittest.TestCase):
    def setUp(self):
        self.enterContext(dygraph.guard())

    def state(self):
        """What the queries say, and what a product really comes out as."""
        answers = {paddle.is_autocast_enabled(where) for where in (None, paddle.get_device())}
        x = paddle.ones([2, 2])
        return *answers, paddle.get_autocast_dtype(), (x @ x).dtype

    def test_the_innermost_block_decides(self):
        off = False, "float16", paddle.float32
        self.assertEqual(self.state(), off)
        with amp.auto_cast(dtype="bfloat16"):
            for options in {"enable": False}, {"level": "O0"}:
                with amp.auto_cast(**options):
                    self.assertEqual(self.state(), off)
                    with amp.auto_cast():
                        self.assertEqual(self.state(), (True, "float16", paddle.float16))
            self.assertEqual(self.state(), (True, "bfloat16", paddle.bfloat16))
        self.assertEqual(self.state(), off)

    def test_an_error_ends_the_block(self):
        with self.assertRaises(KeyError), amp.auto_cast():
            raise KeyError
        self.assertFalse(amp.is_autocast_enabled())

    def test_a_custom_list_lasts_for_its_block_alone(self):
        x, defaults = paddle.ones([3]), (amp.white_list(), amp.black_list())
        for name in "multiply", "elementwise_mul":
            with amp.auto_cast(custom_white_list=[name]):
                product = x * x
                self.assertEqual(product.dtype, paddle.float16)
                self.assertEqual(product.sum().dtype, paddle.float32)
                self.assertEqual((amp.white_list(), amp.black_list()), defaults)
            with amp.auto_cast():
                self.assertEqual((x * x).dtype, paddle.float32)


class TestRecordedAutoCast(TestEagerAutoCast):
    def setUp(self):
        self.enterContext(paddle.pir_utils.IrGuard())
        self.enterContext(static.program_guard(static.Program(), static.Program()))


class TestLists(unittest.TestCase):
    def test_every_place_has_both_half_types(self):
        for place in get_places():
            self.assertTrue(amp.is_float16_supported(place) and core.is_bfloat16_supported(place))

    def test_the_black_list_shrinks_at_o2(self):
        for black in amp.black_list().values():
            self.assertLessEqual({"exp", "reduce_mean", "softmax"}, black["O1"] - black["O2"])
            self.assertLessEqual({"embedding", "nearest_interp_v2"}, black["O1"] & black["O2"])
            self.assertEqual(black["OD"], set())

    def test_the_lists_are_copies(self):
        amp.white_list()["float16"]["O1"].clear()
        AutoMixedPrecisionLists().white_list.clear()
        self.assertIn("matmul_v2", amp.white_list()["float16"]["O1"])
        self.assertIn("matmul_v2", AutoMixedPrecisionLists().white_list)

    def test_a_custom_list_moves_an_op_under_all_its_names(self):
        lists = AutoMixedPrecisionLists(["reduce_sum"], ["elementwise_div"], dtype="bfloat16")
        self.assertEqual(lists.amp_dtype, "bfloat16")
        self.assertLessEqual({"sum", "reduce_sum"}, lists.white_list - lists.black_list)
        self.assertLessEqual({"divide", "elementwise_div"}, lists.black_list - lists.gray_list)
        self.assertIn("sum", AutoMixedPrecisionLists().black_list)
        self.assertRaisesRegex(ValueError, "overlaps", AutoMixedPrecisionLists, ["exp"], ["exp"])

    def test_half_types_convert_between_their_spellings(self):
        types = core.VarDesc.VarType
        for name, dtype in ("float16", types.FP16), ("bfloat16", types.BF16):
            for spelling in name, name.upper(), dtype, getattr(core.DataType, name.upper()):
                self.assertIs(fp16_lists.get_low_precision_vartype(spelling), dtype)
                self.assertEqual(fp16_lists.get_low_precision_dtypestr(spelling), name)
                self.assertEqual(fp16_lists.check_amp_dtype(spelling), name)

    def test_other_types_are_refused(self):
        for dtype in "float32", "half an int", paddle.int8:
            self.assertRaises(ValueError, fp16_lists.check_amp_dtype, dtype)
            self.assertRaises(ValueError, fp16_lists.get_low_precision_vartype, dtype)
            self.assertRaises(ValueError, fp16_lists.get_low_precision_dtypestr, dtype)
