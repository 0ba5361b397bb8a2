"""The AMP lists as one object, and the checks of a half type."""

from collections.abc import Collection

from paddle.amp.amp_lists import OpNames, half_dtype, make_policy, names_on
from paddle.devices import DType, DTypeLike
from paddle.engine import Policy
from paddle.interop.paddle_ops.schema import names_of
from paddle.ops import TABLE


def check_amp_dtype(dtype: DTypeLike) -> str:
    """The name of a half type. Any other type is a ValueError."""
    return half_dtype("check_amp_dtype", dtype).label


def get_low_precision_vartype(dtype: DTypeLike) -> DType:
    """A half type as a dtype."""
    return half_dtype("get_low_precision_vartype", dtype)


def get_low_precision_dtypestr(dtype: DTypeLike) -> str:
    """A half type as a name."""
    return half_dtype("get_low_precision_dtypestr", dtype).label


class AutoMixedPrecisionLists:
    """The op names on each list at level O1, once the custom lists have had their say."""

    def __init__(
        self,
        custom_white_list: OpNames = None,
        custom_black_list: OpNames = None,
        custom_black_varnames: Collection[str] | None = None,
        dtype: DTypeLike = "float16",
    ) -> None:
        policy = make_policy(type(self).__name__, dtype, "O1", custom_white_list, custom_black_list)
        self.amp_dtype = policy.dtype.label
        self.white_list = names_on("white", policy)
        self.black_list = names_on("black", policy)
        self.gray_list = names_on(None, policy)
        self.all_list = self.white_list | self.black_list | self.gray_list
        self.unsupported_list = {
            name
            for op in TABLE.values()
            if op.dtypes and policy.dtype not in op.dtypes
            for name in names_of(op)
        }
        self.black_varnames = None if custom_black_varnames is None else set(custom_black_varnames)
        self._custom = policy

    def policy(self, dtype: DTypeLike, level: str, promote: bool) -> Policy:
        """For any level. Names that were added to the two lists since count as custom ones."""
        custom = self._custom
        white = custom.white | (self.white_list - names_on("white", custom))
        black = custom.black | (self.black_list - names_on("black", custom))
        return make_policy(type(self).__name__, dtype, level, white, black, promote)


CustomOpLists = AutoMixedPrecisionLists
