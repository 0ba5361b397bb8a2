"""The manual's code runs, its generated page is current, and the examples work."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    page: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
CODE = {
    page.name: "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    for page, text in PAGES.items()
}


def output_of(script, folder=None):
    return subprocess.check_output([sys.executable, script], text=True, timeout=300, cwd=folder)


def links_of(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", PAGES[page], flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / path).resolve() if path else page, part) for path, part in targets]


@pytest.mark.parametrize("page", [name for name, code in CODE.items() if code])
def test_code_blocks_run(page, tmp_path):
    (script := tmp_path / "page.py").write_text(CODE[page])
    output_of(script, tmp_path)


def test_the_worked_example_shows_real_output(tmp_path):
    (script := tmp_path / "page.py").write_text(CODE["architecture.md"])
    program, nest, _, plan, _ = re.findall(
        r"```text\n(.*?)```", PAGES[ROOT / "docs/architecture.md"], re.DOTALL
    )
    printed = re.sub(r" \(\S*page.py:\d+\)| +# kernel.*\n", "", output_of(script))
    if "the template" not in printed:
        pytest.skip("this processor leaves products to BLAS")
    assert program in printed and nest in printed and plan in printed


def test_links_lead_from_the_readme_to_every_page():
    reached = [ROOT / "README.md"]
    for page in reached:
        for target, part in links_of(page):
            assert target.exists(), (page, target)
            if part:
                headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.MULTILINE)
                assert part in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], page
            if target in PAGES and target not in reached:
                reached.append(target)
    assert set(reached) == set(PAGES)


def test_op_reference_is_current():
    tool = runpy.run_path(str(ROOT / "tools" / "op_reference.py"))
    assert tool["PAGE"].read_text() == tool["page"](), "run python tools/op_reference.py"


def test_custom_op_example_gives_one_gradient_in_both_modes():
    lines = output_of(ROOT / "examples" / "custom_op.py").splitlines()
    eager, static = ([float(n) for n in line.partition("[")[2][:-1].split()] for line in lines)
    assert len(eager) == 5 and eager == pytest.approx(static, rel=1e-5)
