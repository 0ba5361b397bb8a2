from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import ParamAttr, nn, static
from paddle import optimizer as O
from paddle.nn.initializer import Assign

# From PaddlePaddle 3.3.1: the parameter after eight steps, and the names of its state.
CASES = {
    "Momentum": ({"use_nesterov": True, "weight_decay": 0.1}, [-0.519054, -0.069665], "velocity"),
    "Adagrad": ({"initial_accumulator_value": 0.5}, [0.809931, -0.372656], "moment"),
    "Adadelta": ({"epsilon": 0.01}, [0.843967, -0.393978], "_avg_squared_grad _avg_squared_update"),
    "Adamax": ({}, [0.688829, -0.243825], "moment inf_norm beta1_pow_acc"),
    "RMSProp": ({"momentum": 0.5}, [0.22161, 0.028926], "momentum mean_square mean_grad"),
    "Lamb": ({}, [0.721992, -0.241039], "moment1 moment2 beta1_pow_acc beta2_pow_acc"),
    "NAdam": ({}, [0.728494, -0.271773], "momentum_decay_pow beta2_pow mu_product moment1 moment2"),
    "RAdam": ({"beta2": 0.9}, [0.343229, -0.345386], "beta1_pow beta2_pow rho moment1 moment2"),
    "ASGD": ({"batch_num": 3}, [0.379584, -0.357744], "d y m"),
    "Rprop": ({}, [0.175046, 0.145795], "prevs learning_rates"),
}


def parameter(dtype="float32", name="w"):
    return paddle.create_parameter([2], dtype, attr=ParamAttr(name, Assign([1.0, -0.5])))


def train(optimizer, p, steps):
    for _ in range(steps):
        (p**4).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
    return p.numpy()


@pytest.mark.parametrize("name", CASES)
def test_both_modes_follow_paddle_and_resume_from_its_layout(name):
    options, expected, slots = CASES[name]
    make = partial(getattr(O, name), 0.05, **options)
    p = parameter()
    optimizer = make(parameters=[p])
    train(optimizer, p, 4)
    saved = {k: x.numpy() for k, x in optimizer.state_dict().items() if k != "w_step_0"}
    assert saved.keys() == {f"w_{slot}_0" for slot in slots.split()}
    halfway = p.numpy()
    assert_allclose(train(optimizer, p, 4), expected, atol=1e-5)

    paddle.enable_static()
    p, optimizer, executor = parameter(name="other"), make(), static.Executor()
    optimizer.minimize((p**4).sum())
    executor.run(static.default_startup_program())
    static.global_scope().find_var(p.name).get_tensor().set(halfway)
    optimizer.set_state_dict(saved)
    assert_allclose([executor.run(fetch_list=p) for _ in range(4)][-1][0], expected, atol=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_master_weights_follow_float32(name):
    half, full = parameter("bfloat16", "half"), parameter()
    optimizer = getattr(O, name)(0.05, parameters=[half, full], **CASES[name][0])
    optimizer._multi_precision = True
    for factor in 1, -2, 3:
        ((half.sum() + full.sum()) * factor).backward()
        optimizer.step()
        optimizer.clear_grad()
    assert_allclose(optimizer._master_weights["half"].numpy(), full.numpy(), rtol=1e-6)


def test_nadam_is_right_after_the_powers_in_its_file_have_underflowed():
    p = parameter()
    optimizer = O.NAdam(parameters=[p])
    train(optimizer, p, 1)
    optimizer.set_state_dict(optimizer.state_dict() | {"w_step_0": np.array([4000])})
    state = optimizer.state_dict()
    del state["w_step_0"]
    optimizer.set_state_dict(state)
    train(optimizer, p, 1)
    mu = optimizer._accumulators["mu_product"]["w"].item() / state["w_mu_product_0"][0].item()
    assert mu == pytest.approx(0.9 * (1 - 0.96 ** (4001 * 0.004) / 2))


def test_many_parameters_with_changing_gradients():
    parameters = [paddle.zeros([n % 3]) for n in range(40)]
    optimizer, counts = O.SGD(1, parameters), np.zeros(40)
    for p in parameters:
        p.stop_gradient = False
    for start in [0, *range(20, 40), 0]:
        paddle.concat(parameters[start:]).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        counts[start:] -= 1
    assert_array_equal(paddle.concat(parameters).numpy(), counts.repeat(np.arange(40) % 3))


def test_settings_may_change_between_steps():
    a, b = (paddle.to_tensor(0.0, stop_gradient=False) for _ in "ab")
    groups = [{"params": [a]}, {"params": [b], "momentum": 0.25}]
    optimizer = O.Momentum(1, 0.5, groups, rescale_grad=2)
    (a + b).backward()
    optimizer.step()
    optimizer._momentum, optimizer._learning_rate = 0.75, 2
    optimizer.step()
    assert (a.item(), b.item()) == (-2 - 2 * 3.5, -2 - 2 * 2.5)


def test_settings_may_be_tensors():
    numbers, results = {"beta1": 0.5, "beta2": 0.75, "weight_decay": 0.25}, []
    for settings in numbers, {name: paddle.to_tensor([x]) for name, x in numbers.items()}:
        p = parameter()
        results.append(train(O.AdamW(0.1, parameters=[p], **settings), p, 3))
    assert_allclose(*results, rtol=1e-6)


@pytest.mark.parametrize("lazy", [True, False])
def test_lazy_mode_spares_the_unused_rows_of_a_sparse_embedding(lazy):
    table = nn.Embedding(2, 3, sparse=True)
    optimizer = O.Adam(parameters=table.parameters(), lazy_mode=lazy)
    for row in 0, 1:
        before = table.weight.numpy()
        table(paddle.to_tensor([row])).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
    assert (table.weight.numpy() == before).all(1).tolist() == [lazy, False]


@pytest.mark.parametrize("kind", [O.Adam, O.AdamW])
def test_lazy_mode_lets_the_momentum_of_a_dense_table_act(kind):
    table = nn.Embedding(2, 3)
    optimizer = kind(parameters=table.parameters(), lazy_mode=True, weight_decay=0.0)
    for row in 0, 1:
        before = table.weight.numpy()
        table(paddle.to_tensor([row])).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
    assert (table.weight.numpy() != before).all()


def rosenbrock(start, **options):
    p = paddle.to_tensor(start, "float64", stop_gradient=False)
    optimizer = O.LBFGS(parameters=[p], **options)

    def closure():
        optimizer.clear_grad()
        loss = (1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2
        loss.backward()
        return loss

    return p, optimizer, partial(optimizer.step, closure)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_lbfgs_resumes_and_finds_the_minimum(search):
    options = {"line_search_fn": search, "history_size": 5}
    p, optimizer, step = rosenbrock([-1.2, 1], **options)
    assert step().item() == pytest.approx(24.2)
    twin, resumed, resumed_step = rosenbrock(p.numpy(), **options)
    resumed.set_state_dict(optimizer.state_dict())
    step(), resumed_step()
    assert_array_equal(p.numpy(), twin.numpy())
    for _ in range(6):
        step()
    assert_allclose(p.numpy(), 1, atol=1e-4)


def test_lbfgs_minimizes_the_penalty_too_and_backs_away_from_nan():
    p = paddle.to_tensor([3.0], stop_gradient=False)
    optimizer = O.LBFGS(
        50, line_search_fn="strong_wolfe", parameters=[p], weight_decay=4, max_eval=99
    )

    def closure():
        optimizer.clear_grad()
        loss = -p.log()
        loss.backward()
        return loss

    optimizer.step(closure)
    assert p.item() == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(O.Momentum, momentum=-1), "momentum -1"),
        (partial(O.ASGD, batch_num=0), "batch_num 0"),
        (partial(O.Rprop, 100), "learning_rate 100"),
        (partial(O.Rprop, etas=(2, 3)), "etas"),
        (partial(O.LBFGS, line_search_fn="exact"), "'exact'"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_program_takes_a_parameter_as_a_setting():
    expected = train(O.Adam(0.1, 0.5, parameters=[p := parameter()]), p, 2)
    paddle.enable_static()
    p, beta = parameter(), paddle.create_parameter([1], "float32", attr=Assign([0.5]))
    O.Adam(0.1, beta, parameters=[p]).minimize((p**4).sum())
    static.Executor().run(static.default_startup_program())
    assert_allclose([static.Executor().run(fetch_list=p) for _ in "12"][1][0], expected, rtol=1e-6)
