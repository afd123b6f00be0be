"""One whole episode, as a dataset holds it."""

import dataclasses

from dmc2gym.common.arrays import Array, Observation


@dataclasses.dataclass(frozen=True, eq=False)
class Episode:
    """One episode of a `Dataset`. `len(episode)` is its number of agent steps.

    Attributes:
        number: Its place among the episodes that its run began, from 0.
        seed: What the env was reset with. With `actions`, it replays the episode.
        observations: From the first to the true last. Shape `(steps + 1, *obs_shape)`, or a dict
            of such arrays.
        actions: As the env took them, clipped to the action space. Shape `(steps, action_size)`.
        rewards: Each summed over `frame_skip`. Shape `(steps,)`.
        terminated: Whether it ended by its own rules. If not, it was cut off.
        diverged: Whether it was cut off because the physics blew up.
        action_probabilities: The policy's densities, of shape `(steps,)`, or None if it gave none.
        states: dm_control's `physics.get_state()` at each observation, which is `qpos`, `qvel` and
            `act`. Shape `(steps + 1, state_size)`, or None if it was stored without them.
        reset_values: What its reset wrote into the model and the task, such as "model/geom_pos"
            for a target's place, or None if it was stored without them. What the user set in
            mid-episode is under keys such as "step/17/model/body_mass".
        unclipped_actions: The actions that `action_probabilities` are of, as the policy gave them.
            None if there are no probabilities, or nothing was clipped.
        infos: Further arrays by name, each with a row for each observation.

    Example:
        ```python
        from dmc2gym.experiment import collect

        dataset = collect("random", "cartpole-swingup", path="swing", episodes=1, frame_skip=50)
        episode = dataset[0]
        obs = episode.observations[:-1]
        next_obs = episode.observations[1:]
        assert len(obs) == len(next_obs) == len(episode.actions) == len(episode) == 20
        assert episode.states.shape == (21, 4)
        ```
    """

    number: int
    seed: int
    observations: Observation
    actions: Array
    rewards: Array
    terminated: bool
    diverged: bool
    action_probabilities: Array | None
    states: Array | None = None
    reset_values: dict[str, Array] | None = None
    unclipped_actions: Array | None = None
    infos: dict[str, Array] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rewards)
