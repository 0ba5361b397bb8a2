import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from trials import files

import paddle

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.mark.parametrize("how", files.SAVERS)
def test_a_kill_loses_and_mixes_no_file(how, tmp_path):
    assert not files.killed_saves(how, tmp_path, 3)


@pytest.mark.parametrize("how", files.SAVERS)
def test_a_full_disk_changes_nothing(how, tmp_path, in_child):
    def fill():
        assert not files.full_disks(how, tmp_path, 5)

    assert in_child(fill) == 0


@pytest.mark.parametrize("kind", ["protocol 2", "protocol 4", "binary", "resealed", "writes"])
def test_a_damaged_file_loads_or_is_named(kind, tmp_path, in_child):
    is_unchecked = kind in ("resealed", "writes")

    def damage():
        assert files.damaged_loads(kind, tmp_path, 50)[0] < (50 if is_unchecked else 1)

    assert in_child(damage) == 0


@pytest.mark.parametrize(
    ("kind", "key", "add"),
    [(b"deque", b"", pickle.APPEND), (b"defaultdict", pickle.NONE, pickle.SETITEM)],
)
def test_deep_nesting_is_refused_and_freed_on_a_small_stack(kind, key, add, in_child):
    new = pickle.EMPTY_TUPLE + pickle.REDUCE
    first = b"\x80\2ccollections\n" + kind + b"\nq\0" + new  # the class is kept as number 0
    data = first + (key + b"h\0" + new) * 10_000 + add * 10_000 + pickle.STOP

    def load():
        threading.stack_size(1 << 18)
        with ThreadPoolExecutor(1) as thread:
            assert "100 deep" in thread.submit(refusal).result()

    def refusal():
        try:
            paddle.load(io.BytesIO(data))
        except ValueError as error:
            return str(error)

    assert in_child(load) == 0
