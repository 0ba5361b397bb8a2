"""The manual's code runs, its generated page is current, and the examples work."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CODE = {
    page.name: "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def output_of(script):
    return subprocess.check_output([sys.executable, script], text=True, timeout=300)


@pytest.mark.parametrize("page", [name for name, code in CODE.items() if code])
def test_code_blocks_run(page, tmp_path):
    (script := tmp_path / "page.py").write_text(CODE[page])
    output_of(script)


def test_op_reference_is_current():
    tool = runpy.run_path(str(ROOT / "tools" / "op_reference.py"))
    assert tool["PAGE"].read_text() == tool["page"](), "run python tools/op_reference.py"


def test_custom_op_example_gives_one_gradient_in_both_modes():
    lines = output_of(ROOT / "examples" / "custom_op.py").splitlines()
    eager, static = ([float(n) for n in line.partition("[")[2][:-1].split()] for line in lines)
    assert len(eager) == 5 and eager == pytest.approx(static, rel=1e-5)
