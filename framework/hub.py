"""Models that a repository offers in its `hubconf.py`, which is Python code and is run."""

import builtins
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote

from paddle.devices.errors import invalid_argument
from paddle.devices.places import SCOPED_PLACE, as_place
from paddle.framework import io
from paddle.utils import download

__all__ = ["help", "list", "load", "load_state_dict_from_url"]

HUB_DIR = str(download.cache_folder("hub"))
#: For each host, the address of a repository's archive, and the branch that is meant by default.
_HOSTS = {
    "github": ("https://github.com/{}/archive/{}.zip", "main"),
    "gitee": ("https://gitee.com/{}/repository/archive/{}.zip", "master"),
}


def _folder(repo_dir: str, source: str, force_reload: bool) -> Path:
    if source == "local":
        return Path(repo_dir)
    if source not in _HOSTS:
        raise invalid_argument(f"hub: got source {source!r}, expected one of {[*_HOSTS, 'local']}")
    if not (match := re.fullmatch(r"(\w[\w.-]*/[\w.-]+)(?::(.+))?", repo_dir)):
        raise invalid_argument(f"hub: got {repo_dir!r}, expected 'owner/name' or 'owner/name:tag'")
    address, branch = _HOSTS[source]
    branch = match[2] or branch
    cache = Path(HUB_DIR, quote(f"{source}:{match[1]}:{branch}", safe=""))
    url = address.format(match[1], quote(branch))
    return Path(download.get_path_from_url(url, cache, check_exist=not force_reload))


def _hubconf(repo_dir: str, source: str, force_reload: bool) -> ModuleType:
    """Run a repository's `hubconf.py`, which may import the modules beside it."""
    path = _folder(repo_dir, source, force_reload).absolute() / "hubconf.py"
    if not path.is_file():
        raise RuntimeError(f"hub: {path} does not exist")
    spec: Any = importlib.util.spec_from_file_location("hubconf", path)
    module = sys.modules["hubconf"] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(path.parent))
        sys.modules.pop("hubconf", None)
    return module


def _entry(module: ModuleType, model: str) -> Callable[..., Any]:
    if not isinstance(model, str):
        raise invalid_argument(f"hub: got the model {model!r}, expected a name")
    if not callable(entry := getattr(module, model, None)):
        raise RuntimeError(f"hub: got the model {model!r}, expected one of {_names(module)}")
    return entry


def _names(module: ModuleType) -> builtins.list[str]:
    return sorted(name for name, x in vars(module).items() if callable(x) and name[0] != "_")


def list(repo_dir: str, source: str = "github", force_reload: bool = False) -> builtins.list[str]:
    """Return the names of a repository's models. `source` is "github", "gitee" or "local"."""
    return _names(_hubconf(repo_dir, source, force_reload))


def help(repo_dir: str, model: str, source: str = "github", force_reload: bool = False) -> Any:
    """Return the docstring of one of a repository's models."""
    return _entry(_hubconf(repo_dir, source, force_reload), model).__doc__


def load(
    repo_dir: str, model: str, source: str = "github", force_reload: bool = False, **kwargs: Any
) -> Any:
    """Make one of a repository's models, with these keywords."""
    module = _hubconf(repo_dir, source, force_reload)
    needed = getattr(module, "dependencies", None) or ()
    if missing := [name for name in needed if not _is_installed(name)]:
        raise RuntimeError(f"hub: {repo_dir} needs {missing}, which are not installed")
    return _entry(module, model)(**kwargs)


def _is_installed(name: str) -> bool:
    try:
        return name in sys.modules or importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:  # the package that would hold it is missing
        return False


def _named_checksum(url: str) -> download.Checksum:
    if not (match := re.search(r"-([0-9a-f]{8,64})\.", download.file_name(url))):
        raise invalid_argument(
            f"load_state_dict_from_url: got check_hash and {url!r}, expected a file that is called "
            "NAME-HASH.EXT, with eight or more digits of its SHA-256"
        )
    return download.Checksum("sha256", match[1])


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    check_hash: bool = False,
    file_name: str | None = None,
    map_location: str | None = None,
) -> Any:
    """Download a checkpoint, or an archive of one, unless it is in `model_dir`, and load it.

    `check_hash` checks the SHA-256 in the file's name. `map_location` is a device or "numpy".
    """
    path = Path(model_dir or Path(HUB_DIR, "checkpoints"), file_name or download.file_name(url))
    path = download.obtain(url, _named_checksum(url) if check_hash else None, path)
    if path.is_dir() and len(files := [x for x in path.rglob("*") if x.is_file()]) == 1:
        (path,) = files
    if map_location in (None, "numpy", "np"):
        return io.load(path, return_numpy=map_location is not None)
    token = SCOPED_PLACE.set(as_place(map_location))
    try:
        return io.load(path)
    finally:
        SCOPED_PLACE.reset(token)
