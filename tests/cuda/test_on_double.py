"""The CUDA back end on the CuPy double. In subprocesses, as a GPU becomes the default place."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="the host shim needs g++")


def run(*arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(TESTS / "doubles")} | variables
    child = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert child.returncode == 0, child.stdout + child.stderr
    return child.stdout + child.stderr


@needs_compiler
def test_gpu_behaviour():
    assert run("-m", "unittest", "discover", "-s", TESTS / "cuda/on_gpu").endswith("OK\n")


@needs_compiler
def test_cudnn_overrides():
    doubles = os.pathsep.join(str(TESTS / name) for name in ("doubles", "doubles/optional"))
    output = run("-m", "unittest", "discover", "-s", TESTS / "cuda/with_cudnn", PYTHONPATH=doubles)
    assert output.endswith("OK\n")


@needs_compiler
def test_random_graphs_as_cuda_kernels():
    run("-m", "pytest", TESTS / "engine/test_compiler_property.py", TWINBLADE_TEST_GRAPHS="25")


ASK_FOR_A_GPU = """
import paddle
try:
    paddle.set_device("gpu")
except ValueError as error:
    print(error, paddle.ones([1]).place)
"""


def test_without_a_driver_the_error_says_so_and_the_cpu_works():
    output = run("-c", ASK_FOR_A_GPU, CUPY_DOUBLE_NO_DRIVER="1")
    assert "Check the NVIDIA driver" in output and output.endswith("Place(cpu)\n")


def test_without_cupy_the_error_says_what_to_install():
    output = run("-c", "import sys; sys.modules['cupy'] = None" + ASK_FOR_A_GPU)
    assert "extra cuda12 or cuda13" in output and output.endswith("Place(cpu)\n")
