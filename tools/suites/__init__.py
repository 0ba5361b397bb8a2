"""The jobs of `check_suites.py`. Each suite's module has `JOBS`, and `QUICK` if CI runs some."""
