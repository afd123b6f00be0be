"""Finding out what kind of dataset a folder holds."""

from pathlib import Path

from dmc2gym.experiment.datasets import manifest, npz_folder, replacement, stores
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.options.mix import TaskName, resolve_task


def open_folder(folder: Path, task: TaskName | None) -> Contents:
    """`task` is the one that the user says the episodes are of."""
    replacement.finish_abandoned(folder)
    if not (folder / manifest.NAME).exists():
        if npz_folder.episode_paths(folder):
            return _open_npz_files(folder, task)
        if any(folder.glob("*.hdf5")):
            raise FileNotFoundError(
                f"{folder} holds HDF5 files, which aren't read. Of V-D4RL, give the 64px folder, "
                "or turn these into .npz files with its conversion_scripts/hdf5_to_npz.py."
            )

    stored = manifest.read(folder)
    own_task = (stored["options"]["domain_name"], stored["options"]["task_name"])
    if task is not None and resolve_task(task) != own_task:
        raise ValueError(
            f"{folder} holds episodes of {'-'.join(own_task)}, not of {task}. To give them another "
            "task's rewards, use convert."
        )
    contents = Contents(folder, stored, stores.store_class(stored["storage"])(folder, stored))
    contents.check_none_missing()
    return contents


def _open_npz_files(folder: Path, task: TaskName | None) -> Contents:
    if task is None:
        raise FileNotFoundError(
            f"{folder} is not a dataset's folder: it has no {manifest.NAME}. If its files are "
            "episodes such as ExORL's, give the task that they were collected on."
        )
    return npz_folder.NpzContents(folder, resolve_task(task))
