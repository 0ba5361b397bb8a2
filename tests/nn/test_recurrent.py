import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import nn, static


class Wrapped(nn.RNNCellBase):
    """A user's cell, which has to be run step by step."""

    def __init__(self, cell):
        super().__init__()
        self.cell = cell

    @property
    def state_shape(self):
        return self.cell.state_shape

    def forward(self, inputs, states):
        return self.cell(inputs, states)


def assert_all_close(got, expected):
    for a, b in zip(got, expected, strict=True):
        assert_allclose(a, b, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("make", "batch", "reverse"),
    [
        (lambda: nn.LSTMCell(3, 4, proj_size=2), 3, True),
        (lambda: nn.LSTMCell(3, 4), 32, False),
        (lambda: nn.GRUCell(3, 4), 32, True),
        (lambda: nn.SimpleRNNCell(3, 4), 3, False),
        (lambda: nn.LSTMCell(3, 4, proj_size=2), 5, False),
        (lambda: nn.GRUCell(3, 9), 11, False),
        (lambda: nn.GRUCell(3, 210), 16, True),
    ],
)
def test_fused_layers_match_their_cells(make, batch, reverse):
    cell, x = make(), paddle.randn([batch, 4, 3], requires_grad=True)
    results = []
    for each in cell, Wrapped(cell):
        outputs, states = nn.RNN(each, reverse)(x, sequence_length=paddle.arange(batch) % 5)
        loss = outputs.square().sum() + sum(state.sum() for state in states[:2])
        results.append([outputs, *states, *paddle.grad(loss, [x, *cell.parameters()])])
    assert_all_close(*results)


def test_padding_is_never_read():
    layer, x = nn.LSTM(3, 4, 2, "bidirect"), paddle.randn([1, 2, 3])
    expected, (h, c) = layer(x)
    padded = paddle.concat([x, paddle.full([1, 2, 3], np.nan)], 1)
    outputs, states = layer(padded, sequence_length=paddle.to_tensor([2]))
    assert_all_close([outputs[:, :2], *states], [expected, h, c])
    assert not outputs[:, 2:].any()
    assert_all_close(*(paddle.grad(y.sum(), layer.parameters()) for y in (outputs, expected)))


def test_parameters_have_both_of_paddles_names():
    layer = nn.GRU(3, 4, 2, "bidirect")
    state, x = layer.state_dict(), paddle.randn([2, 3, 3])
    assert (len(layer.parameters()), len(state)) == (16, 32)
    assert state["weight_ih_l1_reverse"] is state["1.cell_bw.weight_ih"]
    twin = copy.deepcopy(layer)
    assert twin.bias_hh_l0 is twin[0].cell_fw.bias_hh
    assert_array_equal(twin(x)[0], layer(x)[0])


def test_dropout_is_between_layers_while_training():
    x, single, double = paddle.randn([2, 3, 3]), *(nn.GRU(3, 4, n, dropout=0.5) for n in (1, 2))
    assert_array_equal(single(x)[0], single(x)[0])
    assert not double(x)[0].allclose(double(x)[0])
    double.eval()
    assert_array_equal(double(x)[0], double(x)[0])


def in_both_modes(build, x):
    """The results of a function that makes its own layers, eagerly and with unknown sizes."""
    paddle.seed(1)
    eager = build(paddle.to_tensor(x, stop_gradient=False))
    paddle.enable_static()
    fed = static.data("x", [None] * (x.ndim - 1) + [x.shape[-1]])
    fed.stop_gradient = False
    fetches, executor = build(fed), static.Executor()
    paddle.seed(1)
    executor.run(static.default_startup_program())
    return executor.run(feed={"x": x}, fetch_list=fetches), eager


@pytest.mark.parametrize(
    "make",
    [lambda: nn.LSTM(3, 4, direction="bidirect"), lambda: nn.RNN(Wrapped(nn.GRUCell(3, 4)), True)],
)
def test_the_length_may_be_unknown(make):
    def build(x):
        outputs, _ = make()(x, None, paddle.to_tensor([5, 2]))
        gradient = paddle.grad if paddle.in_dynamic_mode() else static.gradients
        return outputs, *gradient(outputs.square().sum(), x)

    x = np.random.default_rng(0).standard_normal((2, 5, 3), np.float32)
    assert_all_close(*in_both_modes(build, x))


def test_beam_search_finds_what_greedy_search_misses():
    # After the start token 0, token 1 is likelier, but token 2 is far surer to end with token 3.
    rows = [[0, 0.6, 0.4, 0], [0, 0.3, 0.3, 0.4], [0, 0.05, 0.05, 0.9], [1, 0, 0, 0]]
    table = paddle.to_tensor(rows).clip(1e-9).log()
    decoder = nn.BeamSearchDecoder(lambda tokens, states: (table[tokens], states), 0, 3, 2)
    tokens, states, lengths = nn.dynamic_decode(decoder, paddle.zeros([1, 1]), return_length=True)
    assert (tokens[0].T.tolist(), lengths.tolist()) == ([[2, 3], [1, 3]], [[2, 2]])
    assert_allclose(states.log_probs.exp(), [[0.36, 0.24]], rtol=1e-5)


def test_decoding_in_a_program():
    def build(x):
        decoder = nn.BeamSearchDecoder(
            nn.GRUCell(3, 4), 0, 1, 2, nn.Embedding(9, 3), nn.Linear(4, 9)
        )
        return nn.dynamic_decode(decoder, x, 4, return_length=True)[::2]

    x = np.random.default_rng(0).standard_normal((3, 4), np.float32)
    assert_all_close(*in_both_modes(build, x))


def test_wrong_states_are_refused():
    x = paddle.zeros([2, 5, 3])
    for states in paddle.zeros([2, 2, 4]), paddle.zeros([1, 3, 4]):
        with pytest.raises(ValueError, match="state"):
            nn.GRU(3, 4)(x, states)


def test_a_long_recurrence_is_cut_into_several_launches(monkeypatch):
    from paddle.devices.cpu import strands

    monkeypatch.setattr(strands, "LONGEST_TASK", 1000)
    cell, x = nn.LSTMCell(3, 5), paddle.randn([9, 13, 3])
    assert_all_close(*([nn.RNN(each)(x)[0]] for each in (cell, Wrapped(cell))))


def test_one_length_serves_a_batch_of_unknown_size():
    paddle.enable_static()
    x, length = static.data("x", [None, 4, 3]), static.data("length", [None], "int64")
    y, executor = nn.GRU(3, 5)(x, sequence_length=length)[0], static.Executor()
    executor.run(static.default_startup_program())
    feeds = ({"x": np.ones((16, 4, 3), "f"), "length": np.full(n, 2)} for n in (1, 16))
    assert_all_close(*(executor.run(feed=feed, fetch_list=[y]) for feed in feeds))
