"""A run's configuration, which never changes, and its state, which does."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import cast

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.experiment import runs
from dmc2gym.options import mix
from dmc2gym.options.keywords import RunOptions


@dataclasses.dataclass(frozen=True)
class LoopConfig:
    """What a `Loop` runs. It is checked when it is made, and can't be changed afterwards.

    Attributes:
        domain_name: Such as "walker". Given the whole name "walker-walk", it keeps the first part.
            With a list of tasks, env `i` runs `tasks[i % len(tasks)]`, as in `make_vec`.
        task_name: Such as "walk".
        total_steps: The run's length in environment steps, which are agent steps times
            `frame_skip`, summed over the envs. At most 10¹⁵.
        num_envs: How many envs take each step together. At most 65,536.
        seed: Decides the seed of every episode.
        options: The envs' options, such as `{"frame_skip": 4}`, and `num_threads`.

    Example:
        ```python
        import dataclasses

        from dmc2gym.experiment import LoopConfig

        config = LoopConfig("walker-walk", total_steps=500_000, options={"frame_skip": 2})
        assert config.task_name == "walk"
        three_seeds = [dataclasses.replace(config, seed=seed) for seed in range(3)]
        ```
    """

    domain_name: mix.Tasks
    task_name: str | None = None
    _: dataclasses.KW_ONLY
    total_steps: int
    num_envs: int = 1
    seed: int = 0
    options: RunOptions = dataclasses.field(default_factory=RunOptions, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.options, Mapping):
            raise TypeError(f"options must be a dict, got {self.options!r}.")
        options = cast(RunOptions, copy.deepcopy(dict(self.options)))
        env_config = runs.batch_config(self.domain_name, self.task_name, options)
        if env_config.seed is not None:
            raise TypeError(
                "A loop seeds each episode itself. Give seed beside options, not in it."
            )
        is_mixed = isinstance(env_config, mix.MixedConfig)
        pairs = tuple((each.domain_name, each.task_name) for each in mix.parts_of(env_config))
        # The class is frozen, so the checked values can't be assigned in the usual way.
        vars(self).update(
            domain_name=pairs if is_mixed else env_config.domain_name,
            task_name=None if is_mixed else env_config.task_name,
            total_steps=checks.integer("total_steps", self.total_steps, 1, checks.MAX_STEPS),
            num_envs=mix.check_num_envs(env_config, self.num_envs),
            seed=checks.given_seed(self.seed),
            options=MappingProxyType(options),
        )

    def __reduce__(self) -> tuple[Callable[[], "LoopConfig"], tuple[()]]:
        # The read-only view of the options doesn't pickle, so the config is made anew.
        fields = {**vars(self), "options": dict(self.options)}
        return functools.partial(LoopConfig, **fields), ()


@dataclasses.dataclass(eq=False)
class LoopState:
    """Where a run stands. Read it as `loop.state`. The loop alone changes it.

    Attributes:
        obs: What the agent will act on next. Shape `(num_envs, *obs_shape)`, or a dict of such.
        episode_numbers: The number of the episode under way in each env. Shape `(num_envs,)`.
        episode_returns: Those episodes' rewards so far. Shape `(num_envs,)`.
        episode_lengths: Those episodes' agent steps so far. Shape `(num_envs,)`.
        env_steps: `agent_steps` times `frame_skip`, which is what papers count.
        agent_steps: The actions taken, summed over the envs.
        episodes: How many episodes have ended.
        metrics: What the last step reported, by name. If it ended some episodes, their means are
            here as episode_return and episode_length. In a mix each task has its own as well, such
            as "episode_return/walker-walk".
        latest: The newest value of every metric so far.

    Example:
        ```python
        import numpy as np
        from dmc2gym.experiment import Loop, LoopConfig


        class Agent:
            def act(self, obs):
                return np.zeros((len(obs), 1))

            def observe(self, transition):
                return {"loss": 0.5}


        config = LoopConfig("cartpole-balance", total_steps=80, options={"frame_skip": 4})
        with Loop(config, Agent()) as loop:
            loop.step()
            assert loop.state.agent_steps == 1
            assert loop.state.env_steps == 4
            assert loop.state.metrics == {"loss": 0.5}
        ```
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
