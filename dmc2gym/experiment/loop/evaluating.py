"""A loop that evaluates as it goes."""

from typing import Any

from dmc2gym.common import checks
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.experiment import policies, rollouts
from dmc2gym.experiment.evaluation import Evaluation, evaluate
from dmc2gym.experiment.loop.interface import AnyLoop, LoopWrapper
from dmc2gym.experiment.loop.logging import Logging
from dmc2gym.experiment.policies import Policy


class Evaluating(LoopWrapper):
    """Evaluates `policy` each time the run passes a multiple of `every` steps, and at its end.

    Every evaluation plays the same `episodes`, chosen by `seed`, on the loop's task and options. It
    adds eval_mean, eval_low, eval_high and eval_iqm to `state.metrics`. With a `video_folder`, it
    records its first episode.

    Attributes:
        evaluation: The newest `Evaluation` that this object made, or None.
    """

    _name = "evaluating"

    def __init__(
        self,
        loop: AnyLoop,
        policy: Policy,
        *,
        every: int,
        episodes: int = 10,
        seed: int = 0,
        video_folder: PathLike | None = None,
    ) -> None:
        super().__init__(loop)
        if any(isinstance(layer, Logging) for layer in self._core._wrappers):
            raise TypeError("Logging would miss these results. Wrap Logging around Evaluating.")
        self._every = checks.integer("every", every, 1)
        config = self.config
        self._arguments: dict[str, Any] = {
            "policy": policies.resolve(policy),
            "domain_name": config.domain_name,
            "task_name": config.task_name,
            "episodes": checks.integer("episodes", episodes, 1),
            "seed": checks.given_seed(seed),
            **config.options,
        }
        rollouts.check_episodes_end(self._core._envs.config)
        if video_folder is not None:
            self._arguments.update(
                video_folder=prepare_folder(video_folder, "videos"), num_videos=1
            )
        self.evaluation: Evaluation | None = None
        self._join()

    def _after_step(self) -> None:
        if self.state.env_steps % self._every < self._core._steps_at_once or self.finished:
            result = self.evaluation = evaluate(**self._arguments)
            low, high = result.interval
            self.state._report(
                {
                    "eval_mean": result.mean,
                    "eval_low": low,
                    "eval_high": high,
                    "eval_iqm": result.iqm,
                }
            )
