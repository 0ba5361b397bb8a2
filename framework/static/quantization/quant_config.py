"""The ops that a Program's passes can quantise. There are no such passes, so there are none."""

SUPPORT_WEIGHT_QUANTIZATION_OP_DICT: dict[str, object] = {}
SUPPORT_ACT_QUANTIZATION_OP_DICT: dict[str, object] = {}
