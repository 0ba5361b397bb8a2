"""A save of several files leaves the old set or the new one, wherever it stops."""

import errno
import itertools
import multiprocessing
import os
import pickle
import shutil
import signal

import numpy as np
import pytest

import paddle
from paddle import nn, static

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def numbers(*states):
    values = [np.asarray(x) for state in states for x in state.values()]
    return {x.item(0) for x in values if x.ndim == 2}


def filled(state, number):
    return state | {k: paddle.full_like(x, number) for k, x in state.items() if np.ndim(x) == 2}


class HighLevel:
    suffixes = ".pdparams", ".pdopt", ".pdscaler"

    def __init__(self):
        self.net = nn.Linear(2, 2)
        self.optimizer = paddle.optimizer.Adam(parameters=self.net.parameters())
        self.model = paddle.Model(self.net)
        self.model.prepare(self.optimizer, nn.MSELoss(), amp_configs="O1")
        self.net(paddle.ones([1, 2])).sum().backward()
        self.optimizer.step()
        self.scaler = self.model._runner.scaler
        self.scaler.__class__ = type("Numbered", (type(self.scaler),), {
            "state_dict": lambda own: own.kept,
            "set_state_dict": lambda own, state: setattr(own, "kept", state),
        })  # fmt: skip

    def save(self, prefix, number):
        for part in self.net, self.optimizer:
            part.set_state_dict(filled(part.state_dict(), number))
        self.scaler.kept = {"scale": np.full((1, 1), number)}
        self.model.save(prefix)

    def load(self, prefix):
        self.model.load(prefix)
        return numbers(*(x.state_dict() for x in (self.net, self.optimizer, self.scaler)))


class Variables:
    suffixes = ".pdparams", ".pdopt"

    def __init__(self):
        with static.program_guard(main := static.Program(), start := static.Program()):
            self.x = static.data("x", [1, 2])
            self.y = nn.Linear(2, 2)(self.x) @ nn.Linear(2, 2).weight
            paddle.optimizer.Adam().minimize(self.y.sum())
        self.main, self.executor = main, static.Executor()
        self.executor.run(start)

    def save(self, prefix, number):
        self.main.set_state_dict(filled(self.main.state_dict(), number))
        static.save(self.main, prefix)

    def load(self, prefix):
        static.load(self.main, prefix)
        return numbers(self.main.state_dict())


class Exported:
    suffixes = ()

    def save(self, prefix, number):
        net = nn.Linear(1, 1, weight_attr=nn.initializer.Constant(number))
        paddle.jit.save(lambda x: (net(x), x * number), prefix, [static.InputSpec([1, 1])])

    def load(self, prefix):
        return {y.item() for y in paddle.jit.load(prefix)(paddle.ones([1, 1]))}


class Inference(Exported):
    def save(self, prefix, number):
        with static.program_guard(main := static.Program(), start := static.Program()):
            x = static.data("x", [1, 1])
            fetches = [nn.Linear(1, 1, weight_attr=nn.initializer.Constant(number))(x), x * number]
        (executor := static.Executor()).run(start)
        static.save_inference_model(prefix, [x], fetches, executor, program=main)


def survives(save, renames):
    """Save in a process that is killed once it has renamed that many files."""

    def run():
        replace, count = os.replace, itertools.count()

        def fatal(*paths):
            if next(count) == renames:
                os.kill(os.getpid(), signal.SIGKILL)
            replace(*paths)

        os.replace = fatal
        save()

    (child := multiprocessing.get_context("fork").Process(target=run)).start()
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    return not child.exitcode


def without_checksums(prefix, suffixes):
    for path in map(prefix.with_suffix, suffixes):
        path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes())))


@pytest.mark.parametrize("kind", [HighLevel, Variables, Exported, Inference])
def test_a_kill_at_every_rename(kind, tmp_path):
    saver, prefix, seen = kind(), tmp_path / "m", []
    for renames in itertools.count():
        saver.save(prefix, 1)
        assert not list(tmp_path.glob("*.new"))
        without_checksums(prefix, saver.suffixes if renames % 2 else ())
        is_done = survives(lambda: saver.save(prefix, 2), renames)
        seen.append(found := saver.load(prefix))
        for suffix in saver.suffixes:
            assert numbers(paddle.load(f"{prefix}{suffix}")) == found
        if is_done:
            break
    files = max(len(saver.suffixes), 2)
    assert seen == [{1}] * files + [{2}] * files


@pytest.mark.parametrize(("first", "second"), list(itertools.product(range(1, 3), range(4))))
def test_two_kills_in_a_row(first, second, tmp_path):
    (saver := Variables()).save(prefix := tmp_path / "m", 1)
    survives(lambda: saver.save(prefix, 2), first)
    before = saver.load(prefix)
    survives(lambda: saver.save(prefix, 3), second)
    assert saver.load(prefix) in (before, {3})


def test_the_parameters_of_a_first_save_appear_last(tmp_path):
    saver = HighLevel()
    for renames in range(3):
        assert not survives(lambda: saver.save(tmp_path / "m", 1), renames)
        assert not (tmp_path / "m.pdparams").exists()


@pytest.mark.parametrize("suffix", Variables.suffixes)
def test_one_file_can_be_replaced_after_a_kill(suffix, tmp_path):
    (saver := Variables()).save(prefix := tmp_path / "m", 1)
    assert not survives(lambda: saver.save(prefix, 2), 2)
    paddle.save(filled(paddle.load(path := f"{prefix}{suffix}"), 3), path)
    assert saver.load(prefix) == {2, 3}


@pytest.mark.parametrize("renames", range(3))
def test_a_rename_that_fails(renames, tmp_path, monkeypatch):
    (saver := HighLevel()).save(prefix := tmp_path / "m", 1)
    replace, count = os.replace, itertools.count()

    def failing(*paths):
        if next(count) == renames:
            raise OSError(errno.ENOSPC, "full")
        replace(*paths)

    monkeypatch.setattr(os, "replace", failing)
    with pytest.raises(OSError, match="full"):
        saver.save(prefix, 2)
    assert saver.load(prefix) == {1} and len(os.listdir(tmp_path)) == 3


@pytest.mark.parametrize("kind", [HighLevel, Variables])
def test_files_that_were_copied_from_two_saves_are_refused(kind, tmp_path):
    (saver := kind()).save(tmp_path / "a", 1)
    saver.save(tmp_path / "b", 2)
    shutil.copy(tmp_path / "b.pdopt", tmp_path / "a.pdopt")
    with pytest.raises(ValueError, match=r"a\.pdopt.* different saves"):
        saver.load(tmp_path / "a")


def test_a_file_that_only_an_earlier_save_wrote_is_left_out(tmp_path):
    (saver := HighLevel()).save(prefix := tmp_path / "m", 1)
    paddle.Model(saver.net).save(prefix)
    saver.save(tmp_path / "other", 2)
    with pytest.warns(UserWarning, match="earlier save"):
        saver.model.load(prefix)
    assert numbers(saver.net.state_dict()) == {1} and numbers(saver.optimizer.state_dict()) == {2}


def test_the_longest_names_and_links(tmp_path):
    saver, prefix = Variables(), tmp_path / ("é" * 123)
    saver.save(prefix, 1)
    for suffix in saver.suffixes:
        (tmp_path / f"latest{suffix}").symlink_to(f"{prefix}{suffix}")
    assert not survives(lambda: saver.save(tmp_path / "latest", 2), 2)
    assert saver.load(prefix) == saver.load(tmp_path / "latest") == {2}
