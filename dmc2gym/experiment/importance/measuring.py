"""`feature_importance`."""

import contextlib
import dataclasses
import math

import numpy as np
from typing_extensions import Unpack

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import policies, progress, runs, scores
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.importance.result import Importance, Importances
from dmc2gym.experiment.importance.scrambling import Scrambled, features_of
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.rollouts import Job
from dmc2gym.experiment.seeds import for_evaluation
from dmc2gym.options.keywords import RunOptions

_POOL_BYTES = 64 * 2**20
_POOL_SIZE = 10_000  # observations


def feature_importance(
    policy: Policy,
    domain_name: str,
    task_name: str | None = None,
    *,
    episodes: int = 20,
    seed: int = 0,
    batch_size: int | None = None,
    **options: Unpack[RunOptions],
) -> Importances:
    """Measure the return that a policy loses when each feature of its observation is scrambled.

    The policy plays the same episodes once as they are, and once for each feature. That feature
    is then replaced at every step by its value at a random moment of the unscrambled episodes.

    Args:
        policy: As for `evaluate`. One that draws random numbers gets narrower intervals if it
            seeds itself in `start_episodes`.
        domain_name: Such as "walker", or the whole name "walker-walk".
        task_name: Such as "walk", unless `domain_name` has it.
        episodes: How many to play for each feature, up to a million.
        seed: Chooses the episodes, as in `evaluate`.
        batch_size: The most episodes played at once. By default 64.
        **options: The env's options, such as `frame_skip`, and `num_threads`.

    Returns:
        A dict from dm_control's names, and "pixels", to the `mean` loss and its `interval`. Its
            method `plot(output)` draws them.

    Example:
        ```python
        from dmc2gym.experiment import feature_importance


        def pump(obs):
            return obs[:, 2:]  # the velocity alone


        lost = feature_importance(pump, "pendulum-swingup", episodes=2, episode_length=20)
        assert lost["orientation"].mean == 0
        ```
    """
    run = runs.one_run(policy, domain_name, task_name, episodes, for_evaluation(seed), options)
    jobs = run.split(runs.check_batch_size(batch_size, default=runs.DEFAULT_BATCH_SIZE))
    returns, pool = _play_and_gather(jobs, run.num_episodes)

    losses: dict[str, list[float]] = {}
    with progress.bar("Scrambling", run.num_episodes, "episodes") as bar:
        for job in jobs:
            with contextlib.closing(job.make_envs()) as envs:
                unscrambled = returns[job.episode_numbers]
                seeds = job.episode_seeds()
                for name, feature in features_of(envs).items():
                    act = policies.start(job.policy, seeds, envs.batch.single_action_space)
                    blind = dataclasses.replace(job, policy=Scrambled(act, feature, pool, seeds))
                    losses.setdefault(name, []).extend(unscrambled - _returns(blind, envs))
            bar.update(job.num_episodes)
    found = {
        name: Importance(float(np.mean(lost)), scores.mean_interval(np.array(lost)))
        for name, lost in losses.items()
    }
    return Importances(sorted(found.items(), key=lambda item: -item[1].mean))


def _returns(job: Job, envs: SelectiveEnvs) -> Array:
    returns = np.zeros(job.num_episodes)
    for rows, transition in job.play(envs, action_dtype=np.float64):
        returns[rows] += transition.reward
    return returns


def _play_and_gather(jobs: list[Job], num_episodes: int) -> tuple[Array, Observation]:
    """The returns, and an even share of the observations, whatever the batch size."""
    returns = np.zeros(num_episodes)
    kept: dict[tuple[int, int], Observation] = {}
    for job in jobs:
        with contextlib.closing(job.make_envs()) as envs:
            layout = Layout.of_envs(envs)
            excess = max(layout.episode_bytes / _POOL_BYTES, layout.max_steps / _POOL_SIZE)
            stride = math.ceil(num_episodes * excess)
            for step, (rows, transition) in enumerate(job.play(envs, action_dtype=np.float64)):
                numbers = job.episode_numbers.start + rows
                returns[numbers] += transition.reward
                for place in np.flatnonzero((numbers + step) % stride == 0).tolist():
                    kept[numbers[place], step] = arrays.copy(arrays.take(transition.obs, place))
    return returns, arrays.stack([kept[key] for key in sorted(kept)])
