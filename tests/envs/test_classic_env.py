import numpy as np
import pytest
from dm_control.rl import control

import dmc2gym
from dmc2gym.wrappers import DMCWrapper, _flatten_obs
from tests.support import assert_close, assert_same, flat, oracle, run_python


def test_the_first_call():
    env = dmc2gym.make(domain_name="point_mass", task_name="easy", seed=1)
    obs = env.reset()
    assert_same(obs, flat(oracle("point_mass", "easy", 1).reset()).astype(np.float32))
    assert obs.shape == (4,) and obs in env.observation_space


def test_the_positional_order():
    env = dmc2gym.make("walker", "walk", 5, False, True, 32, 48, 1, 4, 100, None, 2.0, False)
    assert env.observation_space.shape == (32, 48, 3)
    assert (env._camera_id, env._max_episode_steps, env.spec.kwargs["seed"]) == (1, 20, 5)


def test_two_calls_with_different_options_get_different_envs():
    first = dmc2gym.make("cartpole", "balance", frame_skip=2)
    second = dmc2gym.make("cartpole", "balance", frame_skip=8, from_pixels=True)
    assert (first._max_episode_steps, second._max_episode_steps) == (500, 125)
    assert (first.observation_space.shape, second.observation_space.shape) == ((5,), (3, 84, 84))
    assert (first.metadata["render_fps"], second.metadata["render_fps"]) == (50, 12.5)
    assert first.physics is not second.physics


def test_seed_reseeds_the_task_and_the_spaces():
    env = dmc2gym.make("lqr", "lqr_2_1", dtype="float64")
    draws = []
    for seed in (9, 10, 9):
        assert env.seed(seed) == [seed]
        assert_close(env.reset(), flat(oracle("lqr", "lqr_2_1", seed).reset()))
        draws.append([*env.action_space.sample(), *env.observation_space.sample()])
    assert draws[0] == draws[2] != draws[1]


def test_info():
    env = dmc2gym.make("cartpole", "balance", episode_length=4, frame_skip=2)
    env.reset()
    for last in (False, True):
        before = env.physics.get_state()
        _, reward, done, info = env.step([1.0])
        assert type(reward) is float and done is last
        expected = {"internal_state": before, "discount": 1.0}
        assert_same(info, expected | ({"TimeLimit.truncated": True} if last else {}))


def test_the_attributes_that_old_code_reads():
    env = dmc2gym.make("cheetah", "run", frame_skip=4)
    assert env.current_state is None and env._elapsed_steps is None
    env.reset()
    obs, *_ = env.step(np.ones(6))
    assert (env._max_episode_steps, env._elapsed_steps, env.reward_range) == (250, 1, (0, 4))
    assert env.spec.id == "dmc2gym/cheetah-run-v0"
    assert "rgb_array" in env.metadata["render.modes"]
    assert_same(env.current_state, obs)
    assert env.current_state in env.state_space
    assert isinstance(env.env, DMCWrapper) and env.unwrapped is env.env
    assert isinstance(env.env._env, control.Environment)
    assert env.physics is env.env._env.physics and env.task is env.env._env.task
    assert env.env.control_timestep() == 0.01 and env.env._env._step_count == 4
    assert not hasattr(env, "no_such_attribute")


def test_a_planner_can_roll_ahead_and_set_the_clock_back():
    env = dmc2gym.make("cartpole", "balance", episode_length=3)
    env.reset()
    env.step([0.2])
    state, elapsed = env.env._env.physics.get_state(), env._elapsed_steps
    ahead = [env.step([1.0])[:3] for _ in range(2)]
    with env.physics.reset_context():
        env.physics.set_state(state)
        env._elapsed_steps = elapsed
    assert_same([env.step([1.0])[:3] for _ in range(2)], ahead)
    assert [done for _, _, done in ahead] == [False, True]


def test_old_code_can_assign_the_episodes_length():
    env = dmc2gym.make("cartpole", "balance", frame_skip=2, episode_length=4)
    env.reset()
    env.step([0.0])
    env._max_episode_steps = 4
    assert [env.step([0.0])[2] for _ in range(3)] == [False, False, True]
    assert env._elapsed_steps == env._max_episode_steps == 4


def test_dmc_wrapper_can_be_built_and_subclassed():
    class PositionsOnly(DMCWrapper):
        def _get_obs(self, time_step):
            return time_step.observation["position"]

    env = PositionsOnly("cartpole", "balance", {"random": 3}, {}, frame_skip=2)
    reference = oracle("cartpole", "balance", 3)
    assert_same(env.reset(), reference.reset().observation["position"])
    time_step = [reference.step([1.0]) for _ in range(2)][-1]
    assert_same(env.step([1.0])[0], time_step.observation["position"])
    assert_same(_flatten_obs(time_step.observation), flat(time_step))


def test_a_random_state_in_task_kwargs_is_the_tasks_generator():
    random = np.random.RandomState(3)
    env = dmc2gym.make("reacher", "easy", task_kwargs={"random": random}, dtype="float64")
    assert env.task.random is random
    assert_close(env.reset(), flat(oracle("reacher", "easy", 3).reset()))


def test_a_program_that_uses_gym_gets_gyms_spaces():
    run_python("""
        import gym, dmc2gym

        class Doubled(gym.Wrapper):
            def step(self, action):
                obs, reward, done, info = self.env.step(action)
                return obs, 2 * reward, done, info

        env = Doubled(dmc2gym.make("cartpole", "balance", obs_type="dict"))
        assert type(env.action_space) is gym.spaces.Box
        assert type(env.observation_space) is gym.spaces.Dict
        assert env.reset() in env.observation_space
        assert env.step(env.action_space.sample())[1] > 1
        lazy = dmc2gym.DMC2GymEnv({"domain_name": "cartpole", "task_name": "balance"})
        assert type(lazy.observation_space) is type(lazy.reward_space) is gym.spaces.Box
        modern = dmc2gym.make("cartpole", "balance", api="gymnasium")
        assert type(modern.action_space).__module__.startswith("gymnasium")
    """)


@pytest.mark.parametrize("obs_type", ["state", "dict"])
def test_results_share_no_memory(obs_type):
    env = dmc2gym.make("walker", "walk", obs_type=obs_type, dtype="float64")
    arrays = [env.physics.data.qvel]
    for obs, info in [(env.reset(), {}), *(env.step(np.ones(6))[::3] for _ in range(2))]:
        arrays += [*obs.values()] if obs_type == "dict" else [obs]
        arrays += [info["internal_state"]] if info else []
    for index, array in enumerate(arrays):
        assert not any(np.shares_memory(array, other) for other in arrays[:index])


def test_an_episode_that_is_shortened_to_its_present_length_is_over():
    env = dmc2gym.make("cartpole", "balance")
    env.reset()
    env.step([0.0])
    env._max_episode_steps = 1
    with pytest.raises(ValueError, match="is over"):
        env.step([0.0])
    assert env._elapsed_steps == 1
    envs = dmc2gym.make_vec("cartpole", "balance")
    envs.restore(env.snapshot())
    assert envs.step([[0.0]])[1] == 0  # the step of an autoreset
