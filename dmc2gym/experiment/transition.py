"""One step of a batch, as agents and datasets get it."""

from typing import NamedTuple

from dmc2gym.common.arrays import Array, UserObservation


class Transition(NamedTuple):
    """One step of every env, which a `Loop` gives to its agent's `observe`.

    Attributes:
        obs: What the agent acted on. Shape `(num_envs, *obs_shape)`, or a dict of such arrays.
        action: What it chose, before clipping. Shape `(num_envs, action_size)`.
        reward: Summed over `frame_skip`. Shape `(num_envs,)`, as are the flags below.
        next_obs: Where the action led. At an episode's end, that is its true last observation.
        terminated: Whether the episode ended by its own rules, so the future is worth nothing.
        truncated: Whether it was cut off, so a value estimate should stand in for the future.
        diverged: Whether it was cut off because the physics blew up. `next_obs` then repeats `obs`.
        action_probability: What `act` gave beside its actions, of shape `(num_envs,)`, or None.

    Example:
        ```python
        import numpy as np
        from dmc2gym.experiment import Loop, LoopConfig

        replay_buffer = []


        class Agent:
            def act(self, obs):
                return np.zeros((len(obs), 1))

            def observe(self, transition):
                replay_buffer.append(transition)


        with Loop(LoopConfig("cartpole-balance", total_steps=100, num_envs=4), Agent()) as loop:
            loop.step()

        transition = replay_buffer[0]
        assert transition.next_obs.shape == (4, 5)
        assert transition.reward.shape == (4,)
        ```
    """

    obs: UserObservation
    action: Array
    reward: Array
    next_obs: UserObservation
    terminated: Array
    truncated: Array
    diverged: Array
    action_probability: Array | None
