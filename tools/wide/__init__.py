"""The work that `bench_wide.py` times, besides the calls of `compare`."""
