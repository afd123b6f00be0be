"""One `MjModel` for all the envs of the serial simulator.

Compiling a suite model takes 0.1 s, and its textures take 12 MB, while all else in it fits in some
20 kB. So the task's function is still called for each env, but is handed the one compiled model.
Each env keeps its own copy of the small part, which is swapped in while that env runs. Whatever a
task writes into its model is then its own, though nothing knows which fields those are.
"""

import contextlib
import ctypes
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from dmc2gym.host.libraries import Environment, MjModel, wrapper
from dmc2gym.options.config import Config
from dmc2gym.sim import loading, model_fields, probing
from dmc2gym.tasks.task import Task

Source: TypeAlias = tuple[object, ...]  # a call that compiles a model, and its place among such
Compile: TypeAlias = Callable[[], MjModel]

_ASSET_PREFIXES = ("mesh_", "skin_", "tex_")
_LARGE_ASSET = 4096  # bytes; other arrays are shared from `model_fields.LARGE` on
_ALIGNMENT = 64  # bytes, of the arrays in a model's buffer
_COMPILERS = ("from_xml_string", "from_xml_path")

_compilers_lock = threading.RLock()


class SharedModel:
    """Takes over `model`, just compiled from `source`, and makes its large arrays read-only."""

    def __init__(self, model: MjModel, source: Source) -> None:
        self.model = model
        self._source = source
        self._spans = _small_spans(model)
        self._as_compiled = [bytes(span) for span in self._spans]
        self._copies: dict[int, list[bytearray]] = {}
        self._row: int | None = None  # whose values the model holds now
        self.bytes_per_env = sum(map(len, self._spans))

    def load(self, row: int, load_env: Callable[[], Environment]) -> Environment:
        """Load `row` anew. If its XML turns out to differ, it gets a model of its own."""
        self._put_away()
        self._copies[row] = [bytearray(values) for values in self._as_compiled]
        self.switch_to(row)

        def lend(source: Source, compile_model: Compile) -> MjModel:
            return self.model if source == self._source else compile_model()

        with _compiling_through(lend):
            return load_env()

    def switch_to(self, row: int) -> None:
        """Make the model hold the values of `row`."""
        if row != self._row:
            self._put_away()
            for span, values in zip(self._spans, self._copies[row]):  # noqa: B905 - strict is slow
                span[:] = values
            self._row = row

    def is_shared(self, name: str) -> bool:
        """Whether the envs have no value of their own for a field."""
        array = model_fields.read(self.model, name)
        return array.ndim > 0 and not array.flags.writeable

    def _put_away(self) -> None:
        if self._row is not None:
            for span, values in zip(self._spans, self._copies[self._row]):  # noqa: B905
                values[:] = span
            self._row = None


def try_sharing(task: Task, config: Config) -> SharedModel | None:
    """Load, reset and step a trial env. None if the task can't do that on a shared model."""
    candidates = []

    def compile_to_share(source: Source, compile_model: Compile) -> MjModel:
        candidates.append(SharedModel(compile_model(), source))
        return candidates[-1].model

    try:
        with probing.sparing_global_generator():
            with _compiling_through(compile_to_share):
                env = loading.load(task, config, config.seed)
            with loading.without_terrain_upload(task, env):
                env.reset()
            env.step(np.zeros(env.action_spec().shape))
    except Exception:  # it writes to its textures or meshes; any other fault will show again
        return None
    return next((each for each in candidates if each.model is env.physics.model.ptr), None)


def explain_read_only(error: ValueError) -> None:
    """Add the cause and the way out to NumPy's error about a write to the shared arrays."""
    if "read-only" in str(error):
        error.add_note(
            "The envs of this vector env share their textures and meshes, since the task left them "
            "alone in its first reset and step. Write to them in every initialize_episode, and "
            "each env gets its own."
        )


@contextlib.contextmanager
def _compiling_through(get_model: Callable[[Source, Compile], MjModel]) -> Iterator[None]:
    """Have `get_model` answer this thread's requests to dm_control for a compiled model."""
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

    with _compilers_lock, contextlib.ExitStack() as undo:
        for name in _COMPILERS:
            undo.callback(setattr, wrapper.MjModel, name, vars(wrapper.MjModel)[name])
            setattr(wrapper.MjModel, name, stand_in(name))
        yield


def _small_spans(model: MjModel) -> list[memoryview]:
    """The few stretches of memory that hold all of a model but its large arrays.

    They are found from the addresses of its arrays, so they follow the installed MuJoCo's layout.
    """
    struct_end = model._address
    extents = []
    for name in model_fields.names(model):
        array = model_fields.read(model, name)
        if not array.ndim or not array.size:
            continue
        start = array.ctypes.data
        limit = _LARGE_ASSET if name.startswith(_ASSET_PREFIXES) else model_fields.LARGE
        if "." in name:  # in `opt`, `vis` or `stat`, which lie in the struct before its pointers
            struct_end = max(struct_end, start + array.nbytes)
        elif array.nbytes <= limit:
            extents.append((start, start + array.nbytes))
        else:
            array.flags.writeable = False
            if name == "bvh_aabb":  # `mj_setConst` writes the bodies' boxes, which come first
                extents.append((start, start + array[: model.body_bvhnum.sum()].nbytes))

    merged: list[list[int]] = []
    for start, end in sorted(extents):
        if merged and start - merged[-1][1] < _ALIGNMENT:
            merged[-1][1] = end
        else:
            merged.append([start, end])
    merged.append([model._address, struct_end])
    return [
        memoryview((ctypes.c_char * (end - start)).from_address(start)).cast("B")
        for start, end in merged
    ]
