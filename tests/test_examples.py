"""The examples, and the code in the README and the docs, run as written."""

import re
import runpy
import shlex

import pytest

from dmc2gym.cli.main import main
from tests.support import ROOT, code_blocks, run_page

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = [
    line
    for page in PAGES
    for block in code_blocks(page, "sh")
    for line in block.splitlines()
    if line.startswith("dmc2gym ")
]


@pytest.mark.slow
def test_the_planner_swings_the_poles_up():
    result = runpy.run_path(str(ROOT / "examples/planner.py"))
    assert result["episode_returns"].min() > 600 and result["cosines"].min() > 0.95


@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_blocks(page, "python")], ids=lambda page: page.name
)
def test_the_code_on_a_page(page):
    assert "dmc2gym" in run_page(page)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_on_a_page(command, capsys):
    _, name, *arguments = shlex.split(command)
    shortened = ["--episode-length", "4"] * (name in ("rollout", "evaluate", "collect"))
    with pytest.raises(SystemExit) as exit:
        main([name, *arguments, *shortened])
    assert exit.value.code == 0 and capsys.readouterr().out


def test_the_task_page_is_current():
    page = runpy.run_path(str(ROOT / "scripts/update_task_page.py"))["page"]
    assert (ROOT / "docs/tasks.md").read_text() == page()


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
