"""Loading a task that a user has written once, as a form over a base."""

import dataclasses
from collections.abc import Callable, Mapping

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment
from dmc2gym.sim import loading
from dmc2gym.sim.forms import form_checks, probing
from dmc2gym.sim.forms.base_form import COUNTERPARTS
from dmc2gym.tasks import user_fields
from dmc2gym.tasks.batched import BatchedTask, Value
from dmc2gym.tasks.task import Task
from dmc2gym.tasks.written import layers
from dmc2gym.tasks.written.definition import DRAW_KEY, Definition, definition_of
from dmc2gym.tasks.written.task import UpdatingEnvironment, WrittenTask, write_over

# Envs, wrappers and datasets have these of their own.
_TAKEN_INFOS = (
    *("discount", "diverged", "final_obs", "final_info", "env_id", "episode", "internal_state"),
    *("terminal_observation", "TimeLimit.truncated", "time_outs", "action_probability"),
)


class LoadOverBase:
    """A `Task.load`. The options go to the base."""

    def __init__(self, base: Task, form_class: type[BatchedTask]) -> None:
        self._base = base
        self._form_class = form_class
        self._definitions: dict[str, Definition] = {}  # by the options, which may change shapes

    def __call__(
        self,
        task_kwargs: dict[str, object],
        environment_kwargs: dict[str, object],
        visualize_reward: bool,
    ) -> Environment:
        load = self._base.load
        assert load is not None
        unseeded = {key: value for key, value in task_kwargs.items() if key != "random"}
        options = repr((unseeded, environment_kwargs))
        if options not in self._definitions:
            with probing.sparing_global_generator():
                spare_env = load(unseeded | {"random": 0}, dict(environment_kwargs), False)
                self._definitions[options] = self._define(spare_env)
        env = load(task_kwargs, environment_kwargs, visualize_reward)
        return write_over(env, self._definitions[options])

    def _define(self, env: Environment) -> Definition:
        """Only running the form tells what own state and which infos it has."""
        name = self._form_class.__name__
        definition = self._without_examples(env)
        reset: Callable[[], object] = env.reset
        loading.without_terrain_upload(probing.with_batched_form(self._base, env), env, reset)
        base_task = type(env.task)
        taken = vars(env.task).keys() - definition.own_state.keys()

        task: WrittenTask = write_over(env, definition).task
        with form_checks.explaining(f"{name}.__init__(task, model)", "one env"):
            task._live_forms.layers(env.physics)
        with form_checks.explaining(f"{name}.reset", "one env"):
            own_state = _examples(f"{name}.reset", task.run_resets(env.physics))
        for key in own_state.keys() - definition.own_state.keys():
            _check_state_name(name, key, key in taken or hasattr(base_task, key))
        if definition.defines("update"):
            own_state[DRAW_KEY] = np.zeros(())
        definition = dataclasses.replace(definition, own_state=own_state)

        write_over(env, definition)
        forms, fields = task._live_forms.with_fields(env.physics)
        with form_checks.explaining(f"{name}.info", "one env"):
            infos = _examples(f"{name}.info", forms.top.info(fields))
        for key in infos:
            if key in _TAKEN_INFOS or key.startswith("_") or not key:
                raise ValueError(f"{name}.info returns {key!r}, which envs use. Rename it.")
        for theirs, ours in COUNTERPARTS.items():
            with form_checks.explaining(f"{name}.{ours}", "one env"):
                getattr(task, theirs)(env.physics)
        return dataclasses.replace(definition, infos=infos)

    def _without_examples(self, env: Environment) -> Definition:
        beneath = definition_of(env.task) if isinstance(env, Environment) else None
        if beneath is None:
            twin = self._base.own_form
            definition = Definition(type(env.task), (self._form_class,), twin)
        else:
            definition = dataclasses.replace(beneath, forms=(*beneath.forms, self._form_class))
        is_plain = type(env) in (Environment, UpdatingEnvironment)
        if not isinstance(env, Environment) or (definition.defines("update") and not is_plain):
            raise TypeError(
                f"base must give a dm_control.rl.control.Environment, got a {type(env).__name__}. "
                "Register such a task with a loader alone."
            )
        if not isinstance(getattr(env.task, "random", None), np.random.RandomState):
            raise TypeError("The task of base has no `random`. Derive it from suite.base.Task.")
        return definition


def _examples(method: str, returned: Mapping[str, Value]) -> dict[str, Array]:
    examples = {key: np.array(value) for key, value in layers.as_dict(method, returned).items()}
    for key, example in examples.items():
        if example.dtype.kind not in "biuf":
            raise TypeError(f"{key!r} must be a number or an array, got {returned[key]!r}.")
    return examples


def _check_state_name(form_name: str, key: str, is_the_tasks: bool) -> None:
    is_free = user_fields.is_attribute(key) and not is_the_tasks and not hasattr(WrittenTask, key)
    if not key.isidentifier() or not is_free or key in ("named", "touching", DRAW_KEY):
        raise ValueError(
            f"{form_name}.reset returns {key!r}, which can't be read as fields.{key}: MuJoCo or "
            "the base task has that name, or it is no identifier. Rename it."
        )
