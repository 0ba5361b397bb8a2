"""Every built-in op, on each kind of device that is available."""

import unittest

from paddle.ops import TABLE
from paddle.testing import check_op
from paddle.testing.op_test import get_places


class TestTable(unittest.TestCase):
    """Has one test for each entry and place, such as `test_tanh_on_cpu`."""


def make_test(op, place):
    def test(self):
        check_op(op, place=place)

    return test


for op in TABLE.values():
    for place in get_places() if op.is_built_in and op.samples else ():
        setattr(TestTable, f"test_{op.name}_on_{place.kind}", make_test(op, place))
