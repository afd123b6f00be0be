"""What a live env keeps through a snapshot and through a seed."""

import collections
import copy
import pickle
import random as pythons_random
import types

import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import pendulum

import dmc2gym
from dmc2gym.host import features
from dmc2gym.variations import Dynamics
from tests.support import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning")


def play(env, steps=4):
    return [env.step(np.full(env.action_space.shape, 0.5))[:2] for _ in range(steps)]


def register(name, task_class, draws=False):
    def load(random=None):
        task = task_class(random=random)
        physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
        if draws:
            physics.model.dof_damping[:] = task.random.uniform(0.1, 0.2)
            task.phase = task.random.uniform()
        return control.Environment(physics, task, time_limit=20)

    dmc2gym.register_task("mine", name, load, replace=True)
    return f"mine-{name}"


def heavier(physics):
    physics.named.model.body_mass["torso"] *= 2


def lifted(physics):  # which ends the contacts
    physics.data.qpos[0] += 1


def slippery(physics):
    physics.model.geom_friction[:] *= 0.1


@pytest.mark.parametrize("edit", [heavier, lifted, slippery])
def test_a_snapshot_right_after_an_edit_changes_nothing_and_restores_exactly(edit):
    plain, saved, other = (dmc2gym.make("walker-walk", dtype="float64") for _ in range(3))
    for env in (plain, saved):
        env.reset()
        while env.physics.data.ncon < 2:
            play(env, 1)
        edit(env.physics)
    saved.snapshot().save("edited.npz")
    snapshot = dmc2gym.Snapshot.load("edited.npz")
    other.restore(snapshot)
    expected = play(plain)
    assert_same([play(saved), play(other)], [expected, expected])

    batch = dmc2gym.make_vec("walker-walk", dtype="float64")
    batch.restore(snapshot)
    other.restore(snapshot)
    features.forward_keeping_state(other.physics.model.ptr, other.physics.data.ptr)
    for action in np.linspace(-1, 1, 18).reshape(3, 6):
        assert_same(batch.step(action[None])[0][0], other.step(action)[0])


class Delayed(pendulum.SwingUp):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.queue = collections.deque([np.zeros(1)], maxlen=9)
        self.noise = {"new": np.random.default_rng(1), "python": pythons_random.Random(2)}
        self.position = physics.data.qpos  # a view
        physics.pushes = ()

    def before_step(self, action, physics):
        physics.pushes += (np.float32(self.noise["new"].random() + self.noise["python"].random()),)
        self.queue.append(action * sum(physics.pushes) / 9 + 0.01 * physics.data.qacc)
        super().before_step(self.queue[-2] + 0.1 * self.position, physics)


@pytest.mark.parametrize("make", [dmc2gym.make, dmc2gym.make_vec])
def test_a_snapshot_holds_queues_generators_and_forces(make):
    name = register("delayed", Delayed)
    env, other = make(name, dtype="float64"), make(name, dtype="float64")
    env.reset(), other.reset()
    play(env)
    env.snapshot().save("delayed.npz")
    expected = play(env)
    for each in (env, other):
        each.restore(dmc2gym.Snapshot.load("delayed.npz"))
        assert_same(play(each), expected)


class Counting(pendulum.SwingUp):
    def __init__(self, random):
        super().__init__(random)
        self.memory = types.SimpleNamespace(steps=0)

    def get_reward(self, physics):
        self.memory.steps += 1
        return self.memory.steps


def test_state_that_a_snapshot_cannot_hold_is_refused_once_it_has_changed():
    env = dmc2gym.make(register("counting", Counting))
    env.reset()
    start = env.snapshot()
    expected = play(env)
    with pytest.raises(TypeError, match=r"can't hold task\.memory.* a SimpleNamespace"):
        env.snapshot()
    env.restore(start)
    assert_same(play(env), expected)


class Drifting(pendulum.SwingUp):
    bonus = 0.0

    def get_reward(self, physics):
        self.phase += 1
        physics.model.dof_damping[:] += 0.01
        return self.phase + self.bonus


@pytest.mark.parametrize(
    "duplicate", [lambda env: env, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
)
def test_a_seed_keeps_the_users_edits_and_none_of_the_tasks(duplicate):
    def edited(seed):
        env = dmc2gym.make(name, seed=seed)
        env.physics.model.opt.gravity[2] = -1.62
        env.task.bonus = 100.0
        return env

    name = register("drifting", Drifting, draws=True)
    fresh = edited(5)
    expected = [fresh.reset(), play(fresh)]
    env = edited(1)
    env.reset(), play(env)
    env = duplicate(env)
    physics, task = env.physics, env.task
    for _ in range(2):
        assert_same([env.reset(seed=5), play(env)], expected)
    assert env.physics is physics and env.task is task

    other = dmc2gym.make(name)
    other.restore(env.snapshot())
    assert_same([other.reset(seed=5), play(other)], expected)


def test_a_seed_takes_no_variation_for_an_edit():
    name = register("drawn", pendulum.SwingUp, draws=True)
    variations = Dynamics(dof_damping=(0.5, 2), gravity=(0.5, 2))
    env, fresh = (dmc2gym.make(name, seed=seed, variations=variations) for seed in (1, 5))
    for each in (env, fresh):
        each.physics.model.opt.gravity[2] = -1.62
        each.reset()
    env.reset(seed=5)
    assert_same(env.variation_values(), fresh.variation_values())


def test_a_seed_reaches_a_second_generator_of_a_built_env():
    class Noisy(pendulum.SwingUp):
        def get_reward(self, physics):
            return self.noise.random()

    task = Noisy()
    task.noise = np.random.default_rng()
    physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
    env = dmc2gym.from_dm_env(control.Environment(physics, task))
    first, again, other = (env.reset(seed=seed) and play(env)[0][1] for seed in (1, 1, 2))
    assert first == again != other
    with pytest.raises(ValueError, match="reset takes no options"):
        env.reset(options={"goal": 1})
