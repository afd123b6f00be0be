"""Each estimator against a closed form: the state is the last action, and is also the reward."""

import numpy as np
import pytest

from dmc2gym.experiment import Episode, estimate, feature_importance
from tests.experiment.support import SHORT, TASK, collect_some, reach, write_episodes

SLOPE = 0.6
EXACT = SLOPE / 3 * (0.9 + 0.9**2)  # the mean action is SLOPE / 3, and the first state is 0


class Tilted:
    """Its density on [-1, 1] is (1 + SLOPE * action) / 2."""

    def start_episodes(self, seeds):
        self.random = np.random.default_rng(seeds)

    def __call__(self, obs):
        actions = self.random.uniform(-1, 1, (len(obs), 1))
        keeps = self.random.random(actions.shape) < (1 + SLOPE * actions) / 2
        return np.where(keeps, actions, -actions)

    def probability(self, obs, actions):
        return (1 + SLOPE * actions[:, 0]) / 2


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    episodes = []
    for number, actions in enumerate(np.random.default_rng(0).uniform(-1, 1, (120, 3, 1))):
        states = np.pad(actions, ((1, 0), (0, 2))).astype("f")
        rewards = states[:-1, 0].astype(float)
        facts = (False, False, np.full(3, 0.5))
        episodes.append(Episode(number, number, states, actions.astype("f"), rewards, *facts))
    path = tmp_path_factory.mktemp("logged")
    return write_episodes(path, episodes, "pendulum-swingup", episode_length=3)


@pytest.mark.parametrize("method", ["is", "wis", "direct", "dr", "wdr", "magic"])
def test_an_estimator_finds_the_exact_value(logged, method):
    result = estimate(Tilted(), logged, method=method, discount=0.9)
    low, high = result.interval
    assert abs(result.value - EXACT) < min(high - low, 0.2) and low < result.value < high
    assert 60 < result.effective_sample_size <= 120


def test_weights_that_collapse_are_reported(logged):
    policy = Tilted()
    policy.probability = lambda obs, actions: np.exp(30 * actions[:, 0])
    with pytest.warns(UserWarning, match=r"effective sample size is \d\.\d of 120"):
        estimate(policy, logged, method="wis")


def test_a_users_q_function_needs_no_probabilities_but_weights_do():
    dataset = collect_some(reach, episodes=10)
    result = estimate(reach, dataset, q_function=lambda obs, act, steps_left: [steps_left] * 10)
    assert result.value == 5
    with pytest.raises(ValueError, match="logging policy's probability"):
        estimate("random", dataset, method="dr")


def test_a_feature_that_the_policy_ignores_scores_exactly_0():
    options = SHORT | {"episodes": 4, "frame_stack": 2}
    lost = feature_importance(lambda obs: 9 * obs[:, 5:6], "cartpole-balance", **options)
    assert lost["velocity"] == (0, (0, 0)) and lost["position"].mean != 0
    assert len(lost.plot("lost.png").axes[0].patches) == 2
    assert len(feature_importance("random", *TASK, episodes=1, **SHORT)) == 3
