"""An optimizer's state in the layout of Paddle's files: "linear_0.w_0_moment1_0" and so on."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument
from paddle.engine import variables

SCHEDULE, MASTER, _MASTERS = "LR_Scheduler", "fp32_master", "master_weights"
#: All parameters in order. Saved only if those with state are not just the trained ones.
_ORDER = "parameter_names"


def _by_label(parameters: Iterable[Any]) -> dict[str, Any]:
    """By name, with a number after one that has come before, as in an unpickled copy."""
    seen: Counter[str] = Counter()
    labelled = {}
    for p in parameters:
        labelled[f"{p.name}@{seen[p.name]}" if seen[p.name] else p.name] = p
        seen[p.name] += 1
    return labelled


def pack(states: Mapping[Any, Mapping[str, Any]]) -> dict[str, Any]:
    saved: dict[str, Any] = {}
    labelled = _by_label(states)
    for label, p in labelled.items():
        stem = f"{label}_{MASTER}_0" if MASTER in states[p] else label
        for slot, variable in states[p].items():
            if slot == MASTER:
                saved.setdefault(_MASTERS, {})[label] = variable
            else:
                saved[f"{stem}_{slot}_0"] = variable
    has_order = all(states.values()) or all(bool(states[p]) != p.stop_gradient for p in states)
    if saved and not has_order:
        saved[_ORDER] = list(labelled)
    return saved


def _parse(saved: Mapping[str, Any], slot_names: set[str]) -> dict[str, dict[str, Any]]:
    pattern = re.compile(rf"(.+?)(?:_{MASTER}_\d+)?_({'|'.join(sorted(slot_names))})_\d+")
    found: dict[str, dict[str, Any]] = {label: {} for label in saved.get(_ORDER, ())}
    for key, value in saved.items():
        if match := pattern.fullmatch(key):
            found.setdefault(match[1], {})[match[2]] = value
        elif np.ndim(value) and key != _ORDER:  # people keep an epoch or a score here too
            raise invalid_argument(
                f"set_state_dict: got {key!r}, which is no state of this optimizer's parameters"
            )
    for label, value in saved.get(_MASTERS, {}).items():
        found.setdefault(label, {})[MASTER] = value
    return found


def _match(labels: list[str], parameters: Iterable[Any]) -> list[Any]:
    own = _by_label(parameters)
    if own.keys() >= set(labels):
        return [own[label] for label in labels]
    for candidates in list(own.values()), [p for p in own.values() if not p.stop_gradient]:
        if len(candidates) == len(labels):
            return candidates
    raise invalid_argument(
        f"set_state_dict: got the state of {len(labels)} parameters, such as "
        f"{min(set(labels) - own.keys())!r}, expected that of this optimizer's {len(own)}"
    )


def _warn_if_ambiguous(matched: Mapping[str, Any], parameters: Iterable[Any]) -> None:
    """Shapes confirm a match by order, unless two of the renamed parameters have the same one."""
    own = _by_label(parameters)
    first: dict[Any, str] = {}
    for label, p in matched.items():
        if own.get(label) is not p and (rival := first.setdefault(p.dims, label)) != label:
            return warnings.warn(
                f"set_state_dict: the names differ, so the state of {rival!r} and {label!r}, "
                f"which have one shape, goes by order to {matched[rival].name!r} and {p.name!r}. "
                "To match by name, build each model in paddle.utils.unique_name.guard()",
                stacklevel=4,
            )


def unpack(
    saved: Mapping[str, Any],
    slots: Mapping[Any, Mapping[str, Any]],
    file_slots: Iterable[str],
    imported: Callable[[Any, dict[str, Any]], dict[str, Any]],
) -> dict[Any, dict[str, np.ndarray]]:
    """The saved arrays of each parameter that has any, checked against its slots."""
    found = _parse(saved, {name for own in slots.values() for name in own} | set(file_slots))
    if slots and found.keys() > (labels := _by_label(slots).keys()):  # fewer are trained now
        found = {label: found[label] for label in labels}
    arrays: dict[Any, dict[str, np.ndarray]] = {}
    matched = dict(zip(found, _match(list(found), slots), strict=True))
    for label, p in matched.items():
        stored = found[label]
        state = stored and imported(p, {name: variables.read(x) for name, x in stored.items()})
        for name, slot in slots[p].items():
            if not (slot and state) or (name == MASTER and name not in state):
                continue
            array = state.get(name)
            if array is None or array.shape != slot[1].shape:
                got = "nothing" if array is None else f"shape {list(array.shape)}"
                raise invalid_argument(
                    f"set_state_dict: got {got} as the {name} of {label!r}, expected shape "
                    f"{list(slot[1].shape)} for {p.name!r}"
                )
            arrays.setdefault(p, {})[name] = array
    _warn_if_ambiguous({label: p for label, p in matched.items() if p in arrays}, slots)
    return arrays
