"""Converting a whole dataset."""

import gc
import zlib
from pathlib import Path

from dmc2gym.common import interrupts
from dmc2gym.experiment import progress, runs
from dmc2gym.experiment.conversion import target
from dmc2gym.experiment.conversion.converter import Converter
from dmc2gym.experiment.datasets import exorl, manifest
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import Manifest, Source
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.options.config import Config, RunOptions

_MAX_DEFAULT_BATCH_SIZE = 256  # above `collect`'s, since a jump is much cheaper than a step


def convert(
    source: Contents,
    path: Path,
    task: runs.TaskName | None,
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
    old_config = Config.from_stored(source.manifest["options"], source.folder)
    layout = Layout.of_config(target.config_for(old_config, task, options))
    origin = _origin(source)
    converter = Converter(old_config, layout.config, origin["mujoco"], options.get("num_threads"))
    if source.manifest["storage"] == exorl.STORAGE:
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
        source=origin,
    )

    def write_all() -> None:
        writer.open()
        _write_missing_episodes(source, converter, writer, batch_size)
        writer.finish()

    writer.check()
    interrupts.run_then(write_all, writer.release)


def _write_missing_episodes(
    source: Contents, converter: Converter, writer: Writer, batch_size: int
) -> None:
    missing = [number for number in sorted(source.entries) if not writer.has_episode(number)]
    steps_done = source.total_steps - sum(source.entries[number].length for number in missing)
    with progress.bar("Converting", source.total_steps, "steps", initial=steps_done) as bar:
        for start in range(0, len(missing), batch_size):
            episodes = [source.read(number) for number in missing[start : start + batch_size]]
            steps_done += sum(map(len, episodes))
            writer.add(converter.convert(episodes, on_steps=bar.update))
            bar.update(steps_done - bar.n)  # for the steps that were copied or cut
            # dm_control's objects refer to each other, so only the collector can free a batch.
            del episodes
            gc.collect()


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
