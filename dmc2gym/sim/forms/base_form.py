"""What `super()` is in a user's form when it runs on a batch, or is compiled."""

import functools

from dmc2gym.host.libraries import DmControlTask, Environment, MjModel
from dmc2gym.tasks.batched import BatchedTask, Fields, Value
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.sizes import named_leaves
from dmc2gym.tasks.suite import derived
from dmc2gym.tasks.user_fields import RecordingTask
from dmc2gym.tasks.written import layers, pieces
from dmc2gym.tasks.written.definition import Definition, defines
from dmc2gym.tasks.written.pieces import Pieces, Shape

COUNTERPARTS = {
    "get_observation": "observe",
    "get_reward": "reward",
    "get_termination": "terminated",
}


class NoFormError(Exception):
    """A method of the base exists only in Python."""


def set_up_stock(form_class: type[Form], task: DmControlTask, model: MjModel) -> Form:
    """A stock form that knows its `parameters`."""
    parameters: set[str] = set()
    form = form_class(RecordingTask(task, parameters), model)
    form.parameters = parameters
    return form


class StockForm(BatchedTask):
    """A stock form that is set up on first use, since a user's model may lack what it needs."""

    def __init__(
        self, form_class: type[Form], task: DmControlTask, model: MjModel, parameters: set[str]
    ) -> None:
        self._form_class = form_class
        self._task = task
        self._model = model
        self._own_parameters: set[str] = set()
        self._parameters = parameters

    def observe(self, fields: Fields) -> list[Value]:
        return self._form.observe(fields)

    def reward(self, fields: Fields) -> Value:
        form = self._form
        self._parameters |= self._own_parameters  # a stock task's parameters are its reward's
        return form.reward(fields)

    def terminated(self, fields: Fields) -> Value | None:
        if self._form_class.terminated is Form.terminated:
            return None
        return self._form.terminated(fields)

    @functools.cached_property
    def _form(self) -> Form:
        return self._form_class(RecordingTask(self._task, self._own_parameters), self._model)


class BaseForm(BatchedTask):
    """The base of a task that was written once, as `form` computes it: a stock form, or a twin."""

    def __init__(self, form: BatchedTask | None, definition: Definition, env: Environment) -> None:
        self._form = form
        self._definition = definition
        self._env = env
        twin = definition.twin or BatchedTask
        self._only_in_python = {
            ours: theirs
            for theirs, ours in COUNTERPARTS.items()
            if derived.overrides(env.task, theirs) and not defines(twin, ours)
        }

    def observe(self, fields: Fields) -> Pieces:
        batch_shape = pieces.batch_shape_of(fields)
        flat = pieces.as_list(self._form_for("observe").observe(fields), batch_shape)
        if not self._definition.defines("observe"):  # then nothing looks at the keys
            return Pieces({str(number): piece for number, piece in enumerate(flat)}, batch_shape)
        return pieces.split(flat, self._shapes, batch_shape)

    def reward(self, fields: Fields) -> Value:
        return self._form_for("reward").reward(fields)

    def terminated(self, fields: Fields) -> Value | None:
        has_none = self._form is None and "terminated" not in self._only_in_python
        terminated = None if has_none else self._form_for("terminated").terminated(fields)
        if terminated is None and self._definition.defines("terminated"):
            return layers.never(fields)  # for `super().terminated(fields) | ...`
        return terminated

    @functools.cached_property
    def _shapes(self) -> dict[str, Shape]:
        observe = self._definition.base_class.get_observation  # type: ignore[attr-defined]
        leaves = named_leaves(observe(self._env.task, self._env.physics))
        return {key: pieces.shape_of(leaf) for key, leaf in leaves.items()}

    def _form_for(self, method: str) -> BatchedTask:
        if self._form is None or method in self._only_in_python:
            raise NoFormError(
                f"its base's {self._only_in_python.get(method, method)} is written only in Python "
                f"(define {method} in the form, without super())"
            )
        return self._form
