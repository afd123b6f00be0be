"""Which tasks of a mixed batch the native engine can step, and its one call for them all."""

from typing import TYPE_CHECKING, cast

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine import step_status
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.engine.step_status import Autoreset
from dmc2gym.sim.batch.definition_watch import DefinitionWatch
from dmc2gym.sim.batch.simulator import BatchSimulator

if TYPE_CHECKING:
    from dmc2gym.engine.native_step import Member, NativeStep
    from dmc2gym.sim.batch.native_physics import NativePhysics


class NativeTasks:
    """Asks each task before every step, since one may need Python for a single step.

    Attributes:
        definitions: The code of all tasks. They share most of it, so one look serves them all.
    """

    def __init__(self, engine: BatchEngine) -> None:
        self._engine = engine
        self._parts = [part for part, _ in engine.parts]
        self._step: NativeStep | None = None
        self._made_for: list[NativePhysics | None] = [None] * len(self._parts)
        simulators = [part.simulator for part in self._parts]
        self._batches = [each for each in simulators if isinstance(each, BatchSimulator)]
        for batch in self._batches:
            batch.watches_definitions = False
        self._watch_definitions()

    def for_all(self, count: int) -> "NativeStep | None":
        """What takes the next step of `count` envs, unless some task needs Python for it."""
        is_native = self._ask(count)
        return self._step if all(is_native) else None

    def advance(self, controls: Array, envs: Array) -> list[bool]:
        """Step those of `envs` that it can. Return for each task whether its envs were stepped."""
        is_native = self._ask(len(envs))
        chosen = np.array(is_native)[envs % len(is_native)]
        if self._step is None or not chosen.any():
            return [False] * len(is_native)
        status = self._step.step(controls[chosen], True, envs[chosen], Autoreset.DISABLED, [])
        return [False] * len(is_native) if status & step_status.DECLINED else is_native

    def close(self) -> None:
        step, self._step = self._step, None
        self._made_for = [None] * len(self._parts)
        if step is not None:
            step.end_threads()

    def _ask(self, count: int) -> list[bool]:
        """Return for each task whether `_step` can take its next step."""
        if not self._engine.closed and self.definitions.changed():
            for batch in self._batches:
                batch.follow_code()
            self._watch_definitions()
        share = -(-count // len(self._parts))
        physics = [part.native_physics(share) for part in self._parts]
        if physics != self._made_for:
            pairs = zip(physics, self._made_for, strict=True)
            if any(new is not None and new is not old for new, old in pairs):
                self._make_step(physics)
        return [each is not None for each in physics]

    def _make_step(self, physics: list["NativePhysics | None"]) -> None:
        from dmc2gym.engine.native_step import Member, NativeStep  # it needs the extension

        members = [
            Member(part, cast(BatchSimulator, part.simulator), own, rows)
            for (part, rows), own in zip(self._engine.parts, physics, strict=True)
            if own is not None
        ]
        # The threads take the tasks in this order, so that no costly env is left for the end.
        members.sort(key=_rough_cost, reverse=True)
        step = NativeStep(self._engine, members, self._engine.simulator.num_threads)
        self._step, self._made_for = step, physics

    def _watch_definitions(self) -> None:
        self.definitions = DefinitionWatch.of_all(
            [batch.stepping.definitions for batch in self._batches]
        )


def _rough_cost(member: "Member") -> float:
    """Of one env's agent step: its physics steps, times its degrees of freedom."""
    model = member.simulator.model
    seconds = member.engine.config.frame_skip * member.simulator.sizes.control_timestep
    return seconds / model.opt.timestep * model.nv
