"""Products of matrices, factorizations and linear systems."""
