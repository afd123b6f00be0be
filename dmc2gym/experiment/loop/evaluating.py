"""A loop that evaluates as it goes."""

from dmc2gym.common import checks
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.experiment import policies, runs
from dmc2gym.experiment.evaluation import evaluate
from dmc2gym.experiment.loop.logging import Logging
from dmc2gym.experiment.loop.loop import Loop
from dmc2gym.experiment.loop.wrapper import LoopWrapper
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.scores import Evaluation


class Evaluating(LoopWrapper):
    """A `Loop` that evaluates a policy at regular steps, and at the end of the run.

    Every evaluation plays the same episodes, on the loop's task and options, in envs of its own.
    It adds eval_mean, its interval eval_low to eval_high, and eval_iqm to `state.metrics`.

    Args:
        loop: The loop to wrap. `Logging` must go outside this wrapper, to see its results.
        policy: As for `evaluate`. Usually it is a method of the agent that acts without noise.
        every: Evaluate each time that `state.env_steps` reaches or passes a multiple of this.
        episodes: How many each evaluation plays.
        seed: Chooses those episodes.
        video_folder: Where to write an mp4 of each evaluation's first episode.

    Attributes:
        evaluation: The newest result that this object made, or None before the first.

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
    ) -> None:
        super().__init__(loop)
        if any(isinstance(part, Logging) for part in self._checkpointer.parts.values()):
            raise TypeError("Logging would miss these results. Wrap Logging around Evaluating.")
        # All is checked now, so that a mistake doesn't wait for the first evaluation to show.
        self._every = checks.integer("every", every, 1)
        self._policy = policies.resolve(policy)
        self._episodes = checks.integer("episodes", episodes, 1)
        self._seed = checks.given_seed(seed)
        runs.check_episodes_end(self._core.envs.config)
        self._video_folder = None
        if video_folder is not None:
            self._video_folder = prepare_folder(video_folder, "videos")
        self.evaluation: Evaluation | None = None
        self._checkpointer.add_part("evaluating", self)

    def _after_step(self) -> None:
        # A step adds many environment steps at once, so it may jump over the multiple.
        passed_a_multiple = self.state.env_steps % self._every < self._core.env_steps_per_step
        if passed_a_multiple or self._core.has_all_steps:
            self._evaluate()

    def _evaluate(self) -> None:
        self.evaluation = evaluate(
            self._policy,
            self.config.domain_name,
            self.config.task_name,
            episodes=self._episodes,
            seed=self._seed,
            video_folder=self._video_folder,
            num_videos=None if self._video_folder is None else 1,
            **self.config.options,
        )
        low, high = self.evaluation.interval
        self._core.report(
            {
                "eval_mean": self.evaluation.mean,
                "eval_low": low,
                "eval_high": high,
                "eval_iqm": self.evaluation.iqm,
            }
        )
