"""Finding out what kind of dataset a folder holds."""

from pathlib import Path

from dmc2gym.experiment import runs
from dmc2gym.experiment.datasets import exorl, manifest, replacement, stores
from dmc2gym.experiment.datasets.contents import Contents


def open_folder(folder: Path, task: runs.TaskName | None) -> Contents:
    """`task` is the one that the user says the episodes are of."""
    replacement.finish_abandoned(folder)
    if not (folder / manifest.NAME).exists() and exorl.episode_paths(folder):
        return _open_exorl(folder, task)

    stored = manifest.read(folder)
    own_task = (stored["options"]["domain_name"], stored["options"]["task_name"])
    if task is not None and runs.resolve_task(task) != own_task:
        raise ValueError(
            f"{folder} holds episodes of {'-'.join(own_task)}, not of {task}. To give them another "
            "task's rewards, use convert."
        )
    contents = Contents(folder, stored, stores.store_class(stored["storage"])(folder, stored))
    contents.check_none_missing()
    return contents


def _open_exorl(folder: Path, task: runs.TaskName | None) -> Contents:
    if task is None:
        raise FileNotFoundError(
            f"{folder} is not a dataset's folder: it has no {manifest.NAME}. If its files are "
            "ExORL's episodes, give the task that they were collected on."
        )
    return exorl.ExorlContents(folder, runs.resolve_task(task))
