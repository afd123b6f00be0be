"""The return that is lost when a feature is scrambled."""

import numpy as np
import pytest

from dmc2gym.experiment import feature_importance
from tests.experiment.support import PIXELS, SHORT


def home(obs):
    """It steers the point mass to the target at the origin, by its position alone."""
    return -20 * obs[:, :2]


def test_a_feature_that_the_policy_needs_costs_it_return_and_another_exactly_0():
    options = {"episodes": 6, "frame_skip": 10, "episode_length": 400}
    lost = feature_importance(home, "point_mass-easy", **options)
    assert list(lost) == ["position", "velocity"]
    assert lost["velocity"] == (0, (0, 0))
    assert 0 < lost["position"].interval[0] < lost["position"].mean
    assert feature_importance(home, "point_mass-easy", batch_size=4, **options) == lost

    bars = lost.plot("lost.png").axes[0].patches
    assert [bar.get_width() for bar in bars] == [lost["position"].mean, 0]


@pytest.mark.parametrize(
    ("options", "policy"),
    [
        ({"frame_stack": 2}, lambda obs: 9 * obs[:, 5:6]),  # the newest frame's first entry
        ({"obs_type": "dict"}, lambda obs: 9 * obs["position"][:, :1]),
        ({"obs_type": "pixels+state", **PIXELS}, lambda obs: 9 * obs["state"][:, :1]),
    ],
)
def test_features_are_found_in_any_layout(options, policy):
    lost = feature_importance(policy, "cartpole-balance", episodes=2, **SHORT, **options)
    assert [name for name in lost if lost[name].mean != 0] == ["position"]
    assert ("pixels" in lost) == ("height" in options) and "velocity" in lost


def test_a_random_policy_scores_0_if_it_seeds_itself_and_else_within_its_interval():
    lost = feature_importance("random", "cartpole-balance", episodes=2, **SHORT)
    assert [each.mean for each in lost.values()] == [0, 0]

    def unseeded(obs):
        return random.normal(size=(len(obs), 1))

    random = np.random.default_rng(0)
    lost = feature_importance(unseeded, "cartpole-balance", episodes=30, **SHORT)
    assert all(low < 0 < high for _, (low, high) in lost.values())
