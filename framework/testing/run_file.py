"""`python -m paddle.testing.run_file FILE REPORT` runs one test file and writes its counts."""

import importlib.util
import json
import sys
import unittest
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from . import op_test


def run_file(path: Path) -> tuple[int, int, int]:
    """How many of a file's tests passed, failed and were skipped."""
    sys.argv, sys.path[0] = [str(path)], str(path.resolve().parent)
    sys.modules["op_test"] = op_test
    loader = SourceFileLoader(path.stem, str(path))
    spec = importlib.util.spec_from_loader(path.stem, loader)
    assert spec
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except unittest.SkipTest:
        return 0, 0, 1
    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    counting: Any = _Result
    result: Any = unittest.TextTestRunner(resultclass=counting).run(suite)
    failed = len(result.failures) + len(result.errors) + len(result.unexpectedSuccesses)
    return result.passed + len(result.expectedFailures), failed, len(result.skipped)


class _Result(unittest.TextTestResult):
    passed = 0  # not what is left of testsRun, since one test may have several failing subtests

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        self.passed += 1


if __name__ == "__main__":
    file, report = map(Path, sys.argv[1:])
    report.write_text(json.dumps(run_file(file)))
