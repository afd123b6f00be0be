"""Gymnasium's `call`, `get_attr` and `set_attr`, for a batch that has no object for each env."""

from collections.abc import Sequence
from typing import Any

from dmc2gym.common.gymnasium_vector import VectorEnv
from dmc2gym.engine.batch import BatchEngine

_SHARED = {  # from a single env's attributes to the vector env's
    "action_space": "single_action_space",
    "observation_space": "single_observation_space",
    "metadata": "metadata",
    "render_mode": "render_mode",
    "spec": "spec",
}
_OF_SINGLE_ENVS = (*_SHARED, "close", "np_random", "physics", "render", "reset", "step", "task")
_WAY_OUT = (
    "Use the vector env's own methods, such as set_dynamics. For separate env objects, use "
    "gymnasium.make_vec(..., vectorization_mode='sync')."
)


class VectorCalls(VectorEnv[Any, Any, Any]):
    _engine: BatchEngine
    _assigned: dict[str, tuple[Any, ...]]  # by `set_attr`

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """Call a method of each env, or read an attribute, as `SyncVectorEnv.call` does.

        Args:
            name: "render", "snapshot", a space, "metadata", "render_mode", "spec", or a name that
                was given to `set_attr`.
            *args: For a function that was given to `set_attr`.
            **kwargs: Likewise.

        Returns:
            A result for each env.
        """
        if name in self._assigned:
            values = self._assigned[name]
            return tuple(each(*args, **kwargs) if callable(each) else each for each in values)
        if name in _SHARED:
            return (getattr(self, _SHARED[name]),) * self.num_envs
        if name in ("render", "snapshot"):
            results = getattr(self, name)(*args, **kwargs) or [None] * self.num_envs
            return tuple(results[row] for row in range(self.num_envs))
        raise AttributeError(f"The envs of a batch have no {name!r} of their own. {_WAY_OUT}")

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Read an attribute of each env.

        Args:
            name: As for `call`.

        Returns:
            A value for each env.
        """
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        """Give each env an attribute of your own, for `get_attr` to read.

        Args:
            name: Not one of an env's own, which would have no effect here.
            values: A list or a tuple with a value for each env, or else one value for all.
        """
        if name in _OF_SINGLE_ENVS:
            raise AttributeError(f"Setting {name!r} would not change the envs. {_WAY_OUT}")
        each: Sequence[object] = (
            values if isinstance(values, list | tuple) else [values] * self.num_envs
        )
        if len(each) != self.num_envs:
            raise ValueError(f"Got {len(each)} values; give one for each of {self.num_envs} envs.")
        self._assigned[name] = tuple(each)
