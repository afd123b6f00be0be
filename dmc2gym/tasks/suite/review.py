"""Whether the installed dm_control is the code that the batched forms were checked against.

A fork or a later release may change a task. Each source file that a batched form stands in for
has two digests in `catalogue.json`, for each form that it has had since dm_control 1.0.16. One is
of its bytes, which settles the usual case at once. The other is of its syntax tree, which comments,
docstrings, annotations and layout leave the same.
"""

import ast
import functools
import hashlib
import importlib.util
import json
import re
from importlib import resources
from pathlib import Path
from typing import Any

# The code behind a step or a reset of any domain.
SHARED_FILES = (
    "rl/control.py",
    "suite/base.py",
    "suite/utils/randomizers.py",
    "utils/rewards.py",
    "mujoco/engine.py",
    "mujoco/index.py",
    "mujoco/wrapper/core.py",
)
# What those files define for rendering, in which no batched form has a part.
_RENDERING = {
    "mujoco/engine.py": {"render", "Camera", "MovableCamera", "TextOverlay"},
    "mujoco/wrapper/core.py": {
        *("MjrContext", "MjvCamera", "MjvFigure", "MjvOption", "MjvPerturb", "MjvScene"),
    },
}
_WITHOUT_EFFECT = {"annotation", "returns", "type_comment", "kind"}  # fields of syntax nodes


@functools.cache
def read_catalogue() -> dict[str, Any]:
    return json.loads(resources.files(__package__).joinpath("catalogue.json").read_bytes())


def changed_code(domain_name: str | None = None) -> str | None:
    """The first file of dm_control that a domain relies on and that is not as it was reviewed.

    Without `domain_name`, only the files that all domains share count.
    """
    own_files = () if domain_name is None else (f"suite/{domain_name}.py",)
    return next((path for path in (*own_files, *SHARED_FILES) if not _is_reviewed(path)), None)


def has_changed_model(domain_name: str) -> bool:
    """Whether the domain's XML was edited, which may have changed its sizes."""
    return not _is_reviewed(f"suite/{domain_name}.xml")


def may_list_other_tasks() -> bool:
    """Whether the list of domains, or any domain's code, is not as it was reviewed."""
    paths = read_catalogue()["reviewed"]
    return not all(_is_reviewed(path) for path in paths if re.fullmatch(r"suite/\w+\.py", path))


def digests(path: str) -> dict[str, str]:
    """What the catalogue stores about an installed file."""
    source = _read(path)
    found = {"bytes": _digest(source)}
    if path.endswith(".py"):
        found["syntax"] = _syntax_digest(path, source)
    return found


@functools.cache
def _is_reviewed(path: str) -> bool:
    reviewed = read_catalogue()["reviewed"].get(path)
    if reviewed is None:  # a fork has added it
        return False
    try:
        source = _read(path)
    except OSError:  # it was moved, or installed without its source
        return False
    if _digest(source) in reviewed["bytes"]:
        return True
    return "syntax" in reviewed and _syntax_digest(path, source) in reviewed["syntax"]


def _read(path: str) -> bytes:
    spec = importlib.util.find_spec("dm_control")  # which imports nothing
    if spec is None or spec.origin is None:
        raise FileNotFoundError("dm_control is not installed as files.")
    return Path(spec.origin).parent.joinpath(path).read_bytes()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _syntax_digest(path: str, source: bytes) -> str:
    outline = _outline(ast.parse(source), left_out=_RENDERING.get(path, set()))
    return _digest(ascii(outline).encode())


def _outline(node: object, left_out: set[str]) -> object:
    """A syntax tree as nested lists. Unlike `ast.dump`, it reads the same in every Python."""
    if isinstance(node, list):
        return [_outline(each, left_out) for each in node if _has_effect(each, left_out)]
    if not isinstance(node, ast.AST):
        return node
    fields = [
        (name, _outline(value, left_out))
        for name, value in ast.iter_fields(node)
        if name not in _WITHOUT_EFFECT and value is not None and value != []
    ]
    return [type(node).__name__, *fields]


def _has_effect(node: object, left_out: set[str]) -> bool:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name not in left_out
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not is_docstring
