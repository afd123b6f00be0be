"""The arrays of a snapshot whose envs run several tasks.

They still have a row for each env. An array that differs in shape from task to task is flattened
and padded with zeros, and two more say what each row holds:

| array | a row |
|---|---|
| `tasks` | The name of its task |
| `layouts` | As JSON, the dtype and shape of each flattened array, or null if its task has none |
"""

import json
import math
from collections.abc import Sequence

import numpy as np

from dmc2gym.common.arrays import Array, Rows

TASKS = "tasks"
_LAYOUTS = "layouts"


def join(parts: Sequence[tuple[str, Rows, dict[str, Array]]]) -> dict[str, Array]:
    """From each task's name, its rows and its arrays."""
    num_envs = sum(len(arrays["physics"]) for _, _, arrays in parts)
    layouts: list[dict[str, object]] = [{} for _ in parts]
    joined = {}
    for name in dict.fromkeys(name for _, _, arrays in parts for name in arrays):
        of_tasks = [arrays.get(name) for _, _, arrays in parts]
        forms = [None if each is None else (each.dtype.str, each.shape[1:]) for each in of_tasks]
        present = [each for each in of_tasks if each is not None]
        if len(set(forms)) == 1:
            joined[name] = np.empty((num_envs, *present[0].shape[1:]), present[0].dtype)
            for _, rows, arrays in parts:
                joined[name][rows] = arrays[name]
            continue
        width = max(each[0].size for each in present)
        joined[name] = np.zeros((num_envs, width), np.result_type(*present))
        for (_, rows, _), values, layout, form in zip(parts, of_tasks, layouts, forms, strict=True):
            layout[name] = form
            if values is not None:
                joined[name][rows, : values[0].size] = values.reshape(len(values), values[0].size)

    task_ids = np.zeros(num_envs, int)
    for task_id, (_, rows, _) in enumerate(parts):
        task_ids[rows] = task_id
    joined[TASKS] = np.array([str(task) for task, _, _ in parts])[task_ids]
    joined[_LAYOUTS] = np.array([json.dumps(layout).encode() for layout in layouts])[task_ids]
    return joined


def only_task(arrays: dict[str, Array]) -> str | None:
    """The name of the task, if all rows are of one."""
    _check_has_tasks(arrays)
    tasks = set(arrays[TASKS].tolist())
    return tasks.pop() if len(tasks) == 1 and len(set(arrays[_LAYOUTS].tolist())) == 1 else None


def of_task(arrays: dict[str, Array], rows: Rows, task: str) -> dict[str, Array]:
    """Those rows, as the arrays of a snapshot of `task` alone. Refuse rows of any other."""
    _check_has_tasks(arrays)
    for row in np.arange(len(arrays[TASKS]))[rows][arrays[TASKS][rows] != task].tolist():
        raise ValueError(
            f"Env {row} runs {task}, and its row of the snapshot is of {arrays[TASKS][row]}. Give "
            "each env a row of its own task, or restore only some with a mask."
        )
    own = {name: values[rows] for name, values in arrays.items() if name not in (TASKS, _LAYOUTS)}
    layouts = set(arrays[_LAYOUTS][rows].tolist())
    if len(layouts) > 1:
        raise ValueError(
            f"The snapshot's rows of {task} come from envs that differ, such as in their "
            "set_dynamics. Restore them one after another, each with a mask."
        )
    try:
        for name, form in json.loads(layouts.pop()).items():
            flat = own.pop(name)
            if form is not None:
                dtype, shape = form
                own[name] = flat[:, : math.prod(shape)].astype(dtype).reshape(len(flat), *shape)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise _damaged() from error
    return own


def _check_has_tasks(arrays: dict[str, Array]) -> None:
    if any(name not in arrays or arrays[name].ndim != 1 for name in (TASKS, _LAYOUTS)):
        raise _damaged()


def _damaged() -> ValueError:
    return ValueError("This snapshot's list of tasks is damaged. Use another copy.")
