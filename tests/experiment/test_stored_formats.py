"""What earlier releases stored still opens. The fixtures are never written again."""

import shutil
from pathlib import Path

import minari
import numpy as np
import pytest

import dmc2gym
from dmc2gym.experiment import Dataset, Logging, Loop, LoopConfig, Recording
from tests.experiment.support import SHORT, TASK, Learner, logged

FIXTURES = Path(__file__).parents[1] / "fixtures"
OPTIONS = SHORT | {"obs_type": "pixels+state", "height": 4, "width": 4}


@pytest.mark.parametrize("name", ["dataset-1-parquet", "dataset-1-minari-v0"])
def test_dataset_format_1(name):
    dataset = Dataset(FIXTURES / name)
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


def test_minari_recovers_the_env_of_format_1():
    loaded = minari.MinariDataset(FIXTURES / "dataset-1-minari-v0/data")
    assert loaded.recover_environment().observation_space == loaded.observation_space


def test_checkpoint_format_1_and_its_log():
    Path("logs").mkdir()
    shutil.copy(FIXTURES / "checkpoint-1.csv", "logs/log.csv")
    config = LoopConfig(*TASK, total_steps=40, num_envs=2, seed=7, options=OPTIONS)
    loop = Logging(Recording(Loop(config, Learner()), "data"), "logs")
    assert loop.load(FIXTURES / "checkpoint-1.npz") == b"the agent"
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
