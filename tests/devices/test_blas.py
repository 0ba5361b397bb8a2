"""BLAS is kept to one thread wherever the framework calls it, and then has its threads back."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle
from paddle.devices.cpu import blas, threads


class Library:
    """A controller of threadpoolctl's, with a count for each thread or one for the process."""

    def __init__(self, internal_api, threading_layer):
        self.internal_api, self.threading_layer = internal_api, threading_layer
        self.filepath = f"{internal_api}-{threading_layer}"
        self.counts = {}

    def _scope(self):
        return 0 if self.threading_layer == "pthreads" else threading.get_ident()

    @property
    def num_threads(self):
        return self.counts.get(self._scope(), 8)

    def set_num_threads(self, count):
        self.counts[self._scope()] = count


@pytest.fixture(params=[("mkl", "intel"), ("openblas", "openmp"), ("openblas", "pthreads")])
def library(request, monkeypatch):
    if sys.platform == "win32" and "openmp" in request.param:
        pytest.skip("Windows' OpenMP has one count for the process")
    library = Library(*request.param)
    monkeypatch.setattr(blas, "_libraries", lambda _: [library])
    return library


def test_threads_that_overlap_are_each_limited_and_restored(library):
    first, second = blas.single_threaded(), blas.single_threaded()
    with ThreadPoolExecutor(1) as other:

        def count_there():
            return other.submit(lambda: library.num_threads).result()

        first.__enter__()
        other.submit(second.__enter__).result()
        seen = [library.num_threads, count_there()]
        first.__exit__(None, None, None)
        seen.append(count_there())
        other.submit(second.__exit__, None, None, None).result()
        assert seen == [1, 1, 1] and [library.num_threads, count_there()] == [8, 8]


@pytest.mark.skipif(threads.thread_count() < 2, reason="needs a worker")
@pytest.mark.parametrize("name", ["matmul", "inv"])
def test_the_pools_workers_are_limited(library, monkeypatch, name):
    module = np if name == "matmul" else np.linalg
    routine, seen = getattr(module, name), {}
    is_shared = threading.Event()

    def watched(*arrays):
        seen[threading.get_ident()] = library.num_threads
        if len(seen) > 1:
            is_shared.set()
        is_shared.wait(1)
        return routine(*arrays)

    monkeypatch.setattr(module, name, watched)
    x = paddle.eye(48).tile([400, 1, 1]).astype("complex64")
    np.testing.assert_array_equal(x @ x if name == "matmul" else x.inverse(), x)
    assert len(seen) > 1 and set(seen.values()) == {1} and library.num_threads == 8


def test_a_library_that_is_loaded_meanwhile_is_limited(library, monkeypatch):
    later = Library("another", "pthreads")
    with blas.single_threaded():
        monkeypatch.setattr(blas, "_libraries", lambda _: [library, later])
        with blas.single_threaded():
            assert later.num_threads == 1
        assert library.num_threads == 1
    assert library.num_threads == later.num_threads == 8


def test_the_factorisation_that_loads_scipy_has_the_bits_of_later_ones():
    code = """if True:
        import paddle
        x = paddle.randn([400, 400])
        assert paddle.linalg.eigh(x)[1].tolist() == paddle.linalg.eigh(x)[1].tolist()
    """
    subprocess.run([sys.executable, "-c", code], check=True)
