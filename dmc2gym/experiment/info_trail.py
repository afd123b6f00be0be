"""Keeping the infos of episodes that run side by side from one reset."""

from typing import TYPE_CHECKING, cast

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs

if TYPE_CHECKING:
    from dmc2gym.engine.batch import BatchEngine  # it loads MuJoCo


class InfoTrail:
    """Call `note` after the reset of `envs`, and after each of their steps."""

    def __init__(self, envs: SelectiveEnvs) -> None:
        self._tasks = [part for part, _ in cast("BatchEngine", engine_of(envs.batch)).parts]
        self._moments = [{name: list[Array]() for name in each.sizes.infos} for each in self._tasks]

    def note(self) -> None:
        for task, moments in zip(self._tasks, self._moments, strict=True):
            for name, values in task.task_infos(ALL_ROWS).items():
                moments[name].append(values)

    def of_episodes(self, rows: Array, lengths: Array) -> dict[str, list[Array]]:
        """By name, an array for each of `rows`, with a row for its reset and each of its steps.

        Args:
            rows: All the envs of one task.
            lengths: Of the episodes of all envs.
        """
        infos = {}
        for name, moments in self._moments[rows[0]].items():
            of_envs = zip(np.stack(moments, axis=1), lengths[rows], strict=True)
            infos[name] = [values[: length + 1].copy() for values, length in of_envs]
        return infos
