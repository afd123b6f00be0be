"""A policy or a task is known by what it does, and not by its name."""

import functools

import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import pendulum

import dmc2gym
from dmc2gym.experiment import Dataset, Loop, LoopConfig, collect, collect_all

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*runs through its own Python methods"),
]

GAIN = 0.1


class Linear:
    def __init__(self, gain, noise=0.0):
        self.layers = [{"weights": np.full((3, 1), gain)}]
        self.noise = noise
        self.random = np.random.default_rng()
        self.calls = 0
        self.latest = 0.0

    def __call__(self, obs):
        self.calls += 1
        self.latest = float(obs.sum())
        return obs @ self.layers[0]["weights"] + self.random.normal(0, self.noise, (len(obs), 1))


def noisy(gain, obs):
    return gain * obs[:, :1] + np.random.normal(0, 0.3, (len(obs), 1))


def opaque(bias):
    """Its weight is in no number or array, as in a compiled network."""
    text = str(bias)
    return lambda obs: np.random.normal(float(text), 0.1, (len(obs), 1))


def gather(policy="random", task="pendulum-swingup", episodes=2, **options):
    return collect(policy, task, path="data", episodes=episodes, episode_length=4, **options)


@pytest.mark.parametrize(
    "make",
    [
        Linear,
        lambda gain: Linear(gain, noise=0.3),
        lambda gain: Linear(gain, noise=0.3).__call__,
        lambda gain: functools.partial(noisy, gain),
        lambda gain: lambda obs: noisy(gain, obs),
        lambda gain: lambda obs: (obs[:, :1], np.full(len(obs), gain)),
    ],
    ids=["fixed", "noisy", "method", "partial", "closure", "densities"],
)
def test_only_the_same_weights_extend_a_dataset(make):
    policy = make(0.1)
    gather(policy)
    assert len(gather(policy, episodes=3)) == 3  # which has acted meanwhile
    assert len(gather(make(0.1), episodes=5, batch_size=2)) == 5
    for episodes in (2, 6):
        with pytest.raises(FileExistsError, match=r"the actions of .* policy"):
            gather(make(0.11), episodes=episodes)
    assert len(Dataset("data")) == 5


def test_weights_in_a_global_are_seen(monkeypatch):
    def policy(obs):
        return noisy(GAIN, obs)

    gather(policy)
    monkeypatch.setitem(globals(), "GAIN", 0.2)
    with pytest.raises(FileExistsError, match=r"other numbers in policy\.GAIN"):
        gather(policy)


def test_weights_that_cannot_be_seen_are_told_apart_by_the_actions():
    np.random.seed(0)
    gather(opaque(0.5), episodes=30)
    with pytest.raises(FileExistsError, match="another policy"):
        gather(opaque(-0.5), episodes=31)
    assert len(gather(opaque(0.5), episodes=31)) == 31


def test_collect_all_checks_every_dataset_before_it_adds_to_any():
    tasks = ["pendulum-swingup", "tdmpc2/pendulum-spin"]
    options = {"folder": "all", "episode_length": 4}
    first = collect_all(Linear(0.1), tasks, episodes=1, **options)
    with pytest.raises(FileExistsError, match="pendulum-spin"):
        collect_all({tasks[0]: Linear(0.1), tasks[1]: Linear(0.2)}, tasks, episodes=2, **options)
    assert [len(Dataset(dataset.path)) for dataset in first.values()] == [1, 1]


def register(bonus=0.0, gravity=-9.81, start=0.0, random_start=False, pays_at=None):
    class Mine(pendulum.SwingUp):
        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            physics.data.qvel[0] = np.random.normal() if random_start else start

        def get_reward(self, physics):
            pays = pays_at is None or physics.data.qpos[0] == pays_at
            return float(physics.data.qvel[0]) + bonus * pays

    def load(random=None):
        physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
        physics.model.opt.gravity[2] = gravity
        return control.Environment(physics, Mine(random), time_limit=20)

    dmc2gym.register_task("pendulum", "mine", load, replace=True)


EDITS = pytest.mark.parametrize("edit", [{"bonus": 1e-3}, {"gravity": -9.0}, {"start": 0.1}])


@EDITS
def test_an_edited_task_extends_no_dataset(edit):
    register()
    gather(task="pendulum-mine")
    register(**edit)
    with pytest.raises(FileExistsError, match="before an edit"):
        gather(task="pendulum-mine", episodes=3)
    register()
    assert len(gather(task="pendulum-mine", episodes=3)) == 3


def test_an_edit_that_shows_in_one_step_of_one_episode_is_found():
    register()
    register(bonus=1.0, pays_at=gather(task="pendulum-mine", episodes=5)[2].states[3, 0])
    with pytest.raises(FileExistsError, match="in episode 2, the reward of step 2"):
        gather(task="pendulum-mine", episodes=6, batch_size=2)


def test_a_task_that_ignores_its_seed_is_checked_from_the_states():
    register(random_start=True)
    gather(task="pendulum-mine")
    assert len(gather(task="pendulum-mine", episodes=3)) == 3
    register(random_start=True, bonus=1.0)
    with pytest.raises(FileExistsError, match="before an edit"):
        gather(task="pendulum-mine", episodes=4)


def test_what_a_patched_task_gave_is_not_the_stock_tasks(monkeypatch):
    config = LoopConfig("pendulum-swingup", total_steps=10)
    with monkeypatch.context() as patch:
        patch.setattr(pendulum.SwingUp, "get_reward", lambda self, physics: 7.0)
        gather()
        Loop(config, Idle()).save("checkpoint")
    with pytest.raises(FileExistsError, match="before an edit"):
        gather(episodes=3)
    with pytest.raises(ValueError, match="has been edited"):
        Loop(config, Idle()).load("checkpoint")


def test_convert_gives_an_edited_tasks_rewards_and_never_mixes_them():
    register()
    old = gather(task="pendulum-mine")
    old[:1].convert("begun")
    register(bonus=1.0)
    np.testing.assert_allclose(old.convert("new")[1].rewards, old[1].rewards + 1)
    with pytest.raises(FileExistsError, match="edited since"):
        old.convert("begun")
    with pytest.raises(ValueError, match="file is sound, so likely its task has been edited"):
        old.verify()


def test_a_sources_task_kwargs_stay_with_its_task():
    def load(gain=1.0, random=None):
        return pendulum.swingup(random=random)

    dmc2gym.register_task("pendulum", "gained", load)
    old = gather(task="pendulum-gained", task_kwargs={"gain": 2.0})
    assert old.convert("stock", "pendulum-swingup").options["task_kwargs"] == {}
    assert old.convert("same", "pendulum-gained").options["task_kwargs"] == {"gain": 2.0}


class Idle:
    def act(self, obs):
        return np.zeros((len(obs), 1))

    def observe(self, transition):
        pass


@EDITS
def test_an_edited_task_resumes_no_checkpoint(edit):
    def start(**settings):
        register(**settings)
        return Loop(LoopConfig("pendulum-mine", total_steps=10), Idle())

    start().save("checkpoint", b"saved")
    with pytest.raises(ValueError, match="has been edited"):
        start(**edit).load("checkpoint")
    assert start().load("checkpoint") == b"saved"
