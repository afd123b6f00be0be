"""Reaching a `Physics` from one of its own attributes, without a reference cycle."""

import weakref
from collections.abc import Callable

from dmc2gym.host.libraries import Physics, wrapper


class PhysicsHandle:
    """Refers weakly to a `Physics` and to the `MjData` that it has now.

    In `load(...).physics.render()` Python frees the physics before it makes the call. So as the
    physics goes, this takes over its data, and then stands a new `Physics` in its place.

    Args:
        physics: It must not have been freed.
        on_data_freed: Called once that data is gone, as after `physics.free()`.
    """

    def __init__(self, physics: Physics, on_data_freed: Callable[[], None]) -> None:
        # The callbacks must not refer to `self`, which holds them.
        data = weakref.ref(physics.data, lambda _: on_data_freed())
        left_behind: list[wrapper.MjData | None] = []
        self._physics = weakref.ref(physics, lambda _: left_behind.append(data()))
        self._data = data
        self._left_behind = left_behind
        self._stand_in: Physics | None = None

    def physics(self) -> Physics:
        """The physics, or one with the same data.

        Raises:
            ReferenceError: Both the physics and its data are gone.
        """
        physics = self._physics() or self._stand_in
        if physics is None:
            if not any(self._left_behind):
                raise ReferenceError("The Physics of this `render` no longer exists.")
            physics = self._stand_in = Physics(self._left_behind[0])
        return physics

    def has(self, data: wrapper.MjData) -> bool:
        """Whether that is still the data, which a reload of the physics replaces."""
        return self._data() is data
