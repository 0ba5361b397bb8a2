"""Compares what PaddlePaddle and Twinblade say of one callable."""

from collections.abc import Iterator
from typing import Any

Description = dict[str, Any]
_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def accepts(thing: Description, count: int, keywords: tuple[str, ...]) -> bool:
    """Return whether a call's arguments fit. They are taken to where the signature is unknown."""
    if (parameters := thing.get("parameters")) is None:
        return True
    kinds = [kind for _, kind, _ in parameters]
    names = {name for name, _, _ in parameters} | set(thing["aliases"])
    takes_any = thing["spreads"] or "VAR_POSITIONAL" in kinds
    fits = takes_any or count <= sum(kind in _POSITIONAL for kind in kinds)
    is_short = sum(default is None and kind in _POSITIONAL for _, kind, default in parameters) > (
        count + len(keywords)
    )
    return fits and not is_short and ("VAR_KEYWORD" in kinds or names.issuperset(keywords))


def _same(theirs: str, ours: str) -> bool:
    def plain(default: str) -> str:
        return default.strip("'[]()<>,").removesuffix(".0").removeprefix("paddle.")

    return plain(theirs) == plain(ours) or " at 0x" in theirs


def differences(theirs: Description, ours: Description) -> Iterator[str]:
    """Yield each way in which a call that PaddlePaddle takes may mean something else to us."""
    if not theirs.get("parameters") or ours.get("parameters") is None or ours["raises"]:
        return
    own = {name: (n, kind, default) for n, (name, kind, default) in enumerate(ours["parameters"])}
    for position, (name, kind, default) in enumerate(theirs["parameters"]):
        if kind.startswith("VAR") or kind == "POSITIONAL_ONLY" or name == "self":
            continue
        if name not in own:
            if not accepts(ours, 0, (name,)):
                yield f"no {name}"
            continue
        at, own_kind, own_default = own[name]
        if kind in _POSITIONAL and (at != position or own_kind not in _POSITIONAL):
            yield f"{name} is not argument {position}"
        if default is not None and (own_default is None or not _same(default, own_default)):
            yield f"{name}={own_default} for {default}"
