"""Datasets, samplers and the loader that turns them into batches of tensors."""

from .dataloader import *
from .reader import DataLoader as DataLoader
