"""A loop that evaluates as it goes."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import cast

import numpy as np

from dmc2gym.common import checks
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.experiment import by_task, policies, runs, scores
from dmc2gym.experiment import option_sets as named_sets
from dmc2gym.experiment.evaluation import evaluate
from dmc2gym.experiment.loop.loop import Loop
from dmc2gym.experiment.loop.wrapper import LoopWrapper
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.rollouts import RunKey
from dmc2gym.experiment.scores import Evaluation
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import RunOptions
from dmc2gym.options.mix import MixedConfig


class Evaluating(LoopWrapper):
    """A `Loop` that evaluates a policy at regular steps, and at the end of the run.

    Every evaluation plays the same episodes, on the loop's task and options, in envs of its own.
    It adds eval_mean, its interval eval_low to eval_high, and eval_iqm to `state.metrics`.

    In a mix the policy gets batches whose rows have the tasks of the loop's. Each task plays
    `episodes`, and has metrics of its own, such as "eval_mean/walker-walk". Those without a task's
    name, and `evaluation`, are over the episodes of all.

    Args:
        loop: The loop to wrap. `Logging` must go outside this wrapper, to see its results.
        policy: As for `evaluate`. Usually it is a method of the agent that acts without noise.
        every: Evaluate each time that `state.env_steps` reaches or passes a multiple of this.
        episodes: How many each evaluation plays.
        seed: Chooses those episodes.
        video_folder: Where to write an mp4 of each evaluation's first episode.
        option_sets: More evaluations to make each time. Each has a name, and options to lay over
            the loop's, such as `{"hard": {"variations": "color_hard"}}`. That one adds
            eval_hard_mean, eval_hard_low and so on, and has its videos in a subfolder "hard".

    Attributes:
        evaluation: The newest result that this object made, or None before the first.
        evaluations: The newest result of each of `option_sets`, by its name.

    Example:
        ```python
        from dmc2gym.experiment import Evaluating, Loop, LoopConfig


        class Agent:
            def act(self, obs):
                return obs @ [[0.3], [0.0], [8.0], [0.6], [1.5]]

            def observe(self, transition):
                pass


        agent = Agent()
        config = LoopConfig("cartpole-balance", total_steps=100, options={"episode_length": 20})
        with Evaluating(Loop(config, agent), agent.act, every=50, episodes=3) as loop:
            while not loop.step():
                pass
        assert loop.state.latest["eval_mean"] == loop.evaluation.mean
        ```
    """

    def __init__(
        self,
        loop: Loop,
        policy: Policy,
        *,
        every: int,
        episodes: int = 10,
        seed: int = 0,
        video_folder: PathLike | None = None,
        option_sets: Mapping[str, RunOptions] | None = None,
    ) -> None:
        super().__init__(loop)
        if "logging" in self._checkpointer.parts:
            raise TypeError("Logging would miss these results. Wrap Logging around Evaluating.")
        # All is checked now, so that a mistake doesn't wait for the first evaluation to show.
        self._every = checks.integer("every", every, 1)
        self._policy = policies.resolve(policy)
        self._episodes = checks.integer("episodes", episodes, 1, runs.MAX_EPISODES)
        self._seed = checks.given_seed(seed)
        runs.check_episodes_end(self._core.envs.config)
        self._option_sets = {} if option_sets is None else named_sets.checked(option_sets)
        for config in self._test_configs().values():
            runs.check_episodes_end(config)
            named_sets.try_out(config)
        self._video_folder = None
        if video_folder is not None:
            self._video_folder = prepare_folder(video_folder, "videos")
        self.evaluation: Evaluation | None = None
        self.evaluations: dict[str, Evaluation] = {}
        self._checkpointer.add_part("evaluating", self)

    def _after_step(self) -> None:
        # A step adds many environment steps at once, so it may jump over the multiple.
        passed_a_multiple = self.state.env_steps % self._every < self._core.env_steps_per_step
        if passed_a_multiple or self._core.has_all_steps:
            self._evaluate()

    def _evaluate(self) -> None:
        self.evaluation = self._play("eval", self.config.options, self._video_folder)
        for name, options in self._merged_options().items():
            folder = None if self._video_folder is None else self._video_folder / name
            self.evaluations[name] = self._play(f"eval_{name}", options, folder)

    def _test_configs(self) -> dict[str, Config]:
        return {
            name: runs.batch_config(self.config.domain_name, self.config.task_name, options)
            for name, options in self._merged_options().items()
        }

    def _merged_options(self) -> dict[str, RunOptions]:
        return {
            name: named_sets.lay_over(self.config.options, own)
            for name, own in self._option_sets.items()
        }

    def _play(self, prefix: str, options: RunOptions, video_folder: Path | None) -> Evaluation:
        """Evaluate, and report the metrics under `prefix`."""
        play = functools.partial(
            evaluate,
            self._policy,
            episodes=self._episodes,
            seed=self._seed,
            video_folder=video_folder,
            num_videos=None if video_folder is None else 1,
            **options,
        )
        config = self._core.envs.config
        if isinstance(config, MixedConfig):
            of_tasks = cast(
                dict[RunKey, Evaluation], play(config.tasks, batch_size=self.config.num_envs)
            )
            for (task, _), own in of_tasks.items():
                metrics = _metrics(prefix, own).items()
                self._core.report({by_task.name(name, task): value for name, value in metrics})
            result = _OverTasks.of(list(of_tasks.values()))
        else:
            result = play(config.domain_name, config.task_name)
        self._core.report(_metrics(prefix, result))
        return result


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _OverTasks(Evaluation):
    """The episodes of one task after another, each with as many."""

    num_tasks: int = 1

    @classmethod
    def of(cls, parts: list[Evaluation]) -> Evaluation:
        return cls(**vars(scores.concatenate(parts)), num_tasks=len(parts))

    @functools.cached_property
    def interval(self) -> tuple[float, float]:
        """Each task is resampled by itself, so that their differences don't count as noise."""
        of_tasks = np.split(self.returns, self.num_tasks)
        low, high = scores.bootstrap(lambda *drawn: np.mean(drawn, axis=(0, -1)), of_tasks)
        return float(low), float(high)


def _metrics(prefix: str, result: Evaluation) -> dict[str, float]:
    low, high = result.interval
    metrics = {"mean": result.mean, "low": low, "high": high, "iqm": result.iqm}
    return {f"{prefix}_{name}": value for name, value in metrics.items()}
