"""Stable-Baselines3: a `VecEnv` over the batched engine."""

import time
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from typing_extensions import Unpack

from dmc2gym.common import checks, extras
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs import factory
from dmc2gym.options.keywords import BatchOptions
from dmc2gym.options.mix import Tasks

with extras.needs("sb3", "The Stable-Baselines3 adapter"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

if TYPE_CHECKING:
    from dmc2gym.envs.vector_env import BatchedEnv

__all__ = ["make_vec"]


def make_vec(
    domain_name: Tasks,
    task_name: str | None = None,
    num_envs: int | None = None,
    **options: Unpack[BatchOptions],
) -> "BatchVecEnv":
    """Make a batch of envs as a Stable-Baselines3 `VecEnv`.

    It keeps episode statistics as `Monitor` does, so it needs no such wrapper.

    Args:
        domain_name: Such as "walker", the whole name "walker-walk", or a list of whole names.
        task_name: Such as "walk", unless `domain_name` has it.
        num_envs: How many envs take each step together; one for each task by default.
        **options: Those of `dmc2gym.make_vec`, except `autoreset_mode`.

    Returns:
        The `VecEnv`. Its `batch` is the env underneath, for `set_dynamics` and `RecordVideo`.

    Example:
        ```python
        from dmc2gym.integrations import sb3
        from stable_baselines3 import PPO

        envs = sb3.make_vec("cartpole", "balance", num_envs=4, frame_skip=4)
        PPO("MlpPolicy", envs, n_steps=16, n_epochs=1).learn(64)
        envs.close()
        ```
    """
    # SB3 expects the step that ends an episode to return the next one's first observation.
    batch = factory.make_vec_for("same_step", domain_name, task_name, num_envs, options)
    return BatchVecEnv(batch)


class BatchVecEnv(VecEnv):
    """What `make_vec` returns. Stable-Baselines3's `VecEnv` documents the methods.

    Attributes:
        batch: The Gymnasium vector env underneath.
    """

    def __init__(self, batch: "BatchedEnv") -> None:
        self.batch = batch  # first, since `VecEnv.__init__` calls `get_attr`
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)
        self.metadata["render_fps"] = batch.metadata["render_fps"]
        self._episode_returns = np.zeros(self.num_envs)
        self._episode_lengths = np.zeros(self.num_envs, int)
        self._start_time = time.time()
        self._is_mid_call = False  # an interrupt leaves it true, and the statistics incomplete

    def seed(self, seed: int | None = None) -> list[int | None]:
        """At the next reset, env `i` gets `seed + i`."""
        self._seeds = checks.row_seeds(seed, self.num_envs)
        return list(self._seeds)

    def reset(self) -> Observation:
        """Start a new episode in every env."""
        options = _by_name(self._options)
        self._is_mid_call = True
        obs, batch_info = self.batch.reset(seed=self._seeds, options=options)
        self._add_task_infos(self.reset_infos, batch_info, np.ones(self.num_envs, bool))
        self._reset_seeds()
        self._reset_options()
        self._episode_returns[:] = 0.0
        self._episode_lengths[:] = 0
        self._is_mid_call = False
        return obs

    def step_async(self, actions: Array) -> None:
        """Keep the actions. The step is taken in `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[Observation, Array, Array, list[dict[str, Any]]]:
        """Take the step, and return the observations, rewards, dones and each env's info."""
        if self._is_mid_call:
            raise ResetNeededError.because_episode("was interrupted, or is in another thread's use")
        self._is_mid_call = True
        try:
            obs, reward, terminated, truncated, batch_info = self.batch.step(self._actions)
        except (TypeError, ValueError):  # the batch has refused the step
            self._is_mid_call = False
            raise
        self._episode_returns += reward
        self._episode_lengths += 1
        done = terminated | truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": flag} for flag in truncated.tolist()]
        self._add_task_infos(infos, batch_info, ~done)
        if "final_obs" in batch_info:  # only if some episode has ended
            for row in np.flatnonzero(done).tolist():
                infos[row].update(self._final_info(row, batch_info))
            self._add_task_infos(infos, batch_info["final_info"], done)
            self._add_task_infos(self.reset_infos, batch_info, done)
            self._episode_returns[done] = 0.0
            self._episode_lengths[done] = 0
        reward = reward.astype(np.float32)
        self._is_mid_call = False
        return obs, reward, done, infos

    def get_images(self) -> list[Array | None]:
        """A frame of each env, or None for each if there is no `render_mode`."""
        return list(self.batch.render() or [None] * self.num_envs)

    def close(self) -> None:
        """Finish any videos, and free the simulator."""
        self.batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """A value of each env's task, or else the batch's attribute. A space is a single env's."""
        for name in (f"single_{attr_name}", attr_name):
            if hasattr(self.batch, name):
                return [getattr(self.batch, name) for _ in self._get_indices(indices)]
        values = self.batch.get_attr(attr_name)
        return [values[row] for row in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        """Give some envs one value of their task, or other variations, as `batch.set_attr` does."""
        self.batch._set_attr_of(list(self._get_indices(indices)), attr_name, value)

    def env_method(self, method_name: str, *args: object, **kwargs: object) -> list[Any]:
        """Raise `NotImplementedError`, since a batch has no env objects."""
        raise NotImplementedError(
            f"The batch has no env objects to call {method_name!r} on. Use set_attr or the methods "
            "of its .batch, or put single envs from gymnasium.make under DummyVecEnv."
        )

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        """True for `Monitor` alone. SB3 asks this to learn if infos have episode statistics."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _add_task_infos(
        self, infos: list[dict[str, Any]], batch_info: dict[str, Any], mask: Array
    ) -> None:
        """Hand out those of the task's form, to the envs in `mask`."""
        for name in engine_of(self.batch).sizes.infos:
            for row in np.flatnonzero(mask & batch_info[f"_{name}"]).tolist():
                infos[row][name] = batch_info[name][row]

    def _final_info(self, row: int, batch_info: dict[str, Any]) -> dict[str, Any]:
        """What SB3 expects in the info of an episode's last step. "episode" is `Monitor`'s."""
        return {
            "terminal_observation": batch_info["final_obs"][row],
            "diverged": bool(batch_info["final_info"]["diverged"][row]),
            "episode": {
                "r": float(self._episode_returns[row]),
                "l": int(self._episode_lengths[row]),
                "t": time.time() - self._start_time,
            },
        }


def _by_name(options_of_each: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """`set_options` keeps a dict for each env, and a batch takes a list for each option."""
    names = options_of_each[0].keys()
    if "reset_mask" in names:
        raise ValueError("A VecEnv resets all its envs, so set_options can't take a reset_mask.")
    if any(options.keys() != names for options in options_of_each):
        raise ValueError(f"set_options must name the same options for each env: {options_of_each}.")
    return {name: [options[name] for options in options_of_each] for name in names}
