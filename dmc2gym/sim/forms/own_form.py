"""A form that was written with the public API, made into all that the simulators need."""

import numpy as np

from dmc2gym.host.libraries import DmControlTask, Environment
from dmc2gym.sim.forms.base_form import COUNTERPARTS, BaseForm, StockForm
from dmc2gym.sim.forms.reach import Reach
from dmc2gym.sim.live import live_state
from dmc2gym.tasks import user_fields
from dmc2gym.tasks.batched import BatchedTask, Fields, Value
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.suite import derived
from dmc2gym.tasks.task import Task
from dmc2gym.tasks.user_fields import RecordingTask
from dmc2gym.tasks.written import pieces
from dmc2gym.tasks.written.definition import defines, definition_of
from dmc2gym.tasks.written.layers import Layers

_STEP_METHODS = (*COUNTERPARTS.values(), "update", "info")
# Compiling takes as long as hundreds of steps, so it pays only for a form that seldom changes.
_FREE_REFRESHES = 10
_STEPS_PER_REFRESH = 500


class OwnForm(Form):
    """Runs the `own_form` of `task` on `env`, with the stock form and read-only, named arrays.

    If the task was written once, it runs the forms of its definition.

    Attributes:
        reach: What the form's methods read besides `fields`. It is empty for a shipped form.
        task_reach: Likewise for the methods of the task that they stand in for.
    """

    def __init__(self, task: Task, env: Environment) -> None:
        self.is_users = not task.is_known
        self.parameters: set[str] = set()
        self._of_class: set[str] = set()  # numbers that it has read from the task's class
        self._task = task
        self._env = env
        self._definition = definition_of(env.task)
        self.updates = self._definition is not None and self._definition.defines("update")
        self._steps = 0
        self._refreshes = 0
        self._last_change: str | None = None
        self._set_up()

        stock_class = task.batched_class or Form
        self.reset_writes = task.reset_writes
        self.reset_attributes = {**stock_class.reset_attributes, **dict(task.trial.attributes)}
        if self._definition is not None:
            own_state = self._definition.own_state
            self.reset_attributes |= {name: each.shape for name, each in own_state.items()}
        self.reset_is_watched = task.batched_class is None or not derived.has_stock_reset(env)
        self.reset_steps = stock_class.reset_steps and not self.reset_is_watched

    @property
    def name(self) -> str:
        return type(self._users_forms[-1]).__name__

    def observe(self, fields: Fields) -> list[Value]:
        observation = self._form.observe(self._for_user(fields))
        return pieces.as_list(observation, pieces.batch_shape_of(fields))

    def reward(self, fields: Fields) -> Value:
        return self._form.reward(self._for_user(fields))

    def terminated(self, fields: Fields) -> Value | None:
        terminated = self._form.terminated(self._for_user(fields))
        return None if terminated is None else np.not_equal(terminated, 0)

    def next_state(self, fields: Fields) -> dict[str, Value]:
        if self._layers is None or not self.updates:
            return {}
        return self._layers.next_state(self._for_user(fields))

    def infos(self, fields: Fields) -> list[Value]:
        return [] if self._layers is None else self._layers.infos(self._for_user(fields))

    def is_stale(self) -> bool:
        self._steps += 1
        return self.find_change() is not None

    def find_change(self) -> str | None:
        """Name something in the reach of the form or the task that has changed."""
        for name in self._of_class & vars(self._env.task).keys():
            return f"task.{name}"  # of which each env now has its own
        return self.reach.find_change() or self.task_reach.find_change()

    def refresh(self) -> None:
        self._refreshes += 1
        self._last_change = self.find_change()
        self._of_class -= vars(self._env.task).keys()
        # What `__init__` has copied is out of date only if the task reads it anew at each step.
        if self.task_reach.find_change():
            self._set_up()
        else:
            self._find_reach()

    def obstacle_to_compiling(self) -> str | None:
        if self.reach.unwatchable:
            return f"it reads {self.reach.unwatchable}, which could change unnoticed"
        if self._refreshes > _FREE_REFRESHES + self._steps / _STEPS_PER_REFRESH:
            return f"{self._last_change} changes more often than every {_STEPS_PER_REFRESH} steps"
        return None

    def missing_method(self, task: DmControlTask) -> str | None:
        """Say which method the task overrides and its form doesn't."""
        if self._definition is not None:  # whose base may keep its methods, off the fast path
            return None
        for theirs, ours in COUNTERPARTS.items():
            if not defines(type(self._form), ours) and derived.overrides(task, theirs):
                return f"{type(task).__name__} has its own {theirs}, but {self.name} has no {ours}"
        return None

    def _set_up(self) -> None:
        task, model = self._env.task, self._env.physics.model.ptr
        recording = RecordingTask(task, self.parameters)
        definition, stock_class = self._definition, self._task.batched_class
        form: BatchedTask | None = None
        if stock_class is not None:
            form = StockForm(stock_class, task, model, self.parameters)
        self._users_forms: list[BatchedTask] = []
        if twin_class := self._task.own_form if definition is None else definition.twin:
            twin = twin_class(recording, model)
            twin._inherited, form = form, twin
            self._users_forms.append(twin)
        self._layers = None
        if definition is not None:
            task._live_forms.forget()  # so that both copy the same in their `__init__`
            bottom = BaseForm(form, definition, self._env)
            self._layers = Layers(definition, bottom, recording, model)
            self._users_forms += self._layers.forms
            form = self._layers.top
        assert form is not None
        self._form = form
        self._find_reach()

    def _find_reach(self) -> None:
        self.reach = Reach()
        self.task_reach = Reach()
        if not self.is_users:
            return
        task = self._env.task
        for form in self._users_forms:
            self.reach.add_methods(form, _STEP_METHODS, vars(form))
        # Each env has its own numbers and its own generator, which resets change.
        per_env = {*live_state.task_attributes(self._env), "_random"}
        shared = {name: value for name, value in vars(task).items() if name not in per_env}
        self.task_reach.add_methods(task, COUNTERPARTS, shared)
        self.task_reach.add_methods(self._env.physics, (), {})

    def _for_user(self, fields: Fields) -> Fields:
        env = self._env
        return user_fields.for_user(fields, env.physics, env.task, self._of_class)
