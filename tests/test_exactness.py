"""The exactness promise, for every task, single and vector, against dm_control."""

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from dmc2gym.envs.vector_env import BatchedEnv
from tests.support import (
    EXACT,
    assert_close,
    assert_same,
    batch_state,
    flat,
    for_tasks,
    oracle,
    random_controls,
)


@for_tasks(suite.ALL_TASKS)
def test_a_whole_episode_and_the_start_of_the_next(domain, task):
    reference = oracle(domain, task, seed=8)
    env = dmc2gym.make(domain, task, api="gymnasium", **EXACT)
    envs = dmc2gym.make_vec(domain, task, num_envs=2, num_threads=1, **EXACT)
    assert env._engine.simulator.is_batched
    assert isinstance(envs, BatchedEnv)

    def compare(time_step, obs, batch_obs):
        assert_close(obs, flat(time_step))
        assert obs.tobytes() == batch_obs[1].tobytes()
        state = reference.physics.get_state().tobytes()
        assert env.physics.get_state().tobytes() == state
        assert batch_state(envs, 1).tobytes() == state

    compare(reference.reset(), env.reset(seed=8)[0], envs.reset(seed=7)[0])
    for number, action in enumerate(random_controls(reference, 1020), start=1):
        batch_obs, rewards, batch_terminated, batch_truncated, _ = envs.step([action, action])
        if number == 1001:  # the vector env spends this step on its reset
            compare(reference.reset(), env.reset()[0], batch_obs)
            continue
        time_step = reference.step(action)
        obs, reward, terminated, truncated, _ = env.step(action)
        compare(time_step, obs, batch_obs)
        assert_close(reward, time_step.reward)
        assert rewards[1] == reward
        assert truncated == batch_truncated[1] == (number == 1000)
        assert not terminated and not batch_terminated[1]
        assert time_step.last() == (truncated and domain != "lqr")  # lqr has no limit of its own


@for_tasks(suite.ALL_TASKS)
def test_several_seeds_and_thread_counts(domain, task):
    seeds, length = [0, 41, 2**32 - 1], 4
    options = {"episode_length": length, "autoreset_mode": "same_step", **EXACT}
    batches = [dmc2gym.make_vec(domain, task, 5, num_threads=n, **options) for n in (1, 2, 5)]
    assert [envs.num_threads for envs in batches] == [1, 2, 5]
    references = [oracle(domain, task, seed) for seed in seeds]
    actions = random_controls(references[0], 3 * length, 5)

    runs = [
        [envs.reset(seed=[*seeds, 1, 2]), *(envs.step(action) for action in actions)]
        for envs in batches
    ]
    assert_same(runs[1], runs[0])
    assert_same(runs[2], runs[0])

    env = dmc2gym.make(domain, task, episode_length=length, **EXACT)
    for row, (seed, reference) in enumerate(zip(seeds, references, strict=True)):
        assert_close(runs[0][0][0][row], flat(reference.reset()))
        assert_same(env.reset(seed=seed), runs[0][0][0][row])
        for action, (obs, rewards, _, truncated, info) in zip(actions, runs[0][1:], strict=True):
            time_step, (single_obs, reward, done, _) = (
                reference.step(action[row]),
                env.step(action[row]),
            )
            assert_close(rewards[row], time_step.reward)
            assert (reward, done) == (rewards[row], truncated[row])
            if done:
                assert_close(info["final_obs"][row], flat(time_step))
                time_step, single_obs = reference.reset(), env.reset()
            assert_close(obs[row], flat(time_step))
            assert_same(single_obs, obs[row])
        assert_same(batch_state(batches[0], row), reference.physics.get_state())
        reference.physics.free()


@for_tasks(suite.ALL_TASKS)
def test_dict_observations_with_frame_skip_and_stack(domain, task):
    reference = oracle(domain, task, seed=3)
    options = {"obs_type": "dict", "frame_skip": 3, "frame_stack": 2, "seed": 3, **EXACT}
    env, envs = dmc2gym.make(domain, task, **options), dmc2gym.make_vec(domain, task, 2, **options)
    older = newer = reference.reset().observation
    obs, (batch_obs, _) = env.reset(), envs.reset()
    for action in random_controls(reference, 3):
        assert list(obs) == list(batch_obs) == list(env.observation_space.spaces) == list(newer)
        assert obs in env.observation_space and batch_obs in envs.observation_space
        for key in newer:
            stacked = np.concatenate([np.atleast_1d(older[key]), np.atleast_1d(newer[key])])
            assert_close(obs[key], stacked)
            assert_same(batch_obs[key][0], obs[key])
        time_steps = [reference.step(action) for _ in range(3)]
        older, newer = newer, time_steps[-1].observation
        obs, reward, _, _ = env.step(action)
        batch_obs, rewards, *_ = envs.step([action, action])
        assert_close(reward, sum(time_step.reward for time_step in time_steps))
        assert rewards[0] == reward


@pytest.mark.parametrize(
    ("domain", "task", "task_kwargs", "environment_kwargs"),
    [
        ("manipulator", "bring_peg", {"fully_observable": False}, None),
        ("stacker", "stack_2", {"fully_observable": False}, None),
        ("cartpole", "three_poles", {"num_poles": 9, "sparse": True}, None),
        ("cheetah", "run", {}, {"n_sub_steps": 3}),
        ("cheetah", "run", {}, {"legacy_step": False}),
        ("finger", "spin", {}, {"flat_observation": True}),
    ],
)
def test_keywords_reach_dm_control(domain, task, task_kwargs, environment_kwargs):
    reference = suite.load(domain, task, {"random": 5, **task_kwargs}, environment_kwargs)
    options = {"task_kwargs": task_kwargs, "environment_kwargs": environment_kwargs, **EXACT}
    env = dmc2gym.make(domain, task, seed=5, **options)
    envs = dmc2gym.make_vec(domain, task, 2, seed=4, **options)
    first = flat(reference.reset())
    assert_close(env.reset(), first)
    assert_close(envs.reset()[0][1], first)
    for action in random_controls(reference, 20):
        time_step, results = reference.step(action), envs.step(np.array([action, action]))
        obs, reward, _, _ = env.step(action)
        assert_close([obs, results[0][1]], [flat(time_step)] * 2)
        assert_close([reward, results[1][1]], [time_step.reward] * 2)
    assert env.observation_space.shape == first.shape
