"""MuJoCo and dm_control, imported without OpenGL. The package takes both from here.

Each binds to a GL backend as it is imported, which warns or fails on a headless machine. Here that
binding is put off until something asks for it, so `physics.render` and `mujoco.Renderer` still
work in the user's program.

To that end, `mujoco` and `dm_control._render` each gain a module `__getattr__`, for the whole
process. A library that the user has imported already is left as it is.
"""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType

from dmc2gym.host import gl_backend, versions

# The attributes of `mujoco` that need OpenGL, with the modules that define them.
_MUJOCO_GL_NAMES = {"GLContext": "gl_context", "Renderer": "renderer"}
# Where those modules lie from MuJoCo 3.6, and before it.
_MUJOCO_GL_PACKAGES = ("mujoco.rendering.classic", "mujoco")
# The attributes of `dm_control._render` that depend on the backend.
_DM_CONTROL_GL_NAMES = ("BACKEND", "Renderer", "USING_GPU")


@contextlib.contextmanager
def _mujoco_gl_set_to(backend: str) -> Iterator[None]:
    """Set `MUJOCO_GL` for a moment, since dm_control can be told its backend in no other way."""
    users_value = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = backend
    try:
        yield
    finally:
        if users_value is None:
            del os.environ["MUJOCO_GL"]
        else:
            os.environ["MUJOCO_GL"] = users_value


def _import_mujoco_without_gl() -> None:
    # `MUJOCO_GL=off` would not do: the modules would be imported, and stay without a backend.
    stand_ins: dict[str, ModuleType] = {}
    for name, module_name in _MUJOCO_GL_NAMES.items():
        stand_in = ModuleType(module_name)
        setattr(stand_in, name, None)
        stand_ins |= {f"{parent}.{module_name}": stand_in for parent in _MUJOCO_GL_PACKAGES}
    sys.modules.update(stand_ins)
    try:
        package = importlib.import_module("mujoco")
    finally:
        for path in stand_ins:
            del sys.modules[path]
    # A release that has moved the modules has imported the real ones, which stay.
    deferred = {name for name in _MUJOCO_GL_NAMES if vars(package).get(name) is None}
    for name in deferred:
        vars(package).pop(name, None)

    def import_on_use(name: str) -> object:
        if name in _MUJOCO_GL_NAMES.values():
            return importlib.import_module(f"mujoco.{name}")
        if name not in deferred:
            raise AttributeError(f"module 'mujoco' has no attribute {name!r}")
        return getattr(import_on_use(_MUJOCO_GL_NAMES[name]), name)

    vars(package)["__getattr__"] = import_on_use


def _import_dm_control_without_gl() -> None:
    with _mujoco_gl_set_to("off"):
        render = importlib.import_module("dm_control._render")

    def bind_on_use(name: str) -> object:
        if name not in _DM_CONTROL_GL_NAMES:
            raise AttributeError(f"module 'dm_control._render' has no attribute {name!r}")
        with _mujoco_gl_set_to(gl_backend.backend_for_dm_control()):
            importlib.reload(render)  # which defines all the names again, so it happens once
        return vars(render)[name]

    # Python asks a module's `__getattr__` only for names that the module lacks.
    for name in _DM_CONTROL_GL_NAMES:
        delattr(render, name)
    vars(render)["__getattr__"] = bind_on_use


versions.check_not_too_old()
try:
    if "mujoco" not in sys.modules:
        _import_mujoco_without_gl()
    if "dm_control._render" not in sys.modules:
        _import_dm_control_without_gl()

    import mujoco
    from dm_control import suite
    from dm_control.mujoco import Camera, Physics, index, wrapper
    from dm_control.mujoco.wrapper.mjbindings import sizes
    from dm_control.rl import control
    from dm_control.rl.control import Environment
    from dm_control.rl.control import Task as DmControlTask  # `Task` is the name of one of ours
    from dm_control.utils import rewards
    from mujoco import MjData, MjModel
except (AttributeError, ImportError) as error:
    raise versions.misfit(error) from error
versions.check_fields(mujoco, sizes.array_sizes)

__all__ = [
    "Camera",
    "DmControlTask",
    "Environment",
    "MjData",
    "MjModel",
    "Physics",
    "control",
    "index",
    "mujoco",
    "rewards",
    "suite",
    "wrapper",
]
