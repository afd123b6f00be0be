"""Finding the user's runs, and refusing those that can't be seeds of one method."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias, cast

from dmc2gym.common import files
from dmc2gym.common.files import PathLike
from dmc2gym.experiment import by_task, curves, logs, run_record
from dmc2gym.experiment.reporting import evaluations
from dmc2gym.experiment.reporting.evaluations import Results
from dmc2gym.experiment.reporting.runs import Found
from dmc2gym.experiment.reporting.task_names import TaskNames

Sources: TypeAlias = PathLike | Results | Iterable[PathLike | Results]


def read_runs(
    sources_of: Mapping[str, Sources], env_steps: int, task_names: TaskNames, notes: list[str]
) -> list[Found]:
    """Evaluations are placed at `env_steps`."""
    found: list[Found] = []
    given_so_far: set[Path] = set()
    for method, sources in sources_of.items():
        folders, results = _sort(sources)
        for path in [*folders, *(each for each in results if isinstance(each, Path))]:
            if path in given_so_far:
                raise ValueError(f"{path} is given twice. Give each run once.")
            given_so_far.add(path)
        own = [
            run for each in folders for run in _read_folder(str(method), each, task_names, notes)
        ]
        own += evaluations.as_runs(str(method), results, env_steps, task_names, notes)
        if not own:
            raise ValueError(f"{method} has no runs. Give it a folder that Logging wrote to.")
        _check_are_seeds(own)
        found += own
    if len({run.record.versions.get("mujoco") for run in found} - {None}) > 1:
        notes.append("The runs used different versions of MuJoCo.")
    return found


def _sort(sources: Sources) -> tuple[list[Path], list[Results | Path]]:
    """The runs' folders, and the results of evaluations or their files."""
    is_several = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping)
    listed = cast(Iterable[PathLike | Results], sources if is_several else [sources])
    folders: list[Path] = []
    results: list[Results | Path] = []
    for source in listed:
        if isinstance(source, Mapping):
            results.append(source)
            continue
        path = files.as_path(source, "run's folder").resolve()
        if path.is_file():
            results.append(path)
            continue
        inside = sorted(log.parent.resolve() for log in path.rglob(logs.NAME))
        if not inside:
            raise FileNotFoundError(f"{path} has no log. Give a folder that Logging wrote to.")
        folders += inside
    return folders, results


def _read_folder(method: str, folder: Path, task_names: TaskNames, notes: list[str]) -> list[Found]:
    """A run for each of the folder's tasks."""
    records = run_record.read(folder)
    log = curves.read_log(folder)
    tasks = [record.task for record in records]
    note = f"{method} trains on several tasks at once, so its steps are those of all together."
    if len(tasks) > 1 and note not in notes:
        notes.append(note)
    return [
        Found(
            method,
            str(folder),
            record._replace(task=task_names.of_own_run(record.task)),
            by_task.of_task(log, record.task, tasks),
            is_logged=True,
        )
        for record in records
    ]


def _check_are_seeds(of_method: list[Found]) -> None:
    """A method's runs on a task may differ in nothing else."""
    place_of_seed: dict[tuple[str, int], str] = {}
    first_value: dict[tuple[str, str], tuple[str, object]] = {}
    for run in of_method:
        task, seed, setting = run.record.task, run.record.seed, run.record.setting
        if (task, seed) in place_of_seed:
            raise ValueError(
                f"{place_of_seed[task, seed]} and {run.place} both are seed {seed} of {task}. Give "
                "one of them."
            )
        place_of_seed[task, seed] = run.place
        for name, value in (setting.options | setting.conditions).items():
            place, first = first_value.setdefault((task, name), (run.place, value))
            if value != first and name not in ("domain_name", "task_name"):
                raise ValueError(
                    f"{place} and {run.place} both are {run.method} on {task}, but have "
                    f"{name}={first!r} and {value!r}. Report them apart."
                )
