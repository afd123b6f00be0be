"""The attributes of a live environment, its task and its physics, by names like "task.goal"."""

import io
import json
import pickle
import types
from collections.abc import Container
from typing import Any

import numpy as np

from dmc2gym.host.libraries import Environment
from dmc2gym.sim import loading
from dmc2gym.sim.live import plain_data

_CODE = (types.FunctionType, types.MethodType, types.ModuleType, type)
# The engine looks after these, or they are dm_control's caches.
_NOT_STATE = {
    "env": {
        "_task",
        "_physics",
        "_step_count",
        "_step_limit",
        "_own_step_limit",
        "_reset_next_step",
        "_spot_checks",
        "_form_refusal",
    },
    "task": {"_random", "_visualize_reward", "_live_forms"},
    "physics": {
        *("_data", "_named", "_contexts", "_contexts_lock", "_hinge_names"),
        *("_sensor_types_to_names", "_warnings", "_warnings_before", "_new_warnings"),
        "_warnings_cause_exception",
    },
}


class Content:
    """A value as it was. It is unequal to that of a value that was replaced or changed in place.

    Code, MuJoCo's memory and the environment's own parts count as themselves, and aren't copied.
    """

    def __init__(self, value: object, env: Environment) -> None:
        self._uncopied: list[object] = []
        if _holds_no_object(value):  # as most do, and each reset of a user's task asks
            self._pickled = pickle.dumps(value)
            return
        parts = (*_CODE, type(env), type(env.task), type(env.physics))
        generator = loading.own_generator(env)

        def number_if_uncopied(part: object) -> int | None:
            if not (isinstance(part, parts) or part is generator or is_mujocos(part)):
                return None
            self._uncopied.append(part)
            return len(self._uncopied) - 1

        file = io.BytesIO()
        pickler = pickle.Pickler(file)
        pickler.persistent_id = number_if_uncopied  # type: ignore[method-assign]
        try:
            pickler.dump(value)
            self._pickled = file.getvalue()
        except Exception:  # pickling fails in many ways, and then only a replacement can be seen
            self._pickled = b""
            self._uncopied = [value]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Content)
            and self._pickled == other._pickled
            and list(map(id, self._uncopied)) == list(map(id, other._uncopied))
        )

    @property
    def looks_into_mujoco(self) -> bool:
        return any(map(is_mujocos, self._uncopied))

    def value(self) -> object:
        """A new copy."""
        if not self._pickled:
            return self._uncopied[0]
        unpickler = pickle.Unpickler(io.BytesIO(self._pickled))  # never bytes from a file
        unpickler.persistent_load = self._uncopied.__getitem__  # type: ignore[method-assign]
        return unpickler.load()


class AttributeState:
    """The part of a snapshot that holds attributes, such as a task's queue of actions.

    With `saves_all`, those that are as they were loaded are saved too, since another env of the
    task may have been loaded with others.
    """

    def __init__(self, env: Environment, saves_all: bool) -> None:
        self._env = env
        self._saves_all = saves_all
        self._loaded = contents(env)

    def save(self, saved_elsewhere: Container[str]) -> bytes:
        """JSON, which is `{}` if there is nothing to hold."""
        encoded = {}
        for name, value in self._data(but=saved_elsewhere).items():
            content = Content(value, self._env)
            has_changed = content != self._loaded.get(name)
            if not (has_changed or self._saves_all):
                continue
            try:
                if content.looks_into_mujoco:
                    raise plain_data.NotPlainError("view of MuJoCo's memory")
                encoded[name] = plain_data.encode(value)
            except plain_data.NotPlainError as error:
                if has_changed:
                    raise TypeError(
                        f"A snapshot can't hold {name}, which has changed since the task was "
                        f"loaded and holds a {error}. Keep that state in numbers, arrays, lists, "
                        "deques or dicts, or copy the whole env with copy.deepcopy."
                    ) from None
        return json.dumps(encoded).encode()

    def load(self, saved: bytes, saved_elsewhere: Container[str]) -> None:
        """What `saved` lacks becomes as it was loaded."""
        values = decode(saved)
        for name, present in self._data(but=saved_elsewhere).items():
            if name in values:
                continue
            if name not in self._loaded:
                holder, key = _place(self._env, name)
                del holder[key]
            elif Content(present, self._env) != self._loaded[name]:
                values[name] = self._loaded[name].value()
        write(self._env, values)

    def _data(self, but: Container[str]) -> dict[str, object]:
        """A snapshot holds no code, so it leaves that alone."""
        owners = _owners(self._env)
        found = {}
        for name, value in read(self._env).items():
            owner, _, key = name.partition(".")
            is_code = isinstance(value, _CODE) or callable(getattr(type(owners[owner]), key, None))
            if not (is_code or is_mujocos(value) or name in but):
                found[name] = value
        return found


def decode(saved: bytes) -> dict[str, object]:
    """The attributes that `AttributeState.save` gave."""
    try:
        values = {name: plain_data.decode(each) for name, each in json.loads(saved).items()}
        if not all(name.partition(".")[0] in _NOT_STATE for name in values):
            raise ValueError("An attribute has no owner.")
    except Exception as error:  # each kind of value fails in its own way
        raise ValueError("This snapshot's attributes are damaged. Use another copy.") from error
    return values


def read(env: Environment) -> dict[str, object]:
    return {
        f"{owner_name}.{key}": value
        for owner_name, owner in _owners(env).items()
        for key, value in vars(owner).items()
        if key not in _NOT_STATE[owner_name]
    }


def write(env: Environment, values: dict[str, object]) -> None:
    for name, value in values.items():
        holder, key = _place(env, name)
        holder[key] = value


def contents(env: Environment) -> dict[str, Content]:
    return {name: Content(value, env) for name, value in read(env).items()}


def other_generators(env: Environment) -> list[np.random.RandomState | np.random.Generator]:
    """Those that the task keeps beside the one that `loading.own_generator` finds."""
    own = loading.own_generator(env)
    kinds = (np.random.RandomState, np.random.Generator)
    return [each for each in vars(env.task).values() if isinstance(each, kinds) and each is not own]


def is_mujocos(value: object) -> bool:
    """Whether it is an object of MuJoCo or dm_control, or an array that looks into one."""
    while isinstance(value, np.ndarray):
        value = value.base
    kind = type(value)
    return kind.__module__.startswith(("dm_control.", "mujoco.")) or kind.__name__ == "PyCapsule"


def _holds_no_object(value: object) -> bool:
    if type(value) is np.ndarray:
        return value.base is None and not value.dtype.hasobject
    return value is None or type(value) in (bool, int, float, str)


def _owners(env: Environment) -> dict[str, object]:
    return {"env": env, "task": env.task, "physics": env.physics}


def _place(env: Environment, name: str) -> tuple[dict[str, Any], str]:
    owner, _, key = name.partition(".")
    return vars(_owners(env)[owner]), key
