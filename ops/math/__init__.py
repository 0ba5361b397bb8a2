"""Elementwise maths, reductions, sorting and Fourier transforms."""
