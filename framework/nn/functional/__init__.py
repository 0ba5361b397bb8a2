"""The functions that layers apply."""

from paddle.tensor.unary import sigmoid, tanh, tanh_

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
