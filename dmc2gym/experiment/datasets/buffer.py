"""Gathering the steps of a batch into whole episodes."""

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment.datasets import physics
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.experiment.transition import Transition
from dmc2gym.sim.motion import edits
from dmc2gym.tasks.written.definition import DRAW_KEY


class EpisodeBuffer:
    """The episode under way in each env of a batch. Its arrays are indexed `[row, step]`.

    Attributes:
        is_whole: For each row, whether its episode was followed from the start.
    """

    def __init__(self, layout: Layout, envs: SelectiveEnvs) -> None:
        self._envs = envs
        num_envs = envs.num_envs
        max_steps = layout.max_steps
        action_space = layout.action_space
        self._action_space = action_space
        self._observations: Observation = arrays.from_leaves(
            {
                key: np.zeros((num_envs, max_steps + 1, *box.shape), box.dtype)
                for key, box in arrays.leaves(layout.observation_space).items()
            }
        )
        self._actions = np.zeros((num_envs, max_steps, *action_space.shape), action_space.dtype)
        self._rewards = np.zeros((num_envs, max_steps))
        self._probabilities = np.zeros((num_envs, max_steps))  # NaN where the policy gave none
        self._states = np.zeros((num_envs, max_steps + 1, layout.state_size))  # NaN if unknown
        self._infos = {
            name: np.zeros((num_envs, max_steps + 1, *spec.shape), spec.dtype)
            for name, spec in engine_of(envs.batch).sizes.infos.items()
        }
        self._reset_values: list[dict[str, Array] | None] = [None] * num_envs
        self._lengths = np.zeros(num_envs, int)
        self._terminated = np.zeros(num_envs, bool)
        self._diverged = np.zeros(num_envs, bool)
        self.is_whole = np.zeros(num_envs, bool)

    def begin(self, rows: Array, obs: Observation) -> None:
        """Start new episodes in `rows`, from their first observations."""
        arrays.put(self._observations, (rows, 0), obs)
        self._lengths[rows] = 0
        self.is_whole[rows] = True
        self.note_physics(rows)

    def note_physics(self, rows: Array) -> None:
        """Read how the episodes in `rows`, which have yet to take a step, begin."""
        self._states[rows, 0] = physics.read_states(self._envs, rows)
        arrays.put(self._infos, (rows, 0), self._envs.infos(rows))
        all_values = physics.read_reset_values(self._envs, rows)
        for row, values in zip(rows.tolist(), all_values, strict=True):
            self._reset_values[row] = values | physics.read_variations(self._envs, row)

    def note_edits(self, rows: Array, were_moved: bool = False) -> None:
        """Keep whatever the user has set in `rows` since their last step.

        If they `were_moved`, their states are kept even if unchanged, for their stacks restarted.
        """
        rows = rows[self.is_whole[rows]]
        all_values = physics.read_reset_values(self._envs, rows)
        states = physics.read_states(self._envs, rows)
        for row, values, state in zip(rows.tolist(), all_values, states, strict=True):
            stored = self._reset_values[row]
            if stored is None:  # it was begun in version 1
                continue
            step = int(self._lengths[row])
            known = edits.latest(stored) | {edits.STATE: self._states[row, step]}
            if f"task/{DRAW_KEY}" in values:  # steps move the own state on, so none of it is known
                known = {key: each for key, each in known.items() if not key.startswith("task/")}
            edit = {
                key: value
                for key, value in (values | {edits.STATE: state}).items()
                if key not in known or not np.array_equal(value, known[key], equal_nan=True)
            }
            if were_moved:
                edit[edits.STATE] = state
            self._reset_values[row] = stored | edits.at_step(step, edit)

    def add(self, rows: Array, transition: Transition) -> None:
        """Append the step that `rows` have just taken. `transition` has those rows alone."""
        steps = self._lengths[rows]
        probability = transition.action_probability
        arrays.put(self._observations, (rows, steps + 1), transition.next_obs)
        self._actions[rows, steps] = transition.action
        self._rewards[rows, steps] = transition.reward
        self._probabilities[rows, steps] = np.nan if probability is None else probability
        self._states[rows, steps + 1] = physics.read_states(self._envs, rows)
        if self._infos:
            arrays.put(self._infos, (rows, steps + 1), self._envs.infos(rows))
        if np.count_nonzero(transition.diverged):  # which repeats the state, as it does `obs`
            diverged = rows[transition.diverged]
            last_sound = self._lengths[diverged]
            self._states[diverged, last_sound + 1] = self._states[diverged, last_sound]
        self._terminated[rows] = transition.terminated
        self._diverged[rows] = transition.diverged
        self._lengths[rows] = steps + 1

    def episodes(self, rows: Array, numbers: Array, seeds: EpisodeSeeds) -> list[Episode]:
        """The episodes in `rows`, under these numbers.

        They are views of the buffer, so they hold only until their rows begin again.
        """
        rows_and_numbers = zip(rows.tolist(), numbers.tolist(), strict=True)
        return [self._episode(row, number, seeds[number]) for row, number in rows_and_numbers]

    def save(self) -> dict[str, Array]:
        """The arrays for a checkpoint, without the steps that no episode has reached."""
        steps_in_use = self._lengths.max() + 1
        saved = {
            name: array if array.ndim == 1 else array[:, :steps_in_use]
            for name, array in self._saved_arrays().items()
        }
        texts = [physics.to_json(values).encode() for values in self._reset_values]
        return saved | {"reset_values": np.array(texts)}

    def load(self, saved: dict[str, Array]) -> None:
        """Go on from what `save` returned."""
        if "states" not in saved:  # as in a checkpoint of version 1
            saved = saved | {"states": np.full_like(self._states[:, :1], np.nan)}
        for row, text in enumerate(saved.get("reset_values", [])):
            self._reset_values[row] = physics.from_json(text.decode())
        for name, array in self._saved_arrays().items():
            saved_part = tuple(slice(size) for size in saved[name].shape)
            array[saved_part] = saved[name]

    def _episode(self, row: int, number: int, seed: int) -> Episode:
        length = self._lengths[row]
        actions = self._actions[row, :length]
        probabilities = self._probabilities[row, :length]
        has_probabilities = not np.isnan(probabilities).all()
        clipped = np.clip(actions, self._action_space.low, self._action_space.high)
        states = self._states[row, : length + 1]
        return Episode(
            number=number,
            seed=seed,
            observations=arrays.take(self._observations, np.s_[row, : length + 1]),
            actions=clipped,
            rewards=self._rewards[row, :length],
            terminated=bool(self._terminated[row]),
            diverged=bool(self._diverged[row]),
            action_probabilities=probabilities if has_probabilities else None,
            states=None if np.isnan(states).any() else states,
            reset_values=self._reset_values[row],
            unclipped_actions=actions if has_probabilities and (actions != clipped).any() else None,
            infos={name: values[row, : length + 1] for name, values in self._infos.items()},
        )

    def _saved_arrays(self) -> dict[str, Array]:
        # How an episode ended isn't here, since none that is under way has.
        leaves = arrays.leaves(self._observations)
        return {
            **{f"obs:{key}": leaf for key, leaf in leaves.items()},
            **{f"info:{name}": values for name, values in self._infos.items()},
            "actions": self._actions,
            "rewards": self._rewards,
            "probabilities": self._probabilities,
            "states": self._states,
            "lengths": self._lengths,
            "is_whole": self.is_whole,
        }
