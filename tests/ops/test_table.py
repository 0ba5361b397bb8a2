"""What every entry must state. `tests/conformance` runs the checks derived from the entries."""

import pytest

from paddle import ops

BUILT_IN = [op for op in ops.TABLE.values() if op.is_built_in]


@pytest.mark.parametrize("op", BUILT_IN, ids=lambda op: op.name)
def test_entry_can_be_tested(op):
    assert op.samples
    assert op.reference or op.stateful
