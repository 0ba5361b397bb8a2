"""Reads the features that programs are made of.

A file in `features/` has several. Each starts with `== name weight`, then has the code that sets
it up, then sections that start with `-- name` and list one option at each unindented line:

- `reads`: expressions that give a number, or a tensor that broadcasts with a row of three
- `maps`: expressions of the tensor `?t` that give a tensor of its shape
- `tests`: conditions
- `effects`: statements for the compiled function, which may also run between calls
- `inside` and `between`: statements for only one of those two places
- `results`: expressions for the function to return

In all of them `<<a|b>>` is a choice, `$` is a suffix that keeps each feature's names apart, and
`?name` is a hole that the writer's method of that name fills. A line that starts with `+` goes on
with the option above it, and one that starts with `#` is a comment.

The function may assign to the names that start with `G_`. It may be given the others as arguments,
so a NumPy array, which `to_static` would turn into a tensor there, needs such a name too.
"""

import functools
import re
from pathlib import Path
from typing import NamedTuple

_OPTION = re.compile(r"\n(?![ +]|else|elif|except|finally)")


class Feature(NamedTuple):
    name: str
    weight: float
    setup: str
    sections: dict[str, list[str]]


def _feature(text: str) -> Feature:
    head, *parts = text.split("\n-- ")
    title, _, setup = head.partition("\n")
    name, weight = title.split()
    sections = {}
    for part in parts:
        section, *options = _OPTION.split(part)
        sections[section] = [option.replace("\n+", "\n") for option in options]
    return Feature(name, float(weight), setup, sections)


@functools.cache
def features() -> list[Feature]:
    files = sorted(Path(__file__).with_name("features").glob("*.txt"))
    lines = (line for file in files for line in file.read_text().splitlines())
    text = "".join(f"\n{line}" for line in lines if line and not line.startswith("#"))
    return [_feature(part) for part in text.split("\n== ")[1:]]
