"""Viterbi decoding, against trying every sequence of tags."""

import itertools

import numpy as np
import pytest

import paddle

RANDOM = np.random.default_rng(0)
POTENTIALS, MOVES = RANDOM.normal(size=(3, 5, 3)), RANDOM.normal(size=(3, 3))


def best(potentials, has_ends):
    def score(tags):
        ends = MOVES[-1, tags[0]] + MOVES[-2, tags[-1]]
        inner = potentials[range(len(tags)), tags].sum() + MOVES[tags[:-1], tags[1:]].sum()
        return inner + has_ends * ends

    ways = map(list, itertools.product(range(3), repeat=len(potentials)))
    return max((score(tags), tags) for tags in ways)


@pytest.mark.parametrize("has_ends", [False, True])
def test_the_best_tags_in_eager_mode_and_in_a_program_of_any_length(has_ends):
    with paddle.static.program_guard(program := paddle.static.Program()):
        x, n = (
            paddle.static.data("x", [-1, -1, 3], "float64"),
            paddle.static.data("n", [-1], "int64"),
        )
        fetched = paddle.text.viterbi_decode(x, paddle.to_tensor(MOVES), n, has_ends)
    decoder = paddle.text.ViterbiDecoder(paddle.to_tensor(MOVES), has_ends)
    for lengths in np.array([[4, 1, 3], [5, 5, 2], [1, 1, 1]]):
        expected = [best(row[:end], has_ends) for row, end in zip(POTENTIALS, lengths, strict=True)]
        padded = [tags + [0] * (max(lengths) - len(tags)) for _, tags in expected]
        for scores, paths in (
            decoder(paddle.to_tensor(POTENTIALS), paddle.to_tensor(lengths)),
            paddle.static.Executor().run(program, {"x": POTENTIALS, "n": lengths}, fetched),
        ):
            np.testing.assert_allclose(scores, [score for score, _ in expected])
            assert paths.tolist() == padded


def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match=r"viterbi_decode: .* \[tags, tags\]"):
        paddle.text.viterbi_decode(paddle.ones([1, 2, 3]), paddle.ones([2, 2]), paddle.ones([1]))
