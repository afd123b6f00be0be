import numpy as np
import pytest

import dmc2gym
from tests.support import assert_same, batch_of


def test_quadruped_actions_reach_each_actuators_minimum_middle_and_maximum():
    env, envs = dmc2gym.make("quadruped", "walk"), dmc2gym.make_vec("quadruped", "walk", 3)
    low, high = env.physics.model.actuator_ctrlrange.T
    assert len(set(high)) == 3
    expected = np.array([low, (low + high) / 2, high])
    actions = np.repeat([[-1.0], [0.0], [1.0]], 12, axis=1).astype(np.float32)
    env.reset()
    for action, controls in zip(actions, expected, strict=True):
        env.step(action)
        assert_same(env.physics.control(), controls)
    envs.reset()
    envs.step(actions)
    assert_same(batch_of(envs).ctrl, expected)


@pytest.mark.parametrize("task", ["cheetah-run", "lqr-lqr_6_2"])
def test_a_unit_or_unlimited_actuator_gets_the_number_untouched(task):
    env = dmc2gym.make(task)
    assert env.action_space.dtype == np.float32
    assert (env.action_space.low == -1).all() and (env.action_space.high == 1).all()
    action = np.random.default_rng(0).uniform(-1, 1, env.action_space.shape) * 1e-3
    env.reset()
    env.step(action)
    assert_same(env.physics.control(), action)


@pytest.mark.parametrize("normalize", [True, False])
def test_actions_outside_the_space_are_clipped_and_left_unchanged(normalize):
    env = dmc2gym.make("quadruped", "walk", normalize_actions=normalize)
    low, high = env.physics.model.actuator_ctrlrange.T
    if not normalize:
        assert_same([env.action_space.low, env.action_space.high], [low, high])
    action = np.array([7.0, -1e300] * 6)
    env.reset()
    env.step(action)
    assert_same(env.physics.control(), np.where(action > 0, high, low))
    assert action.tolist() == [7.0, -1e300] * 6


class Tensor:
    """Converts as a CPU tensor that carries a gradient does."""

    def __init__(self, values, attached=True):
        self.values, self.attached = values, attached

    def detach(self):
        return Tensor(self.values, attached=False)

    def __array__(self, dtype=None, copy=None):
        if self.attached:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        return np.array(self.values, np.float32)


@pytest.mark.parametrize("action", [[1, 0], (1.0, 0.0), np.float16([1, 0]), Tensor([1, 0])])
def test_kinds_of_action(action):
    env = dmc2gym.make("point_mass", "easy")
    env.reset()
    env.step(action)
    assert env.physics.control().tolist() == [1, 0]


@pytest.mark.parametrize(
    ("action", "error", "words"),
    [
        ([np.nan, 0], ValueError, r"action\[0\] is nan"),
        ([0, -np.inf], ValueError, r"action\[1\] is -inf"),
        ([0], ValueError, r"shape \(1,\); give shape \(2,\)"),
        ([[0], [0]], ValueError, r"shape \(2, 1\)"),
        (0.5, ValueError, r"shape \(\)"),
        (["0", "1"], TypeError, "real numbers"),
        (None, TypeError, "real numbers"),
        ([1j, 0], TypeError, "real numbers"),
        ([[0], 0], TypeError, "array, a list or a CPU tensor"),
    ],
)
def test_a_bad_action_changes_nothing(action, error, words):
    env = dmc2gym.make("point_mass", "easy")
    env.reset()
    before = env.physics.get_state()
    with pytest.raises(error, match=words):
        env.step(action)
    assert_same(env.physics.get_state(), before)
    assert env._elapsed_steps == 0 and env.physics.time() == 0


def test_a_bad_action_in_one_row_changes_no_row():
    envs = dmc2gym.make_vec("point_mass", "easy", 3)
    envs.reset()
    before = batch_of(envs).state.copy()
    with pytest.raises(ValueError, match=r"action\[2, 1\] is nan"):
        envs.step([[1, 1], [1, 1], [1, np.nan]])
    with pytest.raises(ValueError, match=r"give shape \(3, 2\)"):
        envs.step([1, 1])
    assert_same(batch_of(envs).state, before)
