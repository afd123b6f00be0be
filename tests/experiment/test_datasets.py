import functools
import importlib.metadata
import signal
from pathlib import Path

import duckdb
import minari
import numpy as np
import pandas as pd
import pytest

import dmc2gym
from dmc2gym.common import arrays
from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording, collect, collect_all
from tests.experiment.support import (
    PIXELS,
    SHORT,
    TASK,
    Learner,
    assert_same_datasets,
    collect_some,
    reach,
)
from tests.support import ROOT, assert_close, assert_same, flat, oracle, run_python

BOTH = pytest.mark.parametrize("format", ["parquet", "minari"])


def test_an_episode_is_dm_controls():
    dataset = collect_some(reach, dtype="float64", frame_skip=1)
    episode = dataset[-1]
    reference = oracle(*TASK, episode.seed)
    steps = [reference.reset(), *map(reference.step, episode.actions)]
    assert_close(episode.observations, [flat(step) for step in steps])
    assert_close(episode.rewards, [step.reward for step in steps[1:]])
    assert episode.action_probabilities is None and np.abs(episode.actions).max() <= 1
    assert (len(dataset), dataset.total_steps, len(episode)) == (3, 30, 10)
    assert_same(dmc2gym.make(**dataset.options).reset(seed=episode.seed), episode.observations[0])
    assert dataset.versions["mujoco"] == importlib.metadata.version("mujoco")


@pytest.mark.parametrize(
    "options",
    [
        {"obs_type": "dict", "frame_stack": 2},
        {"from_pixels": True, "channels_first": False, **PIXELS},
        {"obs_type": "pixels+state", "frame_stack": 2, **PIXELS},
    ],
    ids=["dict", "pixels", "both"],
)
def test_the_formats_hold_the_same_episodes_which_replay(options):
    parquet = collect_some(path="parquet", episodes=2, **options)
    assert_same_datasets(collect_some(format="minari", episodes=2, **options), parquet)
    parquet.verify()


def test_pandas_and_duckdb_read_the_timeline():
    dataset = collect_some(batch_size=2)
    table = pd.read_parquet("data-v0")
    assert list(table.columns[:10]) == [
        *("mdp_id", "sequence_number", "state_features", "action", "action_probability", "reward"),
        *("next_state_features", "next_action", "terminal", "time_out"),
    ]
    for episode, (_, rows) in zip(dataset, table.groupby("mdp_id", sort=False), strict=True):
        assert rows.sequence_number.tolist() == list(range(5))
        assert_same(np.stack(rows.state_features), episode.observations[:-1])
        assert_same(np.stack(rows.next_state_features), episode.observations[1:])
        assert_same(np.stack(rows.next_action[:-1]), episode.actions[1:])
        assert rows.next_action.iloc[-1] is None
        assert rows.time_out.tolist() == [False] * 4 + [True] and not rows.terminal.any()
    assert (table.action_probability == 0.25).all()  # uniform over a square of side 2

    query = "SELECT count(DISTINCT mdp_id), count(*), max(action[2]) FROM 'data-v0/*.parquet'"
    assert duckdb.sql(query).fetchall() == [(3, 15, max(e.actions[:, 1].max() for e in dataset))]


def test_minari_loads_it_and_recovers_the_env(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "root")
    options = {"obs_type": "pixels+state", **PIXELS}
    collect_some(path="root/dmc/reacher-v0", format="minari", batch_size=2, **options)
    assert list(minari.list_local_datasets()) == ["dmc/reacher-v0"]
    loaded = minari.load_dataset("dmc/reacher-v0")
    assert (loaded.total_episodes, loaded.total_steps) == (3, 15)
    env, episode = loaded.recover_environment(), loaded[2]
    assert env.observation_space == loaded.observation_space
    (metadata,) = loaded.storage.get_episode_metadata([2])
    env.reset(seed=metadata["seed"])
    for step, action in enumerate(episode.actions):
        obs, *outcome, _ = env.step(action)
        assert_same(obs, {key: leaf[step + 1] for key, leaf in episode.observations.items()})
        assert outcome == [episode.rewards[step], episode.terminations[step], step == 4]
    assert episode.truncations[-1] and episode.infos["action_probability"][1] == 0.25


@BOTH
def test_a_true_end_is_terminal(format):
    def damp(obs):
        return -(obs[:, :1] + 3 * obs[:, 2:3])

    options = {"frame_skip": 10, "episode_length": 40_000, "format": format}
    dataset = collect(damp, "lqr-lqr_2_1", path="data-v0", episodes=2, **options)
    assert all(episode.terminated for episode in dataset) and len(dataset[0]) != len(dataset[1])
    dataset.verify([0])


@BOTH
def test_a_divergence_is_marked(format):
    def kick_the_first(obs):
        return np.copysign([[1e10], [0.0]], obs[:, 2:3])

    options = {"episodes": 2, "episode_length": 200, "normalize_actions": False}
    with pytest.warns(RuntimeWarning, match="diverged"):
        dataset = collect(kick_the_first, "lqr-lqr_2_1", path="data-v0", format=format, **options)
        result = dmc2gym.evaluate(kick_the_first, "lqr-lqr_2_1", **options)
    assert [each.diverged for each in dataset] == result.diverged.tolist() == [True, False]
    assert not dataset[0].terminated and len(dataset[0]) < 200


def test_actions_are_stored_as_clipped():
    dataset = collect_some(lambda obs: np.array([[3.0, -0.5]]), episodes=1)
    assert dataset[0].actions.tolist() == [[1.0, -0.5]] * 5


@BOTH
def test_the_actions_that_densities_are_of_are_kept(format):
    def policy(obs):
        return np.array([[3.0, -0.5], [1.0, 0.0]]), np.full(2, 0.1)

    dataset = collect_some(policy, episodes=2, format=format)
    for clipped, within in (dataset, dataset.convert("new-v0", "reacher-hard")):
        assert clipped.unclipped_actions.tolist() == [[3.0, -0.5]] * 5
        assert within.unclipped_actions is None


@pytest.mark.parametrize("namespace", ["sac-lr0.001", "a", "runs/data", "my runs"])
def test_a_namespace_that_would_break_minaris_listing_is_refused(namespace, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "root")
    collect_some(path="root/dmc/good-v0", episodes=1, format="minari")
    with pytest.raises(ValueError, match=f"namespace '{namespace}'"):
        collect_some(path=f"root/{namespace}/bad-v0", format="minari")
    assert list(minari.list_local_datasets()) == ["dmc/good-v0"]
    assert minari.namespace.list_local_namespaces() == ["dmc"]


def test_two_policies_datasets_can_be_joined():
    ids = [
        set(pd.read_parquet(collect_some(p, f"{n}").path).mdp_id)
        for n, p in enumerate(["random", reach])
    ]
    assert len(ids[0] | ids[1]) == 6


@pytest.mark.parametrize(
    ("format", "moment"),
    [("parquet", "pathlib.Path.replace"), ("minari", "pathlib.Path.rename")],
    ids=["parquet, in a file", "minari, between two episodes"],
)
@pytest.mark.slow
def test_kill_9_loses_no_finished_episode_and_a_rerun_adds_the_rest(format, moment):
    code = f"""
        import os, pathlib, signal
        from tests.experiment.support import SHORT, TASK
        from dmc2gym.experiment import collect

        original, calls = {moment}, []
        def fatal(*arguments):
            calls.append(arguments)
            if len(calls) == {6 if format == "parquet" else 4}:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments)
        {moment} = fatal
        options = dict(SHORT, episodes=7, batch_size=2, format={format!r})
        collect("random", *TASK, path="data-v0", **options)
    """
    run_python(code, status=-signal.SIGKILL, PYTHONPATH=str(ROOT))
    survivors = Dataset("data-v0")
    assert len(survivors) == (4 if format == "parquet" else 3) and survivors.statistics
    survivors.verify()

    resumed = collect_some(episodes=7, batch_size=2, format=format)
    assert_same_datasets(resumed, collect_some(path="whole-v0", episodes=7, format=format))
    assert not list(Path("data-v0").rglob("*.part"))
    if format == "parquet":
        assert len(pd.read_parquet("data-v0")) == 35
    else:
        assert minari.MinariDataset("data-v0/data").total_steps == 35


@BOTH
def test_a_dataset_is_never_overwritten_unasked(format):
    collect_some(format=format)
    Path("data-v0/notes.txt").write_text("mine")
    other_format = "minari" if format == "parquet" else "parquet"
    for change, message in [
        ({"seed": 1}, "seed 0, not 1"),
        ({"frame_skip": 5}, "frame_skip 2, not 5"),
        ({"policy": functools.partial(reach)}, "policy 'random', not '.*:reach'"),
        ({"format": other_format}, f"format '{format}'"),
    ]:
        with pytest.raises(FileExistsError, match=message):
            collect_some(**{"format": format} | change)
    assert len(Dataset("data-v0")) == 3

    replaced = collect_some(episodes=1, format=other_format, overwrite=True)
    assert (len(replaced), replaced.format) == (1, other_format)
    assert Path("data-v0/notes.txt").read_text() == "mine"
    assert Path("data-v0/data").exists() != any(Path("data-v0").glob("*.parquet"))


def test_a_folder_of_other_things_is_never_used():
    Path("data-v0").mkdir()
    Path("data-v0/part-0.parquet").write_text("mine")
    with pytest.raises(FileExistsError, match="never overwritten"):
        collect_some(overwrite=True)
    with pytest.raises(FileNotFoundError, match="not a dataset"):
        Dataset("data-v0")
    with pytest.raises(ValueError, match="such as 'walker-random-v0'"):
        collect_some(path="unversioned", format="minari")
    with pytest.raises(ValueError, match="GiB"):
        collect_some(path="huge", episode_length=10**13)
    assert [path.name for path in Path().iterdir()] == ["data-v0"]


def test_two_runs_cannot_write_to_one_dataset():
    config = LoopConfig(*TASK, total_steps=100, options=SHORT)
    with Recording(Loop(config, Learner()), "data") as first:
        first.step()
        with pytest.raises(FileExistsError, match="Another run is writing"):
            Recording(Loop(config, Learner()), "data", overwrite=True).step()


def test_many_tasks_and_seeds_get_a_folder_each():
    datasets = collect_all("random", [TASK], [0, 1], folder="all", episodes=2, **SHORT)
    assert [each.path.name for each in datasets.values()] == [
        f"reacher-easy-seed{seed}-v0" for seed in (0, 1)
    ]
    assert_same_datasets(datasets["reacher-easy", 1], collect_some(episodes=2, seed=1))


@pytest.mark.slow
def test_frames_go_to_the_disk_in_small_pieces():
    """So memory holds no second copy of an episode, and no Parquet page nears its limit."""
    code = """
        import pyarrow
        from dmc2gym.experiment import collect

        options = dict(preset="drqv2", frame_skip=1, episodes=1, episode_length=600)
        size = 601 * 9 * 84 * 84
        for format in ("parquet", "minari"):
            collect("random", "pendulum-swingup", path=f"{format}-v0", format=format, **options)
            most = 0.5 if format == "parquet" else 1.5  # Minari's is read back in one piece
            assert pyarrow.default_memory_pool().max_memory() < most * size
        print("bounded")
    """
    assert "bounded" in str(run_python(code))


@pytest.mark.parametrize("format", ["parquet", "minari"])
@pytest.mark.parametrize("obs_type", ["segmentation", "depth+pixels+segmentation+state"])
def test_every_kind_of_picture_is_stored(format, obs_type):
    options = {"obs_type": obs_type, "camera_id": [0, 1], "height": 8, "width": 10}
    run = {"episodes": 1, "episode_length": 3, "format": format}
    dataset = collect("random", "cartpole-swingup", path="all-v0", **run, **options)
    dataset.verify()
    first = dmc2gym.make("cartpole-swingup", seed=dataset[0].seed, **options).reset()
    stored = dataset[0].observations
    assert_same(
        arrays.from_leaves({key: leaf[0] for key, leaf in arrays.leaves(stored).items()}), first
    )
    states = collect("random", "cartpole-swingup", path="states-v0", **run)
    assert_same(states.convert("drawn-v0", **options)[0].observations, stored)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*own Python methods")
def test_a_manipulation_task_with_its_camera():
    dataset = collect(
        "random", "manipulation/reach_site_vision", path="d", episodes=1, episode_length=2
    )
    dataset.verify()
    assert dataset[0].observations["front_close"].shape == (3, 1, 84, 84, 3)
