"""Transitions and windows never cross an episode's end."""

import pickle
import tracemalloc

import numpy as np
import pytest

from dmc2gym.experiment import Episode
from dmc2gym.experiment.sampling import sampler
from tests.experiment.support import PIXELS, collect_some, write_episodes
from tests.support import assert_same


def counting_episode(number, steps, terminated=False, with_probabilities=False):
    """Each observation is (the episode, the step, 0), and each reward is the step."""
    observations = np.zeros((steps + 1, 3), np.float32)
    observations[:, 0] = number
    observations[:, 1] = np.arange(steps + 1)
    return Episode(
        number=number,
        seed=number,
        observations=observations,
        actions=np.zeros((steps, 1), np.float32),
        rewards=np.arange(steps, dtype=float),
        terminated=terminated,
        diverged=False,
        action_probabilities=np.full(steps, 0.5) if with_probabilities else None,
    )


@pytest.fixture
def uneven():
    episodes = [
        counting_episode(0, 5),
        counting_episode(1, 2, terminated=True),
        counting_episode(2, 3, with_probabilities=True),
    ]
    return write_episodes("uneven", episodes, "pendulum-swingup")


def test_a_time_out_is_no_terminal(uneven):
    steps = uneven.transitions()
    assert steps.reward.tolist() == [0, 1, 2, 3, 4, 0, 1, 0, 1, 2]
    assert (steps.next_obs - steps.obs).tolist() == [[0, 1, 0]] * 10
    assert np.flatnonzero(steps.terminated).tolist() == [6]
    assert np.flatnonzero(steps.truncated).tolist() == [4, 9]
    assert_same(steps.action_probability, np.array([np.nan] * 7 + [0.5] * 3))


def test_every_window_is_drawn_equally_often_and_stays_in_its_episode(uneven):
    windows = uneven.sample(4000, seed=0, length=3)
    assert (windows.obs[:, :, 0] == windows.obs[:, :1, 0]).all()
    assert_same(windows.obs[:, 1:], windows.next_obs[:, :-1])
    assert not (windows.terminated | windows.truncated)[:, :-1].any()
    starts, counts = np.unique(windows.obs[:, 0, :2], axis=0, return_counts=True)
    assert starts.tolist() == [[0, 0], [0, 1], [0, 2], [2, 0]]
    assert np.abs(counts - 1000).max() < 100
    with pytest.raises(ValueError, match=r"longest episode's.* 1 to 5, got 6"):
        uneven.sample(1, length=6)


def test_windows_are_the_samples_with_each_observation_once(uneven):
    windows = uneven.windows(40, 2, seed=0)
    steps = uneven.sample(40, seed=0, length=2)
    assert_same(windows.observations[:, :-1], steps.obs)
    assert_same(windows.observations[:, 1:], steps.next_obs)
    assert_same(tuple(windows[1:7]), (steps.action, steps.reward, *steps[4:]))
    assert windows.episode_numbers.tolist() == windows.observations[:, 0, 0].tolist()
    assert windows.starts.tolist() == windows.observations[:, 0, 1].tolist()
    assert windows.states is None and windows.infos == {}
    assert_same(np.isnan(windows.action_probabilities[:, 0]), windows.episode_numbers != 2)


def test_windows_have_the_states_of_their_observations():
    windows = collect_some(dtype="float64").windows(9, 3, seed=0)
    assert_same(windows.states[..., :2], windows.observations[..., :2])


def test_a_seed_gives_the_same_steps_in_new_arrays():
    dataset = collect_some(obs_type="pixels+state", **PIXELS)
    first = dataset.sample(8, seed=3)
    expected = pickle.loads(pickle.dumps(first))
    first.obs["pixels"][:] = 0
    assert_same(dataset.sample(8, seed=3), expected)
    assert_same(pickle.loads(pickle.dumps(dataset)).sample(8, np.random.default_rng(3)), expected)
    assert expected.obs["pixels"].shape == (8, 3, 32, 32)


def test_the_memory_is_bounded_by_the_cache(monkeypatch):
    episodes = [counting_episode(number, 5000) for number in range(30)]
    dataset = write_episodes("large", episodes, "pendulum-swingup", episode_length=5000)
    episode_bytes = 5000 * (12 + 4 + 8 + 3)
    monkeypatch.setattr(sampler, "CACHE_BYTES", 2 * episode_bytes)
    dataset.sample(1, seed=0)  # which imports what it needs
    tracemalloc.start()
    drawn = dataset.sample(300, seed=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(np.unique(drawn.obs[:, 0])) == 30
    assert peak < sampler.CACHE_BYTES + 4 * episode_bytes
