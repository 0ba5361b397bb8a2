import os
from pathlib import Path

import pytest

import paddle
from paddle.engine import mode

os.environ.setdefault("TWINBLADE_CACHE_DIR", str(Path(__file__).parents[1] / ".kernel_cache"))


@pytest.fixture(autouse=True)
def fresh_process_state(monkeypatch):
    """Each test starts in eager mode, seeded, with empty default Programs and an empty scope."""
    programs = mode.Programs(paddle.static.Program(), paddle.static.Program())
    monkeypatch.setattr(mode, "_default_programs", programs)
    place = paddle.devices.current_place()
    paddle.disable_static()
    paddle.seed(0)
    with paddle.static.scope_guard(paddle.static.Scope()):
        yield
    paddle.disable_static(place)
    paddle.set_default_dtype("float32")
