"""The scanner of libraries, on a small one."""

import zipfile
from pathlib import Path

import pytest

LIBRARY = """
import paddle.nn.functional as F
from paddle import sparse
try:
    from paddle.incubate import fast
except ImportError:
    pass

def f(x):
    F.extra = 1
    return F.relu(x, name=None).numpy(False) if hasattr(F, "new") else sparse.add(*x)
"""


@pytest.fixture(autouse=True)
def _tools(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "tools")


def test_uses_are_found_with_their_arguments_and_when_they_are_needed(tmp_path):
    from names.uses import uses_of

    with zipfile.ZipFile(wheel := tmp_path / "a.whl", "w") as archive:
        archive.writestr("a/b.py", LIBRARY)
        archive.writestr("a/tests/c.py", "import paddle.skipped")
    assert {use[:3] for use in uses_of(wheel)} == {
        ("paddle.nn.functional", "import", None),
        ("paddle.sparse", "import", None),
        ("paddle.incubate.fast", "probe", None),
        ("paddle.nn.functional.new", "probe", None),
        ("paddle.nn.functional.relu", "run", (1, ("name",))),
        ("paddle.sparse.add", "run", None),
        (".numpy", "run", (1, ())),
    }


def test_signatures_are_compared_with_the_keyword_aliases():
    from names.describe import describe, find
    from names.gaps import accepts, differences

    ours = describe(find("paddle.nn.functional.normalize"))
    assert accepts(ours, 1, ("dim", "eps")) and not accepts(ours, 1, ("other",))
    theirs = describe(lambda x, axis=1, p=3, new=None: None)
    assert list(differences(theirs, ours)) == [
        "axis is not argument 1",
        "p is not argument 2",
        "p=2 for 3",
        "no new",
    ]
    assert describe(find("paddle.sparse.add"))["raises"]
