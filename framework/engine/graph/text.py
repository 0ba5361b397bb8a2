"""Users' names in listings and pictures, where they have to stay text."""

from typing import Any

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def one_line(text: str) -> str:
    """Text with its newlines and other control characters written as escapes."""
    return "".join(x if x.isprintable() else repr(x)[1:-1] for x in text)


def dot_label(*lines: Any) -> str:
    """Return a quoted string for Graphviz, of the lines that are not empty."""
    return '"' + "\\n".join(one_line(str(x)).translate(_ESCAPES) for x in lines if x) + '"'
