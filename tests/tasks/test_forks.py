"""A fork or a later release of dm_control gets its own rewards, and our speed where it is safe."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import run_python

# Prints, for each task, whether it is batched, whether it warned, and that it equals dm_control.
COMPARE = """
    import json, warnings, dmc2gym, numpy as np

    found = {}
    for name in %r:
        pair = name.split("-")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            env = dmc2gym.make(*pair, seed=0, dtype="float64")
            envs = dmc2gym.make_vec(*pair, seed=0, dtype="float64")
        assert dmc2gym.DMC2GymEnv({"domain_name": name}).action_space == env.action_space
        from dm_control import suite

        reference = suite.load(*pair, {"random": 0})
        for each in (env, envs, reference):
            each.reset()
        action = np.full(env.action_space.shape, 0.5)
        for _ in range(5):
            time_step = reference.step(action)
            expected = np.hstack([*time_step.observation.values(), time_step.reward])
            for obs, reward, *_ in (env.step(action), envs.step(action[None])):
                np.testing.assert_allclose(np.append(obs, reward), expected, atol=1e-9)
        slow_path = dmc2gym.SlowPathWarning
        messages = [str(each.message) for each in caught if each.category is slow_path]
        found[name] = [envs.is_batched, messages]
    print(json.dumps(found))
"""


@pytest.fixture
def fork(tmp_path):
    """A copy of dm_control, and a function that edits one of its files."""
    installed = Path(find_spec("dm_control").origin).parent
    large = shutil.ignore_patterns("dog_assets", "locomotion", "entities", "third_party")
    shutil.copytree(installed, tmp_path / "dm_control", ignore=large)

    def edit(path, old, new):
        file = tmp_path / "dm_control" / path
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    return edit


def compare(*names):
    paths = f"{Path.cwd()}:{Path(__file__).parents[2]}"
    return json.loads(run_python(COMPARE % (names,), PYTHONPATH=paths).stdout)


@pytest.mark.slow
def test_only_the_changed_domains_lose_the_fast_path(fork):
    fork("suite/walker.py", "return stand_reward", "return -stand_reward")
    fork("suite/cheetah.py", "_RUN_SPEED = 10", "_RUN_SPEED = (10)  # metres a second")
    fork("suite/cheetah.py", "Returns a reward to the agent.", "The reward.")
    fork("utils/rewards.py", "import warnings", "# A comment.\nimport warnings")
    fork("suite/pendulum.xml", 'mass="1"', 'mass="2"')
    fork(
        "suite/hopper.py",
        "class Physics(",
        "@SUITE.add()\ndef again(**keywords):\n  return hop(**keywords)\n\nclass Physics(",
    )
    found = compare("hopper-again", "walker-walk", "cheetah-run", "pendulum-swingup")
    assert found["cheetah-run"] == found["pendulum-swingup"] == [True, []]
    for name in ("walker-walk", "hopper-again"):
        is_batched, warnings = found[name]
        assert not is_batched and len(warnings) == 2  # one for each env
        assert f"dm_control/suite/{name.split('-')[0]}.py is not the version" in warnings[0]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("utils/rewards.py", "return float(value) if", "return float(value) / 2 if"),
        ("rl/control.py", "reward = self._task.get_reward(self._physics)", "reward = 7.0"),
        ("suite/base.py", "physics.set_control(action)", "physics.set_control(-action)"),
    ],
)
@pytest.mark.slow
def test_a_change_to_what_all_domains_share(fork, path, old, new):
    fork(path, old, new)
    is_batched, warnings = compare("cartpole-balance")["cartpole-balance"]
    assert not is_batched and path in warnings[0]
