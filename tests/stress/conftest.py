import os
import signal
import sys
import traceback
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))

if sys.platform != "linux":  # these fork, send signals and read /proc
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def in_child():
    """Calls a function in a forked process, and gives 0, 1 if it raised, or minus a signal."""

    def run(function):
        if not (pid := os.fork()):
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(60)
                function()
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    return run
