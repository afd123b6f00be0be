"""Converting a whole dataset."""

import gc
import zlib
from pathlib import Path

import numpy as np

from dmc2gym.common import interrupts
from dmc2gym.experiment import progress, runs
from dmc2gym.experiment.conversion import target
from dmc2gym.experiment.conversion.converter import Converter
from dmc2gym.experiment.datasets import manifest
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import Manifest, Source
from dmc2gym.experiment.datasets.npz_folder import NpzContents
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import RunOptions
from dmc2gym.options.mix import TaskName, resolve_task

_MAX_DEFAULT_BATCH_SIZE = 256  # above `collect`'s, since a jump is much cheaper than a step


def convert(
    source: Contents,
    path: Path,
    task: TaskName | None,
    options: RunOptions,
    *,
    storage: str,
    overwrite: bool,
    batch_size: int | None,
) -> None:
    """Write the episodes of `source` that the dataset at `path` doesn't have yet."""
    if path.resolve().is_relative_to(source.folder.resolve()):
        raise ValueError(
            f"{path} would change the dataset that is being converted. Choose a folder outside "
            f"{source.folder}."
        )
    is_foreign = isinstance(source, NpzContents)
    if isinstance(source, NpzContents) and not source.has_states:
        raise ValueError(
            f"The episodes in {source.folder} have no physics states, and no seeds from which to "
            "play them again. They can be read and sampled, but not converted."
        )
    if task is not None:  # first, since it may name the module that registers the source's task
        task = resolve_task(task)
    old_config = Config.from_stored(source.manifest["options"], source.folder)
    layout = Layout.of_config(target.config_for(old_config, task, options))
    other_release = manifest.other_release(source.manifest)
    converter = Converter(old_config, layout.config, other_release, options.get("num_threads"))
    if is_foreign:
        converter.check_needs_no_goal()
        converter.computes_rewards = True  # the files may have those of any task of their body

    # The old episodes, the new ones and the envs' copy of the states are held side by side.
    episode_bytes = layout.episode_bytes + _episode_bytes(source.manifest, layout)
    batch_size = runs.batch_size_within_memory(batch_size, episode_bytes, _MAX_DEFAULT_BATCH_SIZE)
    layout.check_memory(min(batch_size, len(source.entries)))
    writer = Writer(
        path,
        storage,
        layout,
        seed=source.manifest["seed"],
        policy_name=source.manifest["policy"],
        overwrite=overwrite,
        source=_origin(source),
    )

    def write_all() -> None:
        writer.open()
        _write_missing_episodes(source, converter, writer, batch_size)
        writer.finish()

    writer.check(lambda kept: _difference(kept, source, converter, batch_size))
    interrupts.run_then(write_all, writer.release)


def _difference(
    kept: Contents, source: Contents, converter: Converter, batch_size: int
) -> str | None:
    """In words, what the episodes that were converted earlier have that they wouldn't get now."""
    if extra := kept.entries.keys() - source.entries.keys():
        return f"episodes that its source lacks, such as number {min(extra)}"
    if source.manifest["id"] is None:  # so nothing but its episodes tells it from another
        for number in kept.entries:
            if not _is_same_motion(kept.read(number), source.read(number)):
                return f"another source, whose episode {number} differs"

    for numbers in runs.batches_to_check(list(kept.entries), converter.body.config, batch_size):
        expected = [kept.read(number) for number in numbers]
        if how := converter.first_difference([source.read(each) for each in numbers], expected):
            return f"another source, or a task that has been edited since ({how})"
    return None


def _write_missing_episodes(
    source: Contents, converter: Converter, writer: Writer, batch_size: int
) -> None:
    missing = [number for number in sorted(source.entries) if not writer.has_episode(number)]
    steps_done = source.total_steps - sum(source.entries[number].length for number in missing)
    with progress.bar("Converting", source.total_steps, "steps", initial=steps_done) as bar:
        for start in range(0, len(missing), batch_size):
            episodes = [source.read(number) for number in missing[start : start + batch_size]]
            if isinstance(source, NpzContents):
                source.check_frame_skips(episodes, converter.body)
            steps_done += sum(map(len, episodes))
            writer.add(converter.convert(episodes, on_steps=bar.update))
            bar.update(steps_done - bar.n)  # for the steps that were copied or cut
            # dm_control's objects refer to each other, so only the collector can free a batch.
            del episodes
            gc.collect()


def _is_same_motion(converted: Episode, original: Episode) -> bool:
    """The converted one may have been cut short, in the middle of its last step."""
    steps = len(converted)
    if converted.states is None or original.states is None:
        return np.array_equal(converted.actions, original.actions[:steps])
    has_same_states = np.array_equal(converted.states[:steps], original.states[:steps])
    return has_same_states and np.array_equal(converted.actions, original.actions[:steps])


def _origin(source: Contents) -> Source:
    """ExORL's folders and those of version 1 have no id, so the first episode is part of it."""
    first_actions = source.read(min(source.entries)).actions
    digest = zlib.crc32(first_actions.tobytes())
    return {
        "id": f"{manifest.fingerprint(source.manifest):08x}{digest:08x}",
        "mujoco": manifest.simulated_by(source.manifest),
    }


def _episode_bytes(stored: Manifest, layout: Layout) -> int:
    """Of a stored episode, which has the states and the steps of `layout`."""
    step_bytes = manifest.observation_bytes(stored) + layout.state_bytes
    return (layout.max_steps + 1) * step_bytes
