"""Which rows of a mixed batch belong to which task."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows


class Share(NamedTuple):
    """One task's part of some rows."""

    task_id: int
    places: Rows  # among those rows
    envs: Rows  # their numbers in the task's own engine


class TaskRows:
    """Row `i` is env `i // num_tasks` of task `i % num_tasks`.

    Attributes:
        of_task: Each task's rows.
        task_ids: Each row's task.
    """

    def __init__(self, num_tasks: int, num_envs: int) -> None:
        self.of_task = [slice(task_id, None, num_tasks) for task_id in range(num_tasks)]
        self._envs, self.task_ids = np.divmod(np.arange(num_envs), num_tasks)
        self._all = [Share(task_id, rows, ALL_ROWS) for task_id, rows in enumerate(self.of_task)]

    def count(self, rows: Rows) -> int:
        return len(self.task_ids[rows])

    def split(self, rows: Rows) -> Iterator[Share]:
        """For each task that has some of `rows`."""
        if rows is ALL_ROWS:
            yield from self._all
            return
        task_ids = self.task_ids[rows]
        order = np.argsort(task_ids, kind="stable")
        envs = self._envs[rows][order]
        start = 0
        for task_id, stop in enumerate(np.bincount(task_ids).cumsum().tolist()):
            if stop > start:
                yield Share(task_id, order[start:stop], envs[start:stop])
            start = stop

    def join(self, name: str, of_tasks: Sequence[Array | None]) -> Array:
        """One array from each task's, padded with zeros along every axis. None gives all zeros."""
        present = [each for each in of_tasks if each is not None]
        if len({each.ndim for each in present}) > 1:
            raise ValueError(
                f"{name} has another number of axes in some of these tasks, so one array can't "
                "hold it for them all. Give it the same in each."
            )
        shape = np.max([each.shape for each in present], axis=0)[1:]
        joined = np.zeros((len(self.task_ids), *shape), np.result_type(*present))
        for rows, values in zip(self.of_task, of_tasks, strict=True):
            if values is not None:
                unpadded(joined[rows], values.shape[1:])[...] = values
        return joined


def unpadded(rows: Array, shape: tuple[int, ...]) -> Array:
    """A view of the start of each row, along each of its axes."""
    return rows[(ALL_ROWS, *map(slice, shape))]
