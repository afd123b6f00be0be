"""What may stand as a policy, and what a policy may return."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Final, Literal, TypeAlias, cast

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, DTypeLike

from dmc2gym.common.arrays import Array, Observation
from dmc2gym.common.files import PathLike, as_path
from dmc2gym.engine.actions import as_array
from dmc2gym.experiment.onnx_policy import OnnxPolicy

# A batch of actions, alone or with the probability density of each.
PolicyOutput: TypeAlias = ArrayLike | tuple[ArrayLike, ArrayLike | None]

# As users give it: a function of a batch of observations, the path of an ONNX file, or "random".
# The function needs to take only the kind of observation that its env gives.
Policy: TypeAlias = (
    Callable[[Array], PolicyOutput] | Callable[[dict[str, Array]], PolicyOutput] | PathLike
)

PolicyFunction: TypeAlias = Callable[[Observation], PolicyOutput]

# Checked, and with its file read, so that it can be sent to a worker. "random" stays a name until
# `start`, since it needs the episodes' seeds.
ResolvedPolicy: TypeAlias = PolicyFunction | Literal["random"]

RANDOM: Final = "random"


def resolve(policy: Policy) -> ResolvedPolicy:
    """Check a user's policy, and load it if it is a file."""
    if callable(policy):
        return cast(PolicyFunction, policy)
    if isinstance(policy, str) and policy == RANDOM:
        return RANDOM
    if not isinstance(policy, str | os.PathLike):
        raise TypeError(
            "The policy must be a function from observations to actions, the path of an ONNX "
            f"file, or 'random', got {policy!r}."
        )
    return OnnxPolicy(as_path(policy, "policy"))


def describe(policy: ResolvedPolicy) -> str:
    """A name that tells most policies apart, and is the same in every run. Datasets store it."""
    if isinstance(policy, str | OnnxPolicy):
        return str(policy)
    if isinstance(policy, functools.partial):
        return describe(policy.func)
    function_or_class = policy if hasattr(policy, "__qualname__") else type(policy)
    return f"{function_or_class.__module__}:{function_or_class.__qualname__}"


def is_known_by_name_alone(policy: ResolvedPolicy) -> bool:
    """Whether another policy may have the same `describe`."""
    return not isinstance(policy, str | OnnxPolicy)


def start(policy: ResolvedPolicy, seeds: Sequence[int], action_space: Box) -> PolicyFunction:
    """The function to call for a new batch of episodes, which have these seeds."""
    if isinstance(policy, str):
        return _RandomPolicy(seeds, action_space)
    # For a method such as `agent.act`, it is the agent that keeps the state.
    owner = getattr(policy, "__self__", policy)
    if hasattr(owner, "start_episodes"):
        owner.start_episodes(list(seeds))
    return policy


def read_output(
    output: PolicyOutput, shape: tuple[int, ...], dtype: DTypeLike
) -> tuple[Array, Array | None]:
    """Check what a policy returned, and copy it, since the policy may reuse its arrays.

    Args:
        output: Actions alone, or a pair of the actions and their probabilities.
        shape: That of the actions, `(num_envs, action_size)`.
        dtype: The type to give the actions.

    Returns:
        The actions, and their probabilities of shape `(num_envs,)` or None.
    """
    actions: object = output
    probabilities = None
    if isinstance(output, tuple) and len(output) == 2:
        # A tuple of two may also be the actions of two envs.
        starts_with_one_action = np.shape(output[0]) == shape[1:]
        if not starts_with_one_action:
            actions = output[0]
            probabilities = _read_probabilities(output[1], num_envs=shape[0])
    return as_array(actions, shape, "policy's batch of actions").astype(dtype), probabilities


def _read_probabilities(given: object, num_envs: int) -> Array | None:
    if given is None:
        return None
    probabilities = as_array(given, (num_envs,), "action_probability").astype(np.float64)
    if not (probabilities >= 0).all():
        raise ValueError(
            "An action_probability is negative or NaN. Give densities, not their logarithms."
        )
    return probabilities


class _RandomPolicy:
    """Uniform over the action space. Each episode's actions depend on its seed alone."""

    _STEPS_AT_ONCE = 100  # drawing for each env at each step would be slow

    def __init__(self, seeds: Sequence[int], space: Box) -> None:
        # The 1 sets these streams apart from the tasks' own, which have the same seeds.
        self._generators = [np.random.RandomState([seed, 1]) for seed in seeds]
        self._low = space.low
        self._high = space.high
        volume = np.prod(self._high - self._low, dtype=np.float64)
        self._densities = np.full(len(seeds), 1 / volume)
        self._coming_actions: list[Array] = []

    def __call__(self, obs: Observation) -> tuple[Array, Array]:
        if not self._coming_actions:
            self._draw_ahead()
        return self._coming_actions.pop(), self._densities

    def _draw_ahead(self) -> None:
        shape = (self._STEPS_AT_ONCE, len(self._low))
        by_env = [random.uniform(self._low, self._high, shape) for random in self._generators]
        by_step = np.stack(by_env, axis=1).astype(self._low.dtype)
        self._coming_actions = list(by_step)
