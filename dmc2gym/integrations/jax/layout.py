"""The arrays that cross between the envs and XLA, in their order."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import DTypeLike

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.rendering import cuda

if TYPE_CHECKING:
    from dmc2gym.engine.batch import BatchEngine, Results
    from dmc2gym.engine.spaces import Space

# An array, or a dict of them. Users know which from their options.
JaxObservation: TypeAlias = jax.Array | Any

HANDLE = jax.ShapeDtypeStruct((2,), np.uint32)  # the batch's number, and that of its turn


class Step(NamedTuple):
    """What a step gives, with a row for each env.

    Attributes:
        obs: What to act on next. Where an episode has ended, it is the first of the next one.
        reward: In float32.
        terminated: Whether the episode has ended with a discount of 0.
        truncated: Whether it has ended in any other way, as at its time limit.
        final_obs: The last observation where an episode has ended, and elsewhere `obs`.
        info: "discount", "diverged" and the task's own. They belong with `reward` and `final_obs`.
    """

    obs: JaxObservation
    reward: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    final_obs: JaxObservation
    info: dict[str, jax.Array]


class Layout:
    """Lists a call's results. On the way to XLA the handle goes before them.

    Attributes:
        obs: The shape and dtype of each part of the observations, as `arrays.leaves` names them.
        infos: Likewise.
        step: Of the reward, terminated and truncated; the infos; the observations; and the final
            observations, in which only the rows of episodes that have ended mean anything.
    """

    def __init__(self, engine: "BatchEngine", space: "Space") -> None:
        if engine.config.dtype == "float64" and not jax.config.read("jax_enable_x64"):
            raise ValueError(
                "dtype='float64' needs JAX's 64-bit mode. Leave it out, or first call "
                "jax.config.update('jax_enable_x64', True)."
            )
        rows = (engine.num_envs,)
        self.obs = {
            key: _struct(rows + part.shape, part.dtype)
            for key, part in arrays.leaves(space).items()
        }
        self.infos = {
            name: _struct(values.shape, np.float32 if values.dtype.kind == "f" else values.dtype)
            for name, values in engine.infos(np.zeros(rows, bool)).items()
            if not name.startswith("_")  # Gymnasium's masks
        }
        outcomes = [_struct(rows, dtype) for dtype in (np.float32, bool, bool)]
        self.step = [*outcomes, *self.infos.values(), *self.obs.values(), *self.obs.values()]

    def list_obs(self, obs: Observation) -> list[Array]:
        """The addresses of frames on a GPU stay as they are."""
        parts = arrays.leaves(obs)
        return [
            parts[key] if parts[key].dtype == cuda.ADDRESS else np.asarray(parts[key], each.dtype)
            for key, each in self.obs.items()
        ]

    def list_step(self, results: "Results") -> list[Array]:
        """From Gymnasium's layout under same-step autoreset."""
        obs, rewards, terminated, truncated, infos = results
        listed_obs = self.list_obs(obs)
        final_obs = {
            key: np.zeros(each.shape, each.dtype)
            for key, each in zip(self.obs, listed_obs, strict=True)
        }
        if "final_obs" in infos:
            rows = np.flatnonzero(terminated | truncated)
            for key, values in arrays.leaves(arrays.stack(infos["final_obs"][rows])).items():
                final_obs[key][rows] = values
            for name in self.infos:
                infos[name][rows] = infos["final_info"][name][rows]
        return [
            rewards.astype(np.float32),
            terminated,
            truncated,
            *(np.asarray(infos[name], each.dtype) for name, each in self.infos.items()),
            *listed_obs,
            *final_obs.values(),
        ]

    def as_obs(self, listed: Sequence[jax.Array]) -> JaxObservation:
        return arrays.from_leaves(_by_name(self.obs, listed))

    def as_step(self, listed: Sequence[jax.Array]) -> Step:
        reward, terminated, truncated, *others = listed
        infos, others = others[: len(self.infos)], others[len(self.infos) :]
        obs, last_obs = others[: len(self.obs)], others[len(self.obs) :]
        ended = terminated | truncated
        # This is left to XLA, which drops it if nobody reads `final_obs`.
        final_obs = [_where(ended, last, now) for last, now in zip(last_obs, obs, strict=True)]
        return Step(
            obs=self.as_obs(obs),
            reward=reward,
            terminated=terminated,
            truncated=truncated,
            final_obs=self.as_obs(final_obs),
            info=_by_name(self.infos, infos),
        )


def _struct(shape: tuple[int, ...], dtype: DTypeLike) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype))


def _by_name(names: Mapping[str, object], values: Sequence[jax.Array]) -> dict[str, jax.Array]:
    return dict(zip(names, values, strict=True))


def _where(rows: jax.Array, chosen: jax.Array, others: jax.Array) -> jax.Array:
    return jnp.where(rows.reshape(-1, *[1] * (chosen.ndim - 1)), chosen, others)
