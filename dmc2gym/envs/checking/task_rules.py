"""The rules that are checked on the task's own dm_control environment."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn

import dm_env
import numpy as np
from typing_extensions import Self

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment, control
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.forms import fast_path, form_checks, probing
from dmc2gym.sim.forms.fast_path import Refusal
from dmc2gym.sim.forms.form_checks import Outcome
from dmc2gym.sim.forms.own_form import OwnForm
from dmc2gym.sim.live import access
from dmc2gym.sim.live.live_env import as_reward
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.sizes import Sizes, flatten_observation, named_leaves
from dmc2gym.tasks.task import Task
from dmc2gym.tasks.written.definition import definition_of

_EPISODES = 2  # the second shows what a reset takes over from the first
_SCATTERED_STATES = 100


class Moment(NamedTuple):
    """A reset or a step of the task's own environment."""

    episode: int
    step: int  # 0 is the reset
    action: Array | None
    outcome: Outcome

    @property
    def place(self) -> str:
        return f"step {self.step} of episode {self.episode}"


@dataclasses.dataclass(frozen=True)
class Subject:
    """The task that is being checked."""

    config: Config
    task: Task
    example: Environment  # for the names of the observation's entries

    @classmethod
    def of(cls, config: Config) -> Self:
        task = probing.task_of(config)
        return cls(config, task, loading.load(task, config, seed=0))

    def fail(self, rule: str, seed: int, place: str, fault: str) -> NoReturn:
        raise AssertionError(
            f"{self.task.name} breaks the rule '{rule}' with seed {seed}, at {place}: {fault}."
        )

    def find_difference(self, found: Outcome, expected: Outcome, rounding: float) -> str | None:
        return form_checks.find_difference(found, expected, self.example, rounding)


def check(subject: Subject, seed: int, steps: int | None) -> list[Moment]:
    """Check one seed, and return its episodes, which are whole unless `steps` cuts them short."""
    steps = steps or form_checks.episode_steps(subject.example)
    env = loading.load(subject.task, subject.config, seed)
    moments = list(_play(subject, env, seed, steps))

    twin = loading.load(subject.task, subject.config, seed)
    form = _form_of(subject.task, twin)
    first_fault = None
    for moment, again in zip(moments, _play(subject, twin, seed, steps), strict=False):
        if difference := subject.find_difference(again.outcome, moment.outcome, rounding=0):
            advice = "Draw only from the task's `random`"
            subject.fail("determinism", seed, moment.place, f"played again, {difference}. {advice}")
        if form is not None and first_fault is None and (fault := _form_fault(form, twin, again)):
            first_fault = (moment.place, fault)
    # A task that isn't deterministic can't agree with its form, so that rule comes first.
    if first_fault is not None:
        subject.fail("batched form", seed, *first_fault)
    if form is not None:
        _check_scattered_states(subject, form, twin, seed, min(steps, _SCATTERED_STATES))
    return moments


def _form_of(task: Task, env: Environment) -> Form | None:
    """A user's form even if it was refused, to name its fault, unless it is the only definition."""
    if task.own_form is not None and definition_of(env.task) is None:
        return OwnForm(task, env)
    form = fast_path.batched_form(task, env)
    return None if isinstance(form, Refusal) else form


def _play(subject: Subject, env: Environment, seed: int, steps: int) -> Iterator[Moment]:
    """Play episodes of random actions, and check each moment against the specs."""
    random = np.random.RandomState(seed)
    shapes = {key: spec.shape for key, spec in named_leaves(env.observation_spec()).items()}
    sizes = Sizes.measure(subject.example)
    for episode in range(_EPISODES):
        for step in range(steps + 1):
            action = form_checks.random_action(env, random) if step else None
            place = f"step {step} of episode {episode}"
            try:
                time_step = _advance(subject.task, env, action)
            except control.PhysicsError as error:
                subject.fail("specs", seed, place, f"the physics diverges ({error})")
            if fault := _spec_fault(time_step, shapes):
                subject.fail("specs", seed, place, fault)
            observation = flatten_observation(time_step.observation).astype(np.float64)
            discount = time_step.discount if time_step.last() else None
            infos = sizes.split_infos(access.read(env, "infos"))
            outcome = Outcome(observation, as_reward(time_step.reward), discount, infos)
            yield Moment(episode, step, action, outcome)
            if time_step.last():
                break


def _advance(task: Task, env: Environment, action: Array | None) -> dm_env.TimeStep:
    if action is None:
        reset: Callable[[], dm_env.TimeStep] = env.reset
        return loading.without_terrain_upload(task, env, reset)
    return env.step(action)


def _spec_fault(time_step: dm_env.TimeStep, shapes: dict[str, tuple[int, ...]]) -> str | None:
    leaves = named_leaves(time_step.observation)
    if list(leaves) != list(shapes):
        return f"the observation has the keys {list(leaves)}, and its spec {list(shapes)}"
    for key, leaf in leaves.items():
        if np.shape(leaf) != shapes[key]:
            return f"the observation {key!r} has the shape {np.shape(leaf)}, not {shapes[key]}"
        if not np.isfinite(leaf).all():
            return f"the observation {key!r} holds NaN or infinity"
    reward = time_step.reward
    if not time_step.first() and (reward is None or np.size(reward) != 1 or ~np.isfinite(reward)):
        return f"the reward is {reward!r}, not one finite number"
    return None


def _form_fault(form: Form, env: Environment, moment: Moment) -> str | None:
    found = form_checks.form_outcome(form, env)
    if moment.action is None or form.updates:  # a reward was that of the own state before
        found = moment.outcome._replace(observation=found.observation)
    return form_checks.find_difference(found, moment.outcome, env)


def _check_scattered_states(
    subject: Subject, form: Form, env: Environment, seed: int, count: int
) -> None:
    _advance(subject.task, env, action=None)
    for number in form_checks.scatter(env, np.random.RandomState(seed), count):
        _, fault = form_checks.hold_to_task(form_checks.form_outcome(form, env), env)
        if fault:
            subject.fail("batched form", seed, f"scattered state {number}", fault)
