"""The .npz episodes of ExORL, URLB, DrQ-v2 and V-D4RL, as their authors' code writes them."""

import dataclasses
import io
import shutil
import zipfile
from pathlib import Path

import minari
import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import quadruped

import dmc2gym
from dmc2gym.experiment import Dataset, collect
from tests.experiment.support import PIXELS, TASK, collect_some, write_as_exorl
from tests.experiment.test_conversion import files_in
from tests.support import assert_close, assert_same


def write_file(name, rows=6, **arrays):
    usual = {"action": np.zeros((rows, 6), np.float32), "reward": np.arange(rows)[:, None] / 10}
    Path(name).parent.mkdir(exist_ok=True)
    np.savez_compressed(name, **usual | arrays)


def change_file(path, **arrays):
    with np.load(path) as file:
        stored = dict(file)
    np.savez(path, **stored | arrays)


def test_exorls_files_open_and_convert():
    own = collect("random", "cartpole-balance", path="own", episodes=2, episode_length=6)
    write_as_exorl(own, "rnd/buffer")
    before = files_in("rnd")
    theirs = Dataset("rnd", task="cartpole-balance")
    assert (theirs.format, len(theirs), theirs.total_steps) == ("exorl", 2, 12)
    assert_same(theirs.transitions().action, own.transitions().action)
    np.testing.assert_allclose(theirs.transitions().reward, own.transitions().reward, rtol=1e-6)
    assert theirs.statistics == own.statistics

    options = {"task": "cartpole-swingup_sparse", "obs_type": "pixels", **PIXELS}
    expected = own.convert("expected", **options).transitions()
    assert_same(tuple(theirs.convert("new", **options).transitions())[:-1], tuple(expected)[:-1])
    assert files_in("rnd") == before


def test_exorls_files_need_their_task_and_a_fixed_goal():
    write_as_exorl(collect_some(episodes=1, frame_skip=1), "buffer")
    with pytest.raises(FileNotFoundError, match="give the task"):
        Dataset("buffer")
    with pytest.raises(ValueError, match=r"not of cartpole-balance: its observation"):
        Dataset("buffer", "cartpole-balance")
    with pytest.raises(ValueError, match="draws a goal at each reset"):
        Dataset("buffer", TASK).convert("new", "reacher-hard")
    with pytest.raises(ValueError, match="holds episodes of reacher-easy"):
        Dataset("data-v0", "reacher-hard")
    shutil.move("buffer/episode_000000_10.npz", "buffer/episode_000000_11.npz")
    with pytest.raises(
        ValueError, match=r"episode_000000_11\.npz has 10 steps, and its name says 11"
    ):
        Dataset("buffer", TASK)[0]


def test_each_of_exorls_files_is_checked_as_it_is_read():
    first, second, third = collect_some(frame_skip=1)
    second.states[4] = np.nan
    wider = dataclasses.replace(third, observations=np.zeros((11, 7), np.float32))
    write_as_exorl([first, second, wider], "buffer")
    dataset = Dataset("buffer", TASK)
    with pytest.raises(ValueError, match=r"000001_10\.npz has NaN or infinity in its physics"):
        dataset[1]
    with pytest.raises(ValueError, match=r"000002_10\.npz is not of reacher-easy"):
        dataset[2]


@pytest.mark.parametrize(
    ("task", "repeat"), [("walker-stand", 2), ("cartpole-swingup", 8), ("quadruped-walk", 3)]
)
def test_the_action_repeat_is_measured(task, repeat):
    own = collect("random", task, path="own", episodes=1, frame_skip=repeat, episode_length=24)
    write_as_exorl(own, "buffer")
    theirs = Dataset("buffer", task)
    assert theirs.options == own.options
    np.testing.assert_allclose(theirs.convert("new")[0].rewards, own[0].rewards, atol=1e-6)


def test_two_action_repeats_in_one_folder_are_refused():
    first = collect("random", "cheetah-run", path="1", episodes=1, episode_length=5)
    second = collect("random", "cheetah-run", path="2", episodes=2, episode_length=10, frame_skip=2)
    write_as_exorl([first[0], second[1]], "buffer")
    with pytest.raises(ValueError, match=r"000001_5\.npz has another action repeat"):
        Dataset("buffer", "cheetah-run").convert("new")


def test_one_buffer_is_not_taken_for_another_that_begins_alike():
    episodes = list(collect("random", "cartpole-balance", path="own", episodes=4, episode_length=3))
    write_as_exorl(episodes[:3], "first")
    write_as_exorl([episodes[0], dataclasses.replace(episodes[3], number=1), episodes[2]], "second")
    write_as_exorl(episodes[:1], "fewer")
    write_as_exorl(episodes, "grown")
    Dataset("first", "cartpole-balance").convert("new")
    for other, message in [("second", "whose episode 1 differs"), ("fewer", "source lacks")]:
        with pytest.raises(FileExistsError, match=message):
            Dataset(other, "cartpole-balance").convert("new")
    assert len(Dataset("grown", "cartpole-balance").convert("new")) == 4


def test_each_maze_task_reads_its_own_of_the_four_rewards():
    states = np.array([[0, 0, 0, 0], [-0.15, 0.15, 0, 0], [0.15, -0.15, 0, 0]])
    rewards = [[0, 0, 0, 0], [0.9, 0, 0, 0], [0, 0, 0, 0.8]]
    arrays = {"observation": states, "physics": states, "action": np.zeros((3, 2))}
    write_file("buffer/episode_0_2.npz", reward=rewards, **arrays)
    for goal, expected in [
        ("top_left", [0.9, 0]),
        ("bottom_right", [0, 0.8]),
        ("top_right", [0, 0]),
    ]:
        maze = Dataset("buffer", f"exorl/point_mass_maze-reach_{goal}")
        assert maze[0].rewards.tolist() == expected
    with pytest.raises(ValueError, match="has 4 rewards for each step"):
        Dataset("buffer", "point_mass-easy")


@pytest.mark.filterwarnings("ignore:.*runs through its own Python methods")
def test_states_of_another_mujoco_give_exact_results_or_none():
    def slow(random=None):
        xml = quadruped.make_model(floor_size=10)
        physics = quadruped.Physics.from_xml_string(xml, quadruped.common.ASSETS)
        return control.Environment(physics, quadruped.Move(0.1, random), control_timestep=0.02)

    dmc2gym.register_task("quadruped", "slow", slow)
    episode = collect("random", "quadruped-walk", path="own", episodes=1, episode_length=4)[0]
    episode.states[2, 0] += 0.01
    write_as_exorl([episode], "buffer")
    theirs = Dataset("buffer", "quadruped-walk")
    for task in ("exorl/quadruped-jump", "quadruped-slow"):  # which observe the recorded forces
        assert_same(theirs.convert(task[-4:], task)[0].observations, episode.observations)
    with pytest.raises(ValueError, match=r"unknown release of mujoco.*force sensors"):
        theirs.convert("new", obs_type="dict")


def test_drqv2s_frames_give_its_options():
    frames = np.random.default_rng(0).integers(256, size=(501, 9, 4, 4), dtype=np.uint8)
    write_file("buffer/20200101T000000_7_500.npz", 501, observation=frames, discount=np.ones(501))
    dataset = Dataset(".", "walker-walk")
    assert_same(dataset[0].observations, frames)
    assert (dataset[0].number, dataset[0].states, dataset[0].rewards[0]) == (7, None, 0.1)
    assert dataset.options["frame_skip"] == 2 and dataset.options["episode_length"] == 1000
    assert dmc2gym.make(**dataset.options).reset().shape == (9, 4, 4)
    with pytest.raises(ValueError, match="no physics states"):
        dataset.convert("../new")


def test_vd4rls_episodes_whichever_length_their_names_have():
    image = np.zeros((6, 8, 8, 3), np.uint8)
    write_file("64px/20220101T000000-ab-6.npz", image=image, discount=np.ones(6))
    write_file("64px/20220101T000001-cd-5.npz", image=image, is_terminal=np.arange(6) == 5)
    dataset = Dataset(".", "walker-walk")
    assert [(len(each), each.terminated) for each in dataset] == [(5, False), (5, True)]
    assert dataset.sample(2).obs.shape[1:] == dmc2gym.make(**dataset.options).reset().shape

    write_file("64px/20220101T000002-ef-6.npz", image=image, is_first=np.arange(6) % 3 == 0)
    with pytest.raises(ValueError, match="more than one episode"):
        Dataset(".", "walker-walk")[2]
    Path("84px").mkdir()
    Path("84px/shard_0.hdf5").touch()
    with pytest.raises(FileNotFoundError, match="give the 64px folder"):
        Dataset("84px", "walker-walk")


@pytest.mark.parametrize("format", ["parquet", "minari"])
def test_further_arrays_are_infos(format):
    write_as_exorl(collect("random", "cheetah-run", path="own", episodes=1, episode_length=3), "b")
    infos = {"flag": np.arange(4) == 2, "skill": np.arange(24, dtype=np.float32).reshape(4, 2, 3)}
    change_file("b/episode_000000_3.npz", **infos)
    new = Dataset("b", "cheetah-run").convert("new-v0", format=format)
    assert_same(new[0].infos, infos)
    windows = new.windows(5, 2, seed=0)
    assert_same(windows.infos["skill"][:, 2], infos["skill"][windows.starts + 2])
    if format == "minari":
        assert_close(minari.MinariDataset("new-v0/data")[0].infos["skill"], infos["skill"])
        (path,) = Path("new-v0").rglob("*.arrow")
        skills = infos["skill"].tobytes()
        path.write_bytes(path.read_bytes().replace(skills, skills[::-1]))
        with pytest.raises(ValueError, match="damaged"):
            new[0]


@pytest.mark.parametrize(
    ("rows", "observation", "message"),
    [
        (10**9, (24,), "may have from 1 to"),
        (6, (10**9,), "may have from 1 to"),
        (6, (10**6,), "is not of"),
    ],
)
def test_a_file_that_claims_a_huge_array_is_never_unpacked(rows, observation, message):
    with zipfile.ZipFile("episode_0_5.npz", "w") as archive:
        for key, shape in {"observation": observation, "action": (6,), "reward": ()}.items():
            header = io.BytesIO()
            fields = {"descr": "<f4", "fortran_order": False, "shape": (rows, *shape)}
            np.lib.format.write_array_header_1_0(header, fields)
            archive.writestr(f"{key}.npy", header.getvalue())
    with pytest.raises(ValueError, match=message):
        Dataset(".", "walker-walk")
