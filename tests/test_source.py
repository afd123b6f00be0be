"""Rules for the shape of the source that the linters don't check."""

import ast
import graphlib

from tests.support import ROOT

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text()
    )
    for path in (ROOT / "dmc2gym").rglob("*.py")
}


def imports_of(tree):
    """Wherever they stand, in functions and under TYPE_CHECKING too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


def test_imports_form_no_circle():
    graph = {name: set(imports_of(tree)) & MODULES.keys() for name, tree in MODULES.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises with any circle
    assert order.index("dmc2gym.engine.engine") < order.index("dmc2gym.envs.vector_env")


def test_few_signatures_have_a_bare_any():
    def has_bare_any(function):
        arguments = [node for node in ast.walk(function.args) if isinstance(node, ast.arg)]
        annotations = [function.returns, *(argument.annotation for argument in arguments)]
        return any(isinstance(each, ast.Name) and each.id == "Any" for each in annotations)

    nodes = [node for tree in MODULES.values() for node in ast.walk(tree)]
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    assert sum(map(has_bare_any, functions)) < 0.08 * len(functions)
