"""The files that the peers make of a model, kept under `build/` from one run to the next."""

import hashlib
import importlib.metadata
import inspect
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from models import Builder
from workloads import Draws, Model

ROOT = Path(__file__).resolve().parents[2] / "build" / "bench"


def exported(
    model: Model, builder: type[Builder], name: str, write: Callable[[Path], object]
) -> Path:
    """Gives the path of a file, which `write` makes unless the same code has made it before."""
    code = *builder.__mro__[:-1], Draws, write
    sources = [Path(inspect.getfile(x)) for x in code] + [Path(__file__).with_name("side_torch.py")]
    versions = sorted(f"{x.name} {x.version}" for x in importlib.metadata.distributions())
    digest = hashlib.sha256(repr([versions, *map(Path.read_bytes, sources)]).encode()).hexdigest()
    versions_of_file = ROOT / "-".join(map(str, (model.kind, model.batch, *model.sizes))) / name
    folder = versions_of_file / digest[:16]
    if not folder.exists():
        shutil.rmtree(versions_of_file, ignore_errors=True)
        versions_of_file.mkdir(parents=True)
        # An export that is interrupted must not look complete.
        unfinished = Path(tempfile.mkdtemp(dir=versions_of_file))
        write(unfinished / name)
        unfinished.rename(folder)
    return folder / name
