"""The base class of all variations."""

import inspect
import os
from collections.abc import Mapping

import numpy as np

from dmc2gym.variations.varied_envs import VariedEnvs


class Variation:
    """A change that is drawn anew for each episode. Subclass it, and write `reset`.

    Keep each argument of `__init__` in an attribute of the same name, which is how datasets and
    checkpoints store it. Keep what differs between envs in `envs.state`, not in the object.

    Attributes:
        visual: False if it changes the physics. Its `reset` then runs before the task's, and
            `mj_setConst` follows it. True if it changes only cameras, lights, colours and
            pictures. Its `reset` then runs after the task's, and it may have a `step`.
        dynamic: Whether its `step` is called, if it has one.
        period: The control steps from one `step` to the next, or None for once an agent step.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Variation


        class Slope(Variation):
            def __init__(self, most):
                self.most = most

            def reset(self, envs):
                envs["gravity"][:, 0] = 9.81 * envs.uniform(-self.most, self.most)


        env = dmc2gym.make("cheetah-run", variations=Slope(0.1))
        env.reset()
        assert 0 < abs(env.physics.model.opt.gravity[0]) < 0.981
        ```
    """

    visual: bool = False
    dynamic: bool = True
    period: int | None = 1

    def prepare(self, envs: VariedEnvs) -> None:
        """Check the model and load files, as an env is made. Each env calls it on its own copy.

        Args:
            envs: A trial env. What is written to it is thrown away.
        """

    def reset(self, envs: VariedEnvs) -> None:
        """Draw the values of new episodes.

        Args:
            envs: Those that start one. Their fields are the unvaried model's, but for what earlier
                variations in the list have written.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method reset(self, envs).")

    def step(self, envs: VariedEnvs) -> None:
        """Move a visual variation on, every `period` control steps.

        Args:
            envs: Those that have stepped, with their fields and `state` as they were left.
        """

    def parameters(self) -> dict[str, object]:
        """Give the arguments that make this variation again.

        Returns:
            By default, the attributes that are named as the arguments of `__init__`.
        """
        names = inspect.signature(type(self)).parameters
        if missing := [name for name in names if not hasattr(self, name)]:
            raise TypeError(
                f"{type(self).__name__} can't be stored: it doesn't keep its argument "
                f"{missing[0]!r} as self.{missing[0]}. Do that, or override parameters()."
            )
        return {name: getattr(self, name) for name in names}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Variation) or type(other) is not type(self):
            return NotImplemented
        return other is self or plain(self.parameters()) == plain(other.parameters())

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        try:
            arguments = [f"{name}={value!r}" for name, value in self.parameters().items()]
        except TypeError:
            arguments = ["..."]
        return f"{type(self).__name__}({', '.join(arguments)})"


def moves(variation: Variation) -> bool:
    """Whether it has a `step` to call."""
    return variation.dynamic and type(variation).step is not Variation.step


def plain(value: object) -> object:
    """`value` in JSON's types, as far as it has any."""
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value
