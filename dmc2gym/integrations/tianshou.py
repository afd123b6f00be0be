"""Tianshou: a `BaseVectorEnv` over the batched engine."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from dmc2gym.common import arrays, checks, extras
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.integrations.pending_seeds import PendingSeeds
from dmc2gym.options.keywords import BatchOptions
from dmc2gym.options.mix import Tasks

with extras.needs("tianshou", "The Tianshou adapter"):
    from tianshou.env import BaseVectorEnv

if TYPE_CHECKING:
    from dmc2gym.envs.vector_env import BatchedEnv

__all__ = ["make_vec"]

EnvIds: TypeAlias = int | list[int] | Array | None  # None stands for all
Seeds: TypeAlias = int | Sequence[int | None] | None  # a number gives env `i` the seed `seed + i`


def make_vec(
    domain_name: Tasks,
    task_name: str | None = None,
    num_envs: int | None = None,
    **options: Unpack[BatchOptions],
) -> "BatchVectorEnv":
    """Make a batch of envs as a synchronous `BaseVectorEnv`, for Tianshou's collectors.

    Args:
        domain_name: Such as "walker", the whole name "walker-walk", or a list of whole names.
        task_name: Such as "walk", unless `domain_name` has it.
        num_envs: How many envs there are; one for each task by default.
        **options: Those of `dmc2gym.make_vec`, except `autoreset_mode`.

    Returns:
        The vector env. Its `batch` is the env underneath, for `set_dynamics` and `RecordVideo`.

    Example:
        ```python
        import numpy as np
        from dmc2gym.integrations import tianshou

        envs = tianshou.make_vec("cartpole", "balance", num_envs=4)
        obs, infos = envs.reset()
        obs, reward, terminated, truncated, infos = envs.step(np.zeros((2, 1)), id=[0, 3])
        assert obs.shape == (2, 5)
        envs.close()
        ```
    """
    return BatchVectorEnv(SelectiveEnvs(domain_name, task_name, num_envs, options))


class BatchVectorEnv(BaseVectorEnv):
    """What `make_vec` returns. Tianshou's `BaseVectorEnv` documents the methods.

    Attributes:
        batch: The Gymnasium vector env underneath.
    """

    def __init__(self, envs: SelectiveEnvs) -> None:
        # The base class's constructor isn't called, since it would start a worker for each env.
        self._envs = envs
        self.batch: BatchedEnv = envs.batch
        self.env_num = envs.num_envs
        self.is_async = False
        self.is_closed = False
        self._seeds = PendingSeeds(self.env_num)

    def seed(self, seed: Seeds = None) -> list[list[int | None]]:
        """Seed the action space now, and each env at its next reset."""
        self._seeds.set(seed)
        self.batch.single_action_space.seed(self._seeds.by_env[0])
        return [[env_seed] for env_seed in self._seeds.by_env]

    def reset(
        self, env_id: EnvIds = None, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Array]:
        """Start new episodes in some envs, and return their observations and infos.

        Each of `options` is one value of the task, for all of those envs.
        """
        for_each = {name: [value] * self.env_num for name, value in (options or {}).items()}
        ids = checks.env_ids(self._wrap_id(env_id), self.env_num)
        seeds = self._seeds.by_env if seed is None else checks.row_seeds(seed, self.env_num)
        obs = self._envs.reset(ids, [seeds[row] for row in ids], for_each)
        self._seeds.mark_used(ids.tolist())
        return _to_tianshou(obs), self._infos(ids, diverged=np.zeros(len(ids), bool))

    def step(
        self, action: ArrayLike, id: EnvIds = None
    ) -> tuple[Array, Array, Array, Array, Array]:
        """Step some envs, and return Gymnasium's five results, with a row for each of them."""
        ids = np.asarray(self._wrap_id(id))
        obs, reward, terminated, truncated, _, diverged = self._envs.step(action, ids)
        return _to_tianshou(obs), reward, terminated, truncated, self._infos(ids, diverged)

    def get_env_attr(self, key: str, id: EnvIds = None) -> list[Any]:
        """A value of each env's task, or else the batch's attribute. A space is a single env's."""
        name = f"single_{key}" if key.endswith("_space") else key
        if hasattr(self.batch, name):
            return [getattr(self.batch, name) for _ in self._wrap_id(id)]
        values = self.batch.get_attr(key)
        return [values[row] for row in self._wrap_id(id)]

    def set_env_attr(self, key: str, value: object, id: EnvIds = None) -> None:
        """Give some envs one value of their task, or other variations, as `batch.set_attr` does."""
        self.batch._set_attr_of(self._wrap_id(id), key, value)

    def render(self) -> list[Array | None]:
        """A frame of each env, or None for each if there is no `render_mode`."""
        return list(self.batch.render() or [None] * self.env_num)

    def close(self) -> None:
        """Finish any videos, and free the simulator."""
        self._envs.close()
        self.is_closed = True

    def _infos(self, ids: Array, diverged: Array) -> Array:
        """An array with a dict for each env."""
        of_task = self._envs.infos(ids)
        infos = [
            {"env_id": env_id, "diverged": flag}
            for env_id, flag in zip(ids.tolist(), diverged.tolist(), strict=True)
        ]
        for name, values in of_task.items():
            for info, value in zip(infos, values, strict=True):
                info[name] = value
        return np.array(infos)


def _to_tianshou(obs: Observation) -> Array:
    """Tianshou takes a batch of dict observations as an array of dicts."""
    if not isinstance(obs, dict):
        return obs
    return np.array([arrays.take(obs, row) for row in range(arrays.length(obs))])
