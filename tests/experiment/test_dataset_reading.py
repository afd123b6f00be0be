import itertools
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dmc2gym
from dmc2gym.experiment import Dataset, collect_all
from dmc2gym.experiment.seeds import EpisodeSeeds
from tests.experiment.support import (
    PIXELS,
    assert_same_datasets,
    collect_some,
    reach,
)
from tests.support import assert_close


@pytest.mark.parametrize(
    ("column", "step", "value", "message"),
    [
        ("reward", 2, 9.0, "reward of step 2"),
        ("action", 2, [0.5, 0.5], "observation after step 2"),
        ("seed", 0, 1, "first observation"),
        ("terminal", 4, True, "ending differs at step 4"),
    ],
)
def test_verify_finds_a_changed_value(column, step, value, message):
    collect_some(episodes=1)
    (path,) = Path("data-v0").glob("*.parquet")
    table = pq.read_table(path)
    rows = table.to_pylist()
    rows[step][column] = value
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    with pytest.raises(ValueError, match=f"Episode 0 .* the {message}"):
        Dataset("data-v0").verify()


def test_the_env_normalises_by_a_datasets_frozen_statistics():
    options = {"obs_type": "pixels+state", "frame_stack": 2, **PIXELS}
    dataset = collect_some(**options)
    states = np.concatenate([episode.observations["state"][:, 6:] for episode in dataset])
    pixels = np.concatenate([episode.observations["pixels"][:, 3:] for episode in dataset])
    mean, std = dataset.statistics["mean"], dataset.statistics["std"]
    assert_close(mean["state"], states.mean(0, np.float64))
    assert_close(std["state"], states.std(0, np.float64))
    assert_close(np.ravel(std["pixels"]), pixels.std((0, 2, 3)))

    env = dmc2gym.DMC2GymEnv(
        dataset.options | {"norm_obs": {"use_norm": True, **dataset.statistics}}
    )
    env.seed(dataset[0].seed, dynamic_seed=False)
    for _ in range(2):  # nothing is learned from the first time
        seen = [env.reset(), *(env.step(action).obs for action in dataset[0].actions)]
        for key, raw in (("state", states[:6]), ("pixels", pixels[:6])):
            expected = ((raw - mean[key]) / (np.array(std[key]) + 1e-4)).clip(-3, 3)
            np.testing.assert_allclose([obs[key][-1] for obs in seen], expected, atol=1e-5)
    with pytest.raises(ValueError, match=r"fit an observation of shape \(5,\)"):
        norm_obs = {"use_norm": True, "mean": mean["state"], "std": std["state"]}
        dmc2gym.DMC2GymEnv({"domain_name": "cartpole-balance", "norm_obs": norm_obs})


def test_statistics_of_stacked_frames_do_not_depend_on_where_the_channels_are():
    options = {"from_pixels": True, "frame_stack": 2, "episodes": 1, **PIXELS}
    first = collect_some(path="first", channels_first=True, **options).statistics
    last = collect_some(path="last", channels_first=False, **options).statistics
    for name in ("mean", "std"):
        assert np.shape(last[name]) == (1, 1, 3)
        assert_close(np.ravel(last[name]), np.ravel(first[name]))


def test_statistics_count_the_episodes_of_an_extension_that_was_interrupted():
    def policy(obs):
        return reach(obs)

    def stop_at_the_third(seeds):
        if seeds == [EpisodeSeeds(0)[2]]:
            raise KeyboardInterrupt

    policy.start_episodes = stop_at_the_third
    collect_some(policy, episodes=1)
    with pytest.raises(KeyboardInterrupt):
        collect_some(policy, episodes=3, batch_size=1)
    assert_same_datasets(Dataset("data-v0"), collect_some(reach, path="two", episodes=2))


def test_a_slice_is_a_dataset_of_its_episodes_alone():
    whole = collect_some(episodes=4)
    assert whole.statistics
    assert_same_datasets(whole[:2], collect_some(path="two", episodes=2))
    odd = whole[::-2]
    assert [episode.number for episode in odd] == [3, 1] and odd[1:][0].number == 1
    assert (len(odd), odd.total_steps, len(whole), len(whole[9:])) == (2, 10, 4, 0)
    assert_close(odd.transitions().reward[5:], whole[1].rewards)
    assert set(odd.windows(50, 2, seed=0).episode_numbers) == {1, 3}
    assert [episode.number for episode in odd.convert("odd", "reacher-hard")] == [1, 3]
    odd.verify()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"numbers": [[0, 10**18]]}, r"lacks 9{18} .* \[1, 2, "),
        ({"numbers": [[5, 0]]}, "damaged"),
        ({"numbers": "all"}, "damaged"),
        ({"options": {"domain_name": "planted:reacher", "task_name": "easy"}}, "names a module"),
        ({"options": {"domain_name": "a", "task_name": "b", "env_id": "c"}}, "unknown options"),
    ],
)
def test_what_a_manifest_claims_is_checked(change, message):
    collect_some(episodes=1)
    path = Path("data-v0/_dmc2gym.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        Dataset("data-v0")


def test_oversized_requests_are_refused_at_once():
    dataset = collect_some(episodes=1)
    for request, message in [
        (lambda: dataset.sample(10**9), "n times length"),
        (lambda: dataset.windows(10**7, 2), "n times length"),
        (lambda: collect_some(episodes=10**12), "1 to 1000000"),
        (
            lambda: collect_all("random", ["cup-catch"], itertools.count(), folder="d", episodes=1),
            "seeds",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            request()
    with pytest.raises(IndexError, match="no episode 1"):
        dataset.verify(range(10**12))
    with pytest.raises(TypeError, match="no option can seed"):
        collect_some(task_kwargs={"random": 3})


def test_damaged_and_newer_datasets_say_so():
    collect_some(episodes=1)
    (part,) = Path("data-v0").glob("*.parquet")
    part.write_bytes(part.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"{part.name} is cut off"):
        Dataset("data-v0")
    path = Path("data-v0/_dmc2gym.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 3}))
    with pytest.raises(ValueError, match="Upgrade dmc2gym"):
        Dataset("data-v0")
