import numpy as np
import pytest

import paddle
from paddle import io


class Stream(io.IterableDataset):
    def __iter__(self):
        return iter(range(3))


def test_joining_datasets():
    joined = io.ConcatDataset([[0, 1], [], [2]])
    assert list(joined) == [0, 1, 2] and joined[-1] == 2
    assert io.ComposeDataset([[1, 2], [(3, 4), (5, 6)]])[1] == (2, 5, 6)
    assert list(io.ChainDataset([Stream(), Stream()])) == [0, 1, 2] * 2
    with pytest.raises(AssertionError, match="lengths"):
        io.ComposeDataset([[1], [1, 2]])


@pytest.mark.parametrize(
    ("lengths", "sizes"),
    [([3, 7], [3, 7]), ([0.33, 0.33, 0.34], [4, 3, 3]), ([0.0, 0.25, 0.75], [0, 3, 7])],
)
def test_random_split_partitions(lengths, sizes):
    parts = io.random_split(range(10), lengths)
    assert [len(part) for part in parts] == sizes
    assert sorted(x for part in parts for x in part) == list(range(10))


def test_random_split_refuses_other_totals():
    with pytest.raises(ValueError, match="sum to 10"):
        io.random_split(range(10), [3, 3])


@pytest.mark.parametrize(
    "sampler",
    [
        io.RandomSampler(range(30)),
        io.RandomSampler(range(30), True, 50),
        io.SubsetRandomSampler(range(5, 30)),
        io.WeightedRandomSampler([1.0] * 30, 20, False),
    ],
)
def test_the_seed_fixes_random_samplers(sampler):
    paddle.seed(1)
    first, second = list(sampler), list(sampler)
    paddle.seed(1)
    assert list(sampler) == first != second and len(first) == len(sampler)


def test_weights_are_chances():
    drawn = list(io.WeightedRandomSampler(paddle.to_tensor([0.0, 1.0, 3.0]), 4000))
    np.testing.assert_allclose(np.bincount(drawn) / 4000, [0, 0.25, 0.75], atol=0.03)
    with pytest.raises(AssertionError, match="positive weights"):
        list(io.WeightedRandomSampler([0, 1], 2, replacement=False))


def test_ranks_get_equal_shares():
    shares = [list(io.DistributedBatchSampler(range(10), 3, 3, rank)) for rank in range(3)]
    assert shares == [[[0, 1, 2], [9]], [[3, 4, 5], [0]], [[6, 7, 8], [1]]]
    shuffled = io.DistributedBatchSampler(range(6), 3, shuffle=True)
    assert [list(shuffled), list(shuffled)] == [[[5, 2, 1], [3, 0, 4]], [[2, 1, 4], [0, 3, 5]]]


def test_batches_of_a_reader():
    assert list(paddle.batch(lambda: range(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(paddle.batch(lambda: range(5), 2, drop_last=True)()) == [[0, 1], [2, 3]]


SHUFFLES = {
    "sampler": lambda: list(io.RandomSampler(range(50))),
    "weighted": lambda: list(io.WeightedRandomSampler([1] * 50, 20)),
    "loader": lambda: [x.item() for x in io.DataLoader(np.arange(50), shuffle=True)],
}


@pytest.mark.parametrize("seed", [np.random.seed, paddle.seed])
@pytest.mark.parametrize("name", SHUFFLES)
def test_either_seed_repeats_a_shuffle(name, seed):
    def two_passes(number):
        seed(number)
        return SHUFFLES[name](), SHUFFLES[name]()

    np.random.seed(9), paddle.seed(9)
    first, second = two_passes(1)
    assert first != second and two_passes(1) == (first, second) != two_passes(2)


def test_a_shuffle_after_numpys_seed_is_numpys_permutation():
    np.random.seed(4)
    assert SHUFFLES["sampler"]() == np.random.RandomState(4).permutation(50).tolist()


def test_our_seed_does_not_disturb_numpys_numbers():
    np.random.seed(4)
    first = np.random.randn()
    paddle.seed(1)
    assert [first, *np.random.randn(2)] == np.random.RandomState(4).randn(3).tolist()


def test_a_trainer_can_have_batches_joined():
    for kind in (paddle.io.BatchSampler, paddle.io.DistributedBatchSampler):
        sampler = kind(range(5), batch_size=2)
        sampler._acc_steps = 2
        assert (list(sampler), len(sampler)) == ([[0, 1, 2, 3], [4]], 2)
