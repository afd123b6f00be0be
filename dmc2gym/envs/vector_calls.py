"""Gymnasium's `call`, for a batch that has no object for each env."""

from typing import Any

from dmc2gym.common.arrays import Rows, UserObservation
from dmc2gym.envs.batch_base import BatchBase

_SHARED = {  # from a single env's attributes to the vector env's
    "action_space": "single_action_space",
    "observation_space": "single_observation_space",
    "metadata": "metadata",
    "render_mode": "render_mode",
    "spec": "spec",
}
_OF_SINGLE_ENVS = (*_SHARED, "close", "np_random", "physics", "render", "reset", "step", "task")
_WAY_OUT = (
    "Use the vector env's own methods, such as read and set_dynamics. For separate env objects, "
    "use gymnasium.make_vec(..., vectorization_mode='sync')."
)


class VectorCalls(BatchBase[UserObservation]):
    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """Call a method of each env, or read an attribute, as `SyncVectorEnv.call` does.

        Args:
            name: "render", "snapshot", a space, "metadata", "render_mode", "spec", or any name
                that `set_attr` takes.
            *args: For the method.
            **kwargs: Likewise.

        Returns:
            A result for each env.
        """
        if name in _SHARED:
            return (getattr(self, _SHARED[name]),) * self.num_envs
        if name in ("render", "snapshot"):
            results = getattr(self, name)(*args, **kwargs) or [None] * self.num_envs
            return tuple(results[row] for row in range(self.num_envs))
        if name in _OF_SINGLE_ENVS:
            raise AttributeError(f"The envs of a batch have no {name!r} of their own. {_WAY_OUT}")
        if args or kwargs:
            raise AttributeError(f"The envs of a batch have no method {name!r}. {_WAY_OUT}")
        return super().get_attr(name)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Read an attribute of each env, such as a value of its task that `set_attr` sets.

        Args:
            name: As for `call`.

        Returns:
            A value for each env. `read` gives numbers as one array.
        """
        return self.call(name)

    def _set_attr(self, name: str, values: object, rows: Rows) -> None:
        if name in _OF_SINGLE_ENVS:
            raise AttributeError(f"Setting {name!r} would not change the envs. {_WAY_OUT}")
        super()._set_attr(name, values, rows)
