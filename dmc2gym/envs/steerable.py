"""The calls by which users read and steer the envs of a vector env or a pool."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common import checks
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows, UserObservation
from dmc2gym.engine import masked_restore, steering
from dmc2gym.engine.base_env import BaseEnv, Restored
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.snapshot import Snapshot, across_releases, check_type

_VARIATIONS = "variations"


class Steerable(BaseEnv[Restored]):
    """Every array has the env first. A pool first finishes the steps that were sent.

    Attributes:
        _replaced: For each env, whether a user has reset or restored it, until a loop clears that.
        _moved: Likewise, whether a user has set its state.
    """

    _engine: BatchEngine
    _replaced: Array
    _moved: Array

    def read(self, name: str) -> Array:
        """Copy an array out of every env. Reading changes no episode.

        Args:
            name: An array of `MjData`, such as "xpos", as `physics.forward()` would leave it, but
                for "sensordata", which is what the step sensed. Or one of `MjModel`, such as
                "body_mass" or "gravity"; "state", for `physics.get_state()`; or a number or an
                array that the task keeps or gives as an info.

        Returns:
            A new array of shape `(num_envs, *that array's shape)`.

        Example:
            ```python
            import dmc2gym

            envs = dmc2gym.make_vec("walker-walk", num_envs=8)
            envs.reset(seed=0)
            heights = envs.read("xpos")[:, envs.model.body("torso").id, 2]
            assert heights.shape == (8,)
            ```
        """
        with self._engine.lock:
            self._prepare_to_steer(name)
            return steering.read(self._engine, name)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Read what `set_attr` sets.

        Args:
            name: As for `set_attr`.

        Returns:
            A value for each env, as in Gymnasium. `read` gives numbers as one array.
        """
        with self._engine.lock:
            self._prepare_to_steer(name)
            if name == _VARIATIONS:
                return tuple(steering.variations(self._engine))
            values = steering.task_value(self._engine, name)
            return tuple(values.tolist() if values.ndim == 1 else values)

    def set_attr(self, name: str, values: object) -> None:
        """Set a value of each env's task, which acts from the next step, as in dm_control.

        It lasts until the task writes it again, as its reset may. Snapshots and checkpoints
        keep it.

        Args:
            name: A number or an array that the task keeps: its own state, or a parameter. Or
                "variations", which replaces that option from each env's next reset on.
            values: A row for each env, or else one value for all, which is no list or tuple. For
                "variations", what that option takes; a list is one combination, for all envs.

        Raises:
            AttributeError: The task has no such value.
            ValueError: The values have another shape, or aren't finite. No env has changed then.

        Example:
            ```python
            import dmc2gym

            envs = dmc2gym.make_vec("walker-walk", num_envs=3)
            envs.set_attr("_move_speed", [1, 2, 4])
            assert envs.get_attr("_move_speed") == (1, 2, 4)
            ```
        """
        self._set_attr(name, values, ALL_ROWS)

    def set_state(self, states: ArrayLike, mask: ArrayLike | None = None) -> UserObservation:
        """Put envs into other states, as `physics.set_state` and then `physics.forward()` do.

        Their episodes keep their step counts, and their frame stacks start afresh.

        Args:
            states: Of shape `(num_envs, state_size)`, as `read("state")` gives them: `qpos`,
                `qvel` and `act`.
            mask: A bool for each env, which says whether it takes its row. By default all do.

        Returns:
            The observations of all envs.

        Example:
            ```python
            import dmc2gym

            envs = dmc2gym.make_vec("cartpole-swingup", num_envs=2)
            envs.reset(seed=0)
            obs = envs.set_state([[0.5, 0, 0, 0], [0, 0, 0, 0]], mask=[True, False])
            assert obs[0, 0] == 0.5
            ```
        """
        engine = self._engine
        with engine.lock:
            self._prepare_to_steer()
            rows = ALL_ROWS if mask is None else np.flatnonzero(self._checked_mask("mask", mask))
            steering.set_states(engine, states, rows)
            self._moved[rows] = True
            return engine.observations.read(ALL_ROWS)

    def restore(self, snapshot: Snapshot, mask: ArrayLike | None = None) -> Restored:
        """Go on from a snapshot, bit for bit as the envs that it was taken of.

        Args:
            snapshot: Of this task, and of as many envs. One of a single env goes into every env.
                Under a mask, it may also have a row for each env that is restored.
            mask: A bool for each env, which says whether it is restored. By default all are.

        Returns:
            The observations of all envs. A pool returns None, and its `recv` delivers them.

        Raises:
            ValueError: The snapshot doesn't fit. The envs are then unchanged.

        Example:
            ```python
            import dmc2gym

            envs = dmc2gym.make_vec("cartpole-swingup", num_envs=3)
            envs.reset(seed=0)
            obs = envs.restore(envs.snapshot()[0], mask=[False, False, True])
            assert (obs[2] == obs[0]).all() and (obs[1] != obs[0]).any()
            ```
        """
        engine = self._engine
        with engine.lock:
            chosen = np.ones(engine.num_envs, bool)
            if mask is not None:
                chosen = self._checked_mask("mask", mask)
            if chosen.all():
                restored = super().restore(snapshot)
            else:
                restored = self._restore_some(check_type(snapshot), chosen)
            self._note_replaced(chosen)
            return restored

    def _restore_some(self, snapshot: Snapshot, mask: Array) -> Restored:
        engine = self._engine
        self._prepare_to_steer()
        own_arrays = self._own_state_after(snapshot, mask)
        with across_releases(snapshot):
            take_up = masked_restore.prepare_to_load(engine, snapshot, mask)
        try:
            take_up()
            restored = self._resume(own_arrays)
        except BaseException:
            self._abort()
            raise
        for listener in engine.listeners:
            listener.on_reset(np.flatnonzero(mask & engine.clock.started).tolist())
        return restored

    def _own_state_after(self, snapshot: Snapshot, mask: Array) -> dict[str, Array]:
        """What `_resume` is to get, once the envs in `mask` have been restored."""
        return {}

    def _note_replaced(self, rows: Rows) -> None:
        self._replaced[rows] = True
        self._engine.num_writes += 1

    def _set_attr(self, name: str, values: object, rows: Rows) -> None:
        engine = self._engine
        with engine.lock:
            self._prepare_to_steer(name)
            if name == _VARIATIONS:
                steering.set_variations(engine, values, rows)
            else:
                steering.set_values(engine, steering.checked_values(engine, {name: values}), rows)

    def _set_attr_of(self, env_ids: ArrayLike, name: str, value: object) -> None:
        """For frameworks that give one value, which may be a list, to some envs."""
        num_envs = self._engine.num_envs
        rows = np.sort(checks.env_ids(env_ids, num_envs))
        self._set_attr(name, value if name == _VARIATIONS else [value] * num_envs, rows)

    def _reset_values(self, options: Mapping[str, object] | None) -> steering.TaskValues:
        if options is None:
            return []
        if not isinstance(options, Mapping):
            raise TypeError(f"options must be a dict, got {options!r}.")
        self._prepare_to_steer(*options)
        return steering.checked_reset_values(self._engine, options)

    def _prepare_to_steer(self, *names: str) -> None:
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"A name must be a string, got {name!r}.")
        self._engine.check_open()
        self._wait_until_idle()

    def _checked_mask(self, name: str, mask: ArrayLike) -> Array:
        return checks.mask(name, mask, self._engine.num_envs)
