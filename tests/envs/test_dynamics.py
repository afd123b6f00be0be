import mujoco
import numpy as np
import pytest

import dmc2gym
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

FIELDS = ("body_mass", "geom_friction", "dof_damping", "gravity", "actuator_gainprm")


def array_of(model, name):
    return getattr(model.opt if name == "gravity" else model, name)


def scaled(model, num_envs, names=FIELDS):
    random = np.random.default_rng(0)
    arrays = {name: array_of(model, name) for name in names}
    return {k: v * random.uniform(0.7, 1.3, (num_envs, *v.shape)) for k, v in arrays.items()}


def edit(reference, fields, row):
    for name, values in fields.items():
        array_of(reference.physics.model, name)[:] = values[row]


@for_tasks(
    [
        ("cheetah", "run"),  # its reset simulates
        ("finger", "spin"),  # its reset overwrites a damping
        ("point_mass", "hard"),
        ("dog", "stand"),  # its reward depends on its weight
        ("quadruped", "escape"),  # each env has a model of its own
    ]
)
@pytest.mark.parametrize("set_const", [False, True])
def test_each_env_runs_as_dm_control_does_after_the_same_edit(domain, task, set_const):
    envs = dmc2gym.make_vec(domain, task, 3, seed=10, **EXACT)
    fields = scaled(envs.model, 3)
    envs.set_dynamics(set_const=set_const, **fields)
    reference, plain = oracle(domain, task, 12), dmc2gym.make(domain, task, seed=12, **EXACT)
    edit(reference, fields, row=2)
    if set_const:
        mujoco.mj_setConst(reference.physics.model.ptr, reference.physics.data.ptr)
    for _ in range(2):
        assert_close(envs.reset()[0][2], flat(reference.reset()))
        plain.reset()
        for action in random_controls(reference, 40):
            time_step, (obs, rewards, *_) = reference.step(action), envs.step([action] * 3)
            plain.step(action)
            assert_close(obs[2], flat(time_step))
            assert_close(rewards[2], time_step.reward)
        assert_same(batch_state(envs, 2), reference.physics.get_state())
        assert not np.allclose(batch_state(envs, 2), plain.physics.get_state())


@for_tasks([("hopper", "hop"), ("reacher", "easy"), ("quadruped", "escape")])
def test_an_edit_in_mid_episode_acts_from_the_next_step(domain, task):
    envs, reference = dmc2gym.make_vec(domain, task, 2, seed=0, **EXACT), oracle(domain, task, 1)
    fields = scaled(envs.model, 2)
    envs.reset()
    reference.reset()
    for number, action in enumerate(random_controls(reference, 10)):
        if number == 5:
            envs.set_dynamics(**fields)
            edit(reference, fields, row=1)
            model = reference.physics.model.ptr
            mujoco.mj_setConst(model, mujoco.MjData(model))  # which overwrites the data it gets
            reference.physics.forward()
        envs.step([action] * 2)
        reference.step(action)
    assert_same(batch_state(envs, 1), reference.physics.get_state())


def test_a_dog_without_gravity():
    envs, reference = dmc2gym.make_vec("dog-stand", seed=0, **EXACT), oracle("dog", "stand", 0)
    envs.set_dynamics(gravity=[[0, 0, 0]])
    reference.physics.model.opt.gravity[:] = 0
    envs.reset()
    reference.reset()
    assert_close(envs.step(np.zeros((1, 38)))[1][0], reference.step(np.zeros(38)).reward)


def test_a_pool_takes_the_same_call():
    envs = dmc2gym.make_vec("walker", "walk", 2, seed=0)
    with dmc2gym.make_pool("walker", "walk", 2, seed=0) as pool:
        for each in (envs, pool):
            each.set_dynamics(**scaled(each.model, 2))
            each.reset()
        pool.send(np.ones((2, 6)), pool.recv()[4]["env_id"])
        assert_same(pool.recv()[0], envs.step(np.ones((2, 6)))[0])


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"body_mas": 1}, ValueError, "'body_mas'. Did you mean 'body_mass'"),
        ({"geom_type": np.zeros((2, 5))}, ValueError, "floating-point model field 'geom_type'"),
        ({"body_mass": [1, 2, 3]}, ValueError, r"give shape \(2, 3\)"),
        ({"body_mass": np.full((2, 3), np.nan)}, ValueError, "finite"),
        ({"body_mass": "heavy"}, TypeError, "array of numbers"),
    ],
)
def test_a_bad_call_changes_nothing(fields, error, words):
    envs, twin = (dmc2gym.make_vec("cartpole", "swingup", 2, seed=0) for _ in range(2))
    with pytest.raises(error, match=words):
        envs.set_dynamics(gravity=np.zeros((2, 3)), **fields)
    envs.reset()
    twin.reset()
    assert_same(envs.step(np.ones((2, 1))), twin.step(np.ones((2, 1))))
