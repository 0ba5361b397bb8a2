import random

import pytest

import paddle
from paddle import reader


def counting(*bounds):
    return lambda: iter(range(*bounds))


def failing():
    yield 1
    raise KeyError("no second sample")


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (reader.cache(counting(3)), [0, 1, 2]),
        (reader.map_readers(max, counting(3), counting(2, -1, -1)), [2, 1, 2]),
        (reader.chain(counting(2), counting(1)), [0, 1, 0]),
        (reader.firstn(counting(9), 2), [0, 1]),
        (reader.compose(lambda: [(1, 2)], counting(1)), [(1, 2, 0)]),
        (reader.compose(counting(1), counting(5), check_alignment=False), [(0, 0)]),
        (reader.buffered(counting(5), 2), [0, 1, 2, 3, 4]),
        (reader.xmap_readers(abs, counting(-2, 2), 2, 3, order=True), [2, 1, 0, 1]),
        (reader.multiprocess_reader([counting(1), counting(5, 8)]), [0, 5, 6, 7]),
        (paddle.batch(reader.firstn(counting(9), 3), 2), [[0, 1], [2]]),
    ],
)
def test_each_pass_gives_the_samples(made, expected):
    assert list(made()) == list(made()) == expected


def test_a_shuffle_stays_within_its_buffer():
    random.seed(0)
    samples = list(reader.shuffle(counting(30), 20)())
    assert sorted(samples[:20]) + sorted(samples[20:]) == list(range(30)) != samples


def test_readers_of_different_lengths_do_not_compose():
    with pytest.raises(reader.ComposeNotAligned):
        list(reader.compose(counting(1), counting(2))())


@pytest.mark.parametrize(
    "made",
    [
        reader.buffered(failing, 4),
        reader.xmap_readers(abs, failing, 2, 4),
        reader.multiprocess_reader([failing]),
    ],
)
def test_an_exception_reaches_the_caller(made):
    with pytest.raises(KeyError, match="no second"):
        list(made())
