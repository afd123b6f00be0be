"""The examples, and the code in the README and the docs, run as written."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in PAGES if "```python" in page.read_text()]


def test_the_planner_swings_the_pole_up():
    result = runpy.run_path(str(ROOT / "examples/planner.py"))
    assert result["episode_return"] > 600 and result["obs"][1] > 0.95


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page(page):
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(compile(block, page.name, "exec"), names)
    assert "dmc2gym" in names
