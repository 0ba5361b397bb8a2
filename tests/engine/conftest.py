import pytest

from paddle.engine.compiler import outline, repeats


@pytest.fixture
def planned(monkeypatch):
    """Makes every graph a long one. Gives, for each block that a routine ran, that routine."""
    routines, step_for = [], outline._Routine.step_for
    monkeypatch.setattr(outline, "LONG", 0)
    monkeypatch.setattr(repeats, "SHORTEST", 1)
    monkeypatch.setattr(
        outline._Routine, "step_for", lambda *x: routines.append(x[0]) or step_for(*x)
    )
    return routines
