"""The JAX env: what it takes from users and gives them, while JAX traces or runs their code."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from typing_extensions import Self

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array, Observation, Seeds
from dmc2gym.integrations.jax import primitive
from dmc2gym.integrations.jax.host import Host, Operation
from dmc2gym.integrations.jax.layout import HANDLE, JaxObservation, Step
from dmc2gym.snapshot import Snapshot

if TYPE_CHECKING:
    from dmc2gym.envs.vector_env import BatchedEnv
    from dmc2gym.integrations.jax.relay import NativeRelay

_SEED = ""  # its name among the options of a reset

# A compiled function can't keep its envs alive, so this does until they are closed.
_open_envs: set["JaxEnv"] = set()


class JaxEnv:
    """What `make_vec` returns. Close over it in compiled functions, and pass the handle along.

    Under `jit` an error arrives as `jax.errors.JaxRuntimeError`, with the same message.

    Attributes:
        num_envs: The length of the first axis of actions and results.
        single_observation_space: The Gymnasium space of one env's observations.
        single_action_space: That of its actions.
        task_ids: Each env's place in the list of tasks.
        action_mask: Which entries of each env's action its task has. The others are padding.
        observation_mask: Likewise, of its state.
    """

    def __init__(self, batch: "BatchedEnv") -> None:
        self.num_envs = batch.num_envs
        self.single_observation_space = batch.single_observation_space
        self.single_action_space = batch.single_action_space
        self.task_ids = batch.task_ids
        self.action_mask = batch.action_mask
        self.observation_mask = batch.observation_mask
        self._batch = batch
        self._host = Host(batch)
        self._relay: NativeRelay | None = None
        if primitive.HAS_EXTENSION:
            from dmc2gym.integrations.jax import relay

            self._relay = relay.NativeRelay(self._host)
        _open_envs.add(self)

    @property
    def batch(self) -> "BatchedEnv":
        """The vector env underneath, once JAX has run the steps that it was given so far.

        Steer through it between compiled calls, or in an ordered `io_callback`. The handle
        stays good.
        """
        primitive.wait_for_calls()
        return self._batch

    def reset(
        self, *, seed: Seeds | jax.Array = None, options: Mapping[str, Any] | None = None
    ) -> tuple[jax.Array, JaxObservation]:
        """Start new episodes. Earlier handles are then stale.

        Args:
            seed: One integer, which gives env `i` the seed `seed + i`, or one for each env. None
                lets each env go on with its random stream. It may be traced.
            options: As for `dmc2gym.make_vec`'s envs. Their values may be traced.

        Returns:
            A handle, and the observations, of shape `(num_envs, ...)`.
        """
        self._host.engine.check_open()
        self._check_seed(seed)
        given = {_SEED: seed, **(options or {})}
        traced = {name: _plain(value) for name, value in given.items() if _is_traced(value)}
        known = {name: _on_host(value) for name, value in given.items() if name not in traced}
        traced_names = list(traced)

        def begin(*inputs: Array) -> Observation:
            values = known | dict(zip(traced_names, inputs, strict=True))
            seeds = values.pop(_SEED)
            return self._batch.reset(seed=seeds, options=values)[0]

        return self._start(self._host.start("reset", begin), *traced.values())

    def step(self, handle: jax.Array, actions: ArrayLike) -> tuple[jax.Array, Step]:
        """Step every env, and reset those whose episodes end.

        Args:
            handle: The one that the last `reset` or `step` gave. It is good for one step.
            actions: Of shape `(num_envs, *single_action_space.shape)`.

        Returns:
            The next handle, and a named tuple of `obs`, `reward`, `terminated`, `truncated`,
                `final_obs` and `info`, each with a row for each env.
        """
        self._host.engine.check_open()
        _check_handle(handle)
        inputs = (handle, self._checked_actions(actions))
        handle, *listed = primitive.call(self._host.step, self._relay, *inputs)
        return handle, self._host.layout.as_step(listed)

    def snapshot(self) -> Snapshot:
        """Capture each episode. Call it outside compiled code.

        Returns:
            The snapshot that `batch` gives.
        """
        _check_not_tracing("snapshot")
        return self.batch.snapshot()

    def restore(self, snapshot: Snapshot) -> tuple[jax.Array, JaxObservation]:
        """Go on from a snapshot. Under `jit`, each run goes back to it.

        Args:
            snapshot: Of this task, and of as many envs or of one.

        Returns:
            A handle, and the observations there.
        """
        return self._start(self._host.start("restore", lambda: self._batch.restore(snapshot)))

    def close(self) -> None:
        """Finish any videos, and free the simulator. Nothing else does. Closing again is fine."""
        _check_not_tracing("close")
        self.batch.close()
        if self._relay is not None:
            self._relay.close()
        _open_envs.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("The JAX env can't be pickled or copied. Keep its snapshot() instead.")

    def _start(self, operation: Operation, *inputs: jax.Array) -> tuple[jax.Array, JaxObservation]:
        handle, *obs = primitive.call(operation, self._relay, *inputs)
        return handle, self._host.layout.as_obs(obs)

    def _check_seed(self, seed: Seeds | jax.Array) -> None:
        if isinstance(seed, jax.Array) and jnp.issubdtype(seed.dtype, jax.dtypes.prng_key):
            raise TypeError(
                "seed takes integers, not a key. Give jax.random.randint(key, (), 0, 2**30)."
            )
        if _is_traced(seed):  # whose values are checked as they arrive
            traced = jnp.asarray(seed)
            seed = np.zeros(traced.shape, traced.dtype)
        checks.row_seeds(_on_host(seed), self.num_envs)

    def _checked_actions(self, given: ArrayLike) -> jax.Array:
        actions = jnp.asarray(given)
        shape = (self.num_envs, *self.single_action_space.shape)
        if actions.shape != shape:
            raise ValueError(f"The actions have shape {actions.shape}; give shape {shape}.")
        if not jnp.isdtype(actions.dtype, ("real floating", "integral")):
            raise TypeError(f"The actions must hold real numbers, got {actions.dtype}.")
        return actions if actions.dtype == np.float64 else actions.astype(np.float32)


def _check_handle(handle: object) -> None:
    if getattr(handle, "shape", None) != HANDLE.shape or jnp.result_type(handle) != HANDLE.dtype:
        raise TypeError(
            f"step takes the handle that reset or the last step gave, and then the actions. It got "
            f"{handle!r} for the handle."
        )


def _check_not_tracing(method: str) -> None:
    if _is_traced(jax.lax.iota(np.int32, 1)):
        raise RuntimeError(
            f"{method}() would run now, before the steps that JAX is tracing. Call it outside jit."
        )


def _is_traced(value: object) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def _on_host(value: Any) -> Any:
    """JAX's arrays as NumPy's, and anything else as it is."""
    return np.asarray(value) if isinstance(value, jax.Array) else value


def _plain(value: ArrayLike) -> jax.Array:
    """In a dtype that the handler knows."""
    array = jnp.asarray(value)
    if array.dtype == bool or array.dtype.itemsize >= 4:
        return array
    return array.astype(np.float32 if jnp.issubdtype(array.dtype, jnp.floating) else np.int32)
