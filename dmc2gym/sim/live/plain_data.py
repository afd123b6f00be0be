"""Numbers, text, arrays, generators and containers of those, as JSON. Decoding runs no code."""

import base64
import collections
import io
import random
from typing import Any, TypeAlias

import numpy as np

Encoded: TypeAlias = Any  # what JSON can hold

_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, collections.OrderedDict)}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class NotPlainError(TypeError):
    """Its message is the name of the class that is no plain data."""


def encode(value: Any) -> Encoded:
    """What JSON lacks becomes a list: the name of its class, and then its parts."""
    kind = type(value)
    if kind in (type(None), bool, int, float, str):
        return value
    if kind in _SEQUENCES.values():
        return [kind.__name__, [encode(item) for item in value]]
    if kind in _MAPPINGS.values():
        return [kind.__name__, encode(list(value.items()))]
    if kind is collections.deque:
        return ["deque", encode(list(value)), value.maxlen]
    if kind is np.ndarray or isinstance(value, np.generic):
        return ["array" if kind is np.ndarray else "scalar", _array_as_text(np.asarray(value))]
    if kind is np.random.RandomState:
        return ["RandomState", encode(value.get_state())]
    if kind is np.random.Generator and type(value.bit_generator).__name__ in _BIT_GENERATORS:
        return ["Generator", encode(value.bit_generator.state)]
    if kind is random.Random:
        return ["Random", encode(value.getstate())]
    raise NotPlainError(kind.__name__)


def decode(encoded: Encoded) -> Any:
    match encoded:
        case None | bool() | int() | float() | str():
            return encoded
        case [name, items] if name in _SEQUENCES:
            return _SEQUENCES[name](map(decode, items))
        case [name, items] if name in _MAPPINGS:
            return _MAPPINGS[name](decode(items))
        case ["deque", items, maxlen]:
            return collections.deque(decode(items), maxlen)
        case ["array", text]:
            return _array_from_text(text)
        case ["scalar", text]:
            return _array_from_text(text)[()]
        case ["RandomState" | "Generator" | "Random" as name, state]:
            return _generator(name, decode(state))
    raise ValueError("It is of no known kind.")


def _generator(name: str, state: Any) -> object:
    if name == "Random":
        pythons = random.Random(0)
        pythons.setstate(state)
        return pythons
    if name == "RandomState":
        legacy = np.random.RandomState(0)
        legacy.set_state(state)
        return legacy
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError("Its generator is of no known kind.")
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return np.random.Generator(bits)


def _array_as_text(array: np.ndarray[Any, Any]) -> str:
    if array.dtype.hasobject:
        raise NotPlainError("array of objects")
    file = io.BytesIO()
    np.save(file, array)
    return base64.b64encode(file.getvalue()).decode()


def _array_from_text(text: str) -> np.ndarray[Any, Any]:
    return np.lib.format.read_array(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
