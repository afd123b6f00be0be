"""A MuJoCo that was never checked is tested in a subprocess, and used only if it passes."""

import os
from pathlib import Path

import pytest

from dmc2gym.host import trust
from tests.support import ROOT, run_python

# What a user's program does. The episode is compared with dm_control's.
PROGRAM = """
import warnings, numpy as np, dmc2gym
from dmc2gym.host import trust
from tests.support import EXACT, batch_state, oracle

trust.CHECKED_VERSIONS = ()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always", dmc2gym.SlowPathWarning)
    envs = dmc2gym.make_vec("cheetah-run", num_envs=2, seed=0, **EXACT)
    reference = oracle("cheetah", "run", 0)
    envs.reset(), reference.reset()
    for _ in range(5):
        envs.step(np.ones((2, 6))), reference.step(np.ones(6))
assert batch_state(envs, 0).tobytes() == reference.physics.get_state().tobytes()
print(*[each.message for each in caught if each.category is dmc2gym.SlowPathWarning])
"""
DRAWING = """
import dmc2gym
from dmc2gym.host import trust

trust.CHECKED_VERSIONS = ()
env = dmc2gym.make("cartpole-swingup", obs_type="pixels", renderer="{}")
assert env.reset().std() > 10
"""


def run_on_a_changed_mujoco(code, change="", status=0):
    """`change` runs in each process, the self-test's too. Return the output, and those tests."""
    started = Path("started").absolute()
    started.write_text("")
    note = f"import sys; open({str(started)!r}, 'a').write(' '.join(sys.argv[1:2]))"
    Path("sitecustomize.py").write_text(f"{note}\n{change}")
    path = os.pathsep.join([str(Path.cwd()), str(ROOT)])
    result = run_python(code, status=status, PYTHONPATH=path, XDG_CACHE_HOME=str(Path.cwd()))
    return result.stdout.strip() + result.stderr, started.read_text()


def swapping(name, other):
    """As if the function of that name did another thing now."""
    return (
        "from dmc2gym.host import native_mujoco as m; find = m.address_of; "
        f"m.address_of = lambda name: {other} if name == {name!r} else find(name)"
    )


def test_a_checked_release_starts_no_process(monkeypatch):
    monkeypatch.setattr(trust, "_verdict", None)
    assert trust.objection("step") is trust.objection("scene") is None


@pytest.mark.slow
def test_a_pass_keeps_the_native_step_and_is_remembered():
    for expected_tests in ("step", ""):
        output, tests = run_on_a_changed_mujoco(PROGRAM)
        assert "from Python" not in output and tests == expected_tests


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "symptom"),
    [
        (swapping("mj_subtreeVel", "find('mj_checkVel')"), "cheetah-run gave other"),
        (swapping("mj_step2", "8"), "it crashed with SIGSEGV"),
    ],
)
def test_a_step_that_differs_or_crashes_is_left_to_python(change, symptom):
    output, _ = run_on_a_changed_mujoco(PROGRAM, change)
    assert "steps from Python" in output and symptom in output


@pytest.mark.slow
@pytest.mark.gl
def test_scenes_that_are_misread_are_left_to_opengl():
    change = swapping("mjv_updateScene", "8")
    output, _ = run_on_a_changed_mujoco(DRAWING.format("auto"), change)
    assert "self-test failed" in output and "Using OpenGL instead" in output
    output, tests = run_on_a_changed_mujoco(DRAWING.format("builtin"), change, status=1)
    assert "ImportError: dmc2gym's built-in renderer can't be used" in output and tests == ""


def test_a_test_that_was_cut_short_is_not_remembered(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path.cwd()))
    monkeypatch.setattr(trust, "_SCRIPT", "import os; os.kill(os.getpid(), 9)")
    assert "status -9" in trust._verdict.__wrapped__("step")
    assert not list(Path().iterdir())
