"""Episodes on a simulator: seeding, frame skip, and what a step gives."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import errors
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation, Rows
from dmc2gym.engine.actions import ActionMap
from dmc2gym.engine.cameras import Cameras
from dmc2gym.engine.clock import EpisodeClock
from dmc2gym.engine.disturbing.disturbances import Disturbances, room_of
from dmc2gym.engine.disturbing.room import Room
from dmc2gym.engine.disturbing.steps import DisturbedSteps
from dmc2gym.engine.observations import Observations
from dmc2gym.engine.thread_guard import ThreadGuard
from dmc2gym.engine.varying import succession
from dmc2gym.engine.varying.succession import Succession
from dmc2gym.engine.varying.varier import IDENTITY, Varier
from dmc2gym.host import resources
from dmc2gym.host.libraries import control
from dmc2gym.options.config import Config
from dmc2gym.sim.simulator import Mover, Simulator


class Step(NamedTuple):
    """What an agent step gave, in new arrays with a row for each env that took it."""

    obs: Observation
    reward: Array
    terminated: Array
    truncated: Array
    discount: Array
    diverged: Array


class Listener(Protocol):
    """Follows episodes as they run, before any autoreset hides their last state."""

    def on_reset(self, rows: list[int]) -> None: ...

    def on_step(self, rows: list[int]) -> None: ...

    def close(self) -> None: ...


class Engine:
    """Runs the envs of a simulator by the options in `config`.

    A reset or a step that an exception cuts short leaves its envs needing a reset.
    An env makes each of its calls under `lock` or through `guard`, so that threads take turns.

    Attributes:
        mover: The simulator, or what stands between it and each step.
    """

    def __init__(
        self, config: Config, simulator: Simulator, num_threads: int | None = None
    ) -> None:
        self.config = config
        self.simulator = simulator
        self.sizes = simulator.sizes
        self.num_envs = simulator.num_envs
        self.actions = ActionMap(config, self.sizes)
        self.clock = EpisodeClock(self.num_envs, config.control_steps(self.sizes.control_timestep))
        self.varier: Varier | Succession | None = None
        if config.variations:
            self.varier = Varier(config, simulator)
        self.cameras = Cameras(config, simulator, num_threads, self.varier)
        self.observations = Observations(config, simulator, self.cameras)
        self.disturbances: Disturbances | None = None
        self.mover: Mover = simulator
        self.make_room(Room.needed_by(config.variations))
        self.listeners: list[Listener] = []
        self.guard = ThreadGuard()
        self.closed = False
        self._row_numbers = np.arange(self.num_envs)

    @property
    def lock(self) -> threading.RLock:
        return self.guard.lock

    @property
    def max_episode_steps(self) -> int | None:
        """In agent steps; None if episodes never end."""
        return self.config.in_agent_steps(self.clock.length)

    @property
    def frames_per_second(self) -> float:
        """Agent steps in a simulated second, as an int where it is a whole number."""
        rate = round(1 / (self.sizes.control_timestep * self.config.frame_skip), 9)
        return int(rate) if rate.is_integer() else rate

    def part_of(self, row: int) -> "Engine":
        """The engine of an env's task, which is another only in a mixed batch."""
        return self

    def seed(self, row: int, seed: int | None) -> None:
        """Restart an env's random streams: the task's, and that of the variations."""
        if self.varier is not None:
            self.varier.seed(row, seed)  # first, since the task may be loaded again
        self.simulator.seed(row, seed)

    def reset(self, rows: Rows, seeds: Sequence[int | None] | None = None) -> None:
        """Start new episodes in `rows`.

        `seeds` has an entry for every env. One whose entry is None goes on with its stream.
        """
        self.check_open()
        numbers = self._row_numbers[rows].tolist()
        try:
            for row in numbers:
                if seeds is not None and seeds[row] is not None:
                    self.seed(row, seeds[row])
            if self.varier is None:
                self.simulator.reset(rows)
            else:
                self.varier.reset(rows, self.simulator.reset)
            if self.disturbances is not None:
                for varier, own_rows in self.varier.split(rows) if self.varier else [(None, rows)]:
                    self.disturbances.restart(own_rows, varier.drawn(own_rows) if varier else [])
            self.cameras.check_textures()
            self.observations.restart(rows)
            self.clock.reward[rows] = 0.0
            self.clock.restart(rows)
        except BaseException:
            self.clock.abort(rows)
            raise
        for listener in self.listeners:
            listener.on_reset(numbers)

    def step(self, controls: Array, rows: Rows) -> Step:
        """Take one agent step with `controls`, which come from `self.actions`."""
        self.advance(controls, rows)
        return self.latest(rows)

    def advance(self, controls: Array, rows: Rows) -> None:
        """`step`, for a caller that asks for the result later."""
        self.check_running(rows)
        try:
            repeats = self.clock.allowed_steps(rows, self.config.frame_skip)
            draws_midway = bool(self.observations.delayed)
            if self.varier is not None and draws_midway:  # looks move before they are drawn
                self.varier.step(rows)
            self.clock.reward[rows], stop = self.mover.advance(controls, rows, repeats)
            self.clock.tick(rows, repeats, stop)
            if self.varier is not None and not draws_midway:
                self.varier.step(rows)
            any_diverged = stop is not None and bool(np.any(stop.diverged))
            # MuJoCo has reset a diverged env by itself, so that env keeps its last observation.
            if len(sound_rows := self._sound(rows)):
                self.observations.push(sound_rows if any_diverged else rows)
        except BaseException:
            self.clock.abort(rows)
            raise
        self._announce_step(rows, any_diverged)

    def latest(self, rows: Rows) -> Step:
        """What the last step or reset of each of `rows` gave."""
        clock = self.clock
        return Step(
            self.observations.read(rows),
            self.clock.reward[rows].copy(),
            clock.terminated[rows].copy(),
            clock.truncated[rows].copy(),
            clock.discount[rows].copy(),
            clock.diverged[rows].copy(),
        )

    def task_infos(self, rows: Rows) -> dict[str, Array]:
        """What the form's `info` gave at the last step or reset of each of `rows`."""
        if not self.sizes.infos:
            return {}
        return self.sizes.split_infos(self.simulator.read("infos", rows))

    def variation_values(self) -> dict[str, Array]:
        """What the envs' episodes drew."""
        self.check_started(ALL_ROWS)
        return {} if self.varier is None else self.varier.values()

    def succession(self) -> Succession:
        """What holds several variations in turn. If it is new, no env follows it before `use`."""
        if isinstance(self.varier, Succession):
            return self.varier
        return Succession(self.config, self.simulator, self.varier)

    def use(self, varier: Varier | Succession | None) -> None:
        if varier is not self.varier:
            self.varier = varier
            self.cameras.follow(varier)

    def make_room(self, room: Room | None) -> None:
        """Let the envs have delays, noise and pushes up to that. No episode under way changes."""
        old = self.disturbances
        if room is None or (old is not None and old.room.covers(room)):
            return
        room = room if old is None else room.with_room_for(old.room)
        new = Disturbances(room, self.simulator, self.actions)
        new.load(self.clock.save() if old is None else old.save())
        try:
            self.disturbances = new
            self.observations.follow(new)
            stacks, frame_skip = self.observations.delayed, self.config.frame_skip
            self.mover = DisturbedSteps(self.simulator, new, stacks, self.clock, frame_skip)
        except BaseException:  # its parts no longer fit each other
            self.closed = True
            self.clock.close()
            raise

    def save(self) -> dict[str, Array]:
        """The arrays of a snapshot."""
        self.check_open()
        return {
            **self.clock.save(),
            **self.observations.save(),
            **({} if self.varier is None else self.varier.save()),
            **({} if self.disturbances is None else self.disturbances.save()),
            **self.simulator.save(),
        }

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        """Refuse a snapshot's arrays if they don't fit. Else return what takes them up."""
        for name in EpisodeClock.SAVED_NAMES:
            snapshot.require(arrays, name, ())
        load_variations = self._prepare_to_load_variations(arrays)
        room = room_of(arrays, self.simulator)
        if room is not None:
            room.check_fits(self.config, self.sizes, self.num_envs)
        load_simulator = self.simulator.prepare_to_load(arrays)

        def take_up() -> None:
            self.make_room(room)
            load_variations()
            load_simulator()
            if self.disturbances is not None:
                self.disturbances.load(arrays)
            self.cameras.check_textures()
            self.observations.load(arrays)
            self.clock.load(arrays)

        return take_up

    def announce_restore(self) -> None:
        """To a listener, restored episodes are new ones."""
        for listener in self.listeners:
            listener.on_reset(np.flatnonzero(self.clock.started).tolist())

    def check_open(self) -> None:
        if self.closed:
            raise ValueError("This env is closed. Make a new one.")

    def check_running(self, rows: Rows) -> None:
        self.check_open()
        self.clock.check_running(rows)

    def check_started(self, rows: Rows) -> None:
        self.check_open()
        self.clock.check_started(rows)

    def close(self) -> None:
        """Each part may be closed twice, so a second call finishes what Ctrl-C has cut short."""
        self.clock.close()
        self.closed = True
        with contextlib.ExitStack() as even_if_one_fails:  # runs these from the last to the first
            even_if_one_fails.callback(resources.release_free_memory)
            even_if_one_fails.callback(self.simulator.close)
            even_if_one_fails.callback(self.cameras.close)
            even_if_one_fails.callback(self.observations.close)
            for listener in self.listeners:
                even_if_one_fails.callback(listener.close)

    def _prepare_to_load_variations(self, arrays: dict[str, Array]) -> Callable[[], None]:
        """A snapshot from before any were set brings back those that the envs were made with."""
        varier = self.varier
        if succession.is_in(arrays):
            varier = self.succession()
        elif isinstance(varier, Succession):
            varier = varier.first
        if varier is None and IDENTITY in arrays:
            raise ValueError(
                "This snapshot has variations, and the env has none. Make the env with the same."
            )
        load = None if varier is None else varier.prepare_to_load(arrays)

        def take_up() -> None:
            if load is not None:
                load()
            self.use(varier)

        return take_up

    def _sound(self, rows: Rows) -> Array:
        return self._row_numbers[rows][~self.clock.diverged[rows]]

    def _announce_step(self, rows: Rows, any_diverged: bool) -> None:
        for listener in self.listeners:
            listener.on_step(self._sound(rows).tolist())
        if any_diverged:
            self._report_divergence(self._row_numbers[rows][self.clock.diverged[rows]].tolist())

    def _report_divergence(self, diverged: list[int]) -> None:
        which = "" if self.num_envs == 1 else f" in envs {diverged}"
        message = f"The physics of {self.config.name} diverged{which}, which ends the episode."
        if self.config.on_divergence == "raise":
            raise control.PhysicsError(f"{message} Call reset(), or use on_divergence='truncate'.")
        errors.warn(message, RuntimeWarning)
