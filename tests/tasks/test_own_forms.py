"""A user's form gives what the task's own methods give, on whichever path it ends up."""

import collections
import contextlib
import copy
import dataclasses
import functools
import sys
import time
import types

import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import cartpole

import dmc2gym
from dmc2gym.batched import BatchedTask, tolerance, total
from dmc2gym.sim.compiled import choice
from tests.support import EXACT, assert_close, flat

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAME = "cartpole-own"
SCALE = 1.0


@pytest.fixture(autouse=True)
def _warnings_come_anew():
    choice._warn_once.cache_clear()


class Goal(cartpole.Balance):
    gain = 2.0

    def __init__(self, random):
        super().__init__(swing_up=True, sparse=False, random=random)
        self.goal = 0.0
        self.weights = np.array([0.1, 0.2])

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goal = self.random.uniform(1, 2)
        physics.model.geom_size[0, 0] = self.random.uniform(3, 4)


def register(of_task, of_form=None, set_up=None, reset=None):
    """`of_task(task, physics)` and `of_form(form, fields)` give the reward."""
    task_class = type(
        "Task", (Goal,), {"get_reward": of_task} | ({"initialize_episode": reset} if reset else {})
    )
    methods = {"reward": of_form} | ({"__init__": set_up} if set_up else {})

    def load(random=None):
        physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
        return control.Environment(physics, task_class(random), time_limit=3)

    dmc2gym.register_task("cartpole", "own", load, batched=type("Form", (BatchedTask,), methods))
    return load


def register_formula(formula):
    """`formula` reads `physics.data` for the task, and `fields` for the form."""
    return register(lambda _, physics: formula(physics.data), lambda _, fields: formula(fields))


class Players:
    """dm_control's env, a single env and a batch, on the same seed."""

    def __init__(self, load, frame_skip=2):
        self.frame_skip = frame_skip
        self.reference = load(1)
        self.env = dmc2gym.make(NAME, seed=1, frame_skip=frame_skip, **EXACT)
        self.envs = dmc2gym.make_vec(NAME, num_envs=2, seed=0, frame_skip=frame_skip, **EXACT)
        self.reset()

    def reset(self):
        expected = flat(self.reference.reset())
        assert_close([self.env.reset(), self.envs.reset()[0][1]], [expected, expected])

    def step(self, count=20):
        for _ in range(count):
            steps = [self.reference.step([0.5]) for _ in range(self.frame_skip)]
            expected = [*flat(steps[-1]), sum(each.reward for each in steps)]
            assert_close(np.append(*self.env.step([0.5])[:2]), expected)
            observations, rewards = self.envs.step(np.full((2, 1), 0.5))[:2]
            assert_close(np.append(observations[1], rewards[1]), expected)


def slow_because(cause):
    return pytest.warns(dmc2gym.SlowPathWarning, match=cause) if cause else contextlib.nullcontext()


def in_place(state):
    error = state.qpos[0]
    error -= state.qvel[0]
    error *= 2
    return error


def aliased(state):
    far = state.qpos[0] * 1
    near = far
    near -= np.where(abs(state.qvel[0]) > 9, 1.0, 0.0)  # in a batch, this changes `far` too
    return far


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (in_place, None),
        (lambda s: 1.0 * s.qvel[:1].any(axis=0) + total(s.qpos > 0) + total(s.qpos[:1] > 0), None),
        (lambda s: tolerance(s.time, (0.1, 0.2), margin=1) + s.qvel[0] ** 2, None),
        (lambda s: 1 / (np.where(s.qvel[0] > 0, 0, 1) * -2 + 0.5), None),
        (lambda s: 1.0 * (5 // np.where(s.qvel[0] > 0.2, 3, 2)), "floor_divide on integers"),
        (lambda s: 1.0 * (np.where(s.qvel[0] > 0, 2**62, 1) * 4), "may overflow"),
        (lambda s: s.xmat[2].sum(axis=0), "sums 9 numbers"),
        (lambda s: s.qpos[0] + s.ncon, "reads ncon"),
        (lambda s: s.qpos[0] + (time.time() < 0), "the module time"),
        (lambda s: s.qpos[0] * isinstance(s.qpos[0], float | np.ndarray), "where NumPy gives"),
        (lambda s: s.qpos[0] + 0 * np.random.uniform(), "draws random numbers"),
        (lambda s: s.qpos[0] - s.qpos[0].max(), "in a batch, Form disagrees"),
        (aliased, "in a batch"),
    ],
)
def test_a_formula_is_right_and_says_if_it_is_slow(formula, cause):
    load = register_formula(formula)
    with slow_because(cause):
        Players(load).step()


def test_whole_numbers_of_the_model_and_attributes_of_the_class_are_compiled():
    load = register(
        lambda task, physics: task.gain * task.goal * physics.model.geom_type[3],
        lambda _, fields: fields.gain * fields.goal * fields.geom_type[3],
    )
    players = Players(load)
    players.step(3)
    type(players.reference.task).gain = 5
    players.step(3)


def test_subtracting_from_a_goal_leaves_it_alone_and_writing_to_a_field_is_refused():
    def error(_, fields):
        error = fields.goal
        error -= fields.qpos[0]
        return np.sinc(error)

    def overwrite(_, fields):
        fields.qvel[0] = 0
        return fields.qvel[0]

    with pytest.raises(ValueError, match="read-only"):
        register(lambda _, physics: 0.0, overwrite)
    load = register(lambda task, physics: np.sinc(task.goal - physics.data.qpos[0]), error)
    with slow_because("np.sinc"):
        Players(load).step()


@dataclasses.dataclass(slots=True)
class Slotted:
    scale: float = 1.0


class Settings:
    scale = 1.0

    @property
    def doubled(self):
        return 2 * self.scale


def sources():
    """For each place to keep a number: a function that reads it, and one that changes it."""
    number = 1.0

    def rebind(value):
        nonlocal number
        number = value

    table, queue, array, slotted = {"a": [1.0]}, collections.deque([1.0]), np.ones(1), Slotted()
    settings, namespace, module = (
        Settings(),
        types.SimpleNamespace(scale=1.0),
        sys.modules[__name__],
    )
    options = {"scale": 1.0}
    partial = functools.partial(lambda options: options["scale"], options)
    return {
        "global": (lambda: SCALE, lambda x: setattr(module, "SCALE", x)),
        "closure": (lambda: number, rebind),
        "nested": (lambda: table["a"][0], lambda x: table["a"].insert(0, x)),
        "default": (lambda queue=queue: queue[-1], queue.append),
        "array": (lambda: array[0], array.fill),
        "slot": (lambda: slotted.scale, lambda x: setattr(slotted, "scale", x)),
        "property": (lambda: settings.doubled, lambda x: setattr(settings, "scale", x)),
        "namespace": (lambda: namespace.scale, lambda x: setattr(namespace, "scale", x)),
        "partial": (partial, lambda x: options.update(scale=x)),
    }


@pytest.mark.parametrize("place", sources())
def test_a_number_that_changes_after_make_acts_at_the_next_step(place):
    read, change = sources()[place]
    players = Players(register_formula(lambda state: read() * state.qpos[1]))
    players.step(2)
    change(7.0)
    players.step(2)
    change(1.0)
    players.step(2)
    assert players.env._engine.simulator.is_batched


def test_a_form_that_copied_a_number_is_set_up_again():
    curriculum = {"scale": 1.0}

    def set_up(form, task, model):
        form.scale = curriculum["scale"]

    players = Players(
        register(
            lambda _, physics: curriculum["scale"] * physics.data.qpos[1],
            lambda form, fields: form.scale * fields.qpos[1],
            set_up,
        )
    )
    with slow_because("curriculum changes more often"):
        for step in range(15):
            curriculum["scale"] = step / 2
            players.step(1)


@pytest.mark.parametrize(
    ("hold", "field"),
    [
        (lambda model: model.geom_size[0], "geom_size"),
        (lambda model: model.body_mass[1:].copy(), "body_mass"),
    ],
)
def test_numbers_that_are_taken_from_the_model_itself(hold, field):
    def set_up(form, task, model):
        form.held = hold(model)

    load = register(
        lambda _, physics: hold(physics.model)[0] * physics.data.qpos[1],
        lambda form, fields: form.held[0] * fields.qpos[1],
        set_up,
    )
    with slow_because(field):
        Players(load).step(2)


def test_an_attribute_that_is_a_view_of_the_state():
    def keep_view(task, physics):
        task.weights = physics.data.qvel[:]

    load = register(
        lambda task, _: task.weights[0], lambda _, fields: fields.weights[0], None, keep_view
    )
    with slow_because("task.weights looks into MuJoCo's arrays"):
        Players(load).step(2)


def test_attributes_that_are_whole_numbers_and_truth_values_are_compiled():
    def draw(task, physics):
        task.counts = task.random.randint(9, size=2)
        task.mask = task.counts > 3

    def reward(source, _):
        return source.mask[0] + source.counts[1] // 2

    Players(register(reward, lambda _, fields: reward(fields, None), None, draw)).step(2)


def test_a_checked_env_can_be_saved_and_copied():
    register(lambda task, _: task.goal, lambda _, fields: fields.goal)
    env = dmc2gym.make(NAME)
    env.reset()
    reward = env.step([0.0])[1]
    snapshot, twin = env.snapshot(), copy.deepcopy(env)
    env.reset()
    env.restore(snapshot)
    assert env.step([0.0])[1] == twin.step([0.0])[1] == reward


def test_a_form_that_keeps_state():
    history = []

    def remember(_, fields):
        history.append(1)
        return fields.goal * (len(history) < 500)

    load = register(lambda task, _: task.goal, remember)
    with slow_because("change history"):
        Players(load).step(2)


def test_a_goal_that_is_drawn_again_in_a_state_that_no_trial_sees():
    def redraw(task, physics):
        if 0.095 < physics.time() < 0.105:
            task.goal = task.random.uniform()
        return task.goal

    load = register(redraw, lambda _, fields: fields.goal)
    with slow_because("its step assigns to goal"):
        Players(load).step()


def test_a_task_that_pushes_the_body_from_its_reward():
    def push(task, physics):
        physics.data.qfrc_applied[0] = physics.time()
        return task.goal

    load = register(push, lambda _, fields: fields.goal)
    with slow_because("write to physics.data"):
        Players(load).step()


def test_an_attribute_that_is_given_another_shape():
    register(
        lambda task, physics: np.sum(task.weights * physics.data.qvel),
        lambda _, fields: total(fields.weights * fields.qvel),
    )
    env = dmc2gym.make(NAME, **EXACT)
    env.task.weights = 3.0
    with slow_because("task.weights is 3.0"):
        env.reset()
    assert_close(env.step([1.0])[1], 3 * env.physics.data.qvel.sum())


def register_late_fault():
    """The form misses a bonus that takes a steady push to earn."""
    return register(
        lambda _, physics: 1.0 * (physics.time() > 0.3 and physics.data.ctrl[0] == 0.5),
        lambda _, fields: 0 * fields.qpos[0],
    )


def test_a_single_env_that_comes_to_disagree_goes_on_through_the_tasks_methods():
    register_late_fault()
    env = dmc2gym.make(NAME, **EXACT)
    env.reset()
    with slow_because("has come to disagree .*the reward is 0.0, not 1.0"):
        rewards = [env.step([0.5])[1] for _ in range(100)]
    assert rewards[-30:] == [1] * 30


def test_a_batch_that_comes_to_disagree_raises():
    register_late_fault()
    envs = dmc2gym.make_vec(NAME, num_envs=2, **EXACT)
    envs.reset()
    with pytest.raises(RuntimeError, match=r"Form disagrees .* the reward is 0\.0, not 1\.0"):
        for _ in range(100):
            envs.step(np.full((2, 1), 0.5))


def test_a_batch_holds_its_programs_to_the_task_too(monkeypatch):
    register(lambda task, _: task.goal, lambda _, fields: fields.goal)
    envs = dmc2gym.make_vec(NAME, num_envs=2, frame_skip=3)
    envs.set_dynamics(body_mass=[[0, 1, 0.3], [0, 2, 0.2]])
    envs.reset()
    check = envs._engine.simulator._check
    compare = check.compare
    monkeypatch.setattr(check, "compare", lambda s, o, reward, t: compare(s, o, reward + 1, t))
    with pytest.raises(RuntimeError, match="the reward is"):
        envs.step(np.ones((2, 1)))


def test_check_task_plays_whole_episodes():
    register(
        lambda _, physics: 1.0 * (2.895 < physics.time() < 2.905),
        lambda _, fields: 0 * fields.qpos[0],
    )
    with pytest.raises(AssertionError, match=r"'batched form' .* step 290 of episode 0"):
        dmc2gym.check_task(NAME, seeds=[0])
