"""A test double of NVIDIA's `cuda` package."""
