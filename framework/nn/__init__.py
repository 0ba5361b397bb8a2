"""Neural-network layers."""

from typing import TYPE_CHECKING

from . import functional as functional
from . import init as init
from . import initializer as initializer
from . import quant as quant
from . import utils as utils
from .clip import ClipGradByGlobalNorm as ClipGradByGlobalNorm
from .clip import ClipGradByNorm as ClipGradByNorm
from .clip import ClipGradByValue as ClipGradByValue
from .decode import *
from .layer import loss as loss
from .layer.activation import *
from .layer.common import *
from .layer.container import *
from .layer.conv import *
from .layer.distance import *
from .layer.layers import *
from .layer.loss import *
from .layer.norm import *
from .layer.padding import *
from .layer.pooling import *
from .layer.rnn import *
from .layer.transformer import *
from .layer.vision import *
from .utils import spectral_norm as spectral_norm

if not TYPE_CHECKING:  # libraries look layers up in it
    __all__ = [name for name in dir() if name[0] != "_" and name != "TYPE_CHECKING"]
