"""The trials of `tools/stress.py`, which tests/stress runs in small."""
