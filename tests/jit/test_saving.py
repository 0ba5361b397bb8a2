import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

import paddle
from paddle import nn, ops
from paddle.static import InputSpec

close = np.testing.assert_allclose
ANY = [InputSpec([None, 4])]


@pytest.fixture
def again(tmp_path):
    def save_and_load(model, input_spec=ANY, **options):
        paddle.jit.save(model, tmp_path / "m", input_spec, **options)
        return paddle.jit.load(tmp_path / "m")

    return save_and_load


@pytest.fixture
def register():
    before = set(ops.TABLE)
    yield paddle.register_op
    for name in set(ops.TABLE) - before:
        del ops.TABLE[name]


def counterpart(loaded, tensor):
    """A loaded parameter's name is the original's with a suffix."""
    return next(x for x in loaded.parameters() if x.name.startswith(f"{tensor.name}_"))


def network():
    return nn.Sequential(
        nn.Linear(4, 8), nn.BatchNorm1D(8), nn.Dropout(), nn.GELU(), nn.Linear(8, 2)
    )


def test_it_runs_compiled_and_trains_as_the_original_does(again):
    net = network()
    net[0].weight.stop_gradient = True
    loaded = again(net)
    assert list(loaded.state_dict()) == [f"param_{n}" for n in range(8)]
    assert counterpart(loaded, net[0].weight).stop_gradient
    counterpart(loaded, net[0].weight).stop_gradient = net[0].weight.stop_gradient = False
    grads = []
    for model in net.eval(), loaded:
        x = paddle.to_tensor(np.arange(12.0, dtype="f").reshape(3, 4), stop_gradient=False)
        model(x).square().sum().backward()
        paddle.optimizer.SGD(0.001, model.parameters()).step()
        grads.append(x.grad)
    close(*grads, rtol=1e-4, atol=1e-5)
    x = paddle.randn([5, 4])
    close(loaded(x), net(x), rtol=1e-4, atol=1e-5)
    assert loaded._compiled.main_program.nodes


def test_it_nests_is_copied_and_is_saved_again(again):
    outer, x = nn.Sequential(again(network()), nn.Linear(2, 1)), paddle.randn([3, 4])
    expected = outer(x)
    for twin in again(outer), copy.deepcopy(outer), pickle.loads(pickle.dumps(outer)):
        close(twin(x), expected, rtol=1e-5, atol=1e-6)
    twin = copy.deepcopy(outer)
    twin[0].param_0.set_value(paddle.ones([8]))
    assert not np.allclose(twin(x), expected)
    close(paddle.jit.to_static(outer, full_graph=True)(x), expected, rtol=1e-5, atol=1e-6)
    close(again(outer[0], None)(x), outer[0](x))


def test_it_runs_in_a_fresh_process(tmp_path):
    net = network().eval()
    paddle.jit.save(net, tmp_path / "m", ANY)
    code = "import paddle; print(paddle.jit.load('m')(paddle.ones([1, 4])).sum().item())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    close(float(printed), net(paddle.ones([1, 4])).sum(), rtol=1e-5)


def test_nests_are_flat_with_dicts_in_the_order_of_their_keys(again):
    def f(x, more, factor):
        return {"z": x * factor, "a": (more["q"] - more["b"], x.shape[0], "text")}

    loaded = again(f, [*ANY, {"q": InputSpec([]), "b": InputSpec([])}, 3])
    x, q, b = paddle.ones([2, 4]), paddle.to_tensor(5.0), paddle.to_tensor(1.0)
    for results in loaded(x, b, q), loaded(x, {"q": q, "b": b}), loaded(q=q, b=b, x=x):
        assert [y.sum().item() for y in results] == [4, 2, 24]
    for wrong in (x,), (x[0], b, q), (x.astype("float64"), b, q):
        with pytest.raises(ValueError, match="the loaded model got"):
            loaded(*wrong)


def test_branches_loops_and_sizes_that_depend_on_data(again):
    control = paddle.static.nn

    def f(x):
        y = control.cond(x.sum() > 0, lambda: x[x > 0].reshape([-1, 1]), lambda: x[::2, :1] * 2)
        (y,) = control.while_loop(
            lambda y: paddle.shape(y)[0] < 9,
            lambda y: [paddle.concat([y, x[:, :1] + y.sum()])],
            [y],
        )
        return y[1:].flatten(), paddle.nn.functional.interpolate(x[None], scale_factor=1.5)

    loaded = again(again(f), None)
    for x in paddle.rand([1, 4]), -paddle.rand([3, 4]):
        for got, expected in zip(loaded(x), f(x), strict=True):
            close(got, expected, rtol=1e-5)


def test_state_lasts_from_run_to_run_and_random_numbers_are_fresh(again):
    class Counter(nn.Layer):
        def forward(self, x):
            self.calls += 1
            return self.calls, x + paddle.rand([4])

    net = Counter()
    net.register_buffer("calls", paddle.zeros([], "int64"))
    loaded = again(net)
    (first, a), (second, b) = (loaded(paddle.zeros([1, 4])) for _ in range(2))
    assert (first.item(), second.item(), net.calls.item()) == (1, 2, 0) and not a.equal_all(b)


@pytest.mark.parametrize("dtype", ["bool", "uint64", "bfloat16", "float16", "complex128"])
def test_tensors_and_constants_of_any_dtype(again, dtype):
    held = paddle.to_tensor([[0, 1], [2, 3]]).astype(dtype).T
    loaded = again(lambda: (held, paddle.to_tensor([1, 0], dtype), held[:0]), [])
    got = loaded()
    assert [y.tolist() for y in got] == [held.tolist(), [1, 0], []] and got[0].dtype == held.dtype


def test_the_default_dtype_of_the_loading_process_does_not_matter(again, tmp_path):
    again(lambda n: n / 2, [InputSpec([1], "int64")])
    paddle.set_default_dtype("float64")
    assert paddle.jit.load(tmp_path / "m")(paddle.to_tensor([1])).dtype == paddle.float32


def test_other_methods_and_chosen_outputs(again):
    a, b = paddle.ones([4]), paddle.full([4], 2.0)

    class Two(nn.Layer):
        def forward(self, x):
            return x + a, x.sum()

        @paddle.jit.to_static(input_spec=ANY)
        def doubled(self, x):
            return x * b

    x = paddle.ones([1, 4])
    loaded = again(again(Two()), None)
    assert loaded.doubled(x).tolist() == loaded(x)[0].tolist() == [[2] * 4]
    assert again(Two(), output_spec=[1])(x).item() == 4
    assert again(Two(), output_spec=[Two()(x)[0]])(x).shape == [1, 4]


def test_composites_are_expanded_and_kernels_are_named(again, register, tmp_path):
    twice = register("saved_twice", kernel=lambda xp, x: x * 2, elementwise=True)
    more = register("saved_more", composition=lambda x, *, by: (twice(x) + by, x))
    again(lambda x: more(x, by=1)[0])
    del ops.TABLE["saved_more"]
    assert paddle.jit.load(tmp_path / "m")(paddle.ones([1, 4])).tolist() == [[3] * 4]
    del ops.TABLE["saved_twice"]
    with pytest.raises(ValueError, match=r"\['saved_twice'\]; call paddle.register_op"):
        paddle.jit.load(tmp_path / "m")


def test_a_pylayer_keeps_its_forward_and_refuses_its_gradient(again):
    class Round(paddle.autograd.PyLayer):
        forward = staticmethod(lambda ctx, x: x.round())
        backward = staticmethod(lambda ctx, g: g)

    class Net(nn.Sequential):
        def forward(self, x):
            return self[1](Round.apply(self[0](x)))

    net, x = Net(nn.Linear(4, 4), nn.Linear(4, 1)), paddle.randn([2, 4])
    loaded = again(net)
    close(loaded(x), net(x), rtol=1e-5, atol=1e-6)
    with pytest.raises(ValueError, match="gradient of a PyLayer"):
        loaded(x).sum().backward()
    for parameter in net[0].parameters():
        counterpart(loaded, parameter).stop_gradient = True
    loaded.clear_gradients()
    loaded(x).sum().backward()
    assert counterpart(loaded, net[1].bias).grad.tolist() == [2]


def test_detached_parts_stay_detached(again):
    def f(x):
        with paddle.no_grad():
            y = x * 5
        return y + x.detach() * 3 + x

    x = paddle.to_tensor([[1.0] * 4], stop_gradient=False)
    again(f)(x).sum().backward()
    assert x.grad.tolist() == [[1] * 4]


def test_callbacks_are_refused_and_nothing_is_written(again, tmp_path):
    def f(x):
        return ops.host_call(x, function=np.modf, results=[((1, 4), paddle.float32)])[0]

    with pytest.raises(ValueError, match=r"py_func.*test_saving\.py"):
        again(f)
    assert not list(tmp_path.iterdir())


def test_python_branches_and_loops_on_tensors_and_on_unknown_sizes(again):
    class Net(nn.Layer):
        def forward(self, x):
            y = x * 2 if x.shape[0] == 1 else x * 3
            if x.sum() < 0:
                return -y
            for n in range(x.shape[0]):
                y = y + x[n]
            return y

    loaded = again(paddle.jit.to_static(Net()))
    for x in paddle.rand([1, 4]), paddle.rand([3, 4]), -paddle.rand([2, 4]):
        close(loaded(x), Net()(x), rtol=1e-5)


def test_an_assert_is_kept(again):
    def f(x):
        assert x.shape[0] % 2 == 0, "an odd {batch}"
        if x.min() < 0:
            raise ValueError("negative")
        return x + 1

    loaded = again(again(f), None)
    assert loaded(paddle.ones([2, 4])).sum() == 16
    with pytest.raises(AssertionError, match=r"an odd \{batch\}"):
        loaded(paddle.ones([3, 4]))
    with pytest.raises(ValueError, match="negative"):
        loaded(-paddle.ones([2, 4]))


@paddle.jit.not_to_static
def add_if_alike(x, y):
    return x + y if x.shape == y.shape else y


def with_a_shortcut(x):
    return add_if_alike(x, nn.functional.conv2d(x, paddle.ones([1, 1, 3, 3]), padding="same"))


def as_a_square(x):
    tokens = x.flatten(2)
    return tokens.reshape([-1, int(tokens.shape[2] ** 0.5)])


def tiles_in_a_branch(x):
    rows = paddle.ceil(paddle.shape(x)[2] / 2).astype("int32")
    tiles = x.flatten().reshape([-1, rows])
    if x.sum() > 0:
        tiles = tiles.transpose([1, 0]).transpose([1, 0]) * 2
    return tiles


@pytest.mark.parametrize("function", [with_a_shortcut, as_a_square, tiles_in_a_branch])
def test_maths_on_unknown_image_sizes_is_saved(function, again):
    x = paddle.arange(32.0).reshape([2, 1, 4, 4])
    assert again(function, [InputSpec([None, 1, None, None])])(x).tolist() == function(x).tolist()


def test_prints_without_tensors_are_left_out(again, capsys):
    def chatty(x):
        print("got", x.shape, file=sys.stderr)
        return x * 2

    assert again(chatty)(paddle.ones([1, 4])).sum() == 8
    assert capsys.readouterr() == ("", "")
    with pytest.raises(ValueError, match="calls back into Python with print"):
        again(lambda x: print(x) or x)


def test_fixed_sizes_that_nothing_depends_on_may_be_others(again, tmp_path):
    class Net(nn.Sequential):
        def forward(self, x, scale):
            y = nn.functional.interpolate(self[0](x), scale_factor=2, mode="bilinear")
            if y.mean() > 0:
                y = y * 2
            return y.reshape([x.shape[0], -1]) * scale

    net, specs = Net(nn.Conv2D(3, 2, 3)), [InputSpec([1, 3, 8, 8]), InputSpec([1, 1])]
    x, scale = paddle.randn([4, 3, 6, 5]), paddle.rand([4, 1])
    loaded = again(again(net, specs), None)
    close(loaded(x, scale), net(x, scale), rtol=1e-4, atol=1e-5)
    assert loaded._input_spec()[0].shape == (1, 3, 8, 8)
    with pytest.raises(ValueError, match="the loaded model got"):
        loaded(x[:, :2], scale)
    predictor = paddle.inference.create_predictor(paddle.inference.Config(tmp_path / "m"))
    assert predictor.get_input_handle("x").shape() == [1, 3, 8, 8]
    close(predictor.run([x, scale])[0], net(x, scale), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * {2: 5}.get(x.shape[0], 3),
        lambda x: x.squeeze(),
        lambda x: paddle.concat([x[n] * n for n in range(len(x))]),
        paddle.jit.not_to_static(lambda x: x * isinstance(x.shape[0], int)),
    ],
)
def test_a_fixed_size_that_the_recording_depends_on_is_enforced(again, function):
    loaded, x = again(function, [InputSpec([2, 4])]), paddle.rand([2, 4])
    close(loaded(x), function(x))
    with pytest.raises(ValueError, match=r"expected InputSpec\(shape=\(2, 4\)"):
        loaded(x[:1])
