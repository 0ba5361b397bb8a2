"""The functions that layers apply."""

from paddle.tensor.unary import sigmoid as sigmoid
from paddle.tensor.unary import tanh as tanh
from paddle.tensor.unary import tanh_ as tanh_

from .activation import *
from .common import *
from .conv import *
from .distance import *
from .extension import *
from .flash_attention import *
from .input import *
from .loss import *
from .norm import *
from .pooling import *
from .vision import *
