"""Episodes on a simulator: seeding, frame skip, and how an episode ends."""

import math
import warnings
from collections.abc import Sequence
from typing import Protocol

import gymnasium
import numpy as np

from dmc2gym.common import checks
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.engine.actions import ActionMap
from dmc2gym.engine.history import History
from dmc2gym.engine.observations import Observations
from dmc2gym.host import resources
from dmc2gym.host.libraries import control
from dmc2gym.options.config import Config
from dmc2gym.rendering import choice
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.view import Renderer, View
from dmc2gym.sim.simulator import Simulator, Stop

_ENDLESS = np.iinfo(np.int64).max


class Listener(Protocol):
    """Follows episodes as they run, before any autoreset hides their last state."""

    def on_reset(self, rows: list[int]) -> None: ...

    def on_step(self, rows: list[int]) -> None: ...

    def close(self) -> None: ...


class Engine:
    """Runs a simulator's envs. Faces read each row's latest results from its public arrays."""

    is_single = False

    def __init__(
        self, config: Config, simulator: Simulator, num_threads: int | None = None
    ) -> None:
        self.config, self.simulator, self.info = config, simulator, simulator.info
        self.info.check_camera(config.camera_id, config.has_pixels)
        self._observed_view = None
        if config.has_pixels:
            self._observed_view = self.view()._replace(planar=config.channels_first)
        self.actions = ActionMap(config, self.info)
        self.observations = Observations(config, simulator)
        self.listeners: list[Listener] = []
        self.closed = False

        self.seconds_per_step = self.info.control_timestep * config.frame_skip
        rate = round(1 / self.seconds_per_step, 9)
        self.frames_per_second = int(rate) if rate.is_integer() else rate
        self._control_steps = _capped(config.control_steps(self.info.control_timestep))

        num_envs = simulator.num_envs
        self.row_numbers = np.arange(num_envs)
        self.reward, self.discount = np.zeros(num_envs), np.ones(num_envs)
        self.terminated, self.truncated, self.diverged = np.zeros((3, num_envs), bool)
        self.started = np.zeros(num_envs, bool)
        self.steps_left = np.zeros(num_envs, np.int64)  # control steps; 0 outside an episode
        self._final_steps = np.zeros(num_envs, np.int64)  # the lengths of episodes that have ended
        self.num_running = 0
        # No episode times out sooner, so `steps_left` need not be searched at each step.
        self._steps_to_first_end = 0
        self._num_threads, self._use_gl = num_threads, choice.wants_gl(config)
        self._renderer: Renderer | None = None
        if config.has_pixels or config.renderer == "builtin":
            self._open_renderer()  # so that a missing one is reported now

    def reset(self, rows: Rows, seeds: Sequence[int | None] | None = None) -> None:
        """Start new episodes. A row whose entry in `seeds` is None goes on with its stream."""
        self.check_open()
        self._set_steps_left(rows, 0)  # until the reset has succeeded
        if seeds is not None:
            for row in self._list(rows):
                if seeds[row] is not None:
                    self.simulator.seed(row, seeds[row])
        self.simulator.reset(rows)
        self.observe_anew(rows)
        self.reward[rows], self.started[rows] = 0.0, True
        self.rewind(rows, 0)
        self.announce_reset(rows)

    def observe_anew(self, rows: Rows) -> None:
        self.observations.update(rows, History.restart, self._observed_frames(rows))

    def announce_reset(self, rows: Rows) -> None:
        for listener in self.listeners:
            listener.on_reset(self._list(rows))

    def rewind(self, rows: Rows, control_steps: int) -> None:
        """Set the clock of started episodes, and reopen those that had ended."""
        self.terminated[rows] = self.truncated[rows] = self.diverged[rows] = False
        self.discount[rows] = 1.0
        self.set_clock(rows, control_steps)

    def set_clock(self, rows: Rows, control_steps: int | Array) -> None:
        """Episodes that are marked as ended stay so, and those now past their length end."""
        self._final_steps[rows] = control_steps
        left = self._control_steps - self._final_steps[rows]
        self.truncated[rows] |= self.started[rows] & ~self.terminated[rows] & (left <= 0)
        running = self.started[rows] & ~self.terminated[rows] & ~self.truncated[rows]
        self._set_steps_left(rows, left * running)

    @property
    def max_episode_steps(self) -> int | None:
        """In agent steps; None if episodes never end."""
        if self._control_steps == _ENDLESS:
            return None
        return math.ceil(self._control_steps / self.config.frame_skip)

    def set_length(self, control_steps: int) -> None:
        """Change the length of episodes, the current ones too."""
        elapsed = self.elapsed_control_steps()
        self._control_steps = _capped(control_steps)
        self.set_clock(ALL_ROWS, elapsed)

    def elapsed_control_steps(self) -> Array:
        running = self.steps_left > 0
        return np.where(running, self._control_steps - self.steps_left, self._final_steps)

    def step(self, controls: Array, rows: Rows) -> None:
        """Take one agent step with `controls`, which come from `self.actions`."""
        if self.num_running < len(self.steps_left):
            self.check_running(rows)
        advance, reward, steps_left = self.simulator.advance, self.reward, self.steps_left
        reward[rows] = 0.0
        active, any_ended = rows, False
        for _ in range(self.config.frame_skip):
            gained, stop = advance(controls, active)
            reward[active] += gained
            steps_left[active] -= 1
            self._steps_to_first_end -= 1
            if stop is not None or not self._steps_to_first_end:
                going_on, any_ended = self._end_episodes(active, stop), True
                if not going_on.any():
                    break
                if not going_on.all():
                    active, controls = self.row_numbers[active][going_on], controls[going_on]

        if any_ended and self.diverged[rows].any():
            self._finish_diverged_step(rows)
        else:
            self._finish_step(rows)

    @property
    def renderer_name(self) -> str:
        """What "auto" has come to."""
        return "gl" if self._use_gl or isinstance(self._renderer, GLRenderer) else "builtin"

    @property
    def pixel_source(self) -> str:
        return f"camera {self.config.camera_id},{self.renderer_name}"

    def check_open(self) -> None:
        if self.closed:
            raise ValueError("This env is closed. Make a new one.")

    def check_running(self, rows: Rows) -> None:
        self.check_open()
        idle = [row for row in self._list(rows) if not self.steps_left[row]]
        if idle:
            which = "" if len(self.steps_left) == 1 else f"in envs {idle[:8]} "
            state = "is over" if self.started[idle[0]] else "has not started"
            raise ResetNeededError.because_episode(which + state)

    def check_started(self, rows: Rows) -> None:
        self.check_open()
        if not self.started[rows].all():
            raise ResetNeededError.because_episode()

    def can_render(self) -> bool:
        """Whether there is a `render_mode`. If not, warn, as Gymnasium's envs do."""
        if self.config.render_mode is None:
            gymnasium.logger.warn(
                "render() needs a render_mode, such as 'rgb_array', given to make."
            )
        return self.config.render_mode is not None

    def view(
        self,
        height: int | None = None,
        width: int | None = None,
        camera_id: int | str | None = None,
        mode: str = "rgb_array",
    ) -> View:
        """Check a request for a picture. What it leaves out is as in the observations."""
        config = self.config
        return View(
            config.height if height is None else checks.side("height", height),
            config.width if width is None else checks.side("width", width),
            self.info.camera_index(config.camera_id if camera_id is None else camera_id),
            mode,
        )

    def render(self, rows: Rows, view: View) -> Array:
        self.check_open()
        frames = self._open_renderer().render(self.simulator, self._list(rows), view)
        return frames[0] if isinstance(rows, int) else frames

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        self._set_steps_left(self.row_numbers, 0)
        try:
            while self.listeners:
                self.listeners.pop().close()
        finally:
            if self._renderer is not None:
                self._renderer.close()
            self.simulator.close()
            resources.release_free_memory()

    def _open_renderer(self) -> Renderer:
        if self._renderer is None:
            self._renderer = choice.make_renderer(self.config, self._use_gl, self._num_threads)
        return self._renderer

    def _end_episodes(self, rows: Rows, stop: Stop | None) -> Array:
        """Record why episodes among `rows` have ended, and return which of them go on."""
        ended = self.steps_left[rows] == 0
        if stop is not None:
            ended = ended | stop.ended
            self.discount[rows], self.diverged[rows] = stop.discount, stop.diverged
        self.terminated[rows] = ended & (self.discount[rows] == 0)
        self.truncated[rows] = ended & ~self.terminated[rows]
        self._final_steps[rows] = self._control_steps - self.steps_left[rows]
        self._set_steps_left(rows, self.steps_left[rows] * ~ended)
        return ~ended

    def _finish_step(self, rows: Rows) -> None:
        self.observations.update(rows, History.push, self._observed_frames(rows))
        for listener in self.listeners:
            listener.on_step(self._list(rows))

    def _finish_diverged_step(self, rows: Rows) -> None:
        """MuJoCo has reset the diverged rows by itself, so they keep their last observation."""
        stepped = np.atleast_1d(self.row_numbers[rows])
        diverged = self.diverged[stepped]
        if not diverged.all():
            self._finish_step(stepped[~diverged])
        which = "" if len(self.steps_left) == 1 else f" in envs {stepped[diverged].tolist()}"
        message = f"The physics of {self.config.name} diverged{which}, which ends the episode."
        if self.config.on_divergence == "raise":
            raise control.PhysicsError(f"{message} Call reset(), or use on_divergence='truncate'.")
        warnings.warn(message, RuntimeWarning, stacklevel=4)

    def _set_steps_left(self, rows: Rows, steps: int | Array) -> None:
        self.steps_left[rows] = np.maximum(steps, 0)
        running = self.steps_left[self.steps_left > 0]
        self.num_running, self._steps_to_first_end = (
            len(running),
            int(running.min(initial=_ENDLESS)),
        )

    def _observed_frames(self, rows: Rows) -> Array | None:
        return None if self._observed_view is None else self.render(rows, self._observed_view)

    def _list(self, rows: Rows) -> list[int]:
        return [rows] if isinstance(rows, int) else self.row_numbers[rows].tolist()


def _capped(control_steps: int | None) -> int:
    return min(control_steps or _ENDLESS, _ENDLESS)
