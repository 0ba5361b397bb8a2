"""Templates: kernels written once in the tile IR, for any `Target` whose threads take tasks."""
