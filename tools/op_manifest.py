"""Notes the operands and attributes of every op, since saved models name them.

Running it adds new ops and parameters. An entry that files could no longer be read by stays, and
fails its test, until `paddle.interop.model_file.versions` has a migration for the op.
"""

import inspect
import json
from pathlib import Path
from typing import Any

from paddle import ops
from paddle.interop.model_file.attributes import SIZE_FUNCTIONS
from paddle.interop.model_file.versions import MIGRATIONS, VERSION

MANIFEST = Path(__file__).parents[1] / "tests" / "model_file" / "manifest.json"

Entry = dict[str, Any]


def entries() -> dict[str, Entry]:
    found = {
        name: {"operands": list(op.operand_names), "attributes": list(op.attr_names)}
        for name, op in ops.TABLE.items()
        if op.is_built_in
    }
    for name, function in SIZE_FUNCTIONS.items():
        names = inspect.signature(function).parameters if inspect.isfunction(function) else ()
        found[f"size:{name}"] = {"operands": list(names), "attributes": []}
    return {name: {"version": VERSION, **entry} for name, entry in found.items()}


def is_readable(name: str, old: Entry, new: Entry | None) -> bool:
    """Whether a call in the old form still means the same, or has a migration."""
    if any(old["version"] <= last < VERSION for last in MIGRATIONS.get(name, ())):
        return True
    if new is None or new["operands"][: len(old["operands"])] != old["operands"]:
        return False
    names = {
        key: {*entry["operands"], *entry["attributes"]} for key, entry in enumerate((old, new))
    }
    if added := names[1] - names[0]:
        function = ops.TABLE[name].definition if name in ops.TABLE else SIZE_FUNCTIONS[name[5:]]
        parameters = inspect.signature(function).parameters
        if any(parameters[key.lstrip("*")].default is inspect.Parameter.empty for key in added):
            return False
    return set(old["attributes"]) <= set(new["attributes"])


def broken(manifest: dict[str, Entry]) -> dict[str, Entry]:
    now = entries()
    return {
        name: old for name, old in manifest.items() if not is_readable(name, old, now.get(name))
    }


if __name__ == "__main__":
    manifest = json.loads(MANIFEST.read_text()) if MANIFEST.exists() else {}
    manifest = dict(sorted((manifest | entries() | broken(manifest)).items()))
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in manifest.items())
    MANIFEST.write_text("{\n" + ",\n".join(lines) + "\n}\n")
