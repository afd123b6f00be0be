"""Each misuse of the JAX env gives a clear error, and never a crash or a silent step."""

import copy
import os
import signal
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dmc2gym.integrations.jax import make_vec
from dmc2gym.sim.batch.starts import Starts
from tests.frameworks.jax_support import (
    assert_same_arrays,
    assert_same_steps,
    expected_step,
    pair,
    random_actions,
    scan,
)
from tests.support import run_python

pytestmark = pytest.mark.filterwarnings("ignore:JAX reaches the envs")

ZEROS = np.zeros((3, 2), np.float32)
COMPILED_ERROR = (jax.errors.JaxRuntimeError, ValueError)  # a cached function may raise either


@pytest.fixture
def envs():
    with make_vec("reacher-easy", num_envs=3) as envs:
        yield envs


def assert_refused(message, function, *arguments):
    with pytest.raises(COMPILED_ERROR, match=message):
        jax.block_until_ready(function(*arguments))


@pytest.mark.parametrize("transform", [jax.jit, lambda function: function], ids=["jit", "plain"])
def test_a_refused_step_changes_nothing(transform, way):
    with pair() as (envs, reference), make_vec("reacher-easy", num_envs=3) as others:
        step = transform(envs.step)
        before_reset, _ = envs.reset(seed=1)
        used, _ = envs.reset(seed=0)
        handle, _ = step(used, ZEROS)
        assert_refused("handle is stale", step, used, ZEROS)
        assert_refused("handle is stale", step, before_reset, ZEROS)
        assert_refused("not of these envs", step, others.reset()[0], ZEROS)
        for value in (np.nan, np.inf):
            actions = jnp.asarray(ZEROS).at[2, 1].set(value)
            assert_refused(rf"action\[2, 1\] is {value}", step, handle, actions)

        reference.reset(seed=0)
        reference.step(ZEROS)
        assert_same_arrays(tuple(step(handle, ZEROS)[1]), expected_step(reference, ZEROS))


def test_a_handle_used_twice_in_one_function(envs, way):
    def twice(handle):
        envs.step(handle, ZEROS)
        return envs.step(handle, ZEROS)

    def never_passed_on(handle):
        return jax.lax.scan(lambda *_: (None, envs.step(handle, ZEROS)[1].obs), None, length=2)

    for function in (twice, never_passed_on):
        assert_refused("handle is stale", jax.jit(function), envs.reset()[0])


def test_closed_envs(envs, way):
    step, reset = jax.jit(envs.step), jax.jit(envs.reset)
    handle, _ = step(reset()[0], ZEROS)
    for close in (envs.batch.close, envs.close):
        close()
        assert_refused("closed", step, handle, ZEROS)
        assert_refused("closed", reset)
        assert_refused("closed", envs.step, handle, ZEROS)


def test_a_compiled_function_keeps_envs_that_it_has_made():
    @jax.jit
    def first_reward():
        envs = make_vec("cartpole-balance")
        return envs.step(envs.reset(seed=0)[0], jnp.zeros((1, 1)))[1].reward

    assert first_reward() == first_reward() > 0.9


@pytest.mark.parametrize("transform", [jax.jit, lambda function: function], ids=["jit", "plain"])
def test_vmap_and_grad(envs, transform):
    handle, _ = envs.reset(seed=0)

    def reward(actions):
        return jax.lax.scan(envs.step, handle, actions[None])[1].reward.sum()

    with pytest.raises(TypeError, match="vmap can't map over step"):
        transform(jax.vmap(reward))(jnp.zeros((4, 3, 2)))
    with pytest.raises(TypeError, match="vmap can't map over reset"):
        transform(jax.vmap(lambda seed: envs.reset(seed=seed)))(jnp.arange(2))
    for derivative in (jax.grad, jax.jacfwd):
        with pytest.raises(TypeError, match="stop_gradient"):
            transform(derivative(reward))(ZEROS)
    envs.step(handle, ZEROS)  # so none of them has stepped


def test_bad_arguments_are_refused_while_tracing(envs):
    handle, _ = envs.reset()
    cases = {
        r"give shape \(3, 2\)": lambda: envs.step(handle, jnp.zeros((3, 1))),
        "real numbers": lambda: envs.step(handle, ZEROS > 0),
        "takes the handle": lambda: envs.step(ZEROS, handle),
        "not a key": lambda: envs.reset(seed=jax.random.key(0)),
        "must be an integer": lambda: envs.reset(seed=jnp.ones(())),
        "one for each of 3": lambda: envs.reset(seed=jnp.arange(2)),
        r"snapshot\(\) would run now": envs.snapshot,
        r"close\(\) would run now": envs.close,
        "can't be pickled": lambda: copy.deepcopy(envs),
        "64-bit mode": lambda: make_vec("cartpole-balance", dtype="float64"),
        "autoreset_mode": lambda: make_vec("cartpole-balance", autoreset_mode="disabled"),
    }
    for message, function in cases.items():
        with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
            jax.make_jaxpr(function)()
    assert_refused("at least 0, got -1", jax.jit(lambda seed: envs.reset(seed=seed)), -1)


def test_divergence_raises_if_it_is_told_to():
    with make_vec("cartpole-swingup", on_divergence="raise") as envs:
        envs.batch.set_dynamics(gravity=[[0, 0, -1e14]])
        assert_refused("diverged", scan(envs), envs.reset(seed=0)[0], jnp.zeros((9, 1, 1)))


@pytest.mark.parametrize("num_threads", [1, 2])  # with two, starts are drawn early
def test_a_reset_that_fails_in_a_scan_leaves_the_envs_usable(num_threads, monkeypatch):
    def fail(*_):
        raise OSError("no start")

    options = {"episode_length": 6, "num_threads": num_threads}
    with pair("walker-walk", 8, **options) as (envs, reference):
        actions = random_actions(envs, 8)
        rollout = scan(envs)
        handle, _ = envs.reset(seed=0)
        with monkeypatch.context() as patch:
            patch.setattr(Starts, "_draw", fail)
            assert_refused("OSError: no start", rollout, handle, actions)
        assert_refused("handle is stale", rollout, handle, actions)
        reference.reset(seed=1)
        assert_same_steps(rollout(envs.reset(seed=1)[0], actions)[1], reference, actions)


def endless(envs):
    """Its arithmetic is large enough for XLA to move the loop off the main thread."""

    def step(carry):
        handle, matrix = carry
        return envs.step(handle, ZEROS)[0], jnp.tanh(matrix @ matrix)

    return jax.jit(lambda handle: jax.lax.while_loop(lambda _: True, step, (handle, jnp.eye(300))))


def press_ctrl_c_once_stepping(envs):
    clock = envs.batch._engine.clock

    def watch():
        while not clock.steps.any():
            threading.Event().wait(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()


@pytest.mark.parametrize("episode_length", [None, 2])  # in the engine, or mostly in Python
def test_ctrl_c_ends_an_endless_loop(episode_length, way):
    with pair(episode_length=episode_length) as (envs, reference):
        handle, _ = envs.reset(seed=0)
        press_ctrl_c_once_stepping(envs)
        with pytest.raises((KeyboardInterrupt, jax.errors.JaxRuntimeError)) as caught:
            jax.block_until_ready(endless(envs)(handle))
        # JAX wraps whatever is raised in a callback.
        was_wrapped = way != "handler" and "KeyboardInterrupt" in str(caught.value)
        assert caught.type is KeyboardInterrupt or was_wrapped

        actions = random_actions(envs, 3)
        reference.reset(seed=1)
        assert_same_steps(scan(envs)(envs.reset(seed=1)[0], actions)[1], reference, actions)


def test_ctrl_c_between_runs_stops_neither(envs):
    step = jax.jit(envs.step)
    handle, _ = step(envs.reset()[0], ZEROS)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert step(handle, ZEROS)[1].obs.shape == (3, 6)


def test_a_program_with_its_own_handler_decides_what_ctrl_c_does():
    presses = []
    before = signal.signal(signal.SIGINT, lambda *_: presses.append(1))
    try:
        with make_vec("reacher-easy", num_envs=3, episode_length=None) as envs:
            handle, _ = envs.reset()
            press_ctrl_c_once_stepping(envs)
            scan(envs)(handle, jnp.zeros((5000, 3, 2)))
            while not presses:
                threading.Event().wait(0.001)
            assert (envs.batch._engine.clock.steps == 5000).all()
    finally:
        signal.signal(signal.SIGINT, before)


def test_the_core_never_imports_jax_and_the_env_says_how_to_get_it():
    code = """
        import sys
        sys.modules["jax"] = None
        import dmc2gym
        dmc2gym.make_vec("cartpole-balance").reset()
        try:
            import dmc2gym.integrations.jax
        except ModuleNotFoundError as error:
            print(error)
    """
    assert 'pip install ".[jax]"' in run_python(code).stdout
