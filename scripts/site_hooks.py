"""MkDocs hooks that bring the README, the changelog and the examples into the site."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    readme = (ROOT / "README.md").read_text().replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    files.append(File.generated(config, "CHANGELOG.md", abs_src_path=str(ROOT / "CHANGELOG.md")))
    for example in ROOT.glob("examples/*.py"):
        files.append(File.generated(config, f"examples/{example.name}", abs_src_path=str(example)))
    return files


def on_page_markdown(markdown, **_):
    # A word after a block's language tells the tests which environment to run it in.
    markdown = re.sub(r"^```python \w+$", "```python", markdown, flags=re.MULTILINE)
    return markdown.replace("](../examples/", "](examples/")
