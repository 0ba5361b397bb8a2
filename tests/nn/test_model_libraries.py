"""What model libraries written for Paddle rely on."""

import importlib
from functools import partial

import pytest

import paddle
from paddle import nn


def test_names_are_where_paddle_has_them():
    assert nn.layer.Linear is nn.Linear
    assert nn.Layer()._helper.get_default_dtype() == "float32"
    assert len(nn.layer.transformer._convert_param_attr_to_list(None, 2)) == 2
    assert paddle.framework.async_save is paddle.async_save
    assert paddle.framework._current_expected_place() == paddle.ones([1]).place


def test_a_new_parameter_takes_the_shape_of_its_assign():
    with pytest.warns(UserWarning, match=r"shape \[2\] of its Assign, not \[1\]"):
        p = paddle.create_parameter([1], "float32", attr=nn.initializer.Assign([1, 2]))
    assert p.tolist() == [1, 2]


def test_softmax_in_place_leaves_a_tensor_of_another_dtype_alone():
    x = paddle.zeros([2])
    assert nn.functional.softmax_(x, dtype="float64").tolist() == [0.5, 0.5]
    assert (x.dtype, x.tolist()) == (paddle.float32, [0, 0])


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("nn.layer.common", "Fold Unfold"),
        ("nn.functional.common", "fold unfold class_center_sample"),
        ("tensor.manipulation", "transpose"),
        ("tensor.linalg", "bincount histogram histogram_bin_edges histogramdd"),
    ],
)
def test_functions_are_in_paddles_modules(module, names):
    home, parent = (
        importlib.import_module(f"paddle.{x}") for x in (module, module.rpartition(".")[0])
    )
    assert all(getattr(home, name) is getattr(parent, name) for name in names.split())


def test_a_training_loop_can_ask_about_the_job():
    fleet, optimizer = paddle.distributed.fleet, paddle.optimizer.SGD()
    assert not isinstance(optimizer, fleet.Fleet)
    assert fleet.Fleet().worker_num() == 1
    helper = paddle.distributed.parallel.parallel_helper
    assert helper._is_parallel_ctx_initialized() == paddle.distributed.is_initialized()


@pytest.mark.parametrize("wrap", [lambda layer: layer, paddle.jit.to_static])
def test_an_activations_options_can_be_read_and_set(wrap):
    layer, x = wrap(nn.LeakyReLU(0.5)), paddle.to_tensor([-4.0])
    assert (layer._negative_slope, layer(x).item()) == (0.5, -2)
    layer._negative_slope = 0.25
    assert layer(x).item() == -1
    assert "negative_slope=0.25" in repr(layer)


@pytest.mark.parametrize("wrap", [lambda f: f, partial(paddle.jit.to_static, full_graph=True)])
def test_concat_takes_scalars_as_vectors(wrap):
    @wrap
    def pad_by_half(x):
        half = paddle.shape(x)[2] // 2
        return nn.functional.pad(x, paddle.concat([half, half + 1]), data_format="NCL")

    assert pad_by_half(paddle.ones([1, 1, 2])).tolist() == [[[0, 1, 1, 0, 0]]]
    x = paddle.to_tensor(3.0, stop_gradient=False)
    joined = paddle.concat([x, paddle.ones([2]), x * x])
    assert (joined.tolist(), paddle.grad(joined.sum(), x)[0].tolist()) == ([3, 1, 1, 9], 7)
    with pytest.raises(ValueError, match="concat"):
        paddle.concat([x, paddle.ones([1, 1])])


@pytest.mark.parametrize("axis", [1, -1])
def test_the_legacy_argsort_gives_elements_and_positions(axis):
    x = paddle.to_tensor([[2.0, 9.0, 4.0]], stop_gradient=False)
    ordered, positions = paddle._legacy_C_ops.argsort(x, "axis", axis, "descending", True)
    assert (ordered.tolist(), positions.tolist()) == ([[9, 4, 2]], [[1, 2, 0]])
    assert paddle.grad(ordered[0, 0], x)[0].tolist() == [[0, 1, 0]]


def test_private_tensor_methods():
    x, alias = paddle.ones([3]), paddle.zeros([1])
    copy = x._copy_to(paddle.CPUPlace(), True)
    x._share_buffer_to(alias)
    x._slice(1, 3).zero_()
    assert alias.tolist() == [1, 0, 0] and copy.tolist() == [1, 1, 1] and x._numel() == 3
    assert x._md5sum() == alias._md5sum() != copy._md5sum()
    assert x._to("cpu", "int32").dtype is paddle.int32


def test_a_layer_helper_makes_parameters_and_refuses_legacy_ops():
    from paddle.common_ops_import import LayerHelper, ParamAttr

    helper = LayerHelper("shift", x=None)
    assert helper.create_parameter(ParamAttr(), [2], is_bias=True).tolist() == [0, 0]
    with pytest.raises(NotImplementedError, match=r"shift: .*register_op"):
        helper.append_op(type="shift")


def test_private_seeds_and_modes(tmp_path):
    from paddle.nn.layer.layers import in_declarative_mode

    paddle.base.core.default_cpu_generator().manual_seed(3)
    assert paddle.get_rng_state() == [(3, 0)]
    paddle.framework.random._manual_program_seed(4)
    assert paddle.static.default_startup_program().random_seed == 4
    path, spec = str(tmp_path / "f"), paddle.static.InputSpec([])
    paddle.jit.save(lambda x: x + int(in_declarative_mode()), path, [spec])
    assert paddle.jit.load(path)(paddle.zeros([])) == 1 and not in_declarative_mode()
