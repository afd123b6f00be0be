"""Checksums of the numbers that a policy holds. They tell apart two that both act at random."""

import collections
import contextlib
import functools
import itertools
import types
import zlib
from collections.abc import Iterator

import numpy as np

# A policy may hold anything, such as a replay buffer, so the search is bounded.
_MAX_OBJECTS = 20_000
_MAX_CHECKSUMS = 1000
_MAX_ITEMS = 200  # of one list or dict
_MAX_NUMBERS = 2**20  # of one array
_NO_WEIGHTS = ("__dict__", "__firstlineno__", "__dataclass_fields__")


def checksums(policy: object) -> dict[str, int]:
    """A CRC-32 of each number and array that can be reached from `policy`, by the way there.

    The search follows attributes, containers, closures, and the globals that the policy's own
    module's functions use.
    """
    function = policy.func if isinstance(policy, functools.partial) else policy
    home = getattr(function, "__module__", None)
    found: dict[str, int] = {}
    seen: dict[int, object] = {}  # it keeps the objects alive, so that no id comes twice
    waiting = collections.deque([("policy", policy)])
    while waiting and len(seen) < _MAX_OBJECTS and len(found) < _MAX_CHECKSUMS:
        path, value = waiting.popleft()
        if (checksum := _checksum(value)) is not None:
            found[path] = checksum
        elif id(value) not in seen:
            seen[id(value)] = value
            waiting.extend((path + step, part) for step, part in _parts(value, home))
    return found


def _checksum(value: object) -> int | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return zlib.crc32(str(value).encode())
    if isinstance(value, type) or not hasattr(type(value), "__array__"):
        return None
    try:
        if hasattr(value, "detach"):  # a PyTorch tensor, which may be on a GPU or in bfloat16
            value = value.detach().flatten()[:_MAX_NUMBERS].cpu().double()
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):  # such as a JAX key, which holds no weights
        return None
    if array.dtype.kind not in "iuf":
        return None
    return zlib.crc32(array.flat[:_MAX_NUMBERS].tobytes())


def _parts(value: object, home: str | None) -> Iterator[tuple[str, object]]:
    """What `value` holds, each with the step that leads there. `home` is the policy's module."""
    if isinstance(value, type | types.ModuleType):
        return
    if isinstance(value, dict):
        for key, part in itertools.islice(value.items(), _MAX_ITEMS):
            if isinstance(key, str | int):
                yield f"[{key!r}]", part
    elif isinstance(value, list | tuple):
        yield from ((f"[{index}]", part) for index, part in enumerate(value[:_MAX_ITEMS]))
    elif isinstance(value, functools.partial):
        yield from {"": value.func, ".args": value.args, ".keywords": value.keywords}.items()
    elif isinstance(value, types.MethodType):
        yield "", value.__self__
    elif isinstance(value, types.FunctionType):
        yield from _parts_of_function(value, home)

    attributes = dict(vars(value)) if hasattr(value, "__dict__") else {}
    for kind in type(value).__mro__:
        if kind.__module__ == home:  # whose methods and class attributes are the user's
            attributes = dict(vars(kind)) | attributes
    yield from ((f".{name}", part) for name, part in attributes.items() if name not in _NO_WEIGHTS)


def _parts_of_function(
    function: types.FunctionType, home: str | None
) -> Iterator[tuple[str, object]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # the variable has yet to be assigned
            yield f".{name}", cell.cell_contents
    if function.__module__ == home:
        yield ".defaults", (function.__defaults__, function.__kwdefaults__)
        yield ".constants", [each for each in code.co_consts if isinstance(each, float)]
        known = function.__globals__
        yield from ((f".{name}", known[name]) for name in code.co_names if name in known)
