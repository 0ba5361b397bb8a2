"""The parts of `tools/scan_names.py`."""
