"""What may stand as a policy, and what a policy may answer."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array, Observation
from dmc2gym.common.files import PathLike, as_path
from dmc2gym.engine.actions import as_array
from dmc2gym.experiment.onnx_policy import OnnxPolicy

Policy: TypeAlias = Callable[[Any], Any] | PathLike

RANDOM = "random"


def resolve(policy: object) -> Any:
    """A callable or `RANDOM`. Both can be sent to a worker."""
    if callable(policy) or (isinstance(policy, str) and policy == RANDOM):
        return policy
    if not isinstance(policy, str | os.PathLike):
        raise TypeError(
            "The policy must be a function from observations to actions, the path of an ONNX "
            f"file, or 'random', got {policy!r}."
        )
    return OnnxPolicy(as_path(policy, "policy"))


def describe(policy: Any) -> str:
    """A name that tells most policies apart, and is the same in every run."""
    if isinstance(policy, str | OnnxPolicy):
        return str(policy)
    if isinstance(policy, functools.partial):
        return describe(policy.func)
    named = policy if hasattr(policy, "__qualname__") else type(policy)
    return f"{named.__module__}:{named.__qualname__}"


def start(policy: Any, seeds: Sequence[int], action_space: Any) -> Callable[[Observation], Any]:
    """Ready a resolved policy for a batch of episodes."""
    if isinstance(policy, str):
        return _Uniform(seeds, action_space)
    owner = getattr(policy, "__self__", policy)
    if hasattr(owner, "start_episodes"):
        owner.start_episodes(list(seeds))
    return policy


def read_answer(answer: Any, shape: tuple[int, ...], dtype: Any) -> tuple[Array, Array | None]:
    """Actions and their probabilities, in new arrays, from actions alone or a pair of the two."""
    probability = None
    if isinstance(answer, tuple) and len(answer) == 2 and np.shape(answer[0]) != shape[1:]:
        answer, probability = answer
    if probability is not None:
        probability = as_array(probability, shape[:1], "action_probability").astype(np.float64)
        if not (probability >= 0).all():
            raise ValueError(
                "An action_probability is negative or NaN. Give densities, not their logarithms."
            )
    return as_array(answer, shape, "policy's batch of actions").astype(dtype), probability


class _Uniform:
    """Each episode's actions depend on its seed alone."""

    _BLOCK = 100  # steps drawn at a time

    def __init__(self, seeds: Sequence[int], space: Any) -> None:
        # Apart from the task's own stream, which has the same seed.
        self._randoms = [np.random.RandomState([seed, 1]) for seed in seeds]
        self._low, self._high = space.low, space.high
        self._density = np.full(len(seeds), 1 / np.prod(self._high - self._low, dtype=np.float64))
        self._drawn: list[Array] = []

    def __call__(self, obs: Observation) -> tuple[Array, Array]:
        if not self._drawn:
            shape = (self._BLOCK, len(self._low))
            blocks = [random.uniform(self._low, self._high, shape) for random in self._randoms]
            self._drawn = list(np.stack(blocks, axis=1).astype(self._low.dtype))
        return self._drawn.pop(), self._density
