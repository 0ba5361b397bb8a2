import numpy as np
import pytest

import paddle
from paddle import nn, static

X = np.arange(8, dtype="float32").reshape(4, 2)


@pytest.fixture
def trained():
    paddle.enable_static()
    x, label = static.data("x", [None, 2]), static.data("label", [None, 1])
    hidden = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3), nn.Dropout())(x)
    y = nn.Linear(3, 1)(hidden)
    loss = (y - label).square().mean()
    test = static.default_main_program().clone(for_test=True)
    paddle.optimizer.Adam(0.1).minimize(loss)
    exe = static.Executor()
    exe.run(static.default_startup_program())
    exe.run(feed={"x": X, "label": X[:, :1]})
    return exe, x, hidden, y, loss, exe.run(test, {"x": X}, [y])[0]


def test_an_inference_model_is_pruned_and_in_test_mode(trained, tmp_path):
    exe, x, hidden, y, loss, expected = trained
    static.save_inference_model(tmp_path / "m", [x], [y], exe)
    with static.scope_guard(static.Scope()):
        program, feeds, fetches = static.load_inference_model(tmp_path / "m", exe)
        assert feeds == ["x"] and fetches[0].shape == [-1, 1]
        for fetch in fetches, "fetch_name_0":
            np.testing.assert_allclose(exe.run(program, {"x": X}, fetch)[0], expected, 1e-5)
    with pytest.raises(ValueError, match=r"need \['label'\]"):
        static.save_inference_model(tmp_path / "m", [x], [loss], exe)
    static.save_inference_model(tmp_path / "head", hidden, y * 2, exe)
    program, (feed,), _ = static.load_inference_model(tmp_path / "head", exe)
    assert len(program.all_parameters()) == 2 and program.feeds[feed].shape == [-1, 3]
    paddle.disable_static()
    np.testing.assert_allclose(paddle.jit.load(tmp_path / "m")(X), expected, 1e-5)


def test_programs_and_variables_as_bytes(trained, tmp_path):
    exe, x, _, y, _, expected = trained
    normal = static.normalize_program(static.default_main_program(), [x], [y])
    np.testing.assert_allclose(exe.run(normal, {"x": X}, [y])[0], expected, 1e-5)
    static.save_to_file(tmp_path / "text", static.serialize_program([x], [y]))
    text, data = static.load_from_file(tmp_path / "text"), static.serialize_persistables(x, y, exe)
    with static.scope_guard(static.Scope()):
        program = static.deserialize_persistables(static.deserialize_program(text), data, exe)
        other, *_ = static.load_inference_model(
            None, exe, model_filename=text, params_filename=data
        )
        for each in program, other:
            np.testing.assert_allclose(exe.run(each, {"x": X}, "fetch_name_0")[0], expected, 1e-5)


def test_two_loaded_models_do_not_share_variables_of_one_name(tmp_path):
    for n in 1, 2:
        layer = nn.Linear(2, 1, nn.initializer.Constant(n))
        paddle.jit.save(layer, tmp_path / str(n), [static.InputSpec([None, 2], name="weight")])
    paddle.enable_static()
    exe = static.Executor()
    models = [static.load_inference_model(tmp_path / name, exe) for name in "12"]
    assert [exe.run(p, {"weight": X[:1]}, fetch)[0].item() for p, _, fetch in models] == [1, 2]


def test_training_resumes_from_a_checkpoint(trained, tmp_path):
    exe, *_, loss, _ = trained
    main = static.default_main_program()

    def next_losses():
        paddle.seed(1)
        return [exe.run(main, {"x": X, "label": X[:, :1]}, [loss])[0] for _ in range(3)]

    static.save(main, tmp_path / "c")
    expected = next_losses()
    with static.scope_guard(static.Scope()):
        static.load(main, tmp_path / "c", exe)
        assert next_losses() == expected
    state = static.load_program_state(tmp_path / "c.pdparams")
    static.set_program_state(main, state)
    assert next_losses() == expected
    name = main.all_parameters()[0].name
    with pytest.raises(ValueError, match=name):
        static.set_program_state(main, {name: np.zeros(7, "float32")})
    with pytest.warns(UserWarning, match="stranger"):
        static.set_program_state(main, {"stranger": X})


def test_save_and_load_take_a_whole_program(tmp_path):
    paddle.enable_static()
    hidden = nn.Linear(2, 3)(static.data("x", [None, 2]))
    hidden.name = "hidden"
    loss = hidden.square().mean()
    main, exe = static.default_main_program(), static.Executor()
    exe.run(static.default_startup_program())
    expected = exe.run(main, {"x": X}, [hidden, loss])
    paddle.save(main, tmp_path / "main.pdmodel")
    paddle.save(main.state_dict(), tmp_path / "main.pdparams")
    with static.scope_guard(static.Scope()):
        loaded = paddle.load(tmp_path / "main.pdmodel")
        loaded.set_state_dict(paddle.load(tmp_path / "main.pdparams"))
        found = exe.run(loaded, {"x": X}, ["hidden", "fetch_name_0"])
    for got, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(got, wanted, 1e-6)
    paddle.optimizer.SGD().minimize(loss)
    with pytest.raises(ValueError, match="learning rate"):
        paddle.save(main, tmp_path / "main.pdmodel")


def test_a_saved_startup_program_fills_an_empty_scope(tmp_path):
    paddle.enable_static()
    layer = nn.Linear(2, 3, bias_attr=nn.initializer.Constant(2))
    paddle.save(static.default_startup_program(), tmp_path / "startup")
    static.Executor().run(paddle.load(tmp_path / "startup"))
    assert (
        np.array(static.global_scope().find_var(layer.bias.name).get_tensor()).tolist() == [2] * 3
    )
