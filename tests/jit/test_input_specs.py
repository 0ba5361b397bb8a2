import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.static import InputSpec

close = np.testing.assert_allclose
A, B, C, D = (InputSpec([None, 2], name=name) for name in "abcd")


class Net(nn.Layer):
    """It reads `a` and `b`, the number of rows of `d`, and nothing of `c`."""

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 2)

    def forward(self, inputs):
        twice = inputs["a"] * 2
        return {"y": twice, "z": self.linear(inputs["b"]) + twice * inputs["d"].shape[0]}


def compiled():
    return paddle.jit.to_static(Net(), [{"b": B, "a": A, "c": C, "d": D}], full_graph=True)


def saved(tmp_path, *args, **options):
    paddle.jit.save(args[0], tmp_path / "m", *args[1:], **options)
    loaded = paddle.jit.load(tmp_path / "m")
    return loaded, [x.name for x in loaded._input_spec()]


def test_the_program_and_its_outputs_belong_together_before_and_after_a_call():
    net = compiled()
    for _ in range(2):
        program, outputs = net.forward.main_program, net.forward.outputs
        assert program is net.forward.concrete_program.main_program
        assert list(program.clone()._prune(targets=outputs).feeds) == ["a", "b", "d"]
        first = program.clone()._prune(outputs[:1])
        assert list(first.feeds) == ["a"] and not first.all_parameters() and len(first.ops) == 1
        assert list(program.feeds) == list("abcd")
        net({name: paddle.ones([3, 2]) for name in "abcd"})


def test_each_instance_and_mode_has_its_own_program():
    class Drops(nn.Layer):
        @paddle.jit.to_static(input_spec=[A])
        def forward(self, x):
            return x + 1 if self.training else x * 2

    one, other = Drops(), Drops()
    assert one.forward.main_program is one.forward.main_program is not other.forward.main_program
    one.eval()
    names = [[op.name() for op in x.forward.main_program.ops] for x in (one, other)]
    assert names == [["pd_op.multiply"], ["pd_op.add"]]


def test_a_pruned_program_runs_from_a_value_in_its_middle():
    paddle.enable_static()
    with paddle.static.program_guard(program := paddle.static.Program()):
        x, y = (paddle.static.data(name, [None, 2]) for name in "xy")
        middle = x.exp()
        result, spare = middle * 3, middle + y
    assert program._prune_with_input([middle], [result]) is program
    assert list(program.feeds) == [middle.name]
    run = paddle.static.Executor().run
    close(run(program, {middle.name: np.ones((4, 2), "float32")}, [result])[0], np.full((4, 2), 3))
    with pytest.raises(ValueError, match="another Program"):
        program._prune([spare])


@pytest.mark.parametrize(
    "given, names",
    [([{}], "abd"), ([], "abd"), ([{"a": A}], "abd"), ([{"c": C}], "abcd"), (None, "abcd")],
)
def test_an_input_that_is_left_out_is_saved_only_if_it_is_needed(tmp_path, given, names):
    net = compiled()
    loaded, found = saved(tmp_path, net, given)
    assert found == list(names)
    inputs = {name: paddle.rand([5 if name == "d" else 3, 2]) for name in "abcd"}
    close(loaded(*map(inputs.get, names))[1], net(inputs)["z"], rtol=1e-5, atol=1e-6)


def three(x, label, z):
    return x + z, x - label


def test_a_shorter_list_is_matched_by_name_and_outputs_by_identity(tmp_path):
    function = paddle.jit.to_static(three, [A, B, C])
    loaded, names = saved(tmp_path, function, [A, C], output_spec=function.outputs[:1])
    assert names == ["a", "c"]
    assert loaded(paddle.ones([1, 2]), paddle.ones([1, 2])).tolist() == [[2, 2]]
    options = {"output_spec": function.outputs[1:], "input_names_after_prune": ["a", "b"]}
    assert saved(tmp_path, function, **options)[1] == ["a", "b"]


def test_set_dynamic_shape_lets_a_cache_grow(tmp_path):
    def decode(x, count):
        cache, n = paddle.zeros([x.shape[0], 0]), paddle.full([], 0)
        paddle.jit.api.set_dynamic_shape(cache, [-1, -1])
        while n < count:
            cache = paddle.concat([cache, x + n], 1)
            n += 1
        return cache

    loaded, _ = saved(tmp_path, decode, [A, InputSpec([])])
    assert loaded(paddle.zeros([1, 2]), paddle.to_tensor(2.0)).tolist() == [[0, 0, 1, 1]]
    with pytest.raises(TypeError, match="set_dynamic_shape: got a list"):
        paddle.jit.api.set_dynamic_shape([1], [-1])
