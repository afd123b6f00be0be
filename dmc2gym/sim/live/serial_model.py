"""One `MjModel` for all the envs of the serial simulator.

Compiling a suite model takes 0.1 s, and its textures take 12 MB, while all else in it fits in some
20 kB. So the task's function is still called for each env, but is handed the one compiled model.
Each env keeps its own copy of the small part, which is swapped in while that env runs. Whatever a
task writes into its model is then its own, though nothing knows which fields those are.
"""

import functools
import itertools
import threading
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from dmc2gym.common import interrupts
from dmc2gym.host.libraries import Environment, MjModel, index, wrapper
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.forms import probing
from dmc2gym.sim.live import named_arrays
from dmc2gym.sim.live.named_arrays import Indexers, NamedArrays
from dmc2gym.sim.model import model_fields, model_memory
from dmc2gym.tasks.task import Task

Source: TypeAlias = tuple[object, ...]  # a call that compiles a model, and its place among such
Replacements: TypeAlias = dict[tuple[object, str], object]  # for `interrupts.run_with`
Compile: TypeAlias = Callable[[], MjModel]

_COMPILERS = ("from_xml_string", "from_xml_path")

_stand_ins_lock = threading.RLock()


class SharedModel:
    """Takes over `model`, just compiled from `source`, and makes its large arrays read-only."""

    def __init__(self, model: MjModel, source: Source) -> None:
        self.model = model
        self._source = source
        self._spans = model_memory.small_spans(model)
        self._as_compiled = [bytes(span) for span in self._spans]
        # Envs hold the same bytes object for a span until they write to it, so it needs no swap.
        self._values: dict[int, list[bytes]] = {}
        self._row: int | None = None  # whose values the model holds now
        self._named_templates: dict[str, Indexers] = {}
        self.bytes_per_env = sum(map(len, self._spans))

    def load(self, row: int, load_env: Callable[[], Environment]) -> Environment:
        """Load `row` anew. If its XML turns out to differ, it gets a model of its own."""
        self._put_away()
        self._values[row] = list(self._as_compiled)
        self.switch_to(row)

        def lend(source: Source, compile_model: Compile) -> MjModel:
            return self.model if source == self._source else compile_model()

        with _stand_ins_lock:
            return interrupts.run_with(_compilers(lend) | self._indexer_builder(), load_env)

    def switch_to(self, row: int) -> None:
        """Make the model hold the values of `row`."""
        if row == self._row:
            return
        held = self._put_away()
        wanted = self._values[row]
        for number, span in enumerate(self._spans):
            if held is None or held[number] is not wanted[number]:
                span[:] = wanted[number]
        self._row = row

    def is_shared(self, name: str) -> bool:
        """Whether the envs have no value of their own for a field."""
        array = model_fields.read(self.model, name)
        return array.ndim > 0 and not array.flags.writeable

    def _put_away(self) -> list[bytes] | None:
        """Store what the present env has written. Return what the model holds, if that is known."""
        if self._row is None:
            return None
        values = self._values[self._row]
        for number, span in enumerate(self._spans):
            if not values[number].startswith(span):  # the quickest way to compare memory
                values[number] = bytes(span)
        self._row = None
        return values

    def _indexer_builder(self) -> Replacements:
        """Building `physics.named` would be most of the time that loading an env has left."""
        build_all = index.struct_indexer
        read_names = index.make_axis_indexers

        def names_of(model: wrapper.MjModel) -> object:
            is_known = model.ptr is self.model and len(self._named_templates) == 2
            return None if is_known else read_names(model)  # then `build` has no use for them

        def build(struct: wrapper.MjData | wrapper.MjModel, kind: str, axes: object) -> Indexers:
            model = struct if kind == "mjmodel" else struct.model
            if model.ptr is not self.model:
                return build_all(struct, kind, axes)
            if kind not in self._named_templates:
                self._named_templates[kind] = build_all(struct, kind, axes)
            return NamedArrays(struct, self._named_templates[kind])

        if not named_arrays.is_safe():
            return {}
        return {(index, "struct_indexer"): build, (index, "make_axis_indexers"): names_of}


def try_sharing(task: Task, config: Config) -> SharedModel | None:
    """Load, reset and step a trial env. None if the task can't do that on a shared model."""
    candidates = []

    def compile_to_share(source: Source, compile_model: Compile) -> MjModel:
        candidates.append(SharedModel(compile_model(), source))
        return candidates[-1].model

    try:
        with probing.sparing_global_generator():
            with _stand_ins_lock:
                load_env = functools.partial(loading.load, task, config, config.seed)
                env = interrupts.run_with(_compilers(compile_to_share), load_env)
            loading.without_terrain_upload(task, env, env.reset)
            env.step(np.zeros(env.action_spec().shape))
    except Exception:  # it writes to its textures or meshes; any other fault will show again
        return None
    return next((each for each in candidates if each.model is env.physics.model.ptr), None)


def explain_read_only(error: ValueError) -> None:
    """Turn NumPy's error about a write to the shared arrays into one with the way out."""
    if "read-only" in str(error):
        raise ValueError(
            f"{error}. The envs of this vector env share their textures and meshes, since the task "
            "left them alone in its first reset and step. Write to them in every "
            "initialize_episode, and each env gets its own."
        ) from error


def _compilers(get_model: Callable[[Source, Compile], MjModel]) -> Replacements:
    """Stand-ins by which `get_model` answers this thread's requests for a compiled model."""
    thread = threading.get_ident()
    call_numbers = itertools.count()

    def stand_in(name: str) -> object:
        original = getattr(wrapper.MjModel, name)

        def compile_model(*arguments: object, **keywords: object) -> wrapper.MjModel:
            if threading.get_ident() != thread:
                return original(*arguments, **keywords)
            source = (next(call_numbers), name, arguments, keywords)
            return wrapper.MjModel(get_model(source, lambda: original(*arguments, **keywords).ptr))

        return staticmethod(compile_model)

    return {(wrapper.MjModel, name): stand_in(name) for name in _COMPILERS}
