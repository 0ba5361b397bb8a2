"""Compares Twinblade's values, dtypes and gradients with PaddlePaddle's and PyTorch's."""
