"""`Form`: a batched form, with what the simulators have to know of its task's reset."""

from collections.abc import Callable, Mapping, Set
from types import MappingProxyType

import numpy as np

from dmc2gym.host.libraries import MjModel
from dmc2gym.tasks.batched import BatchedTask, Fields, Value


class Form(BatchedTask):
    """The stock forms declare all this. For a user's form, a trial finds it out.

    Attributes:
        reset_writes: The fields of the model that the task's `initialize_episode` writes, such as
            `"geom_pos"` for a target that moves. Each env of a batch gets its own copy of them.
        reset_attributes: The attributes of the task that each env of a batch has for itself, and
            that `fields` offers, each with its shape.
        reset_steps: Whether `initialize_episode` steps the physics. If not, a batch computes only
            poses and contacts for it.
        reset_uploads_terrain: Whether `initialize_episode` uploads a new terrain to OpenGL, which
            would open a context if there is none.
        reset_is_watched: Whether the reset is a user's, of which the above may not be all. A batch
            then runs it on dm_control's whole physics, and watches what it writes.
        parameters: The attributes of the task that the form has read once and for all.
        never_negative: Attributes that it reads from `fields`, and that the task refuses below 0.
        is_users: Whether it is a user's, which may go stale and has to be checked as it runs.
        updates: Whether each control step changes the own state, as `next_state` says.
    """

    reset_writes: tuple[str, ...] = ()
    reset_attributes: Mapping[str, tuple[int, ...]] = MappingProxyType({})
    reset_steps: bool = False
    reset_uploads_terrain: bool = False
    reset_is_watched: bool = False
    parameters: Set[str] = frozenset()
    never_negative: tuple[str, ...] = ()
    is_users: bool = False
    updates: bool = False

    @property
    def name(self) -> str:
        """For messages."""
        return type(self).__name__

    def next_state(self, fields: Fields) -> dict[str, Value]:
        """The attributes of the task that a control step changes, each as a flat piece."""
        return {}

    def infos(self, fields: Fields) -> list[Value]:
        """A flat piece for each of `Sizes.infos`."""
        return []

    def step_methods(self) -> list[Callable[[Fields], object]]:
        """All that a step computes."""
        return [self.observe, self.reward, self.terminated, self.next_state, self.infos]

    def is_stale(self) -> bool:
        """Whether a global, a closure or an object that it or its task reads has changed.

        Ask before each step. If so, call `refresh` and compile it again.
        """
        return False

    def refresh(self) -> None:
        """Take up the changes that have made it stale."""

    def obstacle_to_compiling(self) -> str | None:
        """Say why a program could fall behind the form without `is_stale` telling."""
        return None

    @staticmethod
    def redraw_model(model: MjModel, random: np.random.RandomState) -> None:
        """Draw again what the task draws as it loads, so that a new seed needs no new model.

        Most tasks draw nothing until their reset, and so by default this does nothing.

        Args:
            model: The model to write into. List the fields that are written in `reset_writes`.
            random: The env's generator, just seeded. Take from it exactly what loading takes.
        """
