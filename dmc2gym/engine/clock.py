"""Where each env is in its episode, and how that episode ended."""

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.sim.simulator import Repeats, Stop

_ENDLESS = 2**62  # control steps; with room in an int64 for those already taken
_ENVS_NAMED = 8  # in an error
_OUTCOME = ("started", "reward", "discount", "terminated", "truncated", "diverged")


class EpisodeClock:
    """Counts control steps, in arrays with an entry for each env. The native engine shares them.

    Attributes:
        started: Whether the env has an episode, running or over.
        running: Whether it is in the middle of one.
        terminated: Whether that episode ended with a discount of 0.
        truncated: Whether it ended in any other way.
        diverged: Whether it ended because the physics blew up.
        reward: Of its latest step.
        discount: Likewise.
        steps: The control steps that the episode has taken.
        lengths: Those after which it times out.
        num_ticks: How often a single env's has ticked, which tells whether a failed call moved it.
    """

    SAVED_NAMES = (*_OUTCOME, "control_steps")

    def __init__(self, num_envs: int, length: int | None) -> None:
        """`length` is an episode's, in control steps, or None if it never ends."""
        self.started = np.zeros(num_envs, bool)
        self.running = np.zeros(num_envs, bool)
        self.terminated = np.zeros(num_envs, bool)
        self.truncated = np.zeros(num_envs, bool)
        self.diverged = np.zeros(num_envs, bool)
        self.reward = np.zeros(num_envs)
        self.discount = np.ones(num_envs)
        self.steps = np.zeros(num_envs, np.int64)
        self.lengths = np.full(num_envs, _capped(length), np.int64)
        self.num_ticks = 0
        self._is_closed = False
        self._was_interrupted = np.zeros(num_envs, bool)

    @property
    def length(self) -> int | None:
        """The longest."""
        longest = int(self.lengths.max())
        return None if longest == _ENDLESS else longest

    def set_length(self, length: int | None, rows: Rows = ALL_ROWS) -> None:
        """Change the length of episodes, the current ones too."""
        self.lengths[rows] = _capped(length)
        self._follow_steps(rows)

    def move_into(self, whole: "EpisodeClock", rows: slice) -> None:
        """From now on be those rows of a mixed batch's clock."""
        for name, values in vars(self).items():
            if isinstance(values, np.ndarray):
                shared = getattr(whole, name)[rows]
                shared[:] = values
                setattr(self, name, shared)

    def is_running(self, row: int = 0) -> bool:
        return self.running.item(row)

    def restart(self, rows: Rows, elapsed: int = 0) -> None:
        """Open an episode in each of `rows`, which has already taken `elapsed` steps."""
        self._clear_outcome(rows)
        self._was_interrupted[rows] = False
        self.started[rows] = True
        self.steps[rows] = elapsed
        self._follow_steps(rows)

    def follow(self, elapsed: int) -> None:
        """Take a step count that the user has assigned, if there is an episode for it."""
        if self.started.all() and not self._is_closed:
            self.restart(ALL_ROWS, elapsed)

    def close(self) -> None:
        """From now on no env counts as running, so that each step stops to check why."""
        self._is_closed = True
        self.running[:] = False

    def abort(self, rows: Rows) -> None:
        """Give up episodes whose state can't be trusted. Only a reset or a restore opens others."""
        self.running[rows] = False
        self.started[rows] = False
        self._was_interrupted[rows] = True
        self._clear_outcome(rows)

    def allowed_steps(self, rows: Rows, frame_skip: Repeats) -> Array:
        """The control steps of the next agent step, which are fewer at an episode's end."""
        return np.minimum(self.lengths[rows] - self.steps[rows], frame_skip)

    def tick(self, rows: Rows, steps: Repeats, stop: Stop | None) -> None:
        """Count an agent step of `steps` control steps, unless `stop` has cut it short."""
        self.steps[rows] += steps if stop is None else stop.steps
        ended = self.steps[rows] >= self.lengths[rows]
        if stop is not None:
            ended |= stop.ended
            self.discount[rows] = stop.discount
            self.diverged[rows] = stop.diverged
        elif not ended.any():
            return
        self.terminated[rows] = ended & (self.discount[rows] == 0)
        self.truncated[rows] = ended & ~self.terminated[rows]
        self.running[rows] = ~ended

    def check_running(self, rows: Rows) -> None:
        self._check(rows, self.running)

    def check_started(self, rows: Rows) -> None:
        self._check(rows, self.started)

    def save(self) -> dict[str, Array]:
        saved = {name: getattr(self, name).copy() for name in _OUTCOME}
        return saved | {"control_steps": self.steps.copy()}

    def load(self, arrays: dict[str, Array]) -> None:
        for name in _OUTCOME:
            getattr(self, name)[:] = arrays[name]
        self._was_interrupted[:] = False
        self.steps[:] = arrays["control_steps"]
        self._follow_steps(ALL_ROWS)

    def _check(self, rows: Rows, is_fit: Array) -> None:
        if is_fit[rows].all():
            return
        unfit = np.arange(len(is_fit))[rows][~is_fit[rows]].tolist()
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

    def _follow_steps(self, rows: Rows) -> None:
        """Episodes that are marked as over stay so, and those now past their length end."""
        may_go_on = self.started[rows] & ~self.terminated[rows]
        self.truncated[rows] |= may_go_on & (self.steps[rows] >= self.lengths[rows])
        self.running[rows] = may_go_on & ~self.truncated[rows] & (not self._is_closed)


def _capped(length: int | None) -> int:
    return min(length or _ENDLESS, _ENDLESS)
