"""Snapshot files."""

import collections
import json
import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dmc2gym
from dmc2gym import Snapshot
from dmc2gym.host import versions

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def saved():
    env = dmc2gym.make("walker", "walk")
    env.reset()
    env.snapshot().save("walker")
    return Path("walker")


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_opens_whole(version):
    """The file is what a release wrote. Never write it again; add another for a new format."""
    env = dmc2gym.make("reacher", "easy", frame_stack=2, episode_length=8, dtype="float64")
    expected = json.loads((FIXTURES / "snapshot-1.json").read_text())
    assert (
        env.restore(Snapshot.load(FIXTURES / f"snapshot-{version}.npz")).tolist()
        == expected["observation"]
    )
    assert env._elapsed_steps == 5 and env.physics.model.body_mass[1] == 0.25
    steps = [env.step([0.5, -0.5]) for _ in range(3)]
    assert [step[2] for step in steps] == [False, False, True]
    # Another machine's or version's physics may differ in the last digits.
    np.testing.assert_allclose(steps[-1][0], expected["last"], atol=1e-6)
    np.testing.assert_allclose(env.reset(), expected["next_first"], atol=1e-6)


def test_format_3_holds_a_tasks_queue_and_poses():
    env = dmc2gym.make("reacher", "easy")
    env.restore(Snapshot.load(FIXTURES / "snapshot-3.npz"))
    assert env.task.queue == collections.deque([1, "two"]) and env.task.queue.maxlen == 3
    assert env.physics.named.model.geom_pos["target", "x"] == 0.125  # edited since the last step
    assert env.physics.named.data.geom_xpos["target", "x"] != 0.125


def test_a_zip_bomb_is_refused_unopened():
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("physics.npy", b"")
        archive.infolist()[0].file_size = 2**30
    with pytest.raises(ValueError, match="unpacks to 1024 MiB"):
        Snapshot.load("bomb.npz")


def test_a_walker_is_small_and_holds_no_pickle(saved):
    assert saved.stat().st_size <= 20_000
    with np.load(saved, allow_pickle=False) as archive:
        assert json.loads(archive["header"].item())["version"] == 3
        assert all(archive[name].dtype != object for name in archive)


def test_a_cut_off_or_damaged_file_is_refused(saved):
    whole = saved.read_bytes()
    middle = whole.index(b"random_key") + 500
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in [
        *(whole[:size] for size in range(0, len(whole), 97)),
        whole[:-1],
        flipped,
        b"text",
    ]:
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="cut off, damaged or not a snapshot"):
            Snapshot.load(saved)


def test_a_foreign_archive_and_a_later_format_are_refused():
    np.savez("foreign.npz", physics=np.array([{"a": 1}], object))
    with pytest.raises(ValueError, match="not a snapshot"):
        Snapshot.load("foreign.npz")
    np.savez(
        "later.npz", header=json.dumps({"format": "dmc2gym-snapshot", "version": 4, "task": ""})
    )
    with pytest.raises(ValueError, match=r"format 4\. Upgrade dmc2gym"):
        Snapshot.load("later.npz")


def test_a_failed_save_keeps_the_earlier_file(saved, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    before, snapshot = saved.read_bytes(), dmc2gym.make("cup-catch").snapshot()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"Can't save the snapshot to .*walker: No space"):
        snapshot.save(saved)
    assert list(Path().iterdir()) == [saved] and saved.read_bytes() == before


@pytest.mark.parametrize("version", [1, 2])
def test_damage_to_the_zip_directory_never_drops_an_array(version):
    sound = (FIXTURES / f"snapshot-{version}.npz").read_bytes()
    *entries, _last = re.finditer(b"PK\x01\x02", sound)
    for entry in entries:
        damaged = bytearray(sound)
        damaged[entry.start() + 33] ^= 0x10  # a comment that swallows the later entries
        Path("damaged").write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged is cut off, damaged"):
            Snapshot.load("damaged")


def test_a_file_saved_again_without_an_array_is_refused():
    with np.load(FIXTURES / "snapshot-2.npz") as archive:
        np.savez("whole.npz", **archive)
        np.savez("less.npz", **{name: archive[name] for name in archive if "model/" not in name})
    assert len(Snapshot.load("whole.npz")) == 1
    with pytest.raises(ValueError, match="damaged"):
        Snapshot.load("less.npz")


def test_saving_follows_a_symlink_and_keeps_the_permissions():
    snapshot = Snapshot.load(FIXTURES / "snapshot-2.npz")
    Path("target").touch(0o600)
    Path("link").symlink_to("target")
    snapshot.save("link")
    assert Path("link").is_symlink() and len(Snapshot.load("target")) == 1
    assert Path("target").stat().st_mode & 0o777 == 0o600
    os.mkfifo("pipe")
    with pytest.raises(OSError, match="folder or a device"):
        snapshot.save("pipe")


def test_a_file_is_synced_before_its_rename_and_its_folder_after(monkeypatch):
    has_its_name = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: has_its_name.append(Path("new").exists()))
    Snapshot.load(FIXTURES / "snapshot-2.npz").save("new")
    assert has_its_name == [False, True]


def from_another_release(snapshot):
    snapshot.save("saved.npz")
    with np.load("saved.npz") as archive:
        header = json.loads(archive["header"].item())
        assert header["mujoco"] == versions.installed("mujoco")
        np.savez("other.npz", **{**archive, "header": json.dumps(header | {"mujoco": "3.0.9"})})
    Snapshot.load("other.npz").save("other.npz")  # which must not make it this release's
    return Snapshot.load("other.npz")


def test_another_releases_snapshot_is_restored_with_a_warning_that_names_it():
    envs = dmc2gym.make_vec("cartpole-swingup", num_envs=2)
    first, _ = envs.reset()
    other = from_another_release(envs.snapshot())
    for restore in (
        lambda: envs.restore(other),
        lambda: envs.restore(other, mask=[False, True]),
        lambda: [None, dmc2gym.make("cartpole-swingup").restore(other[1])],
    ):
        envs.step(np.ones((2, 1)))
        with pytest.warns(UserWarning, match=r"saved under MuJoCo 3\.0\.9, and this is \d"):
            assert restore()[1].tolist() == first[1].tolist()


def test_what_another_release_cannot_take_is_refused_by_name():
    env = dmc2gym.make("cartpole-three_poles")
    env.reset()
    with pytest.raises(ValueError, match=r"doesn't fit.* under MuJoCo 3\.0\.9"):
        longer = dmc2gym.make("cartpole-three_poles", task_kwargs={"num_poles": 4})
        longer.restore(from_another_release(env.snapshot()))

    env = dmc2gym.make("walker-walk")
    env.reset()
    env.physics.model.body_mass[1] *= 2  # which has yet to reach the half step taken ahead
    with pytest.raises(ValueError, match=r"3\.0\.9.*data whole.*file is sound"):
        env.restore(from_another_release(env.snapshot()))
