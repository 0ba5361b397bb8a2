"""What a process makes of the variables that launchers and Slurm leave for it."""

import os
import warnings

import pytest

import paddle
from paddle.devices import ranks

TASK = 4321
SRUN = {"SLURM_STEP_NUM_TASKS": 8, "SLURM_PROCID": 5, "SLURM_LOCALID": 1, "SLURM_TASK_PID": TASK}
PMI2 = SRUN | {"PMI_SIZE": 8, "PMI_RANK": 5}
TERMINAL = PMI2 | {"SLURM_PTY_PORT": 40000, "SLURM_PROCID": 0, "SLURM_LOCALID": 0, "PMI_RANK": 0}
HYDRA = {"PMI_SIZE": 3, "PMI_RANK": 2, "MPI_LOCALRANKID": 1}
OPEN_MPI = {"OMPI_COMM_WORLD_SIZE": 3, "OMPI_COMM_WORLD_RANK": 2, "OMPI_COMM_WORLD_LOCAL_RANK": 1}
OURS = {"PADDLE_TRAINERS_NUM": 3, "PADDLE_TRAINER_ID": 2, "PADDLE_LOCAL_RANK": 1}


@pytest.fixture
def started(monkeypatch):
    """By default, as a command of a task that is an interactive shell."""

    def start(variables, session=TASK, group=TASK + 9):
        monkeypatch.setattr(os, "environ", {name: str(x) for name, x in variables.items()})
        monkeypatch.setattr(os, "getsid", lambda _: session)
        monkeypatch.setattr(os, "getpgrp", lambda: group)
        return ranks.size(), ranks.rank(), ranks.local_rank()

    return start


@pytest.mark.parametrize("variables", [SRUN, TERMINAL, TERMINAL | {"PMIX_RANK": 0}])
def test_a_process_that_cannot_reach_others_has_all_the_data(started, variables):
    assert started(variables) == (1, 0, 0)
    assert list(paddle.io.DistributedBatchSampler(range(3), 2)) == [[0, 1], [2]]


@pytest.mark.parametrize("variables", [PMI2, SRUN | {"PMIX_RANK": 5}])
def test_tasks_that_srun_connects_are_ranks(started, variables):
    assert started(variables) == (8, 5, 1)


@pytest.mark.parametrize("launcher", [HYDRA, OPEN_MPI, OURS])
@pytest.mark.parametrize("shell", [{}, SRUN, TERMINAL])
def test_a_launcher_counts_over_the_shell_that_runs_it(started, shell, launcher):
    assert started(shell | launcher) == (3, 2, 1)


def test_a_task_with_a_terminal_or_from_a_shells_srun_is_a_rank(started):
    assert started(TERMINAL, group=TASK) == started(TERMINAL, session=TASK - 7) == (8, 0, 0)


def test_unconnected_tasks_that_mean_to_train_together_are_warned(started):
    started(SRUN)
    with pytest.warns(UserWarning, match="--mpi=pmi2"):
        assert paddle.distributed.init_parallel_env().nranks == 1
    started(TERMINAL)
    with warnings.catch_warnings(action="error"):
        paddle.distributed.init_parallel_env()
