"""Variations in datasets and checkpoints."""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import walker

import dmc2gym
from dmc2gym.experiment import Dataset, Logging, Loop, LoopConfig, Recording, collect, estimate
from dmc2gym.variations import Background, Camera, Colors, Delay, Dynamics, Noise, Pushes, Variation
from tests.experiment.support import Learner, run
from tests.support import assert_same
from tests.variations.support import Slope, write_folders, write_frames

pytestmark = pytest.mark.slow

SHORT = {"episode_length": 6, "frame_skip": 2}
FRAMES = {"obs_type": "pixels+state", "height": 24, "width": 24}
PHYSICS = [Dynamics(body_mass=(0.5, 2)), Slope(1.0)]
LOOKS = [Colors(0.3, dynamic=True), Camera(0.3, dynamic=True)]


def gather(path, task="reacher-easy", episodes=2, **options):
    return collect("random", task, path=path, episodes=episodes, **SHORT, **options)


def assert_same_episodes(dataset, expected):
    for episode, other in zip(dataset, expected, strict=True):
        assert_same(episode.observations, other.observations)
        assert_same(episode.rewards, other.rewards)


def test_convert_gives_the_frames_that_collecting_under_those_looks_would():
    task = "walker-walk"  # whose camera follows the centre of its masses
    first = gather("first", task, variations=[*PHYSICS, *LOOKS], **FRAMES)
    first.verify()
    others = {"variations": "distracting_hard_dynamic", "backgrounds": write_folders("clips")}
    converted = first.convert("converted", **others)
    others["variations"] = [*PHYSICS, others["variations"]]
    assert_same_episodes(converted, gather("second", task, **others, **FRAMES))
    converted.verify()
    with pytest.raises(ValueError, match="can't change their physics"):
        first.convert("heavy", variations=Dynamics(body_mass=2))


def test_another_task_rewards_the_motions_under_their_own_dynamics():
    relabelled = gather("walk", "walker-walk", variations=PHYSICS).convert("run", "walker-run")
    assert_same_episodes(relabelled, gather("direct", "walker-run", variations=PHYSICS))


@pytest.mark.filterwarnings("ignore:.*runs through its own Python methods")
def test_dynamics_carry_over_to_and_from_a_task_without_a_batched_form():
    class Tall(walker.PlanarWalker):
        def get_reward(self, physics):
            return physics.torso_height()

    def tall(random=None):
        physics = walker.Physics.from_xml_string(*walker.get_model_and_assets())
        return control.Environment(physics, Tall(0, random), 25, control_timestep=0.025)

    dmc2gym.register_task("walker", "tall", tall)
    options = {"variations": Dynamics(body_mass=(0.5, 2)), **FRAMES}
    stock = gather("stock", "walker-run", **options)
    own = gather("own", "walker-tall", **options)
    to_own = stock.convert("to_own", "walker-tall")
    assert_same_episodes(to_own, own)
    assert_same_episodes(own.convert("to_stock", "walker-run"), stock)
    assert_same_episodes(to_own.convert("back", "walker-run"), stock)


def test_a_dataset_whose_footage_has_moved():
    options = {"variations": "video_hard", **FRAMES}
    dataset = gather("data", backgrounds=write_folders("clips"), **options)
    Path("clips").rename("moved")
    assert np.isfinite(estimate("random", dataset, method="wis").value)
    with pytest.raises(FileNotFoundError, match="put or link its footage"):
        dataset.verify()
    with pytest.raises(TypeError, match="Name that too"):
        dataset.convert("new", backgrounds="moved")
    assert len(gather("data", episodes=3, backgrounds="moved", **options)) == 3


def test_a_dataset_says_when_its_footage_or_its_variations_have_changed():
    options = {"variations": Background(write_folders("clips"), floor=False), **FRAMES}
    dataset = gather("data", **options)
    with pytest.raises(FileExistsError, match=r"variations \[.*not None"):
        gather("data", episodes=3, **FRAMES)
    write_frames("clips/b", video=6)
    for use in (dataset.verify, lambda: dmc2gym.make(**dataset.options)):
        with pytest.raises(ValueError, match=r"footage at .*clips has changed"):
            use()
    with pytest.raises(FileExistsError, match="footage that has changed"):
        gather("data", episodes=3, **options)

    gather("plain")
    with pytest.raises(FileExistsError, match="variations None, not"):
        gather("plain", episodes=3, variations=PHYSICS)


def test_a_stored_name_is_never_imported(monkeypatch):
    kind = type("windy.Wind", (Slope,), {})
    gather("data", variations=kind(1.0))
    kind.__name__ = "Forgotten"
    Path("windy.py").write_text("class Wind: ...")
    monkeypatch.syspath_prepend(Path.cwd())
    dataset = Dataset("data")
    assert len(dataset[0]) == 3
    with pytest.raises(ValueError, match="import its class first"):
        dataset.verify()
    assert "windy" not in sys.modules


def test_a_resumed_run_goes_on_under_the_same_draws():
    variations = [*PHYSICS, *LOOKS, Background(write_folders("clips"), dynamic=True)]
    variations += [Delay((1, 3), (1, 3)), Noise(0.1, 0.1), Pushes(0.1, 2)]
    options = {"variations": variations, **SHORT, **FRAMES}
    config = LoopConfig("reacher-easy", total_steps=24, num_envs=2, options=options)
    whole, resumed = Learner(), Learner()
    with Recording(Loop(config, whole), "data") as loop:
        run(loop)
    Dataset("data").verify()
    with Loop(config, resumed) as loop:
        run(loop, until=8)
        loop.save("half.npz")
    with Loop(config, resumed) as loop:
        loop.load("half.npz")
        run(loop)
    assert_same([each.next_obs for each in resumed.seen], [each.next_obs for each in whole.seen])

    write_frames("clips/b", video=6)
    plain = dataclasses.replace(config, options=SHORT | FRAMES)
    for other, words in ((config, "footage has changed"), (plain, "with variations=")):
        with Loop(other, Learner()) as loop, pytest.raises(ValueError, match=words):
            loop.load("half.npz")


class Custom(Variation):
    def __init__(self, draw):
        self.draw = draw

    def reset(self, envs):
        envs["gravity"][:, 0] = self.draw(envs)


def test_a_variation_that_holds_code_can_be_logged_but_not_stored():
    options = {"variations": Custom(lambda envs: envs.normal(1))}
    config = LoopConfig("reacher-easy", total_steps=2, options=options)
    with Logging(Loop(config, Learner()), "log") as loop:
        run(loop)
    assert "Custom" in json.loads(Path("log/run.json").read_text())["options"]["variations"][0]
    with pytest.raises(TypeError, match=r"Custom\(.*can't be stored"):
        gather("data", **options)


def test_minari_makes_the_env_with_its_variations(monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path.cwd()))
    dataset = gather("windy-v0", format="minari", variations=PHYSICS)
    dataset.verify()
    env = minari.load_dataset("windy-v0").recover_environment()
    env.reset(seed=dataset[0].seed)
    assert_same(env.step(dataset[0].actions[0])[0], dataset[0].observations[1])
