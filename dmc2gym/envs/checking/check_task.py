"""`dmc2gym.check_task`. The rules are imported on use, since they load MuJoCo."""

from collections.abc import Iterable, Mapping
from typing import Any

from dmc2gym.common import checks
from dmc2gym.options.config import Config


def check_task(
    domain_name: str,
    task_name: str | None = None,
    *,
    seeds: Iterable[int] = (0, 1),
    steps: int | None = None,
    task_kwargs: Mapping[str, Any] | None = None,
) -> None:
    """Check that a task keeps the rules that the package relies on.

    | rule | what must hold |
    |---|---|
    | specs | Observations have the keys and shapes of their spec. They and the rewards are finite |
    | determinism | The same seed and actions give the same episodes, bit for bit |
    | batched form | It gives what the task's methods give, on rollouts and on scattered states |
    | fast path | A batched form that was given to `register_task` is in use |
    | envs | A single env and a batch give the task's own episodes, and its form's infos |
    | snapshots | Another env goes on from a snapshot as the first does, through the next reset |

    Args:
        domain_name: The body, such as "walker", or the whole name, such as "walker-walk".
        task_name: What the body has to do, such as "walk".
        seeds: Each has two episodes of random actions.
        steps: For a quicker check, the control steps at which to cut each episode short. By default
            episodes are whole: as long as the task's time limit, or 1000 steps if it has none.
        task_kwargs: Passed to the task's loader.

    Raises:
        AssertionError: At the first broken rule. It names the rule, the seed, the step, and the
            observation's key or the reward.

    Example:
        ```python
        import dmc2gym

        dmc2gym.check_task("tdmpc2/pendulum-spin", steps=20)
        ```
    """
    if not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be a list of integers, got {seeds!r}.")
    seed_list = [checks.integer("each of seeds", seed, 0, 2**32 - 1) for seed in seeds]
    if not seed_list:
        raise ValueError("seeds is empty. Give at least one.")
    steps = None if steps is None else checks.integer("steps", steps, 1)
    options = {
        "task_kwargs": task_kwargs,
        "dtype": "float64",
        "normalize_actions": False,
        "episode_length": None,
    }
    config = Config.for_batch(domain_name, task_name, options)
    from dmc2gym.envs.checking import env_rules, task_rules

    subject = task_rules.Subject.of(config)
    episodes = {seed: task_rules.check(subject, seed, steps) for seed in seed_list}
    env_rules.check(subject, episodes)
