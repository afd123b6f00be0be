"""Where each env is in its episode, and how that episode ended."""

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.sim.simulator import Repeats, Stop

_ENDLESS = 2**62  # control steps; with room in an int64 for those already taken
_ENVS_NAMED = 8  # in an error
_OUTCOME = ("started", "discount", "terminated", "truncated", "diverged")


class EpisodeClock:
    """Counts control steps. Others read its arrays, which have an entry for each env.

    Attributes:
        started: Whether the env has an episode, running or over.
        terminated: Whether that episode ended with a discount of 0.
        truncated: Whether it ended in any other way.
        diverged: Whether it ended because the physics blew up.
        discount: Of its latest step.
        num_running: How many envs are in the middle of an episode.
        num_ticks: How often it has ticked, which tells whether a failed call has moved any env.
    """

    SAVED_NAMES = (*_OUTCOME, "control_steps")

    def __init__(self, num_envs: int, length: int | None) -> None:
        """`length` is an episode's, in control steps, or None if it never ends."""
        self.started = np.zeros(num_envs, bool)
        self.terminated = np.zeros(num_envs, bool)
        self.truncated = np.zeros(num_envs, bool)
        self.diverged = np.zeros(num_envs, bool)
        self.discount = np.ones(num_envs)
        self.num_running = 0
        self.num_ticks = 0
        self._is_closed = False
        self._length = _capped(length)
        self._running = np.zeros(num_envs, bool)
        # A step of all envs moves `_now` alone, which spares it any work on arrays.
        self._now = 0
        self._ends_at = np.zeros(num_envs, np.int64)  # what `_now` will be as an episode times out
        self._final_steps = np.zeros(num_envs, np.int64)  # the lengths of episodes that are over
        self._was_interrupted = np.zeros(num_envs, bool)
        # No episode times out sooner, so `_ends_at` need not be searched at each step.
        self._steps_to_first_end = _ENDLESS

    @property
    def length(self) -> int | None:
        return None if self._length == _ENDLESS else self._length

    def set_length(self, length: int | None) -> None:
        """Change the length of episodes, the current ones too."""
        elapsed = self.elapsed()
        self._length = _capped(length)
        self._set_elapsed(ALL_ROWS, elapsed)

    def elapsed(self) -> Array:
        """The control steps that each env's episode has taken."""
        return np.where(self._running, self._length - self._steps_left(ALL_ROWS), self._final_steps)

    def is_running(self, row: int) -> bool:
        return bool(self._running[row])

    def restart(self, rows: Rows, elapsed: int = 0) -> None:
        """Open an episode in each of `rows`, which has already taken `elapsed` steps."""
        self._clear_outcome(rows)
        self._was_interrupted[rows] = False
        self.started[rows] = True
        self._set_elapsed(rows, elapsed)

    def follow(self, elapsed: int) -> None:
        """Take a step count that the user has assigned, if there is an episode for it."""
        if self.started.all() and not self._is_closed:
            self.restart(ALL_ROWS, elapsed)

    def close(self) -> None:
        """From now on no env counts as running, so that each step stops to check why."""
        self._is_closed = True
        self.num_running = 0

    def abort(self, rows: Rows) -> None:
        """Give up episodes whose state can't be trusted. Only a reset or a restore opens others."""
        self._set_steps_left(rows, 0)
        self.started[rows] = False
        self._was_interrupted[rows] = True
        self._clear_outcome(rows)

    def allowed_steps(self, rows: Rows, frame_skip: int) -> Repeats:
        """The control steps of the next agent step, which are fewer at an episode's end."""
        if frame_skip <= self._steps_to_first_end:
            return frame_skip
        return np.minimum(self._steps_left(rows), frame_skip)

    def allowed_steps_of_one(self, frame_skip: int) -> int:
        """`allowed_steps` for the clock of a single env."""
        return frame_skip if frame_skip < self._steps_to_first_end else self._steps_to_first_end

    def tick(self, rows: Rows, steps: Repeats, stop: Stop | None) -> None:
        """Count an agent step of `steps` control steps, unless `stop` has cut it short."""
        self.num_ticks += 1
        if stop is None and isinstance(steps, int) and steps < self._steps_to_first_end:
            self._steps_to_first_end -= steps
            if rows is ALL_ROWS:
                self._now += steps
            else:
                self._ends_at[rows] -= steps
        else:
            self._ends_at[rows] -= steps if stop is None else stop.steps
            self._end_episodes(rows, stop)

    def check_running(self, rows: Rows) -> None:
        self._check(rows, self._running)

    def check_started(self, rows: Rows) -> None:
        self._check(rows, self.started)

    def save(self) -> dict[str, Array]:
        saved = {name: getattr(self, name).copy() for name in _OUTCOME}
        return saved | {"control_steps": self.elapsed()}

    def load(self, arrays: dict[str, Array]) -> None:
        for name in _OUTCOME:
            getattr(self, name)[:] = arrays[name]
        self._was_interrupted[:] = False
        self._set_elapsed(ALL_ROWS, arrays["control_steps"])

    def _check(self, rows: Rows, is_fit: Array) -> None:
        numbers = np.arange(len(is_fit))[rows]
        unfit = numbers[~is_fit[rows]].tolist()
        if not unfit:
            return
        if self._was_interrupted[unfit[0]]:
            state = "was interrupted in the middle of a call"
        elif self.started[unfit[0]]:
            state = "is over"
        else:
            state = "has not started"
        which = "" if len(is_fit) == 1 else f"in envs {unfit[:_ENVS_NAMED]} "
        raise ResetNeededError.because_episode(which + state)

    def _clear_outcome(self, rows: Rows) -> None:
        self.terminated[rows] = False
        self.truncated[rows] = False
        self.diverged[rows] = False
        self.discount[rows] = 1.0

    def _set_elapsed(self, rows: Rows, elapsed: int | Array) -> None:
        """Episodes that are marked as over stay so, and those now past their length end."""
        self._final_steps[rows] = elapsed
        steps_left = self._length - self._final_steps[rows]
        may_go_on = self.started[rows] & ~self.terminated[rows]
        self.truncated[rows] |= may_go_on & (steps_left <= 0)
        running = may_go_on & ~self.truncated[rows]
        self._set_steps_left(rows, steps_left * running)

    def _end_episodes(self, rows: Rows, stop: Stop | None) -> None:
        """Record which episodes among `rows` have ended, and why."""
        steps_left = self._steps_left(rows)
        ended = steps_left == 0
        if stop is not None:
            ended = ended | stop.ended
            self.discount[rows] = stop.discount
            self.diverged[rows] = stop.diverged
        self.terminated[rows] = ended & (self.discount[rows] == 0)
        self.truncated[rows] = ended & ~self.terminated[rows]
        self._final_steps[rows] = self._length - steps_left
        self._set_steps_left(rows, steps_left * ~ended)

    def _steps_left(self, rows: Rows) -> Array:
        """It means nothing outside an episode."""
        return self._ends_at[rows] - self._now

    def _set_steps_left(self, rows: Rows, steps: int | Array) -> None:
        self._ends_at[rows] = self._now + steps
        self._running[rows] = steps > 0
        of_running = self._ends_at[self._running] - self._now
        self.num_running = 0 if self._is_closed else len(of_running)
        self._steps_to_first_end = int(of_running.min(initial=_ENDLESS))


def _capped(length: int | None) -> int:
    return min(length or _ENDLESS, _ENDLESS)
