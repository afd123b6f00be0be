"""A simulator whose envs follow recorded motions."""

import contextlib
from typing import NamedTuple

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import field_names
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim.batch.simulator import BatchSimulator
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.motion import edits, forces, reset_values
from dmc2gym.sim.motion.bodies import Body
from dmc2gym.sim.motion.reset_values import ResetValues
from dmc2gym.sim.simulator import Arrival, Mover, Repeats, Stop, VectorSimulator

# Of a simulated state from the recorded one. Rounding stays far below it within one agent step.
_TOLERANCE = 1e-4
_NO_CONTACTS = mujoco.mjtDisableBit.mjDSBL_CONTACT.value


class Motions(NamedTuple):
    """A recorded episode for each env.

    Attributes:
        states: Of shape `(num_envs, steps + 1, state_size)`, padded to the longest.
        broken_off_at: The step at which each one terminated or diverged, from 1, or else 0.
    """

    states: Array
    reset_values: list[ResetValues]
    broken_off_at: Array


class Needs(NamedTuple):
    """What a playback has to compute.

    Attributes:
        rewards: The task's rewards and terminations.
        state_observations: The task's own observations. Frames need only the states.
        every_step: Whether to simulate even where the states would do, and so check the dynamics.
        frame_skip: The control steps between two recorded states.
    """

    rewards: bool
    state_observations: bool
    every_step: bool
    frame_skip: int


class Playback:
    """Stands in for `simulator`, whose envs are reset once and then advance in step.

    Where a state decides all that is needed, the envs jump from each state to the next. Otherwise
    each agent step is simulated from its recorded start, so that no error can grow.

    Args:
        mover: What takes the steps that are simulated.
        body: That of the simulator's task.
        source: That of the recorded task, if it is another. The goals are then drawn anew.

    Attributes:
        states: The recorded ones, but for the last of an episode that the task has ended sooner.
        reset_values: Those under which each episode is played, once it is reset.
        num_strays: How many simulated steps have missed their recorded end.
    """

    def __init__(
        self,
        simulator: VectorSimulator,
        mover: Mover,
        motions: Motions,
        needs: Needs,
        body: Body,
        source: Body | None,
    ) -> None:
        self._simulator = simulator
        self._mover = mover
        self.states = motions.states
        parts = [edits.split(stored) for stored in motions.reset_values]
        self.reset_values = [at_reset for at_reset, _ in parts]
        self._edits = [by_step for _, by_step in parts]
        self._edited_steps = {step for by_step in self._edits for step in by_step}
        self.num_strays = 0
        self._broken_off_at = motions.broken_off_at
        self._needs = needs
        self._body = body
        self._source = source
        self._jumper: BatchSimulator | None = None
        self._row_numbers = np.arange(simulator.num_envs)
        self._step = 0

    def __getattr__(self, name: str) -> object:
        return getattr(self._simulator, name)

    @property
    def needs_exact_steps(self) -> bool:
        """Whether a result would be wrong after a stray step, though its state is put right."""
        needs = self._needs
        if needs.every_step or (needs.rewards and needs.frame_skip > 1):
            return True
        if self._simulator.is_batched:
            return self._jumper is None
        senses_forces = model_fields.force_sensors(self._body.model).any()
        return bool(senses_forces) and (needs.rewards or needs.state_observations)

    def reset(self, rows: Rows) -> None:
        self._simulator.reset(rows)
        if self._source is None:
            self._make_parameters_own()
        all_drawn = self._simulator.read_own(ALL_ROWS)
        self.reset_values = [
            reset_values.merge(recorded, drawn, self._body, self._source)
            for recorded, drawn in zip(self.reset_values, all_drawn, strict=True)
        ]
        self._put(self.reset_values, self.states[:, 0], Arrival.AS_BY_A_RESET)
        # Read again, since MuJoCo may have derived constants from them.
        self.reset_values = self._simulator.read_own(ALL_ROWS)
        simulator = self._simulator
        if isinstance(simulator, BatchSimulator) and _can_jump(simulator, self._needs):
            self._jumper = simulator
            flags = simulator.read("model/opt.disableflags", ALL_ROWS)
            simulator.write({"model/opt.disableflags": flags | _NO_CONTACTS}, ALL_ROWS, None)

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        """The rewards mean nothing unless they are among the needs."""
        if self._step in self._edited_steps:
            self._repeat_edits()
        self._step += 1
        if self._jumper is None:
            return self._simulate(controls, rows, repeats)

        seconds = repeats * self._jumper.sizes.control_timestep
        arrival = {
            "state": self.states[rows, self._step],
            "data/ctrl": controls,
            "data/time": self._jumper.read("data/time", rows) + seconds,
        }
        rewards, stop = self._jumper.jump(rows, arrival)
        return rewards, stop if self._needs.rewards else None

    def _make_parameters_own(self) -> None:
        """The envs share a task's parameter until it is written, as it was in these episodes."""
        simulator = self._simulator
        all_edits = [edit for by_step in self._edits for edit in by_step.values()]
        recorded = {key for each in (*self.reset_values, *all_edits) for key in each}
        for key in sorted(recorded - simulator.read_own(slice(0, 1))[0].keys()):
            if key.startswith("task/"):
                # Live envs record every number, even one that this task lacks or can't set.
                with contextlib.suppress(ValueError):
                    simulator.write({key: simulator.read(key, ALL_ROWS)}, ALL_ROWS, None)

    def _repeat_edits(self) -> None:
        """Set what the user had set before this step."""
        all_values = self._simulator.read_own(ALL_ROWS)
        states = self._simulator.read("state", ALL_ROWS)
        for row, (values, by_step) in enumerate(zip(all_values, self._edits, strict=True)):
            recorded = by_step.get(self._step, {})
            edit = {key: value for key, value in recorded.items() if key != edits.STATE}
            present = {key: values[key] for key in edit.keys() & values.keys()}
            edit = reset_values.merge(edit, present, self._body, self._source)
            values.update(edit)
            if edits.STATE in recorded:
                states[row] = edit[edits.STATE] = recorded[edits.STATE]
            self.reset_values[row] |= edits.at_step(self._step, edit)
        self._put(all_values, states, Arrival.AS_BY_A_STEP)

    def _put(self, values: list[ResetValues], states: Array, arrival: Arrival) -> None:
        """Give the envs these values and states, where they have others."""
        simulator = self._simulator
        loaded = self._body.model
        wanted = reset_values.stack(values, loaded) | {"state": states}
        present = reset_values.stack(simulator.read_own(ALL_ROWS), loaded)
        present["state"] = simulator.read("state", ALL_ROWS)
        if simulator.rebuilds_models:
            _check_starts_at(simulator.task.name, present["state"], states)
            return
        changes = _differing(wanted, present)
        for name in snapshot.section(changes, "model"):
            if simulator.is_batched and not field_names.can_differ_by_env(name):
                raise reset_values.no_place_for(f"model/{name}")
        if snapshot.section(changes, "const"):
            inputs = snapshot.as_section("model", snapshot.section(wanted, "const"))
            simulator.write(inputs, ALL_ROWS, Arrival.AS_BY_A_STEP, set_const=True)
            changes = _differing(wanted, present | inputs)
        if changes:
            changes = {key: each for key, each in changes.items() if not key.startswith("const/")}
            simulator.write(changes, ALL_ROWS, arrival)

    def _simulate(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        numbers = self._row_numbers[rows]
        rewards, stop = self._mover.advance(controls, rows, repeats)
        reached = self._simulator.read("state", rows)
        if stop is None or not self._needs.rewards:
            stop = None
        else:
            # The record says where an episode diverged, so only the task's endings are passed on.
            ended = np.logical_and(stop.ended, np.logical_not(stop.diverged))
            stop = stop._replace(ended=ended, diverged=False)
            ended_midway = ended & (stop.steps < repeats)
            self.states[numbers[ended_midway], self._step] = reached[ended_midway]

        recorded = self.states[numbers, self._step]
        differs = (reached != recorded).any(axis=1)
        if not differs.any():
            return rewards, stop
        self._simulator.write({"state": recorded[differs]}, numbers[differs], Arrival.AS_BY_A_STEP)
        is_close = np.isclose(reached, recorded, _TOLERANCE, _TOLERANCE).all(axis=1)
        strayed = ~is_close & (self._broken_off_at[numbers] != self._step)
        self.num_strays += int(strayed.sum())
        if strayed.any() and self._needs.rewards and self._needs.frame_skip == 1:
            rewards = rewards.copy()
            rewards[strayed] = self._simulator.read("reward", numbers[strayed])
        return rewards, stop


def _can_jump(simulator: BatchSimulator, needs: Needs) -> bool:
    form = simulator.stepping.form
    methods = [form.reward, form.terminated, form.infos] if needs.rewards else []
    methods += [form.observe] if needs.state_observations else []
    fields = simulator.stepping.example_fields()
    if needs.every_step or (needs.rewards and needs.frame_skip > 1):
        return False
    if form.updates and methods:  # the own state follows only from all the steps before
        return False
    return not any(forces.are_read_by(method, fields, simulator.model) for method in methods)


def _differing(wanted: dict[str, Array], present: dict[str, Array]) -> dict[str, Array]:
    return {
        key: values
        for key, values in wanted.items()
        if key not in present or not np.array_equal(values, present[key])
    }


def _check_starts_at(task_name: str, own_states: Array, states: Array) -> None:
    if own_states.shape != states.shape or not np.allclose(own_states, states):
        raise ValueError(
            f"{task_name} is a Composer environment, which can start only where its own reset "
            "puts it, and these episodes start elsewhere. Convert them under their own task."
        )
