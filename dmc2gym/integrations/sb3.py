"""Stable-Baselines3: a `VecEnv` over the batched engine."""

import time
from typing import Any

import gymnasium
import numpy as np

from dmc2gym.common import checks, extras
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs import factory

with extras.needs("sb3", "The Stable-Baselines3 adapter"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv

__all__ = ["make_vec"]


def make_vec(
    domain_name: str, task_name: str | None = None, num_envs: int = 1, **options: Any
) -> VecEnv:
    """Make a `VecEnv` with the arguments of `dmc2gym.make_vec`.

    It keeps episode statistics as `Monitor` does. Its attribute `batch` is the vector env
    underneath, for `set_dynamics` and `RecordVideo`.
    """
    return _BatchVecEnv(
        factory.make_vec_for("same_step", domain_name, task_name, num_envs, options)
    )


class _BatchVecEnv(VecEnv):
    def __init__(self, batch: Any) -> None:
        self.batch = batch
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)
        self.metadata["render_fps"] = batch.metadata["render_fps"]
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, int)
        self._start_time = time.time()

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._seeds = checks.row_seeds(seed, self.num_envs)
        return list(self._seeds)

    def reset(self) -> Observation:
        obs, _ = self.batch.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0.0, 0
        return obs

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Observation, Array, Array, list[dict[str, Any]]]:
        obs, reward, terminated, truncated, info = self.batch.step(self._actions)
        self._returns += reward
        self._lengths += 1
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in truncated.tolist()]
        done = terminated | truncated
        if "final_obs" in info:
            for row in np.flatnonzero(done):
                infos[row].update(
                    terminal_observation=info["final_obs"][row],
                    diverged=bool(info["final_info"]["diverged"][row]),
                    episode={
                        "r": float(self._returns[row]),
                        "l": int(self._lengths[row]),
                        "t": time.time() - self._start_time,
                    },
                )
            self._returns[done], self._lengths[done] = 0.0, 0
        return obs, reward.astype(np.float32), done, infos

    def get_images(self) -> list[Array]:
        return list(self.batch.render() or [None] * self.num_envs)

    def close(self) -> None:
        self.batch.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        value = getattr(self.batch, f"single_{attr_name}", None)
        value = getattr(self.batch, attr_name) if value is None else value
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError(_no_single_envs(f"set {attr_name!r} on"))

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError(_no_single_envs(f"call {method_name!r} on"))

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None
    ) -> list[bool]:
        # Evaluation asks this to learn whether infos carry episode statistics, which they do.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def _no_single_envs(deed: str) -> str:
    return (
        f"The batch has no env objects to {deed}. Use its .batch.set_dynamics(), or put single "
        "envs from gymnasium.make under DummyVecEnv."
    )
