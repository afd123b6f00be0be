"""A run's configuration, which never changes, and its state, which does."""

import copy
import dataclasses
import functools
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs import factory


@dataclasses.dataclass(frozen=True)
class LoopConfig:
    """What a `Loop` runs.

    Attributes:
        total_steps: The run's length in environment steps, summed over its envs.
        seed: Decides the seed of every episode.
        options: Those of `make_vec`, such as `{"frame_skip": 4}`.
    """

    domain_name: str
    task_name: str | None = None
    _: dataclasses.KW_ONLY
    total_steps: int
    num_envs: int = 1
    seed: int = 0
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.options, Mapping):
            raise TypeError(f"options must be a dict, got {self.options!r}.")
        options = copy.deepcopy(dict(self.options))
        env_options = {name: value for name, value in options.items() if name != "num_threads"}
        env = factory.batch_config(self.domain_name, self.task_name, env_options)
        if env.seed is not None:
            raise TypeError(
                "A loop seeds each episode itself. Give seed beside options, not in it."
            )
        vars(self).update(
            domain_name=env.domain_name,
            task_name=env.task_name,
            total_steps=checks.integer("total_steps", self.total_steps, 1),
            num_envs=checks.integer("num_envs", self.num_envs, 1, checks.MAX_ENVS),
            seed=checks.given_seed(self.seed),
            options=MappingProxyType(options),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        fields: dict[str, Any] = vars(self) | {"options": dict(self.options)}
        return functools.partial(LoopConfig, **fields), ()


@dataclasses.dataclass(eq=False)
class LoopState:
    """Where a run stands. It is for reading: the loop alone changes it.

    Attributes:
        env_steps: Agent steps times `frame_skip`, which is what papers count.
        agent_steps: The actions taken, summed over the envs.
        episodes: How many have ended.
        obs: What the agent will act on next.
        episode_numbers, episode_returns, episode_lengths: Of the episode under way in each env.
        metrics: The figures that the last step gave, by name.
        latest: The newest value of every figure so far.
    """

    obs: Observation
    episode_numbers: Array
    episode_returns: Array
    episode_lengths: Array
    env_steps: int = 0
    agent_steps: int = 0
    episodes: int = 0
    metrics: dict[str, float] = dataclasses.field(default_factory=dict)
    latest: dict[str, float] = dataclasses.field(default_factory=dict)

    def _report(self, figures: Mapping[str, Any]) -> None:
        for name, value in figures.items():
            try:
                number = float(value.detach() if hasattr(value, "detach") else value)
            except (TypeError, ValueError, RuntimeError) as error:
                raise TypeError(
                    f"The metric {name!r} must be one number, got {value!r}."
                ) from error
            self.metrics[str(name)] = self.latest[str(name)] = number
