"""Finding out what a task's own code writes, by looking before and after it runs."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from dmc2gym.common.arrays import Array
from dmc2gym.common.contents import are_unchanged
from dmc2gym.host import field_names
from dmc2gym.host.libraries import Environment
from dmc2gym.sim.live import attributes, live_state
from dmc2gym.sim.model import model_fields, model_memory
from dmc2gym.sim.model.model_edits import ModelEdits
from dmc2gym.tasks.form import Form


class Writes(NamedTuple):
    """What some code has changed."""

    fields: dict[str, Array]  # of the model, with the values that they had before
    attributes: list[str]  # of the task, that are now numbers or arrays of numbers
    others: list[str]  # in words: all else, of which the envs of a batch can't each have their own


class WriteWatch:
    """Watches `env`. It makes the textures and meshes read-only, to spare comparing them."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._model = env.physics.model.ptr
        # A batch writes the start of bvh_aabb, which is among the spans.
        self._spans = model_memory.small_spans(self._model, keep_writeable=("bvh_aabb",))

    def run(self, work: Callable[[], object], known_fields: Iterable[str] = ()) -> Writes:
        """Run `work`, and return what it wrote besides `known_fields`."""
        known_before = self._read_fields(known_fields)
        memory_before = self._read_memory()
        contents_before = attributes.contents(self._env)
        try:
            work()
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            return Writes({}, [], ["the model's textures or meshes"])
        if self._env.physics.model.ptr is not self._model:
            return Writes({}, [], ["a whole new model"])

        numeric = {f"task.{name}": name for name in live_state.task_attributes(self._env)}
        changed = _changed_names(contents_before, attributes.contents(self._env))
        others = [
            f"{name}, which is no number or NumPy array of numbers"
            if name.startswith("task.")
            else name
            for name in changed
            if name not in numeric
        ]
        written = [numeric[name] for name in changed if name in numeric]
        return Writes(self._new_fields(memory_before, known_before), written, others)

    def _new_fields(self, before: list[bytes], known_before: dict[str, Array]) -> dict[str, Array]:
        """With the known fields put back for a moment, any difference in memory is news."""
        known_after = self._read_fields(known_before)
        model_fields.write_all(self._model, known_before)
        fields = {}
        if not are_unchanged(self._spans, before):
            after = self._read_memory()
            edits = ModelEdits(self._model)
            self._write_memory(before)
            fields = self._read_fields(edits.edited())
            self._write_memory(after)
        model_fields.write_all(self._model, known_after)
        return fields

    def _read_fields(self, names: Iterable[str]) -> dict[str, Array]:
        return {name: model_fields.read(self._model, name).copy() for name in names}

    def _read_memory(self) -> list[bytes]:
        return [bytes(span) for span in self._spans]

    def _write_memory(self, contents: list[bytes]) -> None:
        for span, content in zip(self._spans, contents, strict=True):
            span[:] = content


def find_obstacle(writes: Writes, form: Form) -> str | None:
    """Say why a batch can't give each env its own copy of what a reset wrote; None if it can."""
    shared = [name for name in writes.fields if not field_names.can_differ_by_env(name)]
    if obstacles := [*writes.others, *(f"the model's {name}" for name in shared)]:
        return f"its reset writes {obstacles[0]}, and the envs of a batch would share that"
    for name in writes.attributes:
        if name in form.parameters:
            return (
                f"its reset sets task.{name}, which its batched form reads only once, in __init__, "
                f"instead of as fields.{name}"
            )
    return None


def _changed_names(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    names = sorted(before.keys() | after.keys())
    return [name for name in names if before.get(name) != after.get(name)]
