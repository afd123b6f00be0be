"""Every public name explains itself, and the examples in the docstrings run as written."""

import ast
import inspect
import re
import textwrap

import pytest

from dmc2gym.envs.classic_env import ClassicEnv
from dmc2gym.envs.gymnasium_env import GymnasiumEnv
from dmc2gym.envs.multiagent.env import TeamEnv
from dmc2gym.envs.pool import Pool
from dmc2gym.envs.vector_env import BatchedEnv
from tests.support import ROOT
from tests.test_public_surface import PUBLIC

NAMED = [getattr(module, name) for module in PUBLIC for name in module.__all__]
THINGS = [each for each in NAMED if not inspect.ismodule(each)]
THINGS += [ClassicEnv, GymnasiumEnv, BatchedEnv, Pool, TeamEnv]  # which the makers return


def examples(folder):
    """By the module and name that they document."""
    found = {}
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                for code in re.findall("```python\n(.*?)```", ast.get_docstring(node) or "", re.S):
                    found[f"{path.parent.name}/{path.stem}.{node.name}"] = textwrap.dedent(code)
    return found


# The adapters' examples run in their frameworks' environments.
EXAMPLES = {
    name: code
    for name, code in examples(ROOT / "dmc2gym").items()
    if not name.startswith(("integrations/", "jax/"))
}


def members_of(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("dmc2gym")]
    members = {name: each for base in reversed(ours) for name, each in vars(base).items()}
    return [
        getattr(kind, name)
        for name, member in members.items()
        if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property))
    ]


@pytest.mark.parametrize("thing", THINGS, ids=lambda thing: thing.__name__)
def test_a_public_name_has_an_example_and_describes_its_arguments(thing):
    assert "```python" in thing.__doc__
    for each in members_of(thing) if inspect.isclass(thing) else [thing]:
        assert each.__doc__, each
        if callable(each):
            names = set(inspect.signature(each).parameters) - {"self", "kwargs"}
            assert [name for name in names if f"{name}:" not in each.__doc__] == [], each


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_in_a_docstring(name):
    variables = {}
    exec(compile(EXAMPLES[name], name, "exec"), variables)
    assert len(variables) > 1  # more than the builtins
