"""The engine of a single env, which works on numbers where the general one works on arrays."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common import checks, seeds
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation
from dmc2gym.engine.disturbing.steps import SingleDisturbedSteps
from dmc2gym.engine.engine import Engine
from dmc2gym.engine.live_view import LiveView
from dmc2gym.engine.memory import check_memory
from dmc2gym.host import gl_backend
from dmc2gym.host.libraries import Environment
from dmc2gym.options.config import RENDER_MODES, Config
from dmc2gym.sim.compiled import choice
from dmc2gym.sim.live.single import SingleSimulator

# The fields of a `Step`, for one env. A plain tuple is several times quicker to build.
SingleStep: TypeAlias = tuple[Observation, float, bool, bool, float, bool]


class SingleEngine(Engine):
    """Runs `env`, or else the task that `config` names."""

    simulator: SingleSimulator

    def __init__(self, config: Config, env: Environment | None = None) -> None:
        simulator = SingleSimulator(config, env)
        check_memory(config, simulator.sizes, num_envs=1)
        super().__init__(config, simulator)
        self._sound_state = np.zeros(0)  # the latest from before any divergence
        simulator.on_step_count_written = self.clock.follow
        simulator.on_step_limit_written = self.clock.set_length
        self._left_generator: tuple[object, bytes] | None = None
        self._live_view: LiveView | None = None
        self._leave_generator()
        if config.render_mode == "human":
            self._live_view = LiveView(self)
            self.listeners.append(self._live_view)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no window."""
        listeners = [listener for listener in self.listeners if listener is not self._live_view]
        state = vars(self) | {"_live_view": None, "listeners": listeners}
        state.pop("_disturbed", None)  # which points into the arrays of this one
        return state

    def seed(self, row: int, seed: int | None) -> None:
        if self.simulator.task.reloads_for_seed and self.clock.started.item():
            self.clock.abort(ALL_ROWS)  # the episode goes with the model that it runs on
        if self.simulator.task.reloads_for_seed and self.varier is not None:
            self.varier.take_back(ALL_ROWS)  # or its draw would be kept, as the user's edits are
        super().seed(row, seed)
        self._leave_generator()

    def reset_one(self, seed: object) -> Observation:
        """Start an episode, with a seed as the user gave it, and return its observation."""
        seed = checks.seed(seed)
        self._follow_generator()
        self.reset(ALL_ROWS, [seed])
        self._leave_generator()
        self._sound_state = self.simulator.observe_one()
        return self.observations.read_one()

    def step_one(self, action: ArrayLike, is_raw: bool = False) -> SingleStep:
        """`Engine.step` without the batch axis, on an action as the user gave it.

        A raw action goes to the actuators unchecked and unclipped, as in dm_control.
        """
        controls = np.asarray(action) if is_raw else self.actions.to_controls(action)
        clock = self.clock
        simulator = self.simulator
        simulator.notice_patches()  # among them dm_control's step count, which sets the clock
        if not clock.running.item():
            self.check_running(ALL_ROWS)
        disturbed = None
        if self.disturbances is not None and (disturbed := self._disturbed) is None:
            return self._step_as_a_batch(controls)
        try:
            elapsed = clock.steps.item()
            steps_left = clock.lengths.item() - elapsed
            frame_skip = self.config.frame_skip
            repeats = frame_skip if frame_skip < steps_left else steps_left
            state, reward, stop = (disturbed or simulator).advance_one(controls, repeats)
            clock.num_ticks += 1
            clock.reward[0] = reward
            goes_on = stop is None and repeats < steps_left
            if goes_on:  # the usual tick, several times quicker on numbers
                clock.steps[0] = elapsed + repeats
            else:
                clock.tick(ALL_ROWS, repeats, stop)
            if self.varier is not None:
                self.varier.step(ALL_ROWS)
            if state is not None:
                self._sound_state = state
                self.observations.push_one(state if disturbed is None else disturbed.observe_one())
        except BaseException:
            clock.abort(ALL_ROWS)
            raise

        if state is None:
            self._report_divergence([0])
        else:
            for listener in self.listeners:
                listener.on_step([0])
        if goes_on:
            return self.observations.read_one(), reward, False, False, 1.0, False
        return self.latest_one()

    def latest_one(self) -> SingleStep:
        """What the last step or reset gave."""
        clock = self.clock
        return (
            self.observations.read_one(),
            clock.reward.item(),
            clock.terminated.item(),
            clock.truncated.item(),
            clock.discount.item(),
            clock.diverged.item(),
        )

    def task_infos_one(self) -> dict[str, Any]:
        """`task_infos` without the batch axis, and with Python's own numbers for scalars."""
        infos = self.task_infos(ALL_ROWS).items()
        return {name: rows[0] if rows.ndim > 1 else rows.item() for name, rows in infos}

    def state(self) -> Array:
        """The flat state observation. After a divergence, that is the last sound one."""
        state = self._sound_state if self.clock.diverged.item() else self.simulator.observe_one()
        return state.astype(self.config.float_type)

    def variation_values(self) -> dict[str, Array]:
        """Without the batch axis."""
        return {name: rows[0] for name, rows in super().variation_values().items()}

    def rewind(self, control_steps: int) -> None:
        """Set the clock of the episode, and open it again if it was over."""
        self.check_started(ALL_ROWS)
        self.simulator.set_step_count(control_steps)
        self.clock.restart(ALL_ROWS, elapsed=control_steps)

    def save(self) -> dict[str, Array]:
        self.simulator.notice_patches()
        self._follow_generator()
        arrays = super().save()
        if self.clock.diverged.item():
            arrays["observation"] = np.array([self._sound_state], np.float64)
        return arrays

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        load_engine = super().prepare_to_load(arrays)

        def take_up() -> None:
            load_engine()
            self._leave_generator()
            self._sound_state = arrays["observation"][0]

        return take_up

    def picture(
        self,
        mode: str | None,
        height: int | None = None,
        width: int | None = None,
        camera_id: int | str | None = None,
    ) -> Array | None:
        """Render in one of `RENDER_MODES`. What is left out is as in the observations."""
        mode = checks.choice("render mode", mode, RENDER_MODES)
        view = self.cameras.view(height, width, camera_id, mode)
        self.check_open()
        if mode != "human":
            return self.cameras.render(ALL_ROWS, view)[0]
        if self._live_view not in self.listeners:  # else each step has shown itself already
            self._live_view = self._live_view or LiveView(self)
            self._live_view.show(view.camera)
        return None

    def metadata(self) -> dict[str, Any]:
        """Gymnasium's `metadata`."""
        modes = [mode for mode in RENDER_MODES if mode != "human" or gl_backend.has_display()]
        return {"render_modes": modes, "render_fps": self.frames_per_second}

    def close(self) -> None:
        if self._live_view is not None:
            self._live_view.close()
        super().close()

    @functools.cached_property
    def _disturbed(self) -> SingleDisturbedSteps | None:
        """The short path under disturbances, where there is one."""
        has_choices = self.sizes.num_choices is not None
        if self.disturbances is None or self.observations.delayed or has_choices:
            return None
        return (
            SingleDisturbedSteps(self.simulator, self.disturbances) if choice.has_engine() else None
        )

    def _step_as_a_batch(self, controls: Array) -> SingleStep:
        if self.sizes.num_choices is None:  # dm_control spreads a raw action over the actuators
            controls = np.broadcast_to(controls, self.actions.size)
        self.clock.num_ticks += 1
        self.advance(controls[None], ALL_ROWS)
        if not self.clock.diverged.item():
            self._sound_state = self.simulator.observe_one()
        return self.latest_one()

    def _follow_generator(self) -> None:
        """A generator that the user has replaced or reseeded seeds the variations too."""
        generator = self.simulator.generator
        if self.varier is None or generator is None or self._left_generator is None:
            return
        left, left_state = self._left_generator
        seed = seeds.seed_of(generator)
        if generator is not left or (seed is not None and seeds.state_of(generator) != left_state):
            self.varier.seed(0, seeds.state_of(generator) if seed is None else seed)
            self._leave_generator()

    def _leave_generator(self) -> None:
        generator = self.simulator.generator
        if self.varier is not None and generator is not None:
            self._left_generator = (generator, seeds.state_of(generator))
