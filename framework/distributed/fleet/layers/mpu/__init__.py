"""What the ranks that share one model use."""

from . import random as random
