import os
import subprocess
import sys
from pathlib import Path

from paddle.ops import TABLE

CONFORMANCE = Path(__file__).parents[1] / "conformance"
TANH = """
import numpy as np
from op_test import *
from neighbour import X
import paddle

assert paddle.in_dynamic_mode()
paddle.enable_static()

class TestTanh(OpTest):
    def test_output(self):
        self.op_type, self.inputs, self.outputs = "tanh", {"X": X}, {"Out": np.%s(X)}
        self.check_output()

    def test_nothing(self):
        self.skipTest("not today")
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_each_file_gets_a_process_and_a_line(tmp_path):
    files = {
        "right.py": (TANH % "tanh", "1 passed, 0 failed, 1 skipped"),
        "wrong.py": (TANH % "sinh", "0 passed, 1 failed, 1 skipped"),
        "broken.py": ("from paddle import no_such_name", "0 passed, 1 failed, 0 skipped"),
        "quits.py": ("raise SystemExit(0)", "0 passed, 1 failed, 0 skipped"),
        "neighbour.py": ("import numpy; X = numpy.ones(3)", "0 passed, 1 failed, 0 skipped"),
    }
    for name, (source, _) in files.items():
        (tmp_path / name).write_text(source)
    run = python("-m", "paddle.testing", *(tmp_path / name for name in files))
    assert run.returncode == 1
    for name, (_, counts) in files.items():
        assert f"{name}: {counts}" in run.stdout
    for text in "output Out is wrong", "no_such_name", "has no tests", "total: 1 passed, 4 failed":
        assert text in run.stdout
    assert python("-m", "paddle.testing", "right.py", cwd=tmp_path).returncode == 0


def test_the_conformance_suite_passes_on_a_plugin():
    modules = [path.stem for path in CONFORMANCE.glob("test_*.py") if path.stem != "test_table"]
    entries = [TABLE[name] for name in ("add", "reshape", "sum", "matmul", "embedding", "uniform")]
    modules += [f"test_table.TestTable.test_{op.name}_on_FakeCPU" for op in entries]
    environment = os.environ | {"TWINBLADE_PLUGINS": "FakeCPU"}
    run = python("-m", "unittest", *modules, cwd=CONFORMANCE, env=environment)
    assert run.returncode == 0, run.stderr
