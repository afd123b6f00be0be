"""The JAX env against `dmc2gym.make_vec`, bit for bit."""

import subprocess
import threading
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from dm_control.suite import cartpole, walker
from jax.experimental import io_callback

import dmc2gym
from dmc2gym.integrations.jax import host, make_vec, primitive, relay
from dmc2gym.sim.compiled import _stepper
from dmc2gym.variations import Camera, Colors, Delay, Dynamics, Noise, Pushes
from tests.frameworks.jax_support import (
    SMALL,
    assert_same_arrays,
    assert_same_steps,
    expected_step,
    pair,
    race,
    random_actions,
    scan,
)
from tests.support import ROOT, run_page, run_python
from tests.test_docstrings import examples

pytestmark = pytest.mark.filterwarnings("ignore:JAX reaches the envs")

MIX = ["cartpole-swingup", "reacher-easy", "finger-spin"]
DISTURBANCES = [Delay((0, 3), (0, 3)), Noise(0.1, 0.1), Pushes(5, 3)]
NATIVE_CASES = {
    "states": {"frame_skip": 2, "frame_stack": 2},
    "dict": {"obs_type": "dict", "frame_stack": 2},
    "pixels": {"obs_type": "pixels", "frame_stack": 3, **SMALL},
    "all kinds": {"obs_type": "pixels+depth+dict", "channels_first": False, **SMALL},
    "variations": {
        "obs_type": "pixels+state",
        "variations": [Colors(), Dynamics(body_mass=(0.5, 2))],
        **SMALL,
    },
    "disturbances": {"variations": DISTURBANCES},
    "mixed": {"task": MIX, "num_envs": 5, "obs_type": "pixels+state", **SMALL},
}


@pytest.fixture
def python_steps(monkeypatch):
    """The steps that Python has taken whole."""
    taken = []
    step = host.Host._step
    monkeypatch.setattr(host.Host, "_step", lambda *given: taken.append(1) or step(*given))
    return taken


@pytest.mark.parametrize("case", NATIVE_CASES)
def test_a_scan_gives_the_steps_of_make_vec(case, way, python_steps):
    with pair(episode_length=5, **NATIVE_CASES[case]) as (envs, reference):
        assert race(envs, reference).truncated.any()
    assert len(python_steps) == (0 if way == "handler" else 12)


def test_a_task_off_the_fast_path(way):
    class Falling(cartpole.Balance):
        def get_termination(self, physics):
            return 0.0 if abs(physics.cart_position()) > 0.06 else None

    def load(random=None):
        env = cartpole.balance(random=random)
        env._task = Falling(swing_up=False, sparse=False, random=random)
        return env

    dmc2gym.register_task("cartpole", "falling", load)
    with pytest.warns(dmc2gym.SlowPathWarning), pair("cartpole-falling", 4) as (envs, reference):
        steps = race(envs, reference)
    assert steps.terminated.any() and not steps.terminated.all()
    assert (steps.info["discount"] == ~steps.terminated).all()


def test_a_task_that_is_written_once():
    class Counting(dmc2gym.batched.BatchedTask):
        def reset(self, physics, random):
            return {"goal": random.uniform(), "count": 0}

        def update(self, fields, random):
            return {"count": fields.count + 1}

        def info(self, fields):
            return {"goal": fields.goal, "is_late": fields.count > 2, "at": fields.qpos}

    dmc2gym.register_task("cartpole", "counting", base="cartpole-swingup", batched=Counting)
    with pair("cartpole-counting", episode_length=5) as (envs, reference):
        assert race(envs, reference).info["at"].shape == (12, 3, 2)
        goals = jnp.arange(3.0)
        handle, _ = jax.jit(lambda goals: envs.reset(options={"goal": goals}))(goals)
        assert (envs.step(handle, jnp.zeros((3, 1)))[1].info["goal"] == goals).all()


def test_a_moving_camera():
    options = {"obs_type": "pixels", "variations": Camera(dynamic=True), **SMALL}
    with pair(episode_length=5, **options) as (envs, reference):
        race(envs, reference)


def test_episodes_that_end_apart_have_their_starts_drawn_early(monkeypatch):
    drawn = []
    draw = relay.NativeRelay.draw_early
    monkeypatch.setattr(
        relay.NativeRelay, "draw_early", lambda self, rows: drawn.extend(rows) or draw(self, rows)
    )
    with pair("walker-walk", 8, episode_length=10, num_threads=2) as (envs, reference):
        actions = random_actions(envs, 23)
        mask = np.arange(8) % 2 == 0
        reference.reset(seed=0)
        handle, _ = envs.reset(seed=0)
        assert_same_steps(scan(envs)(handle, actions)[1], reference, actions)
        handle, obs = jax.jit(lambda mask: envs.reset(options={"reset_mask": mask}))(mask)
        assert_same_arrays(obs, reference.reset(options={"reset_mask": mask})[0])
        assert_same_steps(scan(envs)(handle, actions)[1], reference, actions)
    assert set(drawn) == set(range(8))


def test_physics_that_diverges():
    with pair("cartpole-swingup") as (envs, reference):
        for each in (envs.batch, reference):
            each.set_dynamics(gravity=[[0, 0, -9.81], [0, 0, -1e14], [0, 0, -9.81]])
        with pytest.warns(RuntimeWarning, match="diverged"):
            steps = race(envs, reference, 3)
    assert steps.info["diverged"][:, 1].any() and not steps.info["diverged"][:, 0].any()


def test_while_loop_and_cond_step_only_as_they_run(way):
    with pair(episode_length=6) as (envs, reference):
        action = random_actions(envs, 1)[0]

        def every_other_time(carry):
            count, handle, step = carry
            stay = lambda handle, _: (handle, step)  # noqa: E731
            return count + 1, *jax.lax.cond(count % 2 == 1, envs.step, stay, handle, action)

        @jax.jit
        def until_the_end(handle):
            carry = (0, *envs.step(handle, action))
            return jax.lax.while_loop(lambda each: ~each[2].truncated[0], every_other_time, carry)

        count, _, last = until_the_end(envs.reset(seed=1)[0])
        reference.reset(seed=1)
        assert count == 10
        assert_same_arrays(tuple(last), [expected_step(reference, action) for _ in range(6)][-1])


def test_calls_run_in_order_even_if_nothing_joins_or_reads_them(way):
    with pair() as (envs, reference):
        actions = random_actions(envs, 4)

        @jax.jit
        def thrice():
            results = [jax.lax.scan(envs.step, envs.reset()[0], actions)[1] for _ in range(3)]
            return results[0], results[2]

        envs.reset(seed=0)
        reference.reset(seed=0)
        first, last = thrice()
        for steps in (first, None, last):
            reference.reset()
            if steps is not None:
                assert_same_steps(steps, reference, actions)


def test_steps_outside_jit_mix_with_those_inside():
    with pair(episode_length=3) as (envs, reference):
        handle, obs = envs.reset(seed=jnp.int32(5))
        assert_same_arrays(obs, reference.reset(seed=jnp.int32(5))[0])
        compiled = jax.jit(envs.step)
        actions = random_actions(envs, 8)
        found = []
        for step, action in zip([envs.step, compiled] * 4, actions, strict=True):
            handle, result = step(handle, action)
            found.append(tuple(result))
        assert_same_arrays(found, [expected_step(reference, action) for action in actions])


def test_seeds_of_each_kind():
    with pair() as (envs, reference):
        traced = jax.jit(lambda seed: envs.reset(seed=seed)[1])
        for seed in (np.uint32(2**32 - 5), np.int8(3), np.array([4, 1, 9])):
            assert_same_arrays(traced(seed), reference.reset(seed=seed)[0])
        for seed in (2**40, [1, None, 2], None):
            obs = jax.jit(lambda seed=seed: envs.reset(seed=seed)[1])()
            assert_same_arrays(obs, reference.reset(seed=seed)[0])


def test_actions_of_each_dtype():
    with pair() as (envs, reference):
        for dtype in (jnp.bfloat16, jnp.int32):
            actions = jnp.asarray(random_actions(envs, 2), dtype)
            reference.reset(seed=0)
            _, steps = scan(envs)(envs.reset(seed=0)[0], actions)
            assert_same_steps(steps, reference, np.asarray(actions, np.float32))


def test_the_64_bit_mode_keeps_doubles():
    jax.config.update("jax_enable_x64", True)
    try:
        with pair(dtype="float64", episode_length=2) as (envs, reference):
            actions = random_actions(envs, 3).astype(np.float64) / 3
            reference.reset(seed=0)
            assert_same_steps(scan(envs)(envs.reset(seed=0)[0], actions)[1], reference, actions)
    finally:
        jax.config.update("jax_enable_x64", False)


def test_a_gradient_may_flow_past_the_envs():
    with pair() as (envs, reference):
        actions = random_actions(envs, 3)

        def weighted_return(weight, handle):
            def step(handle, action):
                handle, result = envs.step(handle, jax.lax.stop_gradient(weight * action))
                return handle, weight * result.obs

            return jax.lax.scan(step, handle, actions)[1].sum()

        gradient = jax.jit(jax.grad(weighted_return))(1.0, envs.reset(seed=0)[0])
        reference.reset(seed=0)
        assert gradient == pytest.approx(sum(reference.step(each)[0].sum() for each in actions))


def test_changes_between_runs_reach_the_next_step(monkeypatch):
    with pair("walker-walk", render_mode="rgb_array", **SMALL) as (envs, reference):
        actions = random_actions(envs, 3)
        rollout = scan(envs)
        handle, _ = envs.reset(seed=0)
        reference.reset(seed=0)
        seen = []
        changes = [
            lambda each: None,
            lambda each: each.set_dynamics(gravity=[[0, 0, -1]] * 3),
            lambda each: monkeypatch.setattr(walker, "_STAND_HEIGHT", 2.0),
            lambda each: seen.append(
                dmc2gym.wrappers.RecordVideo(each, str(len(seen)), env_ids=[0])
            ),
        ]
        for change in changes:
            change(envs.batch)
            change(reference)
            handle, steps = rollout(handle, actions)
            assert_same_steps(steps, reference, actions)


def test_an_ordered_callback_steers_between_the_steps_of_a_scan(way):
    with pair("cartpole-swingup") as (envs, reference):
        actions = random_actions(envs, 4)
        gravities = np.arange(36, dtype=np.float32).reshape(4, 3, 3)

        def step(handle, given):
            steer = lambda gravity: envs.batch.set_dynamics(gravity=np.asarray(gravity))  # noqa: E731
            io_callback(steer, None, given[1], ordered=True)
            return envs.step(handle, given[0])

        _, steps = jax.lax.scan(step, envs.reset(seed=0)[0], (actions, gravities))
        reference.reset(seed=0)
        for obs, action, gravity in zip(steps.obs, actions, gravities, strict=True):
            reference.set_dynamics(gravity=gravity)
            assert_same_arrays(obs, reference.step(action)[0])


def test_a_function_on_two_devices_steps_once():
    code = """
        import jax, pytest
        from tests.frameworks.jax_support import assert_same_steps, pair, random_actions, scan
        mesh = jax.sharding.Mesh(jax.devices("cpu"), "envs")
        by_env = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(None, "envs"))
        with pytest.warns(match="several devices"), pair(num_envs=4) as (envs, reference):
            actions = random_actions(envs, 3)
            _, steps = scan(envs)(envs.reset(seed=0)[0], jax.device_put(actions, by_env))
            reference.reset(seed=0)
            assert_same_steps(steps, reference, actions)
    """
    run_python(code, PYTHONPATH=str(ROOT), JAX_NUM_CPU_DEVICES="2")


def test_a_snapshot_brings_the_episodes_back():
    with pair(episode_length=4) as (envs, reference):
        actions = random_actions(envs, 6)
        _, before = scan(envs)(envs.reset(seed=0)[0], actions)
        snapshot = envs.snapshot()
        rollout = jax.jit(lambda: jax.lax.scan(envs.step, envs.restore(snapshot)[0], actions)[1])
        for _ in range(2):
            assert_same_arrays(before.obs[-1], reference.restore(snapshot))
            assert_same_steps(rollout(), reference, actions)


def test_another_thread_takes_turns_with_a_scan():
    with pair(episode_length=50) as (envs, reference):
        actions = random_actions(envs, 400)
        handle, _ = envs.reset(seed=0)
        reference.reset(seed=0)
        done = threading.Event()
        snapshots = []

        def look():
            while not done.wait(0.001):
                snapshots.append(envs.snapshot())

        thread = threading.Thread(target=look)
        thread.start()
        try:
            _, steps = scan(envs)(handle, actions)
        finally:
            done.set()
            thread.join()
        assert_same_steps(steps, reference, actions)
        assert snapshots


def test_a_jax_of_another_interface_gets_the_callback_and_a_warning(monkeypatch):
    with make_vec("cartpole-balance") as envs:
        with warnings.catch_warnings():
            warnings.simplefilter("error", dmc2gym.SlowPathWarning)
            assert "dmc2gym_call" in jax.jit(lambda: envs.reset()).lower().as_text()
        monkeypatch.setattr(_stepper, "XLA_VERSION", 99)
        monkeypatch.setattr(primitive, "why_no_handler", primitive.why_no_handler.__wrapped__)
        with pytest.warns(dmc2gym.SlowPathWarning, match="io_callback.*doesn't know"):
            assert "dmc2gym_call" not in jax.jit(lambda: envs.reset()).lower().as_text()


def test_without_the_extension_the_callback_gives_the_same():
    code = """
        import sys
        sys.modules["dmc2gym.sim.compiled._stepper"] = None
        import pytest
        from tests.frameworks.jax_support import pair, race
        with pytest.warns(match="io_callback.*compiler"), pair(episode_length=5) as both:
            race(*both)
    """
    run_python(code, PYTHONPATH=str(ROOT))


@pytest.mark.program("g++")
def test_our_structs_lie_as_those_of_this_jaxlib():
    folders = [jax.ffi.include_dir(), ROOT / "dmc2gym/sim/compiled/native"]
    source = ROOT / "tests/frameworks/xla_layout.cpp"
    flags = ["-std=c++17", "-fsyntax-only", "-w", *(f"-I{each}" for each in folders)]
    subprocess.run(["g++", *flags, source], check=True)


def test_the_examples_in_the_docs():
    assert run_page(ROOT / "docs/frameworks.md", "python jax")["steps"].obs.ndim == 3
    (code,) = examples(ROOT / "dmc2gym/integrations/jax").values()
    exec(code, {})
