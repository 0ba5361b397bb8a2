"""Functions that change a tensor's elements. Each returns that tensor."""

from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import write_in_place

from . import creation, indexing, logic, math, reduction, unary
from .arguments import Number, named, scalar
from .writing import in_place

__all__ = [
    "abs_",
    "acos_",
    "add_",
    "asin_",
    "atan_",
    "bitwise_and_",
    "bitwise_not_",
    "bitwise_or_",
    "bitwise_xor_",
    "ceil_",
    "clip_",
    "cos_",
    "cosh_",
    "cumsum_",
    "divide_",
    "equal_",
    "erf_",
    "exp_",
    "expm1_",
    "fill_",
    "floor_",
    "floor_divide_",
    "floor_mod_",
    "greater_equal_",
    "greater_than_",
    "index_put_",
    "less_equal_",
    "less_than_",
    "log10_",
    "log1p_",
    "log2_",
    "log_",
    "logical_and_",
    "logical_not_",
    "logical_or_",
    "logical_xor_",
    "masked_fill_",
    "mod_",
    "multiply_",
    "neg_",
    "not_equal_",
    "pow_",
    "reciprocal_",
    "remainder_",
    "round_",
    "rsqrt_",
    "scale_",
    "scatter_",
    "sigmoid_",
    "sin_",
    "sinh_",
    "sqrt_",
    "square_",
    "subtract_",
    "tan_",
    "tanh_",
    "tril_",
    "triu_",
    "trunc_",
    "zero_",
]

abs_ = in_place(unary.abs)
neg_ = in_place(unary.neg)
square_ = in_place(unary.square)
sqrt_ = in_place(unary.sqrt)
rsqrt_ = in_place(unary.rsqrt)
reciprocal_ = in_place(unary.reciprocal)
floor_ = in_place(unary.floor)
ceil_ = in_place(unary.ceil)
trunc_ = in_place(unary.trunc)
round_ = in_place(unary.round)
exp_ = in_place(unary.exp)
expm1_ = in_place(unary.expm1)
log_ = in_place(unary.log)
log1p_ = in_place(unary.log1p)
log2_ = in_place(unary.log2)
log10_ = in_place(unary.log10)
sin_ = in_place(unary.sin)
cos_ = in_place(unary.cos)
tan_ = in_place(unary.tan)
asin_ = in_place(unary.asin)
acos_ = in_place(unary.acos)
atan_ = in_place(unary.atan)
sinh_ = in_place(unary.sinh)
cosh_ = in_place(unary.cosh)
tanh_ = in_place(unary.tanh)
sigmoid_ = in_place(unary.sigmoid)
erf_ = in_place(unary.erf)

add_ = in_place(math.add)
subtract_ = in_place(math.subtract)
multiply_ = in_place(math.multiply)
divide_ = in_place(math.divide)
floor_divide_ = in_place(math.floor_divide)
remainder_ = in_place(math.remainder)
mod_ = floor_mod_ = remainder_
pow_ = in_place(math.pow)
scale_ = in_place(math.scale)
clip_ = in_place(math.clip)

cumsum_ = in_place(reduction.cumsum)

equal_ = in_place(logic.equal)
not_equal_ = in_place(logic.not_equal)
less_than_ = in_place(logic.less_than)
less_equal_ = in_place(logic.less_equal)
greater_than_ = in_place(logic.greater_than)
greater_equal_ = in_place(logic.greater_equal)
logical_and_ = in_place(logic.logical_and)
logical_or_ = in_place(logic.logical_or)
logical_xor_ = in_place(logic.logical_xor)
logical_not_ = in_place(logic.logical_not)
bitwise_and_ = in_place(logic.bitwise_and)
bitwise_or_ = in_place(logic.bitwise_or)
bitwise_xor_ = in_place(logic.bitwise_xor)
bitwise_not_ = in_place(logic.bitwise_not)

tril_ = in_place(creation.tril)
triu_ = in_place(creation.triu)

scatter_ = in_place(indexing.scatter)
index_put_ = in_place(indexing.index_put)
masked_fill_ = in_place(indexing.masked_fill)


@named
def fill_(x: Tensor, value: Tensor | Number) -> Tensor:
    """Set every element to one value."""
    return write_in_place(x, scalar(value))


@named
def zero_(x: Tensor) -> Tensor:
    """Set every element to zero."""
    return write_in_place(x, 0)
