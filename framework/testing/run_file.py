"""`python -m paddle.testing.run_file FILE REPORT` runs one test file and writes its counts."""

import json
import sys
import unittest
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn
from unittest import mock

from .importing import offer_helpers


class _Ready(BaseException):
    """The file has called `unittest.main`."""


def _ready(*args: Any, **kwargs: Any) -> NoReturn:
    raise _Ready


def run_file(path: Path) -> tuple[int, int, int]:
    """How many of a file's tests passed, failed and were skipped.

    It runs as a script, since many choose their mode just before `unittest.main()`.
    """
    sys.argv, sys.path[0] = [str(path)], str(path.resolve().parent)
    offer_helpers()
    module = sys.modules["__main__"] = sys.modules[path.stem] = ModuleType("__main__")
    module.__file__ = str(path)
    try:
        with mock.patch("unittest.main", _ready):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except unittest.SkipTest:
        return 0, 0, 1
    except _Ready:
        pass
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
