"""A dataset gives what was written, or an error that names the file."""

import dataclasses
import errno
import fcntl
import json
import shutil
from pathlib import Path

import minari
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dmc2gym.experiment import Dataset, collect
from dmc2gym.experiment.datasets import manifest
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.options.config import Config
from tests.experiment.support import assert_same_datasets, collect_some, reach
from tests.support import assert_same

BOTH = pytest.mark.parametrize("format", ["parquet", "minari"])


def parts(folder="data-v0"):
    return sorted(Path(folder).rglob("part-*"))


def values(dataset):
    return [vars(episode) for episode in dataset]


@BOTH
def test_a_missing_episode_is_noticed_before_the_run_has_ended(format):
    collect_some(episodes=2, batch_size=1, format=format)
    manifest.write(Path("data-v0"), manifest.with_numbers(manifest.read(Path("data-v0")), []))
    if format == "parquet":
        parts()[-1].unlink()
    else:
        shutil.rmtree(parts()[-1].parent)
    with pytest.raises(ValueError, match=r"data-v0 lacks 1 .* \[1\]"):
        Dataset("data-v0")
    assert len(collect_some(episodes=2, batch_size=1, format=format)) == 2


@BOTH
def test_a_part_from_a_run_with_the_same_settings_is_refused(format):
    opened = collect_some(lambda obs: reach(obs), episodes=1, format=format)
    collect_some(lambda obs: -reach(obs), path="other-v0", episodes=1, format=format)
    shutil.copy(parts("other-v0")[0], parts()[0])
    for read in (lambda: opened[0], lambda: Dataset("data-v0")[0]):
        with pytest.raises(ValueError, match=parts()[0].name):
            read()


def test_a_copy_of_a_part_is_refused():
    collect_some(episodes=1)
    shutil.copy(parts()[0], "data-v0/part-000000000 (1).parquet")
    with pytest.raises(ValueError, match="both hold episode 0"):
        Dataset("data-v0")


@BOTH
def test_no_flipped_bit_is_read_as_data(format):
    expected = values(collect_some(episodes=1, format=format))
    (part,) = parts()
    sound = part.read_bytes()
    refusals = []
    for place in range(0, len(sound), len(sound) // 150):
        part.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
        try:
            assert_same(values(Dataset("data-v0")), expected)
        except ValueError as error:
            refusals.append(str(error))
    # A flip in the episode's number makes the episode a missing one.
    unexplained = [each for each in refusals if part.name not in each and "lacks 1 of" not in each]
    assert refusals and unexplained == []


def test_a_part_saved_again_is_read_only_if_its_rows_are_the_same():
    expected = values(collect_some())
    (part,) = parts()
    table = pq.read_table(part)
    for row_group_size in (4, 100):
        pq.write_table(table, part, row_group_size=row_group_size)
        assert_same(values(Dataset("data-v0")), expected)

    place = table.schema.get_field_index("reward")
    for changed in [
        table.sort_by("sequence_number"),
        table.slice(1),
        table.set_column(place, "reward", pa.array(np.full(len(table), 0.5))),
        table.replace_schema_metadata(),
    ]:
        pq.write_table(changed, part)
        with pytest.raises(ValueError, match=part.name):
            list(Dataset("data-v0"))


def test_a_changed_manifest_gives_no_wrong_statistics_or_options():
    expected = collect_some(episodes=1).statistics
    path = Path("data-v0/_dmc2gym.json")
    stored = json.loads(path.read_text())
    stored["statistics"]["mean"][0] += 1
    path.write_text(json.dumps(stored))
    assert Dataset("data-v0").statistics == expected
    stored["options"]["frame_skip"] = 3
    path.write_text(json.dumps(stored))
    with pytest.raises(ValueError, match="the manifest has been changed"):
        Dataset("data-v0")


@BOTH
def test_an_overwrite_that_fails_late_keeps_the_old_dataset(format):
    expected = values(collect_some(format=format))
    names = sorted(Path("data-v0").iterdir())

    def fails_in_the_second_batch(obs):
        return np.zeros((2, 2))

    with pytest.raises(ValueError, match="shape"):
        collect_some(fails_in_the_second_batch, batch_size=2, format=format, overwrite=True)
    assert_same(values(Dataset("data-v0")), expected)
    assert sorted(Path("data-v0").iterdir()) == names


def test_a_crash_at_any_rename_of_an_overwrite_leaves_the_old_dataset_or_the_new(monkeypatch):
    collect_some(episodes=2, batch_size=1)
    rename = Path.rename
    crashes = []

    def copy_and_rename(path, target):
        crashes.append(shutil.copytree("data-v0", f"crash{len(crashes)}"))
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copy_and_rename)
        new = collect_some(episodes=3, batch_size=2, seed=1, overwrite=True)
    before, *others = map(Dataset, crashes)
    assert (before.seed, len(list(before)), len(others)) == (0, 2, 6)
    for dataset in others:
        assert_same_datasets(dataset, new)


def test_a_folder_without_locks_is_written_to_with_a_warning(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.warns(UserWarning, match="data-v0 can't be locked"):
        assert len(collect_some()) == 3


def test_minari_reads_an_episode_longer_than_one_of_arrows_batches():
    steps = 2**17 + 1
    longest = dataclasses.replace(
        collect_some(episodes=1)[0],
        observations=np.zeros((steps + 1, 6), np.float32),
        actions=np.zeros((steps, 2), np.float32),
        rewards=np.arange(steps, dtype=float),
        action_probabilities=None,
        states=np.zeros((steps + 1, 4)),
    )
    layout = Layout.of_config(Config.from_options("reacher-easy"))
    path = Path("long-v0").absolute()
    writer = Writer(path, "minari", layout, seed=0, policy_name="none", overwrite=False)
    writer.open()
    writer.add([longest])
    writer.release()
    assert_same(minari.MinariDataset(path / "data")[0].rewards, longest.rewards)
    assert_same(vars(Dataset(path)[0]), vars(longest))


def test_minari_combines_datasets_and_their_env_orders_its_keys_alike(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path.cwd()))
    for steps in (2, 3):
        options = {"obs_type": "dict", "episode_length": steps, "format": "minari"}
        collect("random", "swimmer-swimmer6", path=f"of{steps}-v0", episodes=1, **options)
    both = minari.combine_datasets([minari.load_dataset(f"of{n}-v0") for n in (2, 3)], "both-v0")
    assert [len(episode.infos["action_probability"]) for episode in both] == [3, 4]
    env = both.recover_environment()
    obs, _ = env.reset()
    assert list(obs) == list(env.observation_space) == list(both.observation_space)
    assert list(obs) == list(Dataset("of2-v0")[0].observations) != sorted(obs)
    assert [env.step(env.action_space.sample())[3] for _ in range(3)] == [False, False, True]
