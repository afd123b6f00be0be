"""One step of a batch, as agents and datasets get it."""

from typing import NamedTuple

from dmc2gym.common.arrays import Array, Observation


class Transition(NamedTuple):
    """Each field has a row for each env.

    Attributes:
        next_obs: Where the action led. At an episode's end, that is its true last observation.
        terminated: The episode ended by its own rules, so the future is worth nothing.
        truncated: It was cut off, so a value estimate should stand in for the future.
        diverged: It was cut off because the physics blew up. `next_obs` then repeats `obs`.
        action_probability: What the policy gave beside its actions, or None.
    """

    obs: Observation
    action: Array
    reward: Array
    next_obs: Observation
    terminated: Array
    truncated: Array
    diverged: Array
    action_probability: Array | None
