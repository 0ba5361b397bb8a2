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


def test_a_gpu_without_a_toolkit_is_reported_and_the_cpu_works():
    output = run("-c", ASK_FOR_A_GPU, CUPY_DOUBLE_NO_TOOLKIT="1")
    assert "extra cuda12 or cuda13 Place(cpu)\n" in output
    assert "RuntimeWarning: There is a GPU, but no CUDA toolkit" in output


WHICH_GPU = """
import cupy, paddle
places = [paddle.ones([1]).place, paddle.to_tensor(cupy.ones(1)).place, paddle.set_device("gpu")]
paddle.set_device("cpu")
x = paddle.ones([1])
places += [x.to("gpu").place, x.cuda().place, (x.pin_memory() + 1).place]
places += [paddle.device.cuda.current_stream().device]
print(*{x.index for x in places} | {paddle.distributed.ParallelEnv().dev_id}, end=";")
"""


@needs_compiler
@pytest.mark.parametrize(
    ("variables", "index"),
    [
        ({"FLAGS_selected_gpus": "1,0"}, 1),
        ({"FLAGS_selected_gpus": "0", "PADDLE_TRAINERS_NUM": "2", "PADDLE_TRAINER_ID": "1"}, 0),
        ({"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_LOCAL_RANK": "3"}, 1),
    ],
)
def test_a_gpu_with_no_number_is_the_one_that_the_process_was_given(variables, index):
    assert run("-c", WHICH_GPU, **variables) == f"{index};"


@needs_compiler
@pytest.mark.parametrize(("visible", "asked"), [("0,1", "1"), ("6,4", "4")])
def test_the_launcher_runs_a_script_on_the_gpu_that_it_names(tmp_path, visible, asked):
    (script := tmp_path / "script.py").write_text(WHICH_GPU)
    command = "-m", "paddle.distributed.launch", "--gpus", asked, script
    assert run(*command, CUDA_VISIBLE_DEVICES=visible) == "1;"


def test_a_selected_gpu_that_is_absent_is_refused():
    output = run("-c", ASK_FOR_A_GPU.replace("paddle.ones([1]).place", ""), FLAGS_selected_gpus="2")
    assert "FLAGS_selected_gpus: got '2', expected numbers below 2" in output
