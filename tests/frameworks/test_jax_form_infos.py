"""A task that is written once runs under `jit`, with its infos."""

import jax
import numpy as np

import dmc2gym
from dmc2gym.integrations.jax import make_vec
from tests.support import assert_same
from tests.tasks.written import Wandering, register


def test_a_scan_gives_the_infos_of_the_steps_that_gave_its_rewards():
    name = register(Wandering)
    actions = np.random.default_rng(0).uniform(-1, 1, (30, 3, 1)).astype(np.float32)
    envs = make_vec(name, num_envs=3)
    handle, _ = envs.reset(seed=0)
    _, steps = jax.jit(lambda handle: jax.lax.scan(envs.step, handle, actions))(handle)
    steps = jax.tree.map(np.asarray, steps)
    assert steps.terminated.any()

    batch = dmc2gym.make_vec(name, num_envs=3, autoreset_mode="same_step")
    batch.reset(seed=0)
    for step, action in enumerate(actions):
        obs, _, ended, _, infos = batch.step(action)
        goals = np.where(ended[:, None], infos.get("final_info", infos)["goal"], infos["goal"])
        assert_same((steps.obs[step], steps.info["goal"][step]), (obs, goals.astype(np.float32)))
