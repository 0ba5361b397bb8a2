"""Neural-network layers."""

from . import functional, init, initializer, utils
from .clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from .decode import *
from .layer import loss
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
from .utils import spectral_norm
