"""The thread pool, and what a process may do around it."""

import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import paddle
from paddle import ops

WORK = """
import hashlib, os, signal, sys, threading
import paddle
from paddle import ops

def work():
    paddle.seed(0)
    x = paddle.randn([700, 900])
    results = ops.softmax(x @ x.T), x.sum(), x.sum(0), ops.layer_norm(x, shape=(900,))
    return hashlib.sha1(b"".join(y.numpy().tobytes() for y in results)).hexdigest()
"""


def run_python(code, prelude=WORK, **variables):
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    child = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=120
    )
    assert (child.returncode, child.stderr) == (0, "")
    return child.stdout.strip()


def test_results_do_not_depend_on_the_number_of_threads():
    code = """
    print(work())
    for size, batch in (40, 7), (40, 20), (180, 83), (182, 83):  # the last is too large to split
        layer = paddle.nn.LSTM(5, size)
        y = layer(paddle.randn([batch, 6, 5]))[0]
        for result in y, *paddle.grad(y.sum(), layer.parameters()):
            print(hashlib.sha1(result.numpy().tobytes()).hexdigest())
    """
    assert len({run_python(code, TWINBLADE_NUM_THREADS=n) for n in "125"}) == 1


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads in /proc")
def test_import_is_silent_and_starts_and_loads_nothing_heavy():
    code = """
        import os, sys, numpy
        threads = len(os.listdir("/proc/self/task"))
        import paddle
        assert len(os.listdir("/proc/self/task")) == threads
        assert not {"llvmlite", "scipy", "ml_dtypes", "threadpoolctl"} & set(sys.modules)
    """
    assert run_python(code, prelude="") == ""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_a_pool_of_its_own():
    code = """
        expected = work()
        if not os.fork():
            os._exit(work() != expected)
        print(os.wait()[1], work() == expected)
    """
    assert run_python(code, PYTHONWARNINGS="ignore::DeprecationWarning") == "0 True"


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs alarms")
def test_a_signal_interrupts_a_native_call_that_would_take_minutes():
    code = """
        expected = work()
        tall = ops.broadcast_to(paddle.ones([1]), (2048, 1 << 24))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 1)
        try:
            ops.batched_matmul(tall, tall.T)
        except KeyboardInterrupt:
            print(work() == expected)
    """
    assert run_python(code) == "True"


def test_threads_share_compiled_functions_without_sharing_scratch():
    def work(n):
        x = paddle.full([300, 300], n, "float32")
        return {ops.var(x @ x + paddle.arange(300), 1).sum().item() for _ in range(30)}

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, range(6))) == list(map(work, range(6)))


def test_kernels_for_older_processors_are_right_and_stay_within_their_buffers():
    from paddle.devices.cpu import jit

    if not {"avx2", "fma", "f16c"} <= jit.FEATURES:
        pytest.skip("needs an x86 processor with AVX2")
    tests = os.path.dirname(os.path.dirname(__file__))
    files = [
        "devices/test_attention_template.py",
        "devices/test_frozen_products.py",
        "devices/test_maths.py",
        "devices/test_slots.py",
        "devices/test_products.py",
        "engine/test_compiler_property.py",
    ]
    for level, *wide in ["x86-64-v3"], ["x86-64-v2"], ["x86-64-v3", "-p", "trials.wide_vectors"]:
        variables = os.environ | {jit.TARGET_VARIABLE: level, "TWINBLADE_TEST_GRAPHS": "30"}
        command = [sys.executable, "-m", "pytest", "-p", "trials.fences", *wide, *files]
        variables["PYTHONPATH"] = "../tools"
        subprocess.run(command, cwd=tests, env=variables, check=True)
