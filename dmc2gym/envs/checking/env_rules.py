"""The rules that are checked on the package's envs, against the task's own episodes."""

import contextlib
import warnings

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.gymnasium_vector import AutoresetMode
from dmc2gym.envs.checking.task_rules import Moment, Subject
from dmc2gym.envs.gymnasium_env import GymnasiumEnv
from dmc2gym.envs.vector_env import BatchedEnv
from dmc2gym.sim.forms import fast_path, form_checks
from dmc2gym.sim.forms.fast_path import Refusal
from dmc2gym.sim.forms.form_checks import Outcome

_NUM_ENVS = 2


class _Single:
    """Plays moments on a single env."""

    name = "a single env"

    def __init__(self, subject: Subject) -> None:
        self.env = GymnasiumEnv(**vars(subject.config))

    def reset(self, seed: int | None) -> Outcome:
        obs, info = self.env.reset(seed=seed)
        return Outcome(np.asarray(obs), 0.0, None, info)

    def step(self, action: Array) -> Outcome:
        obs, reward, terminated, truncated, info = self.env.step(action)
        discount = float(info["discount"]) if terminated or truncated else None
        return Outcome(np.asarray(obs), float(reward), discount, info)


class _Batch:
    """Plays moments on the first env of a batch. The others have other seeds, to show a mix-up."""

    name = "a batch"

    def __init__(self, subject: Subject) -> None:
        self.env = BatchedEnv(subject.config, _NUM_ENVS, 1, AutoresetMode.NEXT_STEP)

    def reset(self, seed: int | None) -> Outcome:
        seeds = None if seed is None else [seed ^ row for row in range(_NUM_ENVS)]
        obs, info = self.env.reset(seed=seeds)
        return Outcome(np.asarray(obs)[0], 0.0, None, _of_first_env(info))

    def step(self, action: Array) -> Outcome:
        obs, rewards, terminated, truncated, info = self.env.step(np.stack([action] * _NUM_ENVS))
        discount = float(info["discount"][0]) if terminated[0] or truncated[0] else None
        return Outcome(np.asarray(obs)[0], float(rewards[0]), discount, _of_first_env(info))


def check(subject: Subject, episodes: dict[int, list[Moment]]) -> None:
    """`episodes` has the moments of each seed."""
    _check_fast_path(subject, next(iter(episodes)))
    has_continuous_actions = subject.example.action_spec().dtype.kind == "f"
    for player_class in (_Single, _Batch) if has_continuous_actions else (_Single,):
        with contextlib.ExitStack() as stack:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".* runs through its own Python methods")
                player = player_class(subject)
                stack.callback(player.env.close)
                other = player_class(subject)
                stack.callback(other.env.close)
            for seed, moments in episodes.items():
                _check_seed(subject, player, other, seed, moments)


def _check_fast_path(subject: Subject, seed: int) -> None:
    task = subject.task
    if task.own_form is None:
        return
    form = fast_path.batched_form(task, subject.example)
    if isinstance(form, Refusal):
        subject.fail("fast path", seed, "loading", f"its form is unused, because {form.reason}")
    if not task.loads_alike:
        fault = "its form is unused in a batch, because its loader draws random numbers"
        subject.fail("fast path", seed, "loading", f"{fault}. Draw them in initialize_episode")


def _check_seed(
    subject: Subject,
    player: _Single | _Batch,
    other: _Single | _Batch,
    seed: int,
    moments: list[Moment],
) -> None:
    """`other` joins from a snapshot, halfway through the first episode."""
    halfway = (sum(moment.episode == 0 for moment in moments) - 1) // 2
    other.reset(seed ^ _NUM_ENVS)
    for number, moment in enumerate(moments):
        found = player.reset(seed) if number == 0 else _play(player, moment)
        if difference := subject.find_difference(found, moment.outcome, form_checks.ROUNDING):
            advice = "A new seed has to start the task afresh, whatever episodes came before"
            subject.fail("envs", seed, moment.place, f"in {player.name}, {difference}. {advice}")
        if number < halfway:
            continue
        if number == halfway:
            other.env.restore(player.env.snapshot())
        elif difference := subject.find_difference(_play(other, moment), found, rounding=0):
            advice = "A snapshot holds the task's attributes, but nothing in closures or globals"
            fault = f"in {other.name} that was restored, {difference}. {advice}"
            subject.fail("snapshots", seed, moment.place, fault)


def _of_first_env(info: dict[str, Array]) -> dict[str, Array]:
    return {name: rows[0] for name, rows in info.items()}


def _play(player: _Single | _Batch, moment: Moment) -> Outcome:
    return player.reset(seed=None) if moment.action is None else player.step(moment.action)
