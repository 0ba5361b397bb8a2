"""A share of the cores, and nowhere to write."""

import os
import subprocess
import sys

import pytest

from paddle.devices.cpu import threads


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/hidden/by/the/container", {"cpu.max": "200000 100000"}, 2),
        ("0::/a/b", {"a/cpu.max": "400000 100000", "a/b/cpu.max": "800000 100000"}, 4),
        ("0::/a", {"other/cpu.max": "100000 100000"}, 64),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": 500, "cpu/a/cpu.cfs_period_us": 100}, 5),
        ("3:cpu:/a\n0::/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 64),
        ("", {}, 64),
    ],
)
def test_the_pool_fits_the_quota(own, files, expected, tmp_path, monkeypatch):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    for variable in threads.VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(threads, "_GROUPS", tmp_path)
    monkeypatch.setattr(threads, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert threads.thread_count.__wrapped__() == expected


def test_training_needs_no_home_and_no_spare_core():
    code = """if True:
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import paddle
        x = paddle.ones([300, 300], requires_grad=True)
        paddle.jit.to_static(lambda x: (x @ x).sum())(x).backward()
        print(x.grad.mean().item())
    """
    variables = {k: x for k, x in os.environ.items() if "CACHE" not in k}
    variables |= {"HOME": os.devnull, "TWINBLADE_NUM_THREADS": "4"}  # not even root can write there
    done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True)
    assert (done.stdout, done.stderr) == (b"600.0\n", b"")
