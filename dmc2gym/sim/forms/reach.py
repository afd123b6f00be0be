"""All that a user's code can read besides its arguments, and whether any of it has changed.

A compiled form holds as constants the globals, closures and attributes that it read when it was
traced. `Reach` finds those by following each name in the code, so it errs on the side of too many.
"""

import builtins
import collections
import dis
import enum
import functools
import numbers
import operator
import random
import sys
import types
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

Namespace = Mapping[str, object]

_MAX_GUARDS = 500
_MAX_ITEMS = 1000  # of a list or a dict
_MAX_ARRAY_BYTES = 64 * 1024
_ABSENT = object()
_call = functools.partial.__call__

# The functions of these packages depend on their arguments alone, so they are not looked into.
_PURE_PACKAGES = frozenset(
    {"numpy", "math", "operator", "_operator", "functools", "_functools", "itertools", "builtins"}
    | {"collections", "abc", "typing", "numbers", "dmc2gym"}
)
_IMPURE_BUILTINS = frozenset(
    {"getattr", "setattr", "vars", "globals", "locals", "eval", "exec", "__import__"}
    | {"open", "input", "print", "breakpoint", "next", "id"}
)
_SIMULATION_PACKAGES = ("dm_control", "mujoco")
_GENERATORS = (np.random.RandomState, np.random.Generator, random.Random)
_NAMED_TUPLE_FIELD = type(vars(collections.namedtuple("Example", "field"))["field"])
_CONSTANTS = (
    *(type(None), type(...), str, bytes, range, slice, enum.Enum, np.dtype, np.bool_, np.ufunc),
    types.CodeType,
    _NAMED_TUPLE_FIELD,
    *(types.WrapperDescriptorType, types.MethodDescriptorType, types.GetSetDescriptorType),
)
# Python calls these without their names standing in the code.
_IMPLICIT_METHODS = frozenset(
    {"__call__", "__getattr__", "__getattribute__", "__getitem__", "__missing__", "__get__"}
    | {"__iter__", "__len__", "__contains__", "__bool__", "__float__", "__index__", "__array__"}
    | {"__enter__", "__exit__", "__neg__", "__abs__", "__lt__", "__le__", "__gt__", "__ge__"}
    | {
        f"__{side}{operation}__"
        for side in ("", "r")
        for operation in ("add", "sub", "mul", "truediv", "pow", "matmul", "and", "or")
    }
)
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


class _Guard(NamedTuple):
    label: str
    read: Callable[[], object]
    seen: object


class _Owner(NamedTuple):
    """An object, a class or a module, of which the code may read any attribute that it names."""

    label: str
    namespaces: list[Namespace]  # in the order in which Python searches them
    instance: object
    followed: set[str]


class Reach:
    """Starts empty. `add_methods` gives it code to follow.

    Attributes:
        unwatchable: Something in reach whose changes can't be seen, such as a clock or a file.
        effect: What the code does that a function of the state doesn't, as in "draws ...".
        numbers: The contents of each number and array in reach.
    """

    def __init__(self) -> None:
        self.unwatchable: str | None = None
        self.effect: str | None = None
        self.numbers: list[object] = []
        self._names = set(_IMPLICIT_METHODS)
        self._owners: list[_Owner] = []
        self._visited: dict[int, object] = {}  # which also keeps their ids from being used again
        self._bindings: list[_Guard] = []  # each is to give the same object
        self._contents: list[_Guard] = []  # each is to give an equal one
        # The bindings again, in lists that Python can run through without interpreting anything.
        self._reads: list[functools.partial[object]] = []
        self._bound: list[object] = []

    def add_methods(self, instance: object, names: Iterable[str], attributes: Namespace) -> None:
        """Follow some methods of `instance`. Of its own attributes, only `attributes` count."""
        self._visited[id(instance)] = instance
        self._names.update(names)
        self._add_owner(type(instance).__name__, [attributes], type(instance), instance)
        self._follow_names()

    def find_change(self) -> str | None:
        """Name something that has been rebound or edited. It is quick enough for each step."""
        if not all(map(operator.is_, map(_call, self._reads), self._bound)):
            return next(
                (each.label for each in self._bindings if each.read() is not each.seen), None
            )
        for label, read, seen in self._contents:
            if read() != seen:
                return label
        return None

    def _follow_names(self) -> None:
        """An attribute may be a function with more names, which any owner may have in turn."""
        while owner := next((each for each in self._owners if each.followed != self._names), None):
            for name in sorted(self._names - owner.followed):
                owner.followed.add(name)
                self._follow_attribute(owner, name)

    def _follow_attribute(self, owner: _Owner, name: str) -> None:
        label = f"{owner.label}.{name}"
        members = [each[name] for each in owner.namespaces if name in each]
        if not members:
            return
        if isinstance(members[-1], functools.cached_property):  # which fills itself in later
            self._visit(members[-1].func, label)
        elif isinstance(members[-1], types.MemberDescriptorType):  # one of `__slots__`
            self._watch(functools.partial(getattr, owner.instance, name, _ABSENT), label)
        else:
            for namespace in owner.namespaces:
                self._watch(functools.partial(namespace.get, name, _ABSENT), label)

    def _watch(self, read: functools.partial[object], label: str) -> None:
        """Notice when `read` gives another object, and follow the one that it gives now."""
        value = read()
        self._bindings.append(_Guard(label, read, value))
        self._reads.append(read)
        self._bound.append(value)
        self._visit(value, label)

    def _watch_contents(self, read: Callable[[], object], label: str) -> None:
        self._contents.append(_Guard(label, read, read()))

    def _visit(self, value: object, label: str) -> None:
        if isinstance(value, numbers.Number):
            self.numbers.append(repr(value))
        if id(value) in self._visited:
            return
        self._visited[id(value)] = value
        is_enum = hasattr(type(value), "__members__")  # MuJoCo's are not Python's
        if value is _ABSENT or is_enum or isinstance(value, (numbers.Number, *_CONSTANTS)):
            return
        if len(self._bindings) + len(self._contents) > _MAX_GUARDS:
            self._cannot_watch(f"more than {_MAX_GUARDS} names, such as {label}")
        elif isinstance(value, _GENERATORS) or value is np.random or value is random:
            self._has_effect(f"draws random numbers from {label}")
        elif isinstance(value, np.ndarray):
            self._visit_array(value, label)
        elif isinstance(value, types.ModuleType):
            self._visit_module(value, label)
        elif isinstance(value, type):
            self._visit_class(value)
        elif isinstance(value, types.FunctionType):
            self._visit_function(value, label)
        elif isinstance(value, types.BuiltinFunctionType):
            self._visit_builtin(value, label)
        elif (parts := _wrapped_by(value)) is not None:
            for part in parts:
                self._visit(part, label)
        else:
            self._visit_instance(value, label)

    def _visit_array(self, array: np.ndarray, label: str) -> None:
        if array.dtype.hasobject or array.nbytes > _MAX_ARRAY_BYTES:
            self._cannot_watch(f"{label}, an array of objects or of more than 64 KiB")
            return
        self.numbers.append(array.tobytes())
        self._watch_contents(array.tobytes, label)

    def _visit_module(self, module: types.ModuleType, label: str) -> None:
        package = _package(module.__name__)
        if package in _PURE_PACKAGES:
            return
        if package in sys.stdlib_module_names:
            self._cannot_watch(f"the module {module.__name__}")
        else:
            self._add_owner(label, [vars(module)], object, module)

    def _visit_class(self, class_: type) -> None:
        if _is_users_class(class_):
            self._add_owner(class_.__name__, [], class_, class_)
            for name in _CONSTRUCTORS:
                self._visit(getattr(class_, name, None), f"{class_.__name__}.{name}")
        elif _package(class_.__module__) not in (*_PURE_PACKAGES, *_SIMULATION_PACKAGES):
            self._cannot_watch(f"the class {class_.__name__}")

    def _visit_builtin(self, function: types.BuiltinFunctionType, label: str) -> None:
        owner = function.__self__
        if owner is not None and not isinstance(owner, types.ModuleType):  # such as `table.get`
            self._visit(owner, label)
        elif _package(function.__module__) not in _PURE_PACKAGES or (
            owner is builtins and function.__name__ in _IMPURE_BUILTINS
        ):
            self._cannot_watch(f"the function {function.__name__}")

    def _visit_function(self, function: types.FunctionType, label: str) -> None:
        module_name = function.__globals__.get("__name__")
        if not _is_users(module_name):
            if _package(module_name) not in (*_PURE_PACKAGES, "dm_control"):
                self._cannot_watch(f"the function {label}")
            self._visit(getattr(function, "__wrapped__", None), label)  # what it decorates
            return

        name = function.__name__
        code = _read_code(function.__code__)
        self._names |= code.names
        self._watch(functools.partial(getattr, function, "__code__"), label)  # for `%autoreload`
        self._add_owner(name, [vars(function)], object, function)
        if code.assigned and name not in _CONSTRUCTORS:
            self._has_effect(f"assigns to {min(code.assigned)} in {name}")
        if code.names & {"random", "_random"}:
            self._has_effect(f"draws random numbers in {name}")
        if "__dict__" in code.names:
            self._cannot_watch(f"a __dict__ in {name}")
        for each in sorted(code.globals):
            if each in function.__globals__:
                self._watch(functools.partial(function.__globals__.get, each, _ABSENT), each)
            else:
                self._visit(getattr(builtins, each, None), each)
        for each in sorted(code.imports):
            if each not in sys.modules:
                self._cannot_watch(f"an import in {name}")
            self._visit(sys.modules.get(each), each)
            self._visit(sys.modules.get(_package(each)), each)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for each, cell in cells:
            if each != "__class__":  # which only `super()` reads
                self._watch(functools.partial(_contents_of, cell), each)
        for defaults in ("__defaults__", "__kwdefaults__"):
            if getattr(function, defaults):
                self._watch(functools.partial(getattr, function, defaults), f"a default of {name}")

    def _visit_instance(self, instance: object, label: str) -> None:
        class_ = type(instance)
        is_container = isinstance(
            instance, tuple | list | dict | set | frozenset | collections.deque
        )
        if is_container:
            self._visit_items(instance, label)  # type: ignore[arg-type]
        is_namespace = class_.__name__ in ("SimpleNamespace", "Namespace")  # the last is argparse's
        if _is_users_class(class_) and not hasattr(instance, "__dict__"):
            self._add_owner(label, [], class_, instance)
            if not is_container and not hasattr(class_, "__slots__"):  # its state lies in C
                self._cannot_watch(f"{label}, a {class_.__name__}")
        elif _is_users_class(class_) or is_namespace:
            self._add_owner(label, [vars(instance)], class_, instance)
        elif not is_container:
            self._cannot_watch(f"{label}, a {instance.__class__.__name__}")

    def _visit_items(self, container: Collection[object], label: str) -> None:
        def items() -> list[object]:
            return [*container, *(container.values() if isinstance(container, dict) else ())]

        if len(container) > _MAX_ITEMS:
            self._cannot_watch(f"{label}, which has more than {_MAX_ITEMS} items")
            return
        if not isinstance(container, tuple | frozenset):
            self._watch_contents(lambda: list(map(id, items())), label)
        for item in items():
            self._visit(item, label)

    def _add_owner(self, label: str, own: list[Namespace], class_: type, instance: object) -> None:
        inherited = [vars(each) for each in class_.__mro__ if _is_users_class(each)]
        self._owners.append(_Owner(label, [*own, *inherited], instance, set()))

    def _cannot_watch(self, what: str) -> None:
        self.unwatchable = self.unwatchable or what

    def _has_effect(self, what: str) -> None:
        self.effect = self.effect or what


class _Code(NamedTuple):
    """What a function's code mentions, with that of the functions inside it."""

    names: set[str]  # of globals and of attributes
    globals: set[str]
    imports: set[str]
    assigned: set[str]  # attributes, globals and the variables of enclosing functions


@functools.lru_cache(maxsize=1024)
def _read_code(outermost: types.CodeType) -> _Code:
    found = _Code(set(), set(), set(), set())
    codes = [outermost]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
        found.names.update(code.co_names)
        for instruction in dis.get_instructions(code):
            operation, name = instruction.opname, instruction.argval
            if operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                found.globals.add(name)
            elif operation == "IMPORT_NAME":
                found.imports.add(name)
            elif operation in ("STORE_ATTR", "STORE_GLOBAL") or (
                operation == "STORE_DEREF" and name in outermost.co_freevars
            ):
                found.assigned.add(name)
    return found


def _wrapped_by(value: object) -> list[object] | None:
    """What a method, a property or a partial function calls. None if `value` is none of these."""
    if isinstance(value, types.MethodType):
        return [value.__self__, value.__func__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if type(value) is type(np.concatenate):  # most of NumPy's functions
        return []
    return None


def _contents_of(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # its variable has yet to be assigned
        return _ABSENT


def _package(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]


def _is_users(module_name: str | None) -> bool:
    if (module_name or "").startswith("dmc2gym.community."):  # which calls formulas it is given
        return True
    package = _package(module_name)
    is_library = package in _PURE_PACKAGES or package in _SIMULATION_PACKAGES
    return not is_library and package not in sys.stdlib_module_names


def _is_users_class(class_: type) -> bool:
    if class_.__module__ in ("abc", "types"):  # also where `type(name, bases, ...)` may put it
        return not hasattr(sys.modules[class_.__module__], class_.__name__)
    return _is_users(class_.__module__)
