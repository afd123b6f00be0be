"""Variations that act at each control step: delays, noise and pushes.

These classes only draw an episode's settings. `engine/disturbing/` applies them.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.variations import arguments
from dmc2gym.variations.variation import Variation
from dmc2gym.variations.varied_envs import VariedEnvs

if TYPE_CHECKING:
    from dmc2gym.host.libraries import MjModel

Steps: TypeAlias = int | Sequence[int]  # control steps: so many, or the fewest and the most
_Number = TypeVar("_Number", int, float)

_STEPS = "control steps"
_MAX_DELAY = 10_000  # control steps


class Disturbance(Variation):
    """The base of the three, by which the engine knows them."""


class Delay(Disturbance):
    """Makes actions reach the actuators late, and observations reach the agent late.

    Until the first action arrives the controls are zero, and until the second observation arrives
    the first is repeated. Rewards and endings come from the true state, and are never late.

    A delay counts control steps, so it may be a fraction of a `frame_skip`. States and pictures
    are delayed alike, before they are stacked. Each agent step draws one picture, so a task that
    terminates within a frame skip may get a last picture that is less late, and looks that move
    are those of the end of the agent step in which the picture was taken.

    Args:
        actions: A number of control steps, or a range `(low, high)`, with both ends, from which
            each episode draws one. `variation_values()` has it as "action_delay".
        observations: Likewise, as "observation_delay".

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Delay

        env = dmc2gym.make("cartpole-swingup", variations=Delay(actions=(1, 3), observations=1))
        first = env.reset(seed=0)
        assert (env.step([1.0])[0] == first).all()
        assert env.physics.data.ctrl == 0
        ```
    """

    def __init__(self, actions: Steps = 0, observations: Steps = 0) -> None:
        def check(name: str, value: object) -> int:
            return checks.integer(f"The delay of {name}, in control steps,", value, 0, _MAX_DELAY)

        self.actions = _checked_range("actions", actions, _STEPS, check)
        self.observations = _checked_range("observations", observations, _STEPS, check)

    def reset(self, envs: VariedEnvs) -> None:
        """Draw the delays.

        Args:
            envs: Those that start an episode.
        """
        envs.state["action_delay"] = _draw_steps(envs, self.actions)
        envs.state["observation_delay"] = _draw_steps(envs, self.observations)


class Noise(Disturbance):
    """Adds normal noise to actions and observations, anew at each control step and for each entry.

    Noise comes before any `Delay`. Rewards and endings come from the true state.

    Args:
        actions: The standard deviation, in the units of the action space. The noisy action is
            clipped to that space.
        observations: The standard deviation, in the units of each entry of the state. Pictures
            and integers get no noise.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Noise

        env = dmc2gym.make("cartpole-swingup", variations=Noise(actions=0.1, observations=0.01))
        env.reset(seed=0)
        env.step([0.0])
        assert 0 < abs(env.physics.data.ctrl[0]) < 0.6
        ```
    """

    def __init__(self, actions: float = 0.0, observations: float = 0.0) -> None:
        self.actions = _magnitude("The standard deviation of actions", actions)
        self.observations = _magnitude("The standard deviation of observations", observations)

    def reset(self, envs: VariedEnvs) -> None:
        """Draw the key from which all of an episode's noise follows.

        Args:
            envs: Those that start an episode.
        """
        envs.state["_key"] = _draw_key(envs)


class Pushes(Disturbance):
    """Pushes a body for one control step, in a horizontal direction that is drawn for each push.

    The force acts at the body's centre of mass, on top of any in `xfrc_applied`. A body that moves
    in an upright plane, such as the walker, feels only the part that lies in that plane.

    Args:
        force: In newtons, or a range `(low, high)` from which each push draws its own.
        every: The pushes come in control steps `every`, `2 * every` and so on, counted from 1. Each
            episode draws one from a range `(low, high)`, which `variation_values()` has as
            "push_every".
        body: Its name. By default it is the model's first that can move, such as the torso.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Pushes

        envs = dmc2gym.make_vec("walker-stand", num_envs=4, variations=Pushes(500, (20, 60)))
        envs.reset(seed=0)
        assert envs.variation_values()["push_every"].min() >= 20
        ```
    """

    def __init__(
        self, force: float | Sequence[float], every: Steps, body: str | None = None
    ) -> None:
        def check(name: str, value: object) -> int:
            return checks.integer(f"{name}, in control steps,", value, 1, checks.MAX_STEPS)

        if not (body is None or isinstance(body, str)):
            raise TypeError(f"body must be the name of a body, or None, got {body!r}.")
        self.force = _checked_range("force", force, "newtons", _magnitude)
        self.every = _checked_range("every", every, _STEPS, check)
        self.body = body

    def prepare(self, envs: VariedEnvs) -> None:
        """Refuse a body that the model lacks, or that can't move.

        Args:
            envs: A trial env.
        """
        pushed_body(self, envs.model)

    def reset(self, envs: VariedEnvs) -> None:
        """Draw the period, and the key from which all of an episode's pushes follow.

        Args:
            envs: Those that start an episode.
        """
        envs.state["push_every"] = _draw_steps(envs, self.every)
        envs.state["_key"] = _draw_key(envs)


def pushed_body(pushes: Pushes, model: "MjModel") -> int:
    """Its number in `model`."""
    moving = np.flatnonzero(model.body_dofnum[model.body_weldid]).tolist()
    if not moving:
        raise ValueError("No body of this model can move, so none can be pushed.")
    if pushes.body is None:
        return moving[0]
    names = [model.body(number).name for number in range(model.nbody)]
    choices = [names[number] for number in moving if names[number]]
    if pushes.body in choices:
        return names.index(pushes.body)
    if pushes.body and pushes.body in names:
        raise ValueError(
            f"The body {pushes.body!r} has no joint between it and the world, so a push would do "
            f"nothing. Choose from: {', '.join(choices)}."
        )
    raise ValueError(f"For Pushes: {unknown_name('body', pushes.body, choices)}")


def longest_delays(variations: Sequence[Variation]) -> tuple[int, int]:
    """Of actions and of observations, in control steps."""
    delay = next((each for each in variations if isinstance(each, Delay)), Delay())
    return delay.actions[1], delay.observations[1]


def noise_of(variations: Sequence[Variation]) -> Noise:
    return next((each for each in variations if isinstance(each, Noise)), Noise())


def check_none_is_repeated(variations: Sequence[Variation]) -> None:
    for kind in (Delay, Noise):
        if len(found := [each for each in variations if isinstance(each, kind)]) > 1:
            raise ValueError(
                f"An env takes one {kind.__name__}, got {found}. Give one, with both actions= and "
                "observations=."
            )


def _draw_steps(envs: VariedEnvs, ends: tuple[int, int]) -> Array:
    low, high = ends
    return low + envs.integers(high - low + 1)


def _draw_key(envs: VariedEnvs) -> Array:
    return envs.integers(2**53).astype(np.uint64)


def _magnitude(name: str, value: object) -> float:
    checked = arguments.number(name, value)
    if checked < 0:
        raise ValueError(f"{name} can't be negative, got {value!r}.")
    return checked


def _checked_range(
    name: str, given: object, unit: str, check: Callable[[str, object], _Number]
) -> tuple[_Number, _Number]:
    low, high = (check(name, end) for end in arguments.ends(name, given, unit))
    arguments.check_order(name, low, high)
    return low, high
