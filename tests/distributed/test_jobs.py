"""Jobs of real processes. The scripts hold the checks that each rank makes."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import paddle
import paddle.distributed as dist
from paddle.distributed import fleet
from paddle.distributed.launch import job
from paddle.distributed.launch.main import hosts_of

SCRIPTS = Path(__file__).with_name("scripts")
LAUNCH = [sys.executable, "-m", "paddle.distributed.launch", "--nproc_per_node"]


def launch(*arguments, **variables):
    command = [*LAUNCH, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 300}
    child = subprocess.run(command, env=os.environ | variables, **options)
    return child.returncode, child.stdout


def assert_none_is_left(folder):
    ids = ",".join(path.stem for path in folder.glob("*.pid"))
    assert ids
    for _ in range(100):
        if not subprocess.getoutput(f"ps -o stat= -p {ids} | grep -v Z"):
            return
        time.sleep(0.1)
    pytest.fail("a rank has outlived its job")


def test_collectives():
    status, output = launch(3, SCRIPTS / "collectives.py")
    assert (status, output.count("collectives agree")) == (0, 3), output


def test_arrays_longer_than_mpi_can_count_travel_in_parts():
    status, output = launch(3, SCRIPTS / "short_counts.py")
    assert (status, output.count("the parts agree")) == (0, 3), output


@pytest.mark.skipif(not shutil.which("g++"), reason="the CuPy double needs g++")
def test_nccl_calls_on_the_cupy_double():
    status, output = launch(
        2, SCRIPTS / "on_double.py", PYTHONPATH=str(SCRIPTS.parents[1] / "doubles")
    )
    assert (status, output.count("the double agrees")) == (0, 2), output


def test_one_process_needs_no_mpi():
    code = "import runpy, sys; sys.modules['mpi4py'] = None; runpy.run_path(sys.argv[1])"
    output = subprocess.check_output([sys.executable, "-c", code, SCRIPTS / "collectives.py"])
    assert output == b"collectives agree\n"


@pytest.mark.parametrize("size", [2, 4])
def test_ranks_reach_the_weights_of_one_process(size):
    status, output = launch(size, SCRIPTS / "training.py")
    assert (status, output.count("training agrees")) == (0, size), output


def test_a_killed_rank_ends_the_job_and_a_restart_loses_nothing(tmp_path):
    (whole := tmp_path / "whole").mkdir()
    status, output = launch(2, "--max_restart=1", SCRIPTS / "interrupted.py", tmp_path, "kill")
    assert status == 0 and "Rank 1 was killed" in output and "status 137" in output, output
    assert_none_is_left(tmp_path)
    assert launch(2, SCRIPTS / "interrupted.py", whole, "never") == (0, "")
    resumed, expected = (paddle.load(folder / "saved") for folder in (tmp_path, whole))
    assert resumed["step"] == 4
    np.testing.assert_array_equal(resumed["net"]["weight"], expected["net"]["weight"])


@pytest.mark.parametrize(
    ("ending", "message"),
    [("raise", "KeyError: 'a mistake on one rank'"), ("leave", "rank 1 has ended while rank 0")],
)
def test_a_rank_that_ends_early_is_reported(tmp_path, ending, message):
    status, output = launch(2, "--log_dir", tmp_path, SCRIPTS / "interrupted.py", tmp_path, ending)
    assert status == 1 and "Traceback" in output and message in output, output
    assert_none_is_left(tmp_path)


def test_ranks_open_no_port_and_end_with_a_killed_launcher(tmp_path):
    command = [*LAUNCH, "2", SCRIPTS / "interrupted.py", tmp_path, "stall"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as launcher:
        try:
            assert launcher.stdout.readline().startswith(b"stalled")
            if sys.platform == "linux":  # ranks inherit the sockets of MPI's launcher too
                tables = "".join(path.read_text() for path in Path("/proc/net").glob("[tu][cd]p*"))
                for path in tmp_path.glob("*.pid"):
                    files = map(os.readlink, Path("/proc", path.stem, "fd").iterdir())
                    sockets = {name[8:-1] for name in files if name.startswith("socket:")}
                    assert sockets and sockets.isdisjoint(tables.split())
        finally:
            launcher.kill()
    assert_none_is_left(tmp_path)


def test_spawn_gives_results_and_raises_failures(monkeypatch):
    def total(offset):
        dist.init_parallel_env()
        dist.all_reduce(x := paddle.to_tensor(dist.get_rank() + offset))
        batches = paddle.io.DistributedBatchSampler(range(4), 2)
        return x.item(), list(batches), os.environ["OMP_NUM_THREADS"]

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("TWINBLADE_NUM_THREADS", raising=False)
    threads = str(max(paddle.devices.cpu.threads.thread_count() // 2, 1))
    results = [queue.get() for queue in dist.spawn(total, [10], nprocs=2).return_queues]
    assert results == [(21, [[0, 1]], threads), (21, [[2, 3]], threads)]
    with pytest.raises(RuntimeError, match=r"(?s)On rank 1.*ZeroDivisionError"):
        dist.spawn(lambda: 1 / (dist.get_rank() - 1), nprocs=2)


@pytest.mark.parametrize(
    ("visible", "asked", "expected"),
    [
        ("4, 5,6", "6,4", ["2", "0"]),
        ("1,0", "0", ["1"]),
        ("", "3,1", ["3", "1"]),
        ("GPU-8f,GPU-c2", "GPU-c2", ["1"]),
        ("GPU-8f,GPU-c2", "0,1", ["0", "1"]),
    ],
)
def test_gpus_are_numbered_among_the_visible_ones(monkeypatch, visible, asked, expected):
    monkeypatch.setattr(job, "preferred_kind", lambda: "gpu")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert job.gpu_ids(asked, None) == expected
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7,8")
    with pytest.raises(ValueError, match="CUDA_VISIBLE_DEVICES, which is '7,8'"):
        job.gpu_ids(asked, None)


def test_ranks_get_the_plug_ins_devices_that_are_chosen(tmp_path):
    (script := tmp_path / "script.py").write_text("import paddle; print(paddle.get_device())")
    variables = {"TWINBLADE_PLUGINS": "FakeCPU", "CUDA_VISIBLE_DEVICES": "7"}
    assert launch(1, "--devices", "1", script, **variables) == (0, "FakeCPU:1\n")


def test_what_is_not_implemented_is_refused():
    strategy = fleet.DistributedStrategy()
    with pytest.raises(NotImplementedError, match="sharding"):
        strategy.sharding = True
    strategy.hybrid_configs = {"mp_degree": 2}
    with pytest.raises(ValueError, match="mp_degree"):
        fleet.init(is_collective=True, strategy=strategy)
    with pytest.raises(ValueError, match="--master"):
        hosts_of(None, 2, None, 0)


def test_fit_shares_the_data_among_ranks():
    def fitted(batch_size):
        paddle.seed(0)
        net, x = paddle.nn.Linear(2, 1), paddle.arange(16.0).reshape([8, 2]) / 16
        model = paddle.Model(net)
        model.prepare(paddle.optimizer.SGD(0.1, net.parameters()), paddle.nn.MSELoss())
        model.fit(
            paddle.io.TensorDataset([x, x[:, :1]]), None, batch_size, 2, shuffle=False, verbose=0
        )
        return net.weight.numpy()

    for queue in dist.spawn(fitted, (2,), 2).return_queues:
        np.testing.assert_allclose(queue.get(), fitted(4), rtol=1e-5)
