"""What earlier releases stored still opens. The fixtures are never written again."""

import dataclasses
import errno
import json
import shutil
from pathlib import Path

import minari
import numpy as np
import pytest

import dmc2gym
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import Dataset, Logging, Loop, LoopConfig, Recording, collect
from dmc2gym.experiment.datasets import minari_table, replay
from dmc2gym.host import versions
from dmc2gym.options.config import Config
from tests.experiment.support import (
    PIXELS,
    SHORT,
    TASK,
    Learner,
    collect_some,
    logged,
    write_episodes,
)
from tests.support import assert_same

FIXTURES = Path(__file__).parents[1] / "fixtures"
OPTIONS = SHORT | {"obs_type": "pixels+state", "height": 4, "width": 4}
VERSIONS = pytest.mark.parametrize("version", [1, 2])


@pytest.mark.parametrize("name", ["parquet", "minari-v0"])
@VERSIONS
def test_a_dataset_opens(version, name):
    dataset = Dataset(FIXTURES / f"dataset-{version}-{name}")
    assert (len(dataset), dataset.total_steps, dataset.seed) == (2, 10, 0)
    assert np.shape(dataset.statistics["std"]["state"]) == (6,)
    env = dmc2gym.make(**dataset.options)
    for episode in dataset:
        replayed = [env.reset(seed=episode.seed), *(env.step(each)[0] for each in episode.actions)]
        # Loosely, since the fixture may come from another machine.
        for key, tolerance in (("state", 1e-5), ("pixels", 32)):
            expected = np.array([obs[key] for obs in replayed], float)
            np.testing.assert_allclose(episode.observations[key], expected, atol=tolerance)
        assert episode.action_probabilities.tolist() == [0.25] * 5 and not episode.terminated
        if version == 2:
            positions = episode.observations["state"][:, :2]
            np.testing.assert_allclose(episode.states[:, :2], positions, atol=1e-5)
            assert episode.reset_values.keys() == {"model/geom_pos", "model/geom_size"}


@pytest.mark.parametrize("name", ["parquet", "minari-v0"])
def test_a_dataset_with_the_optional_parts_opens(name):
    (episode,) = Dataset(FIXTURES / f"dataset-2-extras-{name}")
    assert episode.unclipped_actions.tolist() == [[3.0]] * 2 and (episode.actions == 1).all()
    assert episode.infos["skill"].tolist() == [[0, 1], [2, 3], [4, 5]]
    assert episode.reset_values["step/1/model/opt.gravity"].tolist() == [0, 0, -1]


@VERSIONS
def test_minari_recovers_the_env(version):
    loaded = minari.MinariDataset(FIXTURES / f"dataset-{version}-minari-v0/data")
    assert loaded.recover_environment().observation_space == loaded.observation_space


@VERSIONS
def test_a_checkpoint_goes_on_with_its_log(version):
    Path("logs").mkdir()
    shutil.copy(FIXTURES / f"checkpoint-{version}.csv", "logs/log.csv")
    config = LoopConfig(*TASK, total_steps=40, num_envs=2, seed=7, options=OPTIONS)
    loop = Logging(Recording(Loop(config, Learner()), "data"), "logs")
    assert loop.load(FIXTURES / f"checkpoint-{version}.npz") == b"the agent"
    state = loop.state
    assert (state.env_steps, state.episodes, state.episode_lengths.tolist()) == (28, 2, [2, 2])
    assert state.latest["episode_length"] == 5
    assert [loop.step() for _ in range(3)] == [False, False, True]

    assert [steps for steps, _ in logged("logs", "bias")] == list(range(4, 44, 4))
    episode = Dataset("data")[1]  # begun before the checkpoint, and ended after it
    env = dmc2gym.make(*TASK, seed=episode.seed, **OPTIONS)
    replayed = [env.reset(), *(env.step(action)[0] for action in episode.actions)]
    expected = [obs["state"] for obs in replayed]
    np.testing.assert_allclose(episode.observations["state"], expected, atol=1e-5)
    assert (episode.states is None) == (episode.reset_values is None) == (version == 1)


def copy_of_version_1(format):
    """With this machine's versions, since a dataset is continued only under its own."""
    name = "dataset-1-parquet" if format == "parquet" else "dataset-1-minari-v0"
    folder = Path(shutil.copytree(FIXTURES / name, "old-v0"))
    path = folder / "_dmc2gym.json"
    installed = collect_some(path="new", episodes=1).versions
    path.write_text(json.dumps(json.loads(path.read_text()) | {"versions": installed}))
    return folder


@pytest.mark.parametrize("format", ["parquet", "minari"])
def test_a_dataset_of_version_1_is_extended(format):
    folder = copy_of_version_1(format)
    before = [vars(episode) for episode in Dataset(folder)]
    longer = collect_some(path=folder, episodes=3, format=format, **OPTIONS)
    assert_same([vars(longer[0]), vars(longer[1])], before)
    longer.verify(2)
    assert [episode.states is None for episode in longer] == [True, True, False]
    manifest = json.loads((folder / "_dmc2gym.json").read_text())
    assert (manifest["version"], manifest["numbers"]) == (2, [[0, 3]])
    if format == "minari":
        episodes = minari.MinariDataset(folder / "data").iterate_episodes()
        assert [each.infos["action_probability"].shape for each in episodes] == [(6, 1)] * 3


def test_a_dataset_of_version_1_that_has_lost_an_episode_is_refused():
    folder = shutil.copytree(FIXTURES / "dataset-1-minari-v0", "old-v0")
    shutil.rmtree("old-v0/data/1")
    with pytest.raises(ValueError, match="old-v0 lacks 1 of the episodes"):
        Dataset(folder)


FORMER_DRQ = {"preset": "drq", "obs_type": "state", "episode_length": 8}


def test_a_run_under_a_presets_former_frame_skip_says_how_to_go_on():
    options = {"path": "data", **FORMER_DRQ}
    collect("random", "reacher-hard", episodes=1, frame_skip=4, **options)
    with pytest.raises(FileExistsError, match="frame_skip 4, not 2"):
        collect("random", "reacher-hard", episodes=2, **options)
    assert len(collect("random", "reacher-hard", episodes=2, frame_skip=4, **options)) == 2

    config = LoopConfig("reacher-hard", total_steps=24, options=FORMER_DRQ)
    former = dataclasses.replace(config, options=FORMER_DRQ | {"frame_skip": 4})
    Loop(former, Learner()).save("checkpoint")
    with pytest.raises(ValueError, match="frame_skip=4, not 2"):
        Loop(config, Learner()).load("checkpoint")


@pytest.mark.parametrize(
    ("task", "is_excused"), [("ball_in_cup-catch", True), ("reacher-easy", False)]
)
def test_a_few_other_pixels_pass_only_where_version_1_drew_otherwise(task, is_excused):
    options = OPTIONS | {"height": 20, "width": 20}
    dataset = collect("random", task, path="data", episodes=1, **options)
    env = SelectiveEnvs.from_config(Config.from_stored(dataset.options, "data"), 1, 1)

    def difference(num_pixels, **changes):
        observations = {key: leaf.copy() for key, leaf in dataset[0].observations.items()}
        observations["pixels"][2, :, :num_pixels, 0] ^= 128
        episode = dataclasses.replace(dataset[0], observations=observations, **changes)
        return replay.first_difference(env, episode)

    assert (difference(4, states=None) is None) == is_excused
    assert difference(4) == difference(20, states=None) == "the observation after step 1 differs"


def test_a_migration_that_fails_leaves_minari_its_old_files(monkeypatch):
    folder = copy_of_version_1("minari")
    before = [path.read_bytes() for path in sorted(folder.rglob("*.arrow"))]
    write = minari_table.write

    def fill_the_disk(path, episode):
        write(path, episode)
        if episode.number == 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(minari_table, "write", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        collect_some(path=folder, episodes=3, format="minari", **OPTIONS)
    assert [path.read_bytes() for path in sorted(folder.rglob("*.arrow"))] == before
    assert not list(folder.rglob("*.part"))


def test_what_another_mujoco_made_is_read_and_never_called_damaged(monkeypatch):
    episode = collect_some(episodes=1)[0]
    episode.states[3:] += 0.01  # as if its solver were another
    episode.observations[3:] += 0.01
    with monkeypatch.context() as patch:
        patch.setattr(versions, "installed", lambda name: "3.1.2")
        old = write_episodes("old", [episode], *TASK, **SHORT)
        collect_some(path="begun", episodes=1)
    assert old.versions["mujoco"] == "3.1.2"
    assert_same(vars(old[0]), vars(episode))
    with pytest.raises(ValueError, match=r"file is sound. It was simulated with mujoco 3\.1\.2"):
        old.verify()
    with pytest.raises(ValueError, match=r"recorded with mujoco 3\.1\.2"):
        old.convert("rewards", "reacher-hard")
    with pytest.raises(FileExistsError, match=r"mujoco '3\.1\.2', not"):
        collect_some(path="begun")
    assert_same(old.convert("drawn", obs_type="pixels", **PIXELS)[0].states, episode.states)
