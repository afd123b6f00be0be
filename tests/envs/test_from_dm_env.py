import copy

import numpy as np
import pytest
from dm_control import manipulation
from dm_control.rl import control
from dm_control.suite import cartpole
from dm_control.suite.wrappers import action_scale

import dmc2gym
from tests.envs.test_gymnasium_env import check_strictly
from tests.support import EXACT, assert_close, assert_same, flat, oracle


class Counting(cartpole.Balance):
    """Has state of its own, noisy nested observations, and an end."""

    steps = 0

    def initialize_episode(self, physics):
        self.steps = 0
        super().initialize_episode(physics)

    def after_step(self, physics):
        self.steps += 1

    def get_observation(self, physics):
        return {"cart": {"x": physics.cart_position(), "v": physics.velocity()}}

    def observation_spec(self, physics):
        return {"cart": control._spec_from_observation(self.get_observation(physics)["cart"])}

    def get_reward(self, physics):
        return self.steps + self.random.rand()

    def get_termination(self, physics):
        return 0.0 if self.steps > 7 else None


def counting(seed=None):
    physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
    return control.Environment(physics, Counting(False, False, seed))


def test_a_custom_task():
    env, reference = (
        dmc2gym.from_dm_env(counting(), obs_type="dict", frame_skip=3, **EXACT),
        counting(4),
    )
    assert_close(env.reset(seed=4)[0]["cart/v"], reference.reset().observation["cart"]["v"])
    first = env.step([0.5])
    assert_close(first[1], sum(reference.step([0.5]).reward for _ in range(3)))
    saved, twin = env.snapshot(), copy.deepcopy(env)
    rest = [env.step([0.5]) for _ in range(2)]
    assert rest[-1][2:4] == (True, False) and rest[-1][4]["discount"] == 0

    other = dmc2gym.from_dm_env(counting(), obs_type="dict", frame_skip=3, **EXACT)
    assert_same(other.restore(saved), first[0])
    for each in (other, twin):
        assert_same([each.step([0.5]) for _ in range(2)], rest)
    check_strictly(dmc2gym.from_dm_env(counting()), skip_render_check=True)


@pytest.mark.parametrize(
    "wrap", [lambda env: env, lambda env: action_scale.Wrapper(env, -3.0, 5.0)]
)
def test_a_suite_env_keeps_its_own_time_limit(wrap):
    env = dmc2gym.from_dm_env(wrap(oracle("cartpole", "swingup", 0, time_limit=0.05)), seed=2)
    reference = oracle("cartpole", "swingup", 2)
    assert_same(env.reset()[0], flat(reference.reset()).astype(np.float32))
    steps = [env.step([0.5]) for _ in range(5)]
    assert [step[3] for step in steps] == [False] * 4 + [True]
    assert_close(steps[-1][1], [reference.step([0.5]).reward for _ in range(5)][-1])


def load_rodent(seed):
    from dm_control.locomotion.examples import basic_rodent_2020

    return basic_rodent_2020.rodent_run_gaps(np.random.RandomState(seed))


@pytest.mark.parametrize(
    "load",
    [
        pytest.param(
            lambda seed: manipulation.load("reach_site_features", seed), id="manipulation"
        ),
        pytest.param(
            load_rodent,
            id="locomotion",
            marks=pytest.mark.gl,  # the rodent's own eyes render through dm_control
        ),
    ],
)
@pytest.mark.slow
def test_composer_environments(load):
    env = dmc2gym.from_dm_env(load(0), frame_skip=2, episode_length=4, **EXACT)
    reference = load(6)
    assert_close(env.reset(seed=6)[0], flat(reference.reset()))
    action = 0.3 * reference.action_spec().maximum
    for last in (False, True):
        time_steps = [reference.step(action) for _ in range(2)]
        obs, reward, _, truncated, _ = env.step(action)
        assert_close(obs, flat(time_steps[-1]))
        assert_close(reward, sum(time_step.reward for time_step in time_steps))
        assert truncated == last and obs in env.observation_space
    assert_same(env.physics.get_state(), reference.physics.get_state())
    with pytest.raises(TypeError, match="a snapshot can't hold"):
        env.snapshot()


@pytest.mark.gl
@pytest.mark.slow
def test_pixels_of_a_model_that_is_compiled_anew_for_each_episode():
    dm_env = manipulation.load("reach_site_features", seed=0)
    env = dmc2gym.from_dm_env(dm_env, from_pixels=True, channels_first=False, renderer="gl")
    for _ in range(2):
        assert_same(env.reset()[0], dm_env.physics.render(84, 84, 0))


def test_bad_input():
    with pytest.raises(TypeError, match="takes a dm_control environment"):
        dmc2gym.from_dm_env("walker-walk")
    with pytest.raises(TypeError, match="task_kwargs has no meaning here"):
        dmc2gym.from_dm_env(counting(), task_kwargs={})
    with pytest.raises(TypeError, match="Did you mean 'frame_skip'"):
        dmc2gym.from_dm_env(counting(), frameskip=2)
