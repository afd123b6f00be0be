"""A batch's whole agent step in one native call, as `native/episodes.h` takes it."""

import enum
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine.clock import EpisodeClock
from dmc2gym.engine.disturbing.disturbances import Disturbances
from dmc2gym.engine.engine import Engine
from dmc2gym.engine.frame_stacks import Ring
from dmc2gym.engine.step_status import DECLINED, DIVERGED, ENDED, NUM_OUTCOMES, WAITING, Autoreset
from dmc2gym.sim.batch.simulator import BatchSimulator
from dmc2gym.sim.compiled import _stepper
from dmc2gym.sim.compiled.native_task import Copy
from dmc2gym.sim.simulator import Painter

if TYPE_CHECKING:
    from dmc2gym.sim.batch.native_physics import NativePhysics

_PARTS_FOR_A_GPU = 4
_LEAST_PART_ENVS = 128  # a smaller launch would leave most of a GPU idle

_UNUSUAL = DECLINED | DIVERGED | WAITING
_DISABLED, _SAME_STEP = Autoreset.DISABLED, Autoreset.SAME_STEP  # an enum's members are slow to get


class _Phase(enum.IntEnum):
    """Those at which an env may wait for Python. After a `DRAW` comes the next number."""

    DRAW = 3
    RESET = 5
    DRAW_FIRST = 6
    DRAW_AHEAD = 8


class Member(NamedTuple):
    """The envs of a batch that run one task. They are all of it, unless it is mixed."""

    engine: Engine
    simulator: BatchSimulator
    physics: "NativePhysics"
    rows: slice  # of the batch

    @property
    def starts_early(self) -> bool:
        """Whether the start of an env's next episode can be drawn while it still steps."""
        is_plain = self.engine.varier is None and self.engine.disturbances is None
        return self.simulator.starts.can_be_early and is_plain


class _Group(NamedTuple):
    task: _stepper.Task
    has_slot_for_each_env: bool
    low: list[float]
    high: list[float]
    centre: list[float]
    half_range: list[float]
    controls_at: int
    forces_at: int
    frame_skip: int
    has_start: Array | None
    start: list[Copy]
    painters: list[Painter]
    states: Array | None
    pictures: list[Ring]
    disturbances: Disturbances | None
    queues: list[Ring]


class _Parts(NamedTuple):
    threads: int
    groups: list[_Group]
    places: Array  # for each env, its group and its number there
    action_size: int
    observation_size: int
    part_size: int
    clock: EpisodeClock
    phases: Array


class NativeStep:
    """Steps those envs of `engine` that belong to `members`, one for each task of the batch.

    It is good for as long as each member's `physics` is its simulator's view of the envs.

    Attributes:
        members: As given.
        episodes: The extension's side.
        resets: Whether it can restart episodes. If not, it has to be used without autoreset.
        autoresets: Whether a vector env's step may leave that to it.
        num_buffers: How many of `new_buffers` come before those of the final observations.
    """

    def __init__(self, engine: Engine, members: list[Member], num_threads: int) -> None:
        self.resets = all(each.starts_early for each in members)
        # An error has to come before the reset, as it does in the step in NumPy.
        self.autoresets = self.resets and engine.config.on_divergence != "raise"
        self.members = members
        self._clock = engine.clock
        self._phases = np.zeros(engine.num_envs, np.int8)

        places = np.zeros((engine.num_envs, 2), int)
        for group, member in enumerate(members):
            places[member.rows, 0] = group
            places[member.rows, 1] = np.arange(member.engine.num_envs)
        self._places = places.tolist()
        self._parts = _Parts(  # it keeps alive what the extension points to
            threads=num_threads,
            groups=[_group(member, num_threads) for member in members],
            places=places,
            action_size=engine.actions.size,
            observation_size=engine.sizes.observation_size,
            part_size=_part_size(engine),
            clock=engine.clock,
            phases=self._phases,
        )
        self.episodes = _stepper.Episodes(self._parts)

        outcomes = [((engine.num_envs,), dtype) for dtype in (float, bool, bool, float, bool)]
        self._layout = [*outcomes, *engine.observations.layout()]
        self.num_buffers = len(self._layout)
        self._final_buffers: list[Array] = []
        is_plain = engine.observations.is_one_array and not engine.sizes.infos
        self._new_results = _stepper.NewResults(self.episodes, self._layout, is_plain)

    def new_buffers(self) -> list[Array]:
        """For all envs under same-step autoreset. Those of the final observations are reused."""
        return [*itertools.starmap(np.empty, self._layout), *self._finals()]

    def step_all(
        self, actions: object, are_controls: bool, mode: Autoreset
    ) -> tuple[Array, Array, Array, Array, dict[str, Array]] | tuple[int, list[Array]]:
        """`step` into new arrays, for a vector env whose autoreset is `mode`.

        Python draws the next starts of some envs while the others step.

        Returns:
            Gymnasium's results if nothing is left to do, and else the status and the buffers.
        """
        autoreset = mode if self.autoresets else _DISABLED
        finals = (self._final_buffers or self._finals()) if autoreset is _SAME_STEP else []
        unusual = _UNUSUAL | ENDED if mode is _SAME_STEP else _UNUSUAL
        early = None if mode is _DISABLED else self.draw_early
        try:
            answer = self._new_results.step(
                actions, are_controls, autoreset, unusual, finals, early
            )
            if len(answer) == 2 and answer[0] & WAITING:
                return self._finish(answer[0]), answer[1]
        except BaseException:
            self.abort_unfinished()
            raise
        return answer

    def step(
        self,
        actions: object,
        are_controls: bool,
        envs: Array | None,
        autoreset: Autoreset,
        buffers: list[Array],
    ) -> int:
        """Return the status. An exception leaves each env whole, or marked as needing a reset.

        Args:
            actions: With a row for each env. Anything but a plain array of floats is declined.
            are_controls: Whether they have been through the engine's `ActionMap`.
            envs: Their numbers, or None for all.
            autoreset: What becomes of an env whose episode ends.
            buffers: From `new_buffers`, to be filled; or none.
        """
        try:
            status = self.episodes.step(actions, are_controls, envs, autoreset, buffers, None)
            return self._finish(status) if status & WAITING else status
        except BaseException:
            self.abort_unfinished()
            raise

    def run(self, start: Callable[[], int]) -> int:
        """As `step`, for another way into `episodes`, which returns the status."""
        try:
            return self._finish(start())
        except BaseException:
            self.abort_unfinished()
            raise

    def end_threads(self) -> None:
        if self._parts.threads > 1:
            _stepper.end_threads()

    def _finals(self) -> list[Array]:
        if not self._final_buffers:
            self._final_buffers = [*itertools.starmap(np.empty, self._layout[NUM_OUTCOMES:])]
        return self._final_buffers

    def _finish(self, status: int) -> int:
        """Do for the waiting envs what only Python can."""
        while status & WAITING:
            for member in self.members:
                _serve_waiting(member, self._phases[member.rows])
            status = self.episodes.resume()
        return status

    def draw_early(self, rows: list[int]) -> None:
        """Draw the next starts of these envs. Other threads may be stepping meanwhile."""
        for row in rows:
            group, env = self._places[row]
            self.members[group].simulator.starts.draw_early([env])

    def abort_unfinished(self) -> None:
        """Mark the envs whose step an exception has cut short as needing a reset."""
        self._clock.abort(np.flatnonzero(self._phases))
        self._phases[:] = 0


def _part_size(engine: Engine) -> int:
    """A GPU draws one part of the envs while the threads step the next."""
    if not engine.observations.on_gpu:
        return engine.num_envs
    return max(-(-engine.num_envs // _PARTS_FOR_A_GPU), _LEAST_PART_ENVS)


def _group(member: Member, num_threads: int) -> _Group:
    engine, simulator, physics, _ = member
    actions = engine.actions
    return _Group(
        task=physics.task,
        has_slot_for_each_env=engine.num_envs <= num_threads,
        low=actions.low.tolist(),
        high=actions.high.tolist(),
        centre=actions.centre.tolist() if actions.needs_scaling else [],
        half_range=actions.half_range.tolist() if actions.needs_scaling else [],
        controls_at=simulator.state.column_of("ctrl"),
        forces_at=simulator.state.column_of("xfrc_applied"),
        frame_skip=min(engine.config.frame_skip, 2**62),
        has_start=simulator.starts.is_drawn if member.starts_early else None,
        start=[Copy.between(*pair) for pair in simulator.starts.pairs()],
        painters=engine.observations.painters(),
        states=engine.observations.state_frames,
        pictures=engine.observations.rings(),
        disturbances=engine.disturbances,
        queues=[stacks.queue.ring for stacks in engine.observations.delayed],
    )


def _serve_waiting(member: Member, phases: Array) -> None:
    """`phases` is a view of those of the member's envs."""
    simulator = member.simulator
    simulator.check_interrupt()
    for phase in (_Phase.DRAW, _Phase.DRAW_FIRST):
        if len(envs := np.flatnonzero(phases == phase)):
            member.engine.observations.draw_newest(envs)
            phases[envs] = phase + 1
    if len(envs := np.flatnonzero(phases == _Phase.DRAW_AHEAD)):
        for stacks in member.engine.observations.delayed:
            stacks.queue.draw_newest(envs)
        phases[envs] = _Phase.DRAW_AHEAD + 1
    for env in np.flatnonzero(phases == _Phase.RESET).tolist():
        simulator.check_interrupt()
        simulator.starts.draw(env)
