"""Tianshou: a `BaseVectorEnv` over the batched engine."""

from typing import Any

import numpy as np

from dmc2gym.common import arrays, checks, extras
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs.selective import SelectiveEnvs

with extras.needs("tianshou", "The Tianshou adapter"):
    from tianshou.env import BaseVectorEnv

__all__ = ["make_vec"]


def make_vec(
    domain_name: str, task_name: str | None = None, num_envs: int = 1, **options: Any
) -> BaseVectorEnv:
    """Make a vector env for Tianshou's collectors, with the arguments of `dmc2gym.make_vec`.

    Its attribute `batch` is the vector env underneath, for `set_dynamics` and `RecordVideo`.
    """
    return _BatchVectorEnv(SelectiveEnvs(domain_name, task_name, num_envs, options))


class _BatchVectorEnv(BaseVectorEnv):
    def __init__(self, envs: SelectiveEnvs) -> None:  # the base class would start workers
        self._envs, self.batch, self.env_num = envs, envs.batch, envs.num_envs
        self.is_async = self.is_closed = False
        self._seeds: list[int | None] = [None] * self.env_num  # for each env's next reset

    def seed(self, seed: Any = None) -> list[list[int | None]]:
        self._seeds = checks.row_seeds(seed, self.env_num)
        self.batch.single_action_space.seed(self._seeds[0])
        return [[each] for each in self._seeds]

    def reset(self, env_id: Any = None, seed: Any = None, options: Any = None) -> tuple[Any, Any]:
        ids = checks.env_ids(self._wrap_id(env_id), self.env_num)
        seeds = self._seeds if seed is None else checks.row_seeds(seed, self.env_num)
        obs = self._envs.reset(ids, [seeds[row] for row in ids])
        for row in ids:
            self._seeds[row] = None
        return _by_env(obs), _infos(ids, np.zeros(len(ids), bool))

    def step(self, action: Any, id: Any = None) -> tuple[Any, ...]:
        ids = np.asarray(self._wrap_id(id))
        obs, reward, terminated, truncated, diverged = self._envs.step(action, ids)
        return _by_env(obs), reward, terminated, truncated, _infos(ids, diverged)

    def get_env_attr(self, key: str, id: Any = None) -> list[Any]:
        value = getattr(self.batch, f"single_{key}" if key.endswith("_space") else key)
        return [value for _ in self._wrap_id(id)]

    def set_env_attr(self, key: str, value: Any, id: Any = None) -> None:
        raise NotImplementedError(
            f"The batch has no env objects to set {key!r} on. Use its .batch.set_dynamics()."
        )

    def render(self, **kwargs: Any) -> list[Any]:
        return list(self.batch.render() or [None] * self.env_num)

    def close(self) -> None:
        self._envs.close()
        self.is_closed = True


def _by_env(obs: Observation) -> Array:
    """Tianshou takes dict observations as an array of dicts."""
    if not isinstance(obs, dict):
        return obs
    return np.array([arrays.take(obs, row) for row in range(arrays.length(obs))])


def _infos(ids: Array, diverged: Array) -> Array:
    pairs = zip(ids.tolist(), diverged.tolist(), strict=True)
    return np.array([{"env_id": row, "diverged": flag} for row, flag in pairs])
