"""The files that the peers make of a model, which are kept from one run to the next."""

import hashlib
import importlib.metadata
import inspect
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from models import Builder
from workloads import Draws, Model


def exported(
    model: Model,
    builder: type[Builder],
    name: str,
    write: Callable[[Path], object],
    *called: Callable[..., object],
) -> Path:
    """Gives the path of a file, which `write` makes unless the same code has made it before.

    `called` are the functions of other modules here that `write` uses.
    """
    code: list[Callable[..., object]] = [*builder.__mro__[:-1], Draws, write, *called]
    sources = [Path(inspect.getfile(x)) for x in code] + [Path(__file__).with_name("side_torch.py")]
    versions = sorted(f"{x.name} {x.version}" for x in importlib.metadata.distributions())
    digest = hashlib.sha256(repr([versions, *map(Path.read_bytes, sources)]).encode()).hexdigest()
    title = "-".join(map(str, (model.kind, model.batch, *model.sizes)))
    home = Path(os.environ["BENCH_EXPORTS"], title, name)
    folder = home / digest[:16]
    with FileLock(f"{home}.lock"):  # sides start at the same time
        if not folder.exists():
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir()
            # An export that is interrupted must not look complete.
            unfinished = Path(tempfile.mkdtemp(dir=home))
            write(unfinished / name)
            unfinished.rename(folder)
    return folder / name
