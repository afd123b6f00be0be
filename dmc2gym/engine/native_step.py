"""A batch's whole agent step in one native call, as `native/episodes.h` takes it."""

import enum
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine.clock import EpisodeClock
from dmc2gym.engine.engine import Engine
from dmc2gym.engine.frame_stacks import Ring
from dmc2gym.engine.step_status import NUM_OUTCOMES, WAITING, Autoreset
from dmc2gym.sim.batch.simulator import BatchSimulator
from dmc2gym.sim.compiled import _stepper
from dmc2gym.sim.compiled.native_task import Copy
from dmc2gym.sim.simulator import Painter

if TYPE_CHECKING:
    from dmc2gym.sim.batch.native_physics import NativePhysics


class _Phase(enum.IntEnum):
    """Those at which an env may wait for Python. After a `DRAW` comes the next number."""

    DRAW = 3
    RESET = 5
    DRAW_FIRST = 6


class _Group(NamedTuple):
    task: _stepper.Task
    low: list[float]
    high: list[float]
    centre: list[float]
    half_range: list[float]
    controls_at: int
    frame_skip: int
    has_start: Array | None
    start: list[Copy]
    painters: list[Painter]


class _Parts(NamedTuple):
    threads: int
    groups: list[_Group]
    places: Array  # for each env, its group and its number there
    action_size: int
    clock: EpisodeClock
    states: Array | None
    pictures: list[Ring]
    phases: Array


class NativeStep:
    """Steps the envs of `engine`, for as long as `physics` is its simulator's view of them.

    Attributes:
        episodes: The extension's side.
        resets: Whether it can restart episodes. If not, it has to be used without autoreset.
        num_buffers: How many of `new_buffers` come before those of the final observations.
    """

    def __init__(self, engine: Engine, simulator: BatchSimulator, physics: "NativePhysics") -> None:
        self.physics = physics
        self.resets = simulator.starts.can_be_early and engine.varier is None
        self._simulator = simulator
        self._clock = engine.clock
        self._observations = engine.observations
        self._phases = np.zeros(engine.num_envs, np.int8)
        self._draw_early = simulator.starts.draw_early if self.resets else None

        actions = engine.actions
        group = _Group(
            task=physics.task,
            low=actions.low.tolist(),
            high=actions.high.tolist(),
            centre=actions.centre.tolist() if actions.needs_scaling else [],
            half_range=actions.half_range.tolist() if actions.needs_scaling else [],
            controls_at=simulator.state.column_of("ctrl"),
            frame_skip=min(engine.config.frame_skip, 2**62),
            has_start=simulator.starts.is_drawn if self.resets else None,
            start=[Copy.between(*pair) for pair in simulator.starts.pairs()],
            painters=engine.observations.painters(),
        )
        places = np.column_stack([np.zeros(engine.num_envs, int), np.arange(engine.num_envs)])
        self._parts = _Parts(  # it keeps alive what the extension points to
            threads=physics.num_threads,
            groups=[group],
            places=places,
            action_size=actions.size,
            clock=engine.clock,
            states=engine.observations.state_frames,
            pictures=engine.observations.rings(),
            phases=self._phases,
        )
        self.episodes = _stepper.Episodes(self._parts)

        outcomes = [(engine.num_envs, dtype) for dtype in (float, bool, bool, float, bool)]
        self._layout = [*outcomes, *engine.observations.layout()]
        self.num_buffers = len(self._layout)
        self._final_buffers: list[Array] = []

    def new_buffers(self, autoreset: Autoreset) -> list[Array]:
        """For all envs. Under same-step autoreset, those of the final observations are reused."""
        buffers = [*itertools.starmap(np.empty, self._layout)]
        if autoreset is not Autoreset.SAME_STEP:
            return buffers
        self._final_buffers = self._final_buffers or [*map(np.empty_like, buffers[NUM_OUTCOMES:])]
        return buffers + self._final_buffers

    def step(
        self,
        actions: object,
        are_controls: bool,
        envs: Array | None,
        autoreset: Autoreset,
        buffers: list[Array],
        draws_early: bool = False,
    ) -> int:
        """Return the status. An exception leaves each env whole, or marked as needing a reset.

        Args:
            actions: With a row for each env. Anything but a plain array of floats is declined.
            are_controls: Whether they have been through the engine's `ActionMap`.
            envs: Their numbers, or None for all.
            autoreset: What becomes of an env whose episode ends.
            buffers: From `new_buffers`, to be filled; or none.
            draws_early: Whether to draw the next starts of some envs while the others step.
        """
        try:
            early = self._draw_early if draws_early else None
            status = self.episodes.step(actions, are_controls, envs, autoreset, buffers, early)
            return self._finish(status) if status & WAITING else status
        except BaseException:
            self._abort_unfinished()
            raise

    def run(self, start: Callable[[], int]) -> int:
        """As `step`, for another way into `episodes`, which returns the status."""
        try:
            return self._finish(start())
        except BaseException:
            self._abort_unfinished()
            raise

    def _finish(self, status: int) -> int:
        """Do for the waiting envs what only Python can."""
        phases = self._phases
        while status & WAITING:
            self._simulator.check_interrupt()
            for phase in (_Phase.DRAW, _Phase.DRAW_FIRST):
                if len(rows := np.flatnonzero(phases == phase)):
                    self._observations.draw_newest(rows)
                    phases[rows] = phase + 1
            for row in np.flatnonzero(phases == _Phase.RESET).tolist():
                self._simulator.check_interrupt()
                self._simulator.starts.draw(row)
            status = self.episodes.resume()
        return status

    def _abort_unfinished(self) -> None:
        self._clock.abort(np.flatnonzero(self._phases))
        self._phases[:] = 0
