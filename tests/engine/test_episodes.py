import itertools
import random
import warnings

import gymnasium
import numpy as np
import pytest
from dm_control.rl.control import PhysicsError
from hypothesis import given, settings
from hypothesis import strategies as st

import dmc2gym
from tests.support import EXACT, assert_close, assert_same, batch_of, flat, oracle


def episode_length(env):
    env.reset()
    return next(steps for steps in itertools.count(1) if env.step([0.1])[2])


def test_frame_skip_3_gives_334_steps_in_every_episode():
    env = dmc2gym.make("cartpole", "balance", frame_skip=3)
    assert env._max_episode_steps == 334
    for _ in range(3):
        assert episode_length(env) == 334
        assert env.physics.time() == pytest.approx(10)

    envs = dmc2gym.make_vec("cartpole", "balance", 2, frame_skip=3, autoreset_mode="same_step")
    envs.reset()
    ends = [step for step in range(1, 1003) if envs.step(np.zeros((2, 1)))[3].all()]
    assert ends == [334, 668, 1002]


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"episode_length": 1500}, 1500),
        ({"time_limit": 0.5}, 50),
        ({"time_limit": 0.5, "episode_length": 20}, 20),
        ({"time_limit": 12, "episode_length": None}, 1200),
        ({"time_limit": 100}, 1000),
        ({"environment_kwargs": {"control_timestep": 0.02}}, 1000),
        ({"task_kwargs": {"time_limit": 0.3}}, 30),
        ({"episode_length": 1500, "visualize_reward": True}, 1500),
    ],
)
def test_the_shorter_limit_applies(options, steps):
    env = dmc2gym.make("cartpole", "balance", **options)
    assert episode_length(env) == env._max_episode_steps == env.spec.max_episode_steps == steps


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"environment_kwargs": {"control_timestep": 0.05}}, 200),
        ({"environment_kwargs": {"control_timestep": 0.05}, "episode_length": 1000}, 1000),
        ({"environment_kwargs": {"control_timestep": 0.05}, "time_limit": 50}, 1000),
        ({"time_limit": 12}, 1200),
        ({"task_kwargs": {"time_limit": float("inf")}}, None),
    ],
)
def test_outside_the_classic_env_the_length_is_the_tasks_own(options, steps):
    env = dmc2gym.make("cartpole", "balance", api="gymnasium", **options)
    assert env.spec.max_episode_steps == steps
    assert gymnasium.make(env.spec).unwrapped.spec.max_episode_steps == steps
    assert dmc2gym.make_vec("cartpole", "balance", 1, **options).spec.max_episode_steps == steps


def test_an_episode_without_a_length_goes_on():
    env = dmc2gym.make("cartpole", "balance", episode_length=None, frame_skip=100)
    env.reset()
    assert not any(env.step([0.0])[2] for _ in range(30))
    assert env._max_episode_steps is None


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32 - 1),
    frame_skip=st.integers(1, 9),
    frame_stack=st.integers(1, 4),
    time_limit=st.floats(0.001, 0.4),
)
def test_skip_stack_and_time_limit_against_dm_control(seed, frame_skip, frame_stack, time_limit):
    options = {"frame_skip": frame_skip, "frame_stack": frame_stack, "time_limit": time_limit}
    env = dmc2gym.make("cartpole", "swingup", seed, **options, **EXACT)
    reference = oracle("cartpole", "swingup", seed, time_limit=time_limit)
    for _ in range(2):
        time_step = reference.reset()
        frames = [flat(time_step)] * frame_stack
        assert_close(env.reset(), np.concatenate(frames))
        while not time_step.last():
            total = 0
            for _ in range(frame_skip):
                time_step = reference.step([0.7])
                total += time_step.reward
                if time_step.last():
                    break
            frames = [*frames[1:], flat(time_step)]
            obs, reward, done, _ = env.step([0.7])
            assert_close(obs, np.concatenate(frames))
            assert_close(reward, total)
            assert done == time_step.last()


def test_step_needs_an_episode():
    env = dmc2gym.make("cartpole", "balance", episode_length=1)
    with pytest.raises(ValueError, match=r"not started. Call reset\(\)"):
        env.step([0])
    episode_length(env)
    with pytest.raises(ValueError, match=r"is over. Call reset\(\)"):
        env.step([0])


@pytest.mark.parametrize("make", [dmc2gym.make, dmc2gym.make_vec])
def test_close_twice_then_use(make):
    env = make("cartpole", "balance")
    env.reset()
    env.close()
    env.close()
    for use in (env.reset, lambda: env.step(env.action_space.sample())):
        with pytest.raises(ValueError, match="closed"):
            use()


def test_no_seed_draws_entropy_and_no_global_generator_is_touched():
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    singles = [dmc2gym.make("reacher", "easy", seed=None).reset() for _ in range(2)]
    rows, _ = dmc2gym.make_vec("reacher", "easy", 2).reset()
    assert len({obs.tobytes() for obs in [*singles, *rows]}) == 4
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )


@pytest.mark.parametrize("own_methods", [False, True])
def test_divergence_raises_and_the_next_episode_is_sound(own_methods):
    env = dmc2gym.make("walker", "walk", visualize_reward=own_methods, **EXACT)
    env.reset()
    env.physics.data.qvel[:] = 1e30
    with pytest.raises(PhysicsError, match="diverged"):
        env.step(np.zeros(6))
    with pytest.raises(ValueError, match="reset"):
        env.step(np.zeros(6))
    assert_close(env.reset(seed=3), flat(oracle("walker", "walk", 3).reset()))


def test_divergence_can_truncate_a_single_env():
    env = dmc2gym.make("walker", "walk", api="gymnasium", on_divergence="truncate")
    before, _ = env.reset()
    env.physics.data.qvel[:] = 1e30
    with pytest.warns(RuntimeWarning, match="diverged"):
        obs, *rest = env.step(np.zeros(6))
    assert_same(obs, before)
    assert rest == [0.0, False, True, {"discount": 1.0, "diverged": True}]


@pytest.mark.parametrize(
    ("task", "field", "value"),
    [
        ("walker-walk", "qvel", 1e30),
        ("cheetah-run", "qvel", 1e9),
        ("cartpole-balance", "qpos", np.nan),
    ],
)
def test_one_diverged_row_leaves_the_others_alone(task, field, value, tmp_path, caplog):
    envs, healthy = (dmc2gym.make_vec(task, num_envs=3, seed=0, frame_skip=2) for _ in range(2))
    envs.reset()
    healthy.reset()
    actions = np.full(envs.action_space.shape, 0.5)
    getattr(batch_of(envs), field)[1] = value
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        obs, rewards, terminated, truncated, info = envs.step(actions)
    assert [warning.category for warning in caught] == [RuntimeWarning]
    assert truncated.tolist() == info["diverged"].tolist() == [False, True, False]
    assert np.isfinite(obs).all() and rewards[1] == 0 and not terminated.any()
    expected = healthy.step(actions)
    assert_same([obs[::2], rewards[::2]], [expected[0][::2], expected[1][::2]])

    next_start, _ = healthy.reset(options={"reset_mask": truncated})
    assert_same(envs.step(actions)[0][1], next_start[1])
    assert_same(envs.step(actions)[0][1], healthy.step(actions)[0][1])
    assert not list(tmp_path.iterdir()) and not caplog.records


def test_a_state_that_overflows_in_the_last_substep_is_caught_in_that_step():
    envs = dmc2gym.make_vec("cheetah", "run", 2, on_divergence="raise")
    reference = oracle("cheetah", "run", 0)
    envs.reset(seed=0)
    reference.reset()
    for arrays in (batch_of(envs), reference.physics.data):
        arrays.qpos[..., :2], arrays.qvel[..., 0] = [1e10 - 0.5, 5], 100
    reference.physics.forward()
    with pytest.raises(PhysicsError, match="BADQPOS"):
        reference.step(np.zeros(6))
    with pytest.raises(PhysicsError, match="diverged"):
        envs.step(np.zeros((2, 6)))
