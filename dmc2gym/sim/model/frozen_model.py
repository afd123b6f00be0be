"""A model that can be read as any other, and refuses every write."""

import numpy as np

from dmc2gym.host.libraries import MjModel

_WAY_OUT = "An edit to envs.model would not change the envs. Give the values to set_dynamics."


class FrozenModel(MjModel):  # type: ignore[misc]
    """MuJoCo's functions take it. Its arrays are read-only, in `opt` and in `body("torso")` too."""

    def __getattribute__(self, name: str) -> object:
        value = super().__getattribute__(name)
        return value if name.startswith("_") else _frozen(value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(_WAY_OUT)

    def __reduce__(self) -> tuple[object, ...]:
        return _thaw, (MjModel.__getstate__(self),)  # a copy is an ordinary model


def freeze(model: MjModel) -> FrozenModel:
    """A copy of `model`."""
    frozen = FrozenModel.__new__(FrozenModel)
    MjModel.__setstate__(frozen, model.__getstate__())
    return frozen


class _FrozenPart:
    """One of a model's structs, or its view of one element."""

    def __init__(self, part: object) -> None:
        vars(self)["_part"] = part

    def __getattr__(self, name: str) -> object:
        return _frozen(getattr(self._part, name))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(_WAY_OUT)

    def __dir__(self) -> list[str]:
        return dir(self._part)

    def __repr__(self) -> str:
        return repr(self._part)


def _frozen(value: object) -> object:
    if isinstance(value, np.ndarray):
        view = value.view()
        view.flags.writeable = False
        return view
    if callable(value):
        return lambda *arguments, **keywords: _frozen(value(*arguments, **keywords))
    is_struct = type(value).__module__ == "mujoco._structs"
    return _FrozenPart(value) if is_struct else value


def _thaw(state: bytes) -> MjModel:
    model = MjModel.__new__(MjModel)
    model.__setstate__(state)
    return model
