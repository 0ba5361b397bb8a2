import argparse
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "tools" / "bench"))

import decoding
import decoding_paddle
import serving
from decoding_models import DecodingBuilder, multiplied_weights
from engines import Side, chosen, contest, error, speedups
from harness import Worker, with_means
from models import Nothing
from serving_models import SERVED, ServingBuilder
from workloads import Model

TINY = Model("cached_llama", 1, (50, 32, 4, 2, 48, 2), trains=False)


def test_the_error_is_that_of_the_worst_output():
    expected = [np.array([-2.0, 2.0]), np.array([0.0, 2.0])]
    assert error([expected[0] + 1, expected[1] + 0.1], expected) == pytest.approx(0.5)
    assert error([expected[0], expected[1][None]], expected) == np.inf
    assert np.isnan(error([expected[0], expected[1] * np.nan], expected))


def test_a_side_is_compared_with_the_fastest_peer_of_a_precision():
    ours, half = Side("Twinblade", "", ""), Side("Twinblade", "", "", "bfloat16")
    seconds = {ours: 2, half: 1, Side("A", "", ""): 4, Side("B", "", ""): 3}
    assert speedups(seconds) == {ours: 1.5}
    assert speedups(seconds, "float32") == {ours: 1.5, half: 3}


def test_a_row_with_a_gap_has_no_mean():
    columns = with_means({"a": {"x": 1, "y": 5}, "b": {"x": 4}})
    assert columns["geometric mean"] == {"x": pytest.approx(2)}


def test_sides_are_chosen_by_name_and_precision():
    options = argparse.Namespace(sides=["OpenVINO", "llama.cpp"], precisions=["int8"])
    assert [str(side) for side in chosen(serving.SIDES, options)] == ["OpenVINO, int8"]


def test_the_work_of_resnet_is_the_published_one():
    _, [(multiply_adds, weights)] = serving.work(SERVED["ResNet-50"], 1)
    assert multiply_adds == pytest.approx(4.09e9, rel=0.01)
    assert weights == pytest.approx(25.5e6, rel=0.01)


def test_no_changing_shape_repeats():
    task = ServingBuilder(SERVED["OCR-rec"]._replace(sizes=()), Nothing()).build()
    shapes = [x.shape for (x,) in task.batches]
    assert len(set(shapes)) == len(shapes) > 30


def test_a_token_is_multiplied_by_the_weights_that_are_counted():
    builder = DecodingBuilder(TINY, Nothing())
    builder.build()
    embeddings = 50 * 32
    assert multiplied_weights(TINY) == builder.draws.elements - embeddings


def test_decoding_with_the_cache_gives_the_logits_of_the_whole_text():
    logits, tokens = decoding_paddle.eager(TINY, "float32"), np.array([[3, 1, 4, 1, 5]])
    (whole,) = logits(tokens, np.arange(5))
    logits(tokens[:, :3], np.arange(3))
    logits(tokens[:, 3:4], np.array([3]))
    np.testing.assert_allclose(logits(tokens[:, 4:], np.array([4]))[0], whole, atol=1e-5)


def test_a_side_that_stops_or_disagrees_is_a_fault(tmp_path):
    def new_worker(name, *command):
        return Worker(name, sys.executable, str(tmp_path), tmp_path, *command)

    right = Side("right", "decoding_paddle", "eager")
    rough, broken = right._replace(precision="bfloat16"), right._replace(name="x", function="none")
    bounds, batches = {"float32": 0, "bfloat16": 1e-5}, decoding.texts(TINY, 1)
    reference = right._replace(name="reference")
    with contest(TINY, batches, reference, [right, rough, broken], bounds, new_worker) as started:
        assert list(started.time_next(1, 2)) == [right, rough]
    assert started.errors[right] == 0
    assert [fault.split()[2] for fault in started.faults] == ["differs", "stopped"]
