"""An agent step under disturbances, which is taken one control step at a time."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.clock import EpisodeClock
from dmc2gym.engine.disturbing.delayed_stacks import DelayedStacks, ends_within
from dmc2gym.engine.disturbing.disturbances import Disturbances, Push
from dmc2gym.sim.live.single import SingleSimulator
from dmc2gym.sim.simulator import Repeats, Simulator, Stop, repeat, repeat_in_batch

_FORCES = "data/xfrc_applied"
_GOES_ON = Stop(ended=False, discount=1.0, diverged=False)


class DisturbedSteps:
    """Stands between an engine and the `advance` of any simulator.

    Args:
        stacks: Those of the envs' pictures that are delayed.
    """

    def __init__(
        self,
        simulator: Simulator,
        disturbances: Disturbances,
        stacks: Sequence[DelayedStacks],
        clock: EpisodeClock,
        frame_skip: int,
    ) -> None:
        self._simulator = simulator
        self._disturbances = disturbances
        self._stacks = stacks
        self._clock = clock
        self._frame_skip = min(frame_skip, 2**62)
        self._row_numbers = np.arange(simulator.num_envs)

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        """As `Simulator.advance`. The agent's observations then come from `disturbances`."""
        envs = self._row_numbers[rows]
        ended, diverged = np.zeros((2, len(envs)), bool)
        discount = np.ones(len(envs))
        stops = []

        def take_control_step(going: Array, number: int) -> tuple[Array, Array]:
            applied = self._disturbances.act(envs[going], controls[going])
            with _pushing(self._simulator, self._disturbances.pushes(envs[going])):
                earned, stop = self._simulator.advance(applied, envs[going], 1)
            if stop is not None:
                stops.append(stop)
            ended[going], discount[going], diverged[going], _ = stop or _GOES_ON
            sound = going[~diverged[going]]
            if len(sound):
                self._disturbances.record(envs[sound], self._simulator.observe(envs[sound]))
                self._draw_ahead(envs[sound], number, ended[sound])
            return earned, ended[going]

        rewards, steps = repeat_in_batch(take_control_step, np.full(len(envs), repeats))
        return rewards, Stop(ended, discount, diverged, steps) if stops else None

    def _draw_ahead(self, envs: Array, taken: int, ended: Array) -> None:
        """`taken` is the control steps that this agent step has had so far."""
        if not self._stacks:
            return
        shown_after = taken + self._disturbances.observation_delays[envs]
        steps_left = self._clock.lengths[envs] - self._clock.steps[envs]
        ends = ends_within(shown_after, steps_left, self._frame_skip)
        is_due = ends > ends_within(shown_after - 1, steps_left, self._frame_skip)
        is_due |= ended & (ends == 0)  # the step has ended before its own picture was due
        for stacks in self._stacks:
            stacks.lags[envs] = np.maximum(ends - 1, 0)
            if is_due.any():
                stacks.queue.push(envs[is_due])


class SingleDisturbedSteps:
    """`DisturbedSteps` for one env whose pictures aren't delayed, with the extension's arithmetic.

    NumPy takes longer over a few numbers than MuJoCo takes over a step.
    """

    def __init__(self, simulator: SingleSimulator, disturbances: Disturbances) -> None:
        from dmc2gym.sim.compiled import _stepper  # it may be missing

        self._simulator = simulator
        self._disturbances = disturbances  # which keeps alive what the extension points to
        self._commands = disturbances.commands[0]
        self._applied = disturbances.applied[0]
        self._observed = disturbances.observed[0]
        self._native = _stepper.Disturbances(disturbances)
        self._state: Array | None = None

    def advance_one(self, controls: Array, repeats: int) -> tuple[Array | None, float, Stop | None]:
        """As `SingleSimulator.advance_one`, so its state is the true one."""
        self._commands[:] = controls
        reward, stop = repeat(self._take_control_step, repeats)
        return self._state, reward, stop

    def observe_one(self) -> Array:
        """What reaches the agent, until the next call."""
        self._native.observe(0)
        return self._observed

    def _take_control_step(self) -> tuple[float, Stop | None]:
        if pushes := self._native.act(0):
            with _pushing(self._simulator, pushes):
                state, reward, stop = self._simulator.advance_one(self._applied, 1)
        else:
            state, reward, stop = self._simulator.advance_one(self._applied, 1)
        if state is not None:
            self._native.record(0, state)
        self._state = state
        return reward, stop


@contextlib.contextmanager
def _pushing(simulator: Simulator, pushes: list[Push]) -> Iterator[None]:
    """One env at a time, since their models may differ in size. An exception ends the episode."""

    def exchange(env: int, body: int, force: ArrayLike, is_added: bool) -> Array:
        rows = slice(env, env + 1)
        forces = simulator.read(_FORCES, rows)
        before = forces[0, body, :2].copy()
        forces[0, body, :2] = before + force if is_added else force
        simulator.write({_FORCES: forces}, rows, None)
        return before

    undo = [(env, body, exchange(env, body, force, is_added=True)) for env, body, force in pushes]
    yield
    for env, body, before in reversed(undo):
        exchange(env, body, before, is_added=False)
