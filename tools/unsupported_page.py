"""Write docs/unsupported.md from the table of names that only raise.

Run it after changing the table: `python tools/unsupported_page.py`.
"""

import textwrap
from pathlib import Path

from paddle._names.unsupported import UNSUPPORTED

PAGE = Path(__file__).resolve().parents[1] / "docs" / "unsupported.md"
INTRODUCTION = """\
# Names that only raise

Libraries import much of Paddle that they never call on your hardware. So that they still import,
the names below exist, but they are not implemented. Calling one, or making an instance of one or of
its subclass, raises `NotImplementedError` with the name and the reason.

```python
import paddle

try:
    paddle.sparse.matmul(None, None)
except NotImplementedError as error:
    print(error)
```

Any other name that Twinblade lacks is absent, so a library that tests for it takes its other path.
`python tools/scan_names.py LIBRARY` lists what a folder, a wheel or an sdist uses that is absent.
`tools/unsupported_page.py` writes this page from `framework/_names/unsupported.py`.
"""


def page() -> str:
    sections = [INTRODUCTION]
    for reason, modules in UNSUPPORTED.items():
        lines = [f"**{reason}**", ""]
        for module, entries in sorted(modules.items()):
            names = ", ".join(f"`{entry.partition('.')[0]}`" for entry in entries.split())
            path = f"paddle.{module}".rstrip(".")
            lines += textwrap.wrap(f"- `{path}`: {names}", 100, subsequent_indent="  ")
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page())
