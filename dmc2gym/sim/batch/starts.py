"""The start of each env's next episode, which dm_control's own reset draws."""

import functools
from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim import saved_state
from dmc2gym.sim.batch.models import own_part
from dmc2gym.sim.batch.scratch import ScratchEnv
from dmc2gym.sim.batch.state import BatchState
from dmc2gym.sim.forms import write_watch
from dmc2gym.sim.forms.write_watch import WriteWatch
from dmc2gym.sim.saved_state import STATE
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.task import Task


class Starts:
    """Keeps a start apart until its episode begins, so that it can be drawn while the envs step.

    Attributes:
        is_drawn: For each env, whether its next start is here. Whoever takes one clears it.
        can_be_early: Whether a start is the same whenever it is drawn. A user's reset may read what
            changes meanwhile, and a model's bookkeeping goes straight into the env.
    """

    def __init__(self, task: Task, scratch: ScratchEnv, form: Form, state: BatchState) -> None:
        self.is_drawn = np.zeros(state.num_envs, bool)
        self.can_be_early = task.is_known and not form.reset_is_watched and not state.datas
        self._task = task
        self._scratch = scratch
        self._form = form
        self._state = state
        self._watch = WriteWatch(scratch.env) if form.reset_is_watched else None
        self._physics = np.zeros_like(state.physics)
        self._fields = {name: state.models.arrays[name].copy() for name in state.models.written}
        self._attributes: dict[str, Array] = {}
        # Of the envs whose starts were drawn early: their generators' states before that. A key
        # that hasn't changed is None, since it takes more memory than all the rest of an env.
        self._rewinds: dict[int, Any] = {}
        self._unfinished: int | None = None  # the env of an early draw that was cut short

    @property
    def field_names(self) -> list[str]:
        """Of the model fields that resets write."""
        return list(self._fields)

    def pairs(self) -> list[tuple[Array, Array]]:
        """Each array of the starts, with that of the envs which it replaces."""
        state = self._state
        self._make_room_for_attributes()
        return [
            (self._physics, state.physics),
            *((values, state.models.arrays[name]) for name, values in self._fields.items()),
            *((values, state.attributes.values[name]) for name, values in self._attributes.items()),
        ]

    def draw(self, row: int) -> None:
        """For an env whose episode is to begin now, unless it has its start."""
        self._take_back_unfinished()
        if not self.is_drawn[row]:
            self._rewinds.pop(row, None)
            self._draw(row)

    def draw_early(self, rows: Iterable[int]) -> None:
        """Other threads may be stepping any env meanwhile."""
        self._take_back_unfinished()
        for row in rows:
            before = self._rewinds[row] = self._state_now(row)
            self._unfinished = row
            self._draw(row)
            self._unfinished = None
            if self._state_now(row)[1].tobytes() == before[1].tobytes():  # as after most draws
                self._rewinds[row] = (before[0], None, *before[2:])

    def take(self, rows: Array) -> None:
        """Put the starts of `rows` in place."""
        for start, present in self.pairs():
            present[rows] = start[rows]
        self.is_drawn[rows] = False

    def discard(self, rows: Array) -> None:
        """Undo the drawing of their starts. Call it before changing what a reset reads."""
        self._take_back_unfinished()
        for row in rows[self.is_drawn[rows]].tolist():
            self._take_back(row)

    def forget(self) -> None:
        """For a restore, which replaces the generators too."""
        self._unfinished = None
        self.is_drawn[:] = False

    def save_generators(self) -> dict[str, Array]:
        """As they would be if no start had been drawn early."""
        self._take_back_unfinished()
        states = list(map(self._state_now, range(self._state.num_envs)))
        for row in np.flatnonzero(self.is_drawn).tolist():
            states[row] = self._state_before(row)
        return saved_state.generator_arrays(states)

    def _draw(self, row: int) -> None:
        state = self._state
        scratch = self._scratch
        state.models.show(row)
        state.attributes.copy_to_task(row)
        if self._watch is None:
            scratch.begin_episode(state.randoms[row])
        else:
            self._draw_watched(row, self._watch)

        mujoco.mj_getState(scratch.model, scratch.data, self._physics[row], STATE)
        for name, values in self._fields.items():
            values[row] = own_part(scratch.model, name)
        if state.attributes.values:
            self._make_room_for_attributes()
            state.attributes.copy_from_task(row, self._attributes)
        if state.datas:
            features.copy_data(state.datas[row], scratch.model, scratch.data)
        self.is_drawn[row] = True

    def _draw_watched(self, row: int, watch: WriteWatch) -> None:
        """A user's reset may write anything, of which each env then gets its own copy."""
        state = self._state
        reset = functools.partial(self._scratch.begin_episode, state.randoms[row])
        writes = watch.run(reset, self._fields)
        if obstacle := write_watch.find_obstacle(writes, self._form):
            raise RuntimeError(
                f"{self._task.name} can't go on as a batch: {obstacle}. Its first resets didn't do "
                "so. Change that, or register the task without a batched form."
            )
        for name in writes.attributes:
            state.attributes.add(name, np.shape(getattr(self._scratch.env.task, name)))
        state.models.make_own(writes.fields)
        for name in writes.fields:
            self._fields[name] = state.models.arrays[name].copy()

    def _make_room_for_attributes(self) -> None:
        present = self._state.attributes.values
        for name in present.keys() - self._attributes.keys():
            self._attributes[name] = present[name].copy()

    def _take_back_unfinished(self) -> None:
        if self._unfinished is not None:
            self._take_back(self._unfinished)
            self._unfinished = None

    def _take_back(self, row: int) -> None:
        self._state.randoms[row].set_state(self._state_before(row))
        self.is_drawn[row] = False

    def _state_now(self, row: int) -> tuple[Any, ...]:
        return cast("tuple[Any, ...]", self._state.randoms[row].get_state())

    def _state_before(self, row: int) -> tuple[Any, ...]:
        """Of an env's generator, before its start was drawn early."""
        now = self._state_now(row)
        name, key, *cursor = self._rewinds.get(row, now)
        return (name, now[1] if key is None else key, *cursor)
