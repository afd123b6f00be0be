"""Forms that lie over one another, so that `super()` in each is the one beneath."""

from collections.abc import Mapping

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel
from dmc2gym.tasks.batched import BatchedTask, Fields, Value
from dmc2gym.tasks.written import pieces
from dmc2gym.tasks.written.definition import DRAW_KEY, Definition
from dmc2gym.tasks.written.pieces import Pieces
from dmc2gym.tasks.written.step_random import StepRandom


class Layers:
    """The forms of `definition`, set up on `task`.

    Args:
        bottom: Stands for the base. Its `observe` gives `Pieces`.

    Attributes:
        forms: The user's objects, from the lowest.
        top: Has the methods of the whole task.
    """

    def __init__(
        self, definition: Definition, bottom: BatchedTask, task: DmControlTask, model: MjModel
    ) -> None:
        self.forms = [form_class(task, model) for form_class in definition.forms]
        self.top = _Layer(bottom, beneath=None)
        for form in self.forms:
            form._inherited = self.top
            self.top = _Layer(form, beneath=self.top)
        self._definition = definition
        self._name = definition.forms[-1].__name__

    def next_state(self, fields: Fields) -> dict[str, Value]:
        """The entries of the own state that a step changes, each as a flat piece."""
        own_state = self._definition.own_state
        key = getattr(fields, DRAW_KEY)
        changes = as_dict(f"{self._name}.update", self.top.update(fields, StepRandom(key)))
        for name in changes.keys() - own_state.keys():
            raise ValueError(
                f"{self._name}.update returns {name!r}, which its reset doesn't. Have reset return "
                "the first value of each entry."
            )
        return self._fitted("update", changes | {DRAW_KEY: key + 1}, own_state, fields)

    def infos(self, fields: Fields) -> list[Value]:
        """A flat piece for each, in the order of the definition."""
        examples = self._definition.infos
        infos = as_dict(f"{self._name}.info", self.top.info(fields))
        if infos.keys() != examples.keys():
            raise ValueError(
                f"{self._name}.info returns {list(infos)}, and at first it returned "
                f"{list(examples)}. Return the same keys each time."
            )
        in_order = {name: infos[name] for name in examples}
        return list(self._fitted("info", in_order, examples, fields).values())

    def _fitted(
        self, method: str, values: dict[str, Value], examples: Mapping[str, Value], fields: Fields
    ) -> dict[str, Value]:
        batch_shape = pieces.batch_shape_of(fields)
        return {
            name: pieces.fitted(
                f"{name!r} from {self._name}.{method}", value, examples[name].shape, batch_shape
            )
            for name, value in values.items()
        }


def as_dict(method: str, returned: object) -> dict[str, Value]:
    if returned is None:
        return {}
    if not isinstance(returned, Mapping) or not all(isinstance(key, str) for key in returned):
        raise TypeError(f"{method} must return a dict of values by name, got {returned!r}.")
    return dict(returned)


class _Layer(BatchedTask):
    """A form whose observation, be it a list or a dict, comes out as `Pieces`."""

    def __init__(self, form: BatchedTask, beneath: "_Layer | None") -> None:
        self._inherited = self._form = form
        self._beneath = beneath
        self._latest = Pieces({}, ())  # whose keys the layer above may take over

    def observe(self, fields: Fields) -> Pieces:
        observation = self._form.observe(fields)
        batch_shape = pieces.batch_shape_of(fields)
        method = f"{type(self._form).__name__}.observe"
        if self._beneath is None:
            assert isinstance(observation, Pieces)
            self._latest = observation
        elif isinstance(observation, list | tuple):
            pieces.check_list(method, observation, batch_shape)
            self._latest = Pieces(self._beneath._latest.name_like(observation), batch_shape)
        elif isinstance(observation, Mapping):
            self._latest = Pieces(as_dict(method, observation), batch_shape)
        else:
            raise TypeError(
                f"{method} must return a list or a dict of arrays, got a "
                f"{type(observation).__name__}."
            )
        return self._latest


def never(fields: Fields) -> Value:
    """False, for each env."""
    return np.zeros(pieces.batch_shape_of(fields), bool)[()]
