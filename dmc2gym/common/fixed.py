"""Attributes that only report how an env was made."""

from typing import Generic, TypeVar, overload

from typing_extensions import Self

Value = TypeVar("Value")


class Fixed(Generic[Value]):
    """Refuses a change, since the env wouldn't follow it."""

    def __init__(self, way_out: str) -> None:
        self._way_out = way_out

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, env: None, owner: type) -> Self: ...

    @overload
    def __get__(self, env: object, owner: type) -> Value: ...

    def __get__(self, env: object, owner: type) -> Self | Value:
        if env is None:
            return self
        if self._name not in vars(env):
            raise AttributeError(self._name)
        return vars(env)[self._name]

    def __set__(self, env: object, value: Value) -> None:
        is_made = "_engine" in vars(env) and self._name in vars(env)
        if is_made and vars(env)[self._name] != value:
            raise AttributeError(f"An env's {self._name} can't be changed. {self._way_out}")
        vars(env)[self._name] = value
