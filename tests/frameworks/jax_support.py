"""What the tests of the JAX env share."""

import contextlib

import jax
import numpy as np

import dmc2gym
from dmc2gym.common import arrays
from dmc2gym.integrations.jax import make_vec
from tests.support import assert_same

SMALL = {"height": 12, "width": 16}


@contextlib.contextmanager
def pair(task="reacher-easy", num_envs=3, **options):
    """The JAX env, and the vector env that it has to equal."""
    with (
        make_vec(task, num_envs=num_envs, **options) as envs,
        dmc2gym.make_vec(task, None, num_envs, autoreset_mode="same_step", **options) as reference,
    ):
        yield envs, reference


def random_actions(envs, count):
    """Some are out of bounds."""
    shape = (count, envs.num_envs, *envs.single_action_space.shape)
    return np.random.default_rng(count).uniform(-1.2, 1.2, shape).astype(np.float32)


def scan(envs):
    return jax.jit(lambda handle, actions: jax.lax.scan(envs.step, handle, actions))


def expected_step(reference, actions):
    obs, rewards, terminated, truncated, infos = reference.step(actions)
    final_obs = arrays.copy(obs)
    names = [name for name in infos if not name.startswith(("_", "final_"))]
    for row in np.flatnonzero(terminated | truncated):
        arrays.put(final_obs, row, infos["final_obs"][row])
        for name in names:
            infos[name][row] = infos["final_info"][name][row]
    info = {name: _in_32_bits(infos[name]) for name in names}
    return obs, _in_32_bits(rewards), terminated, truncated, final_obs, info


def assert_same_arrays(found, expected):
    assert all(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(found))
    assert_same(jax.tree.map(np.asarray, found), expected)


def assert_same_steps(steps, reference, actions):
    """`steps` are stacked, as by a scan."""
    expected = [expected_step(reference, each) for each in actions]
    assert_same_arrays(tuple(steps), jax.tree.map(lambda *each: np.stack(each), *expected))


def race(envs, reference, count=12):
    actions = random_actions(envs, count)

    @jax.jit
    def rollout(seed):
        handle, obs = envs.reset(seed=seed)
        return obs, jax.lax.scan(envs.step, handle, actions)[1]

    obs, steps = rollout(7)
    assert_same_arrays(obs, reference.reset(seed=7)[0])
    assert_same_steps(steps, reference, actions)
    return steps


def _in_32_bits(values):
    return values.astype({"f": np.float32, "i": np.int32}.get(values.dtype.kind, values.dtype))
