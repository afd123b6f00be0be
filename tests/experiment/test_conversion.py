"""A converted dataset has what the simulator gives for the same motions."""

import ctypes
import dataclasses
import types
from pathlib import Path

import mujoco
import numpy as np
import pytest
from dm_control import suite
from dm_control.rl import control
from dm_control.suite import common, reacher

from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording, collect
from dmc2gym.experiment.conversion.converter import Converter
from dmc2gym.sim.compiled import choice
from tests.experiment.support import (
    PIXELS,
    SHORT,
    TASK,
    Learner,
    assert_same_datasets,
    collect_some,
    run,
    write_episodes,
)
from tests.experiment.test_stored_formats import FIXTURES
from tests.sim import own_tasks
from tests.support import EXACT, assert_close, assert_same, flat, oracle

pytestmark = pytest.mark.filterwarnings("ignore:.*runs through its own Python methods")


class Thrifty(reacher.Reacher):
    """It pays for its controls, and ends in its seventh control step."""

    def get_reward(self, physics):
        return -physics.finger_to_target_dist() - np.square(physics.control()).sum()

    def get_termination(self, physics):
        return 0.0 if physics.time() > 0.13 else None


def thrifty(random=None):
    physics = reacher.Physics.from_xml_string(common.read_model("reacher.xml"), common.ASSETS)
    return control.Environment(physics, Thrifty(0.05, random))


@pytest.fixture(autouse=True)
def _added_domain(monkeypatch):
    tasks = own_tasks.DOMAIN.SUITE | {"thrifty": thrifty}
    monkeypatch.setitem(suite._DOMAINS, "arm", types.SimpleNamespace(SUITE=tasks))


def assert_is_dm_controls(episode, domain, task, frame_skip):
    """dm_control, put at the episode's first state, takes its actions."""
    reference = oracle(domain, task, episode.seed)
    reference.reset()
    physics = reference.physics
    physics.set_state(episode.states[0])
    physics.after_reset()
    for step, action in enumerate(episode.actions):
        time_steps = [reference.step(action)]
        while len(time_steps) < frame_skip and not time_steps[-1].last():
            time_steps.append(reference.step(action))
        assert_close(episode.rewards[step], sum(each.reward for each in time_steps))
        assert_close(episode.observations[step + 1], flat(time_steps[-1]))
        assert_close(episode.states[step + 1], physics.get_state())
    assert episode.terminated == time_steps[-1].last()


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("format", ["parquet", "minari"])
def test_an_episode_has_dm_controls_states_and_its_target(format):
    episode = collect_some(episodes=1, frame_skip=1, format=format)[0]
    reference = oracle(*TASK, episode.seed)
    reference.reset()
    assert_close(episode.reset_values["model/geom_pos"], reference.physics.model.geom_pos)
    states = [reference.physics.get_state()]
    for action in episode.actions:
        reference.step(action)
        states.append(reference.physics.get_state())
    assert_close(episode.states, states)


@pytest.mark.parametrize(
    ("source", "target", "frame_skip"),
    [
        ("cartpole-balance", "cartpole-swingup", 1),  # another start, and a cost of control
        ("cartpole-swingup", "cartpole-balance", 3),
        ("reacher-easy", "reacher-hard", 1),  # the same target, but smaller
        ("hopper-hop", "hopper-stand", 1),  # its observations have forces
        ("hopper-hop", "hopper-stand", 2),
        ("humanoid-stand", "humanoid-run_pure_state", 1),
        ("reacher-easy", "arm-thrifty", 2),  # on the serial simulator, with an end midway
        ("arm-thrifty", "reacher-hard", 1),
    ],
)
def test_the_rewards_are_the_new_tasks(source, target, frame_skip):
    options = {"frame_skip": frame_skip, "episode_length": 12, **EXACT}
    old = collect("random", source, path="old", episodes=2, **options)
    before = files_in("old")
    new = old.convert("new", target)
    assert_is_dm_controls(new[1], *target.split("-"), frame_skip)
    assert_same(new[1].states[:-1], old[1].states[: len(new[1])])
    assert_same(new[1].action_probabilities, old[1].action_probabilities[: len(new[1])])
    assert files_in("old") == before


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("reacher-easy", {"obs_type": "pixels+state", "frame_stack": 2, "camera_id": 1, **PIXELS}),
        ("finger-turn_easy", {"obs_type": "dict"}),  # with touch sensors
        ("arm-chase", {"obs_type": "pixels+state", **PIXELS}),  # its target moves as it steps
    ],
)
def test_other_observations_are_those_that_collect_gives(task, options):
    settings = {"episodes": 2, "episode_length": 9, "frame_skip": 2}
    new = collect("random", task, path="old", **settings).convert("new", **options)
    assert_same_datasets(new, collect("random", task, path="direct", **settings, **options))
    new.verify(1)


def test_without_the_compiled_step_the_result_is_the_same(monkeypatch):
    old = collect("random", "cartpole-balance", path="old", episodes=2, episode_length=6)
    options = {"task": "cartpole-swingup", "dtype": "float64"}
    expected = old.convert("compiled", **options).transitions()
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(lambda model, data: None)
    mujoco.set_mjcb_passive(callback)  # which the compiled step leaves to MuJoCo's bindings
    try:
        with_callback = old.convert("callback", **options).transitions()
    finally:
        mujoco.set_mjcb_passive(None)
    monkeypatch.setattr(choice, "try_compiling", lambda *arguments, is_live: None)
    for actual in (with_callback, old.convert("numpy", **options).transitions()):
        assert_close(actual.reward, expected.reward)
        assert_close(actual.next_obs, expected.next_obs)


def test_the_stored_target_holds_whatever_the_seed_would_draw():
    episode = collect_some(episodes=1)[0]
    moved = write_episodes("moved", [dataclasses.replace(episode, seed=5)], *TASK, **SHORT)
    converted = moved.convert("new", dtype="float64")[0]
    np.testing.assert_allclose(converted.observations, episode.observations, atol=1e-6)


def test_the_motions_keep_the_dynamics_that_they_were_played_under():
    config = LoopConfig(*TASK, total_steps=20, num_envs=2, options=SHORT)
    with Recording(Loop(config, Learner()), "old") as loop:
        masses = loop.envs.model.body_mass * np.array([[2.0], [3.0]])
        loop.envs.set_dynamics(body_mass=masses, set_const=True)
        run(loop)
    new = Dataset("old").convert("new", "reacher-hard")
    assert_close([episode.reset_values["model/body_mass"] for episode in new], masses)

    easy = collect("random", "point_mass-easy", path="easy", episodes=1, **SHORT)
    assert_close(easy.convert("hard", "point_mass-hard")[0].rewards, easy[0].rewards)


def test_steps_that_the_task_cannot_make_are_refused():
    episode = collect_some(episodes=1)[0]
    episode.states[3] += 0.1
    edited = write_episodes("edited", [episode], *TASK, **SHORT)
    with pytest.raises(ValueError, match="2 steps don't lead from their stored state"):
        edited.convert("new", "reacher-hard")


def test_a_divergence_stays_one():
    def kick(obs):
        return np.copysign([[1e10], [0.0]], obs[:, 2:3])

    options = {"episodes": 2, "episode_length": 200, "normalize_actions": False}
    with pytest.warns(RuntimeWarning, match="diverged"):
        old = collect(kick, "lqr-lqr_2_1", path="old", **options)
    assert_same(old[0].states[-1], old[0].states[-2])
    new = old.convert("new", frame_stack=2)
    assert [episode.diverged for episode in new] == [True, False]
    assert_same(new[0].observations[-1], new[0].observations[-2])
    new.verify(0)


@pytest.mark.parametrize("name", ["parquet", "minari-v0"])
def test_version_1_is_converted_by_replay(name):
    old = Dataset(FIXTURES / f"dataset-1-{name}")
    assert old[0].states is None and old[0].reset_values is None
    new = old.convert("new-v0", obs_type="state")
    assert new.format == old.format
    np.testing.assert_allclose(new[1].observations, old[1].observations["state"], atol=1e-5)
    np.testing.assert_allclose(new[1].states[:, :2], new[1].observations[:, :2], atol=1e-5)


def test_a_replay_that_departs_from_the_stored_observations_is_refused():
    episode = dataclasses.replace(collect_some(episodes=1)[0], states=None, reset_values=None)
    episode.observations[2] += 0.01
    with pytest.raises(ValueError, match=r"no physics states.*episode 0, observation 2 differs"):
        write_episodes("old", [episode], *TASK, **SHORT).convert("new")


def test_an_interrupted_conversion_goes_on(monkeypatch):
    old = collect_some()
    convert = Converter.convert
    batches = []

    def fail_in_the_second(converter, episodes, on_steps=None):
        if on_steps is None:  # it checks the episodes that are there
            return convert(converter, episodes)
        batches.append([episode.number for episode in episodes])
        if len(batches) == 2:
            raise KeyboardInterrupt
        return convert(converter, episodes, on_steps)

    monkeypatch.setattr(Converter, "convert", fail_in_the_second)
    with pytest.raises(KeyboardInterrupt):
        old.convert("new", "reacher-hard", batch_size=2)
    resumed = old.convert("new", "reacher-hard", batch_size=2)
    assert batches == [[0, 1], [2], [2]]
    assert_same_datasets(resumed, old.convert("whole", "reacher-hard"))

    with pytest.raises(FileExistsError, match="source"):
        collect_some(path="twin").convert("new", "reacher-hard")
    with pytest.raises(FileExistsError, match="source"):
        collect("random", "reacher-hard", path="new", episodes=4, **SHORT)


def test_what_cannot_be_converted_is_refused_before_anything_is_written():
    old = collect("random", "walker-walk", path="old", episodes=1, episode_length=2)
    for path, options, message in [
        ("new", {"task": "cheetah-run"}, "another body than walker-walk"),  # of the same sizes
        ("new", {"preset": "drq"}, "Give frame_skip=1"),
        ("old", {"overwrite": True}, "would change the dataset"),
        ("old/inner", {}, "would change the dataset"),
    ]:
        with pytest.raises(ValueError, match=message):
            old.convert(path, **options)
    assert [path.name for path in Path().iterdir()] == ["old"]
    new = old.convert("new", preset="drq", frame_skip=1)
    assert new[0].observations.shape == (3, 9, 84, 84)
    assert new.convert("back", from_pixels=False, frame_stack=1)[0].observations.shape == (3, 24)


def record(task, path, edit, at_step, frame_skip=1):
    class Pushing:
        def act(self, obs):
            if loop.state.agent_steps == 2 * at_step:
                edit(loop.envs)
            return np.full(loop.envs.action_space.shape, 0.5)

        def observe(self, transition):
            pass

    options = {"episode_length": 6 * frame_skip, "frame_skip": frame_skip, **EXACT}
    config = LoopConfig(task, total_steps=24 * frame_skip, num_envs=2, options=options)
    with Recording(Loop(config, Pushing()), path) as loop:
        run(loop)
    return Dataset(path)


def lengthen(envs):
    envs.set_dynamics(body_pos=envs.model.body_pos * np.array([1.3, 1.0])[:, None, None])


def make_heavy(envs):
    envs.set_dynamics(body_mass=envs.model.body_mass * np.array([[3.0], [1.0]]), set_const=True)


@pytest.mark.parametrize(
    ("source", "target", "edit", "at_step", "frame_skip"),
    [
        ("walker-walk", "walker-run", lengthen, 0, 1),
        ("walker-walk", "walker-run", lengthen, 3, 1),
        ("reacher-easy", "reacher-hard", lengthen, 0, 1),
        ("cartpole-swingup", "cartpole-swingup_sparse", make_heavy, 3, 2),
        ("arm-thrifty", "reacher-hard", make_heavy, 3, 1),
    ],
)
def test_what_the_user_set_holds_in_verify_and_convert(source, target, edit, at_step, frame_skip):
    old = record(source, "old", edit, at_step, frame_skip)
    old.verify()
    new = old.convert("new", target)
    for converted, direct in zip(
        new, record(target, "direct", edit, at_step, frame_skip), strict=True
    ):
        assert_close(converted.rewards, direct.rewards)
        assert_close(converted.observations[1:], direct.observations[1:])
    new.verify(2)


def test_a_goal_in_the_field_that_the_user_set_is_drawn_anew():
    def thicken(envs):
        sizes = np.array([envs.model.geom_size] * 2)
        sizes[:, envs.model.geom("arm").id, 0] = 0.02
        envs.set_dynamics(geom_size=sizes)

    episode = record("reacher-hard", "old", thicken, 0).convert("new", "reacher-easy")[2]
    model = oracle(*TASK, 0).physics.model
    radii = episode.reset_values["model/geom_size"][:, 0]
    assert [radii[model.name2id(name, "geom")] for name in ("arm", "target")] == [0.02, 0.05]
