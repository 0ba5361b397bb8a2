"""Report what libraries ask of PaddlePaddle that Twinblade lacks, the most used first.

    python tools/scan_names.py --peers .venv-peers/bin/python LIBRARY...

A library is a folder, a wheel or an sdist, and is only parsed. With none, the report compares all
public names and their signatures instead.
"""

import argparse
import json
import pkgutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from names.describe import EXAMPLES
from names.gaps import Description, accepts, differences
from names.uses import Use, uses_of

import paddle

Uses = dict[str, list[tuple[str, Use]]]


def described(python: str, names: Iterable[str]) -> dict[str, Description]:
    """Return what an interpreter's `paddle` says of those names that it has."""
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "asked.json"), Path(folder, "answered.json")
        asked.write_text(json.dumps(list(names)))
        script = Path(__file__).with_name("names") / "describe.py"
        subprocess.run([python, "-W", "ignore", script, asked, answered], check=True)
        return json.loads(answered.read_text())


def gathered(libraries: list[Path]) -> Uses:
    """Return each name's uses. A member of an unknown object counts for every kind of example."""
    found: Uses = defaultdict(list)
    for library in libraries:
        for use in uses_of(library):
            if use.name.startswith(".__"):
                continue
            for owner in EXAMPLES if use.name[0] == "." else [""]:
                found[owner + use.name].append((library.name.partition("-")[0], use))
    return found


def faults(use: Use, theirs: Description, ours: Description | None) -> Iterator[str]:
    if ours is None:
        yield f"missing on {use.when}"
    elif ours["raises"]:
        yield from ["only raises, and is probed"] * (use.when == "probe")
    elif use.call and accepts(theirs, *use.call) and not accepts(ours, *use.call):
        yield f"refuses {use.call[0]} arguments and {list(use.call[1])}"


def report_uses(peers: str, libraries: list[Path]) -> None:
    uses = gathered(libraries)
    theirs = described(peers, uses)
    ours = described(sys.executable, theirs)
    found: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name, description in theirs.items():
        if ours.get(name.rpartition(".")[0], {}).get("raises"):
            continue  # a member of a placeholder
        for library, use in uses[name]:
            for fault in faults(use, description, ours.get(name)):
                found[name, fault].setdefault(library, use.place)
    for (name, fault), places in sorted(found.items(), key=lambda x: (-len(x[1]), x[0])):
        print(f"{len(places)} {name}: {fault} ({next(iter(places.values()))})")
    raising = sum(x["raises"] for x in ours.values())
    print(f"{len(theirs)} names: {len(theirs) - len(ours)} missing, {raising} only raise")


def report_public(peers: str) -> None:
    found_here = pkgutil.walk_packages(paddle.__path__, "paddle.")
    public = [x for x in found_here if "._" not in x.name]
    modules = ["paddle", *(x.name for x in public if x.ispkg or x.name.count(".") == 1)]
    theirs = described(peers, modules)
    for _ in range(2):  # the members of modules, and then those of classes
        names = [f"{name}.{member}" for name, x in theirs.items() for member in x["members"]]
        theirs |= described(peers, [name for name in names if name not in theirs])
    ours = described(sys.executable, theirs)
    for name, description in sorted(theirs.items()):
        if name in ours:
            if found := list(differences(description, ours[name])):
                print(f"{name}: {', '.join(found)}")
        elif not ours.get(name.rpartition(".")[0], {"raises": True})["raises"]:
            print(f"{name}: missing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="Python with Paddle")
    parser.add_argument("libraries", nargs="*", type=Path)
    args = parser.parse_args()
    if args.libraries:
        report_uses(args.peers, args.libraries)
    else:
        report_public(args.peers)


if __name__ == "__main__":
    main()
