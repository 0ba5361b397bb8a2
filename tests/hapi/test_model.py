import os
import sys
from unittest import mock

import numpy as np
import pytest

import paddle
from paddle import callbacks, nn

X = np.random.default_rng(0).standard_normal((20, 4), "float32")
Y = (X[:, :1] > 0).astype("int64")
DATA = paddle.io.TensorDataset([X, Y])
QUIET = {"batch_size": 8, "verbose": 0}


@pytest.fixture(params=["eager", "static"])
def each_mode(request):
    if request.param == "static":
        paddle.enable_static()


def new_model(rate=0.1, amp=None, kind=paddle.optimizer.Adam, classes=2):
    net = nn.Linear(4, classes, weight_attr=nn.initializer.Constant(0.0))
    model = paddle.Model(net)
    optimizer = kind(rate, parameters=net.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy(), amp)
    return model


def predictions(model):
    return model.predict(DATA, stack_outputs=True, **QUIET)[0]


@pytest.mark.parametrize("amp", [None, "O1", {"level": "O2", "dtype": "bfloat16"}])
def test_fit_learns(each_mode, amp):
    model = new_model(amp=amp)
    model.fit(DATA, epochs=8, **QUIET)
    result = model.evaluate(DATA, **QUIET)
    assert result["acc"] >= 0.9 and result["loss"][0] < 0.3
    assert (predictions(model).argmax(1) == Y[:, 0]).mean() == result["acc"]


def test_the_evaluation_loss_covers_all_samples(each_mode):
    model = new_model()
    model.train_batch([X], [Y])
    (loss,), (accuracy,) = model.eval_batch(X, Y)
    assert model.evaluate(DATA, **QUIET) == {"loss": [pytest.approx(loss)], "acc": accuracy}


def test_training_resumes_from_a_checkpoint(each_mode, tmp_path):
    whole, resumed = (new_model(paddle.optimizer.lr.StepDecay(0.1, 2)) for _ in range(2))
    whole.fit(DATA, epochs=2, shuffle=False, save_dir=tmp_path, **QUIET)
    resumed.load(tmp_path / "0")
    resumed.fit(DATA, shuffle=False, **QUIET)
    np.testing.assert_allclose(predictions(resumed), predictions(whole), rtol=1e-5)
    assert len(os.listdir(tmp_path)) == 6
    with pytest.raises(ValueError, match="skip_mismatch"):
        new_model(classes=3).load(tmp_path / "final")


def test_accumulated_gradients_are_applied_by_the_end_of_an_epoch():
    parts, whole = (
        new_model(0.1, kind=paddle.optimizer.SGD),
        new_model(0.2, kind=paddle.optimizer.SGD),
    )
    parts.fit(DATA, batch_size=10, verbose=0, accumulate_grad_batches=3)
    whole.train_batch(X, Y)
    np.testing.assert_allclose(predictions(parts), predictions(whole), atol=1e-6)


def test_events_and_num_iters():
    watcher = mock.Mock(callbacks.Callback)
    new_model().fit(DATA, DATA, num_iters=4, callbacks=[watcher], **QUIET)
    assert [call.args[0] for call in watcher.on_train_batch_end.mock_calls] == [0, 1, 2, 0]
    assert watcher.on_eval_end.call_count == watcher.on_epoch_end.call_count == 2


@pytest.mark.parametrize(("verbose", "shown"), [(1, "100%|"), (2, "step 3/3 - loss: ")])
def test_progress_is_shown(verbose, shown, capsys):
    new_model().fit(DATA, batch_size=8, verbose=verbose)
    printed = capsys.readouterr().out
    assert shown in printed and "acc: " in printed


def test_early_stopping_keeps_the_best_model(tmp_path):
    stopper = callbacks.EarlyStopping(patience=2, verbose=0)
    new_model(0.0).fit(DATA, DATA, epochs=9, save_dir=tmp_path, callbacks=stopper, **QUIET)
    assert stopper.stopped_epoch == 2 and (tmp_path / "best_model.pdparams").exists()


def test_the_rate_falls_on_a_plateau():
    model, rates = new_model(1.0), []
    reducer = callbacks.ReduceLROnPlateau(factor=0.5, patience=1, cooldown=1, min_lr=0.3, verbose=0)
    reducer.set_model(model)
    for loss in 3, 2, 2, 2, 2, 2, 2:
        reducer.on_eval_end({"loss": [loss]})
        rates.append(model._optimizer.get_lr())
    assert rates == [1, 1, 0.5, 0.5, 0.3, 0.3, 0.3]


def test_loggers_use_their_libraries(monkeypatch):
    monkeypatch.setitem(sys.modules, "visualdl", visualdl := mock.Mock())
    monkeypatch.setitem(sys.modules, "wandb", wandb := mock.Mock(run=None))
    loggers = [callbacks.VisualDL("logs"), callbacks.WandbCallback("project")]
    new_model().fit(DATA, DATA, callbacks=loggers, **QUIET)
    writer, run = visualdl.LogWriter.return_value, wandb.init.return_value
    tags = [call.kwargs["tag"] for call in writer.add_scalar.mock_calls]
    assert tags == ["train/loss", "train/acc"] * 3 + ["eval/loss", "eval/acc"]
    assert set(run.log.call_args.args[0]) == {"eval/loss", "eval/acc", "eval/step"}
    assert writer.close.call_count == run.finish.call_count == 1


def test_summary_and_flops(each_mode, capsys):
    layers = nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.MaxPool2D(2), nn.Flatten(), nn.Linear(36, 5)
    net = nn.Sequential(*layers)
    layers[1].eval()
    assert paddle.summary(net, (-1, 2, 8, 8)) == {"total_params": 277, "trainable_params": 269}
    assert "[1, 4, 3, 3]" in capsys.readouterr().out
    assert paddle.flops(net, [1, 2, 8, 8], print_detail=True) == 3204
    assert net.training and not layers[1].training and not net._forward_post_hooks
    assert not paddle.static.default_main_program().ops


def test_flops_of_other_layers():
    def count(layer, inputs, output):
        layer.total_ops += 7

    assert paddle.flops(nn.Tanh(), [2], {nn.Tanh: count}) == 7
    assert paddle.flops(nn.Conv2DTranspose(4, 6, 3), [2, 4, 8, 8]) == 44400
    assert paddle.flops(nn.AdaptiveAvgPool2D(3), [2, 4, 8, 8]) == 360
