"""The parts of Fleet that libraries use in one process."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import paddle
import paddle.distributed as dist
from paddle.devices import ranks
from paddle.distributed import fleet
from paddle.distributed.fleet.meta_parallel import get_rng_state_tracker
from paddle.distributed.fleet.recompute.recompute import switch_rng_state_tracker
from paddle.distributed.fleet.utils import (
    hybrid_parallel_util,
    mix_precision_utils,
    recompute,
    timer_helper,
)


@pytest.fixture
def tracker():
    tracker = get_rng_state_tracker()
    tracker.add("local", 7)
    yield tracker
    tracker.reset()


def seeded(seed, count):
    paddle.seed(seed)
    return [paddle.rand([3]).tolist() for _ in range(count)]


@pytest.mark.parametrize("wrap", [lambda f: f, paddle.jit.to_static], ids=["eager", "to_static"])
@pytest.mark.filterwarnings("ignore::paddle.engine.FallbackWarning")
def test_a_stream_goes_on_where_it_stopped_and_leaves_the_usual_one_alone(tracker, wrap):
    @wrap
    def draw():
        before = paddle.rand([3])
        with tracker.rng_state("local"):
            inside = paddle.rand([3])
        return before, inside

    expected = list(zip(seeded(1, 5), seeded(7, 5), strict=True))
    paddle.seed(1)
    assert [tuple(x.tolist() for x in draw()) for _ in range(5)] == expected


def test_a_stream_needs_a_new_name_and_seed(tracker):
    for name, seed in (("local", 8), ("other", 7)):
        with pytest.raises(ValueError, match="expected a name not in"):
            tracker.add(name, seed)
    with pytest.raises(ValueError, match="model_parallel_rng"), tracker.rng_state():
        pass


def test_streams_go_through_a_checkpoint(tracker, tmp_path):
    def draw():
        with tracker.rng_state("local"):
            return paddle.rand([3]).tolist()

    draw()
    paddle.save(tracker.get_states_tracker(), str(tmp_path / "state"))
    with switch_rng_state_tracker(paddle.get_rng_state(), tracker.get_states_tracker()):
        ahead = draw()
    assert draw() == ahead
    tracker.set_states_tracker(paddle.load(str(tmp_path / "state")))
    assert draw() == ahead


def test_recompute_repeats_what_a_stream_gave(tracker):
    def block(x):
        with tracker.rng_state("local"):
            return paddle.nn.functional.dropout(x * x).sin()

    def run(call):
        x = paddle.arange(1.0, 33.0).requires_grad_()
        call(block, call(block, x)).sum().backward()
        return x.grad.tolist(), tracker.get_states_tracker()

    with tracker.replaying(tracker.get_states_tracker()):
        expected = run(lambda f, x: f(x))
    assert run(recompute) == expected


def test_topology():
    grid = fleet.CommunicateTopology(["data", "pipe", "model"], [2, 3, 2])
    assert (grid.world_size(), grid.get_dim_size("pipe")) == (12, 3)
    assert grid.get_rank(data=1, pipe=2, model=0) == 10
    assert grid.get_coord(9) == (1, 1, 1)
    assert grid.get_axis_list("pipe", 1) == [2, 3, 8, 9]
    assert grid.get_comm_list("pipe") == [[0, 2, 4], [1, 3, 5], [6, 8, 10], [7, 9, 11]]
    assert grid.get_rank_from_stage(9, pipe=0) == 7


def test_there_are_groups_only_after_init():
    code = """
from paddle.devices import ranks
from paddle.distributed import fleet
assert not hasattr(fleet.fleet, "_hcg")
try:
    fleet.get_hybrid_communicate_group()
except AttributeError:
    fleet.init(is_collective=True)
groups = fleet.get_hybrid_communicate_group()
assert groups is fleet.fleet._hcg
print(groups.get_model_parallel_world_size(), groups.get_data_parallel_group().ranks)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 [0]\n"


@pytest.mark.filterwarnings("error")
def test_asking_for_groups_does_not_stop_to_static():
    @paddle.jit.to_static
    def scaled(x):
        try:
            return x * fleet.get_hybrid_communicate_group().get_model_parallel_world_size()
        except AttributeError:
            return x * 1

    assert scaled(paddle.ones([1])).item() == 1


def test_a_strategys_configs_are_merged():
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"dp_degree": 1}
    strategy.tensor_parallel_configs = {"tensor_init_seed": 3}
    assert (strategy.hybrid_configs["dp_degree"], strategy.hybrid_configs["mp_degree"]) == (1, 1)


def test_stream_collectives_take_a_choice_of_stream():
    x, gathered = paddle.ones([2]), paddle.zeros([2])
    dist.stream.all_reduce(x, use_calc_stream=True)
    dist.stream.all_gather(gathered, x, None, True, True)
    np.testing.assert_array_equal(gathered, [1, 1])


def test_an_optimizers_parameters_come_from_all_its_groups():
    a, b = paddle.nn.Linear(1, 1).parameters()
    optimizer = paddle.optimizer.SGD(parameters=[{"params": [a]}, {"params": [b]}])
    found = hybrid_parallel_util.obtain_optimizer_parameters_list(optimizer)
    assert [p.name for p in found] == [a.name, b.name]


def test_timers_exist_once_they_are_set(monkeypatch):
    clock = iter([1.0, 3.0, 10.0, 11.0])
    monkeypatch.setattr(timer_helper, "time", SimpleNamespace(perf_counter=clock.__next__))
    monkeypatch.setattr(timer_helper, "_shared", [])
    with pytest.raises(AssertionError, match="set_timers"):
        timer_helper.get_timers()
    timer_helper.set_timers()
    for _ in range(2):
        timer_helper.get_timers()("step").start()
        timer_helper.get_timers()("step").stop()
    timer = timer_helper.get_timers()("step")
    assert (timer.elapsed(), timer.elapsed()) == (3.0, 0.0)


def test_mixed_precision_adds_gradients_up_in_float32():
    layer = paddle.nn.Linear(1, 1, paddle.nn.initializer.Constant(0), False).to(dtype="bfloat16")
    mix_precision_utils.MixPrecisionLayer(layer, "bfloat16")
    inner = paddle.optimizer.SGD(1.0, layer.parameters(), multi_precision=True)
    optimizer = mix_precision_utils.MixPrecisionOptimizer(inner)
    for x in (256.0, 1.0, 1.0):  # In bfloat16, 256 + 1 is 256.
        layer(paddle.full([1], x, "bfloat16")).backward()
    scaler = paddle.amp.GradScaler(init_loss_scaling=2.0)
    scaler.step(optimizer)
    assert layer.weight.item() == -129


def test_util_shares_files_out_in_runs(monkeypatch):
    assert fleet.util.all_reduce([1, 2], "max").tolist() == [1, 2]
    monkeypatch.setattr(ranks, "size", lambda: 3)
    shards = []
    for rank in range(3):
        monkeypatch.setattr(ranks, "rank", lambda rank=rank: rank)
        shards.append("".join(fleet.util.get_file_shard(list("abcde"))))
    assert shards == ["ab", "cd", "e"]
