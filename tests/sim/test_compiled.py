"""The compiled step gives the same bits as the batched form in NumPy, or gives way to it."""

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from dmc2gym import batched
from dmc2gym.host import trust
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim.compiled import choice
from dmc2gym.tasks.suite import pendulum
from tests.support import EXACT, assert_close, assert_same, flat, for_tasks, oracle

pytestmark = pytest.mark.filterwarnings("error:dmc2gym steps from Python")


@pytest.fixture(autouse=True)
def _warnings_come_anew():
    choice._warn_once.cache_clear()


def play(*task, **options):
    """A single env and a batch, through an episode that ends in the middle of a frame skip."""
    options = {"frame_skip": 3, "episode_length": 8, "seed": 0, **EXACT} | options
    env = dmc2gym.make(*task, **options)
    envs = dmc2gym.make_vec(*task, 3, **options)
    env.reset()
    envs.reset()
    actions = np.random.default_rng(0).uniform(-1, 1, (5, *envs.action_space.shape))
    results = [envs.step(actions[0])]
    envs.reset(options={"reset_mask": [False, True, False]})
    results += [envs.step(action) for action in actions]
    results += [env.step(action[0]) for action in actions[:3]]
    return results, envs.snapshot()._arrays, env.physics.data.sensordata


def play_on_an_unchecked_mujoco(monkeypatch, *task, **options):
    monkeypatch.setattr(trust, "objection", lambda part: "it is untrusted")
    with pytest.warns(dmc2gym.SlowPathWarning, match="it is untrusted") as caught:
        results = play(*task, **options)
    assert sum(each.category is dmc2gym.SlowPathWarning for each in caught) == 1
    return results


@for_tasks(suite.ALL_TASKS)
def test_every_task_compiles_and_has_the_same_bits(domain, task, monkeypatch):
    assert_same(play(domain, task), play_on_an_unchecked_mujoco(monkeypatch, domain, task))


def test_a_frame_skip_that_is_taken_in_pieces(monkeypatch):
    options = {"frame_skip": 19, "episode_length": 50}
    compiled = play("cheetah", "run", **options)
    assert_same(compiled, play_on_an_unchecked_mujoco(monkeypatch, "cheetah", "run", **options))


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: (a - b) / b * -a + abs(b) ** 1.5,
        lambda a, b: np.hypot(a, b) + np.arctan2(a, b) + np.clip(a, -0.5, 0.5) + np.tan(b),
        lambda a, b: np.where((a > b) | ~(a >= 0.5 * b), a, b) + np.minimum(a, b),
        lambda a, b: ((a > 0) * (b > 0) | (b != 0)) * 2.0 + (a == a) * np.sqrt(abs(b)),
        lambda a, b: (np.stack([a, b, -a, -b]) > 0).sum(axis=0) + (a > 0),
        lambda a, b: batched.mean(np.stack([a, b, -a, -b]) > 0),
        lambda a, b: np.add(a == a, b == b, dtype=float) + (a > 0).astype(float),
        lambda a, b: np.clip(a, None, 0) + (np.stack([a, b]) > 0).any(axis=0),
        lambda a, b: np.add.reduce(np.stack([a, b, a * b])),
    ],
)
def test_each_kind_of_arithmetic(formula, monkeypatch):
    monkeypatch.setattr(
        pendulum.SwingUp, "reward", lambda self, fields: formula(fields.qpos[0], fields.qvel[0])
    )
    compiled, _, _ = play("pendulum", "swingup")
    in_numpy, _, _ = play_on_an_unchecked_mujoco(monkeypatch, "pendulum", "swingup")
    for ours, theirs in zip(compiled, in_numpy, strict=True):
        assert_same(ours[1], theirs[1])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (lambda x: 1.0 * ((x[0] == x[0]) * (x[0] != 7) + (x[0] != 8)), "adds truth values"),
        (lambda x: np.clip(x, 0, 1e-9, out=x)[0] + x[0], "`out` to np.clip"),
        (lambda x: np.divide(1, x, out=x, where=x > 0)[0], "`where` to np.divide"),
        (lambda x: np.exp(x[0] == x[0]), "gives float16"),
        (lambda x: x.astype(int)[0], "converts to int"),
    ],
)
def test_arithmetic_that_doubles_would_get_wrong_runs_in_numpy(formula, cause, monkeypatch):
    monkeypatch.setattr(pendulum.SwingUp, "reward", lambda self, fields: formula(fields.qpos * 1))
    with pytest.warns(UserWarning, match=cause):
        env = dmc2gym.make("pendulum", "swingup")
    env.reset()
    assert env.step([1.0])[1] == formula(env.physics.data.qpos * 1)


def test_a_divergence_late_in_a_frame_skip_keeps_the_last_sound_state():
    env = dmc2gym.make("point_mass-easy", frame_skip=30, on_divergence="truncate", **EXACT)
    env.reset(seed=0)
    env.physics.model.dof_damping[:] = 0
    env.physics.model.jnt_limited[:] = False
    state = env.step(np.zeros(2))[0]
    env.physics.model.jnt_stiffness[:] = 5e3
    env.physics.forward()
    with pytest.warns(RuntimeWarning, match="diverged"):
        env.step(np.zeros(2))
    assert_same(env.snapshot()._arrays["observation"][0], state)


def test_a_form_that_cannot_be_traced_runs_in_numpy(monkeypatch):
    monkeypatch.setattr(pendulum.SwingUp, "reward", lambda self, fields: np.sinc(fields.qpos[0]))
    with pytest.warns(UserWarning, match="SwingUp can't be compiled: it calls np.sinc"):
        env = dmc2gym.make("pendulum", "swingup")
    env.reset()
    assert env.step([1.0])[1] == np.sinc(env.physics.data.qpos[0])


def test_a_python_callback_still_acts_on_a_single_env():
    env, reference = dmc2gym.make("pendulum-swingup", **EXACT), oracle("pendulum", "swingup", 1)
    env.reset()
    reference.reset()
    mujoco.set_mjcb_passive(lambda model, data: data.qfrc_passive.fill(3.0))
    try:
        for _ in range(2):
            assert_close(env.step([0.0])[0], flat(reference.step([0.0])))
    finally:
        mujoco.set_mjcb_passive(None)
    assert_close(env.step([0.0])[0], flat(reference.step([0.0])))


def test_an_error_in_mujoco_is_an_exception():
    env = dmc2gym.make("walker-walk")
    env.reset()
    env.physics.model.opt.integrator = 99
    with pytest.raises(mujoco.FatalError, match="integrator"):
        env.step(np.zeros(6))


def test_the_clock_is_silent_in_our_steps_alone():
    env, reference = dmc2gym.make("pendulum-swingup"), oracle("pendulum", "swingup", 0)
    for each in (env, reference):
        each.reset()
        each.step([0.0])
    step_timer = mujoco.mjtTimer.mjTIMER_STEP.value
    assert env.physics.data.timer[step_timer].duration == 0
    assert reference.physics.data.timer[step_timer].duration > 0
