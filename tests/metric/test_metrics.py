import numpy as np
import pytest
from sklearn import metrics as reference

import paddle
from paddle import metric

RANDOM = np.random.default_rng(0)
SCORES, LABELS = RANDOM.random((40, 5), "float32"), RANDOM.integers(5, size=40)
TOP = [reference.top_k_accuracy_score(LABELS, SCORES, k=k) for k in (1, 3)]


@pytest.mark.parametrize("labels", [LABELS, LABELS[:, None], np.eye(5)[LABELS]])
def test_accuracy_adds_up(labels):
    accuracy = metric.Accuracy((1, 3))
    for part in slice(7), slice(7, None):
        accuracy.update(accuracy.compute(*map(paddle.to_tensor, (SCORES[part], labels[part]))))
    assert accuracy.accumulate() == pytest.approx(TOP)
    assert accuracy.name() == ["acc_top1", "acc_top3"]


def test_the_accuracy_function_in_both_modes():
    correct, total = paddle.zeros([1], "int32"), paddle.zeros([], "int64")
    share = metric.accuracy(paddle.to_tensor(SCORES), paddle.to_tensor(LABELS), 3, correct, total)
    assert share.item() == pytest.approx(TOP[1]) == correct.item() / total.item()
    paddle.enable_static()
    x, y = paddle.static.data("x", [None, 5]), paddle.static.data("y", [None], "int64")
    run = paddle.static.Executor().run
    assert run(None, {"x": SCORES, "y": LABELS}, [metric.accuracy(x, y)])[0] == pytest.approx(
        TOP[0]
    )


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        (metric.Precision(), lambda y, p: reference.precision_score(y, p >= 0.5)),
        (metric.Recall(), lambda y, p: reference.recall_score(y, p >= 0.5)),
        (metric.Auc(), reference.roc_auc_score),
        (metric.Auc("PR"), reference.average_precision_score),
    ],
)
def test_binary_metrics(measure, expected):
    chances, truth = SCORES[:, 0].round(1), LABELS % 2
    assert measure.accumulate() == 0
    measure.update(chances[:9, None], truth[:9, None])
    measure.update(paddle.to_tensor(np.stack([1 - chances, chances], 1)[9:]), truth[9:])
    assert measure.accumulate() == pytest.approx(expected(truth, chances))
    with pytest.raises(ValueError, match="40 labels"):
        measure.update(SCORES, truth)
