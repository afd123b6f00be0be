"""What delays, noise and pushes do to one control step of each env."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import draws
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.engine.actions import ActionMap
from dmc2gym.engine.disturbing.room import Room, float_entries
from dmc2gym.sim.simulator import Simulator
from dmc2gym.variations.disturbances import Delay, Noise, Pushes, pushed_body
from dmc2gym.variations.variation import Variation

Push: TypeAlias = tuple[int, int, Sequence[float]]  # the env, the body, the force along x and y

_SECTION = "variations/disturbances"  # of a snapshot

# The branches of an episode's key of noise, and of the key of one push.
_OF_ACTIONS, _OF_OBSERVATIONS = 0, 1
_ALONG_X, _ALONG_Y, _STRENGTH = 0, 1, 2


class Disturbances:
    """Keeps each env's settings and queues, in arrays that the native engine shares.

    Every draw is a function of a key and of the control step's number, so none has to be kept.
    Both queues are rings, in which step `n` of an env with the delay `d` lies at `n % (d + 1)`.

    Attributes:
        steps: The control steps that the episode has begun.
        action_delays: In control steps.
        observation_delays: Likewise.
        controls: Those on their way to the actuators, of shape `(num_envs, room, action_size)`.
        states: The true ones on their way to the agent, likewise.
        noise_keys: Of the episodes.
        action_noise: Standard deviations.
        observation_noise: Likewise.
        push_keys: Like all that follow, it has a column for each `Pushes`.
        push_periods: In control steps, or 0 for no pushes.
        push_bodies: Their numbers.
        push_forces: The least and the greatest.
    """

    SAVED_NAMES = (
        *("steps", "action_delays", "observation_delays", "controls", "states"),
        *("noise_keys", "action_noise", "observation_noise"),
        *("push_keys", "push_periods", "push_bodies", "push_forces"),
    )

    def __init__(self, room: Room, simulator: Simulator, actions: ActionMap) -> None:
        sizes = simulator.sizes
        num_envs = simulator.num_envs
        num_pushes = room.pushes

        self.room = room
        self.steps = np.zeros(num_envs, np.int64)
        self.action_delays = np.zeros(num_envs, np.int64)
        self.observation_delays = np.zeros(num_envs, np.int64)
        self.controls = np.zeros((num_envs, room.action_delay + 1, actions.size))
        self.states = np.zeros((num_envs, room.observation_delay + 1, sizes.observation_size))
        self.noise_keys = np.zeros(num_envs, np.uint64)
        self.action_noise = np.zeros(num_envs)
        self.observation_noise = np.zeros(num_envs)
        self.push_keys = np.zeros((num_envs, num_pushes), np.uint64)
        self.push_periods = np.zeros((num_envs, num_pushes), np.int64)
        self.push_bodies = np.zeros((num_envs, num_pushes), np.int64)
        self.push_forces = np.zeros((num_envs, num_pushes, 2))

        # Only the native engine uses these, within a step.
        self.commands = np.zeros((num_envs, actions.size))
        self.applied = np.zeros((num_envs, actions.size))
        self.observed = np.zeros((num_envs, sizes.observation_size))

        # The action space in the units of the controls, and the entries that noise reaches.
        self.low, self.high = actions.scale(actions.low), actions.scale(actions.high)
        self.unit = actions.half_range if actions.needs_scaling else np.ones(actions.size)
        self.is_float = float_entries(sizes)
        self._simulator = simulator
        self._row_numbers = np.arange(num_envs)

    @property
    def change_observations(self) -> bool:
        """In any of the present episodes."""
        return bool(self.observation_delays.any() or self.observation_noise.any())

    def restart(self, rows: Rows, drawn: Sequence[tuple[Variation, dict[str, Array]]]) -> None:
        """Follow a reset, in which each variation of `drawn` has left that state for `rows`."""
        needed = Room.needed_by([variation for variation, _ in drawn])
        if needed is not None and not self.room.covers(needed):
            raise ValueError("These envs were restored from a damaged snapshot. Make them anew.")
        for name in self.SAVED_NAMES:
            getattr(self, name)[rows] = 0
        column = 0
        for variation, state in drawn:
            if isinstance(variation, Delay):
                self.action_delays[rows] = state["action_delay"]
                self.observation_delays[rows] = state["observation_delay"]
            elif isinstance(variation, Noise):
                self.noise_keys[rows] = state["_key"]
                self.action_noise[rows] = variation.actions
                self.observation_noise[rows] = variation.observations
            elif isinstance(variation, Pushes):
                self.push_keys[rows, column] = state["_key"]
                self.push_periods[rows, column] = state["push_every"]
                self.push_bodies[rows, column] = self._bodies(variation, rows)
                self.push_forces[rows, column] = variation.force
                column += 1
        self.restart_states(rows)

    def restart_states(self, rows: Rows) -> None:
        """Let the present state stand in for all those before it."""
        self.states[rows] = self._simulator.observe(rows)[:, None]

    def act(self, envs: Array, commands: Array) -> Array:
        """Begin a control step of `envs`. Return the controls that reach their actuators."""
        self.steps[envs] += 1
        if commands.ndim == 1:  # choices, which are neither delayed nor noisy
            return commands
        steps = self.steps[envs]
        deviations = self.action_noise[envs, None]
        if deviations.any():
            noise = self._normal(envs, _OF_ACTIONS, steps, len(self.unit))
            noisy = commands + deviations * self.unit * noise
            clipped = np.minimum(np.maximum(noisy, self.low), self.high)
            commands = np.where(deviations > 0, clipped, commands)
        rooms = self.action_delays[envs] + 1
        self.controls[envs, steps % rooms] = commands
        return self.controls[envs, (steps + 1) % rooms]

    def pushes(self, envs: Array) -> list[Push]:
        """Those of the control step that has begun."""
        periods = self.push_periods[envs]
        is_due = (periods > 0) & (self.steps[envs, None] % np.maximum(periods, 1) == 0)
        if not is_due.any():
            return []
        places, columns = np.nonzero(is_due)
        pushed = envs[places]
        keys = draws.branch(self.push_keys[pushed, columns], self.steps[pushed])
        x, y = (draws.normal(draws.branch(keys, axis)) for axis in (_ALONG_X, _ALONG_Y))
        least, greatest = self.push_forces[pushed, columns].T
        strength = least + (greatest - least) * draws.uniform(draws.branch(keys, _STRENGTH))
        forces = np.column_stack([x, y]) * (strength / np.sqrt(x * x + y * y))[:, None]
        bodies = self.push_bodies[pushed, columns]
        return list(zip(pushed.tolist(), bodies.tolist(), forces.tolist(), strict=True))

    def record(self, envs: Array, states: Array) -> None:
        """End a control step of `envs`, which has led to these true states."""
        self.states[envs, self.steps[envs] % (self.observation_delays[envs] + 1)] = states

    def observe(self, rows: Rows) -> Array:
        """As `Simulator.observe`, but what reaches the agent."""
        envs = self._row_numbers[rows]
        delays = self.observation_delays[envs]
        taken_at = np.maximum(self.steps[envs] - delays, 0)
        states = self.states[envs, taken_at % (delays + 1)]
        deviations = self.observation_noise[envs, None]
        if not deviations.any():
            return states
        noise = self._normal(envs, _OF_OBSERVATIONS, taken_at, len(self.is_float))
        return np.where((deviations > 0) & self.is_float, states + deviations * noise, states)

    def save(self) -> dict[str, Array]:
        arrays = {name: getattr(self, name) for name in self.SAVED_NAMES}
        return snapshot.as_section(_SECTION, arrays)

    def load(self, arrays: dict[str, Array]) -> None:
        """From envs that had no more room than these, or that had no disturbances."""
        saved = snapshot.section(arrays, _SECTION)
        for name in self.SAVED_NAMES:
            own = getattr(self, name)
            own[:] = 0
            if saved:
                own[tuple(map(slice, saved[name].shape))] = saved[name]
        if not saved and arrays["started"].any():
            self.restart_states(ALL_ROWS)

    def _normal(self, envs: Array, branch: int, steps: Array, size: int) -> Array:
        """Of shape `(len(envs), size)`."""
        keys = draws.branch(draws.branch(self.noise_keys[envs], branch), steps)
        return draws.normal(draws.branch(keys[:, None], np.arange(size)))

    def _bodies(self, pushes: Pushes, rows: Rows) -> list[int]:
        """For each of `rows`, or one for all."""
        envs = self._row_numbers[rows].tolist() if self._simulator.rebuilds_models else [0]
        return [pushed_body(pushes, self._simulator.model_of(env)) for env in envs]


def room_of(arrays: dict[str, Array], simulator: Simulator) -> Room | None:
    """Of a snapshot. The native engine indexes with its numbers, so a damaged one is refused."""
    saved = snapshot.section(arrays, _SECTION)
    if not saved:
        return None
    actions, states, pushes = (
        (*np.shape(saved.get(name, 0)), 0, 0)[1] for name in ("controls", "states", "push_keys")
    )
    shapes = {
        "controls": (actions, len(simulator.sizes.action_low)),
        "states": (states, simulator.sizes.observation_size),
        **dict.fromkeys(("push_keys", "push_periods", "push_bodies"), (pushes,)),
        "push_forces": (pushes, 2),
    }
    for name in Disturbances.SAVED_NAMES:
        snapshot.require(arrays, f"{_SECTION}/{name}", shapes.get(name, ()))
    limits = {
        "steps": 2**62,
        "action_delays": actions,
        "observation_delays": states,
        "push_periods": 2**62,
        "push_bodies": simulator.model_of(0).nbody,
    }
    for name, limit in limits.items():
        if not ((saved[name] >= 0) & (saved[name] < limit)).all():
            raise ValueError(f"This snapshot is damaged: its {name} are out of range.")
    return Room(actions - 1, states - 1, pushes)
