import numpy as np
import pytest

import dmc2gym
from dmc2gym.envs.selective import SelectiveEnvs
from tests.support import assert_same, run_python


@pytest.mark.parametrize("unbatched", [{}, {"environment_kwargs": {"legacy_step": False}}])
def test_chosen_envs_in_any_order_run_their_own_episodes(unbatched):
    options = {"episode_length": 3, **unbatched}
    envs = SelectiveEnvs("reacher", "easy", 3, options)
    assert envs.batch.is_batched == (not unbatched)
    single = dmc2gym.make("reacher", "easy", api="gymnasium", **options)
    first = envs.reset([2, 0, 1], [7, 5, 6])
    assert_same(first[0], single.reset(seed=7)[0])
    actions = np.random.default_rng(0).uniform(-1, 1, (3, 3, 2))
    for ids, action in zip([[2, 0], [1, 2, 0], [2]], actions, strict=True):
        outcome = envs.step(action[: len(ids)], ids)
        obs, _, _, truncated, _ = single.step(action[ids.index(2)])
        assert_same(outcome.obs[ids.index(2)], obs)
    assert truncated and outcome.truncated.tolist() == [True]
    with pytest.raises(ValueError, match="is over"):
        envs.step(actions[0])
    with pytest.raises(ValueError, match="given twice"):
        envs.reset([1, 1])


def test_the_autoreset_mode_is_not_the_users_to_choose():
    with pytest.raises(TypeError, match="Leave it out"):
        SelectiveEnvs("reacher", "easy", 1, {"autoreset_mode": "same_step"})


def test_a_missing_framework_names_its_extra():
    code = "import sys; sys.modules['tianshou'] = None; import dmc2gym.integrations.tianshou"
    assert 'pip install ".[tianshou]"' in run_python(code, status=1).stderr
