"""A stand-in for `physics.contexts`, which starts OpenGL only for what can't do without it.

Tasks upload a terrain or a texture that they have edited, and each `Camera` selects its buffer:

    with physics.contexts.gl.make_current() as ctx:
        ctx.call(mujoco.mjr_uploadHField, model, physics.contexts.mujoco.ptr, index)

Such calls can be left out. Our renderers follow the model by themselves, and a context that is
opened later loads the model as it is then. Any other use opens dm_control's own contexts.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from dmc2gym.host.libraries import Physics, mujoco

_open_contexts = Physics._make_rendering_contexts  # dm_control's own, whatever is patched later
_NEEDLESS_CALLS = (
    mujoco.mjr_setBuffer,
    mujoco.mjr_uploadHField,
    mujoco.mjr_uploadMesh,
    mujoco.mjr_uploadTexture,
)
_POINTER_TO_COME = object()  # among a call's arguments, in place of the `MjrContext`


class DeferredContexts(NamedTuple):
    """Has the fields of dm_control's `Contexts`."""

    gl: "_GLContext"
    mujoco: "_MjrContext"


def make(get_physics: Callable[[], Physics], on_new_texels: Callable[[], None]) -> DeferredContexts:
    """`get_physics` must not keep the physics alive, since the physics holds the result."""
    gl = _GLContext(get_physics, on_new_texels)
    return DeferredContexts(gl, _MjrContext(gl))


class _GLContext:
    """Stands in for dm_control's OpenGL context, and for the `ctx` that `make_current` gives."""

    def __init__(
        self, get_physics: Callable[[], Physics], on_new_texels: Callable[[], None]
    ) -> None:
        self._get_physics = get_physics
        self._on_new_texels = on_new_texels
        self._block: contextlib.ExitStack | None = None  # the open `with make_current()`
        self._awaits_arguments = False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._opened().gl, name)

    @contextlib.contextmanager
    def make_current(self) -> Iterator["_GLContext"]:
        outer_block = self._block
        try:
            with contextlib.ExitStack() as self._block:
                yield self
        finally:
            self._block = outer_block
            self._awaits_arguments = False

    @property
    def call(self) -> Callable[..., object]:
        """Python looks this up before it evaluates the arguments, which `pointer` relies on."""
        self._awaits_arguments = True
        return self._call

    def pointer(self) -> object:
        """The `MjrContext`. As an argument of `call`, it can wait until the function is known."""
        if self._awaits_arguments:
            return _POINTER_TO_COME
        contexts = self._opened()
        if self._block is not None:
            self._block.enter_context(contexts.gl.make_current())
        return contexts.mujoco.ptr

    def free(self) -> None:
        """Nothing was opened."""

    def _call(
        self, function: Callable[..., object], /, *arguments: object, **keywords: object
    ) -> object:
        self._awaits_arguments = False
        if function is mujoco.mjr_uploadTexture:
            self._on_new_texels()
        if function in _NEEDLESS_CALLS and not self._is_open():
            return None
        contexts = self._opened()

        def filled_in(value: object) -> object:
            return contexts.mujoco.ptr if value is _POINTER_TO_COME else value

        keywords = {name: filled_in(value) for name, value in keywords.items()}
        with contexts.gl.make_current() as executor:
            return executor.call(function, *map(filled_in, arguments), **keywords)

    def _is_open(self) -> bool:
        return not isinstance(self._get_physics()._contexts, DeferredContexts | None)

    def _opened(self) -> Any:
        """dm_control's own contexts, which are the physics' from then on."""
        physics = self._get_physics()
        with physics._contexts_lock:
            if not self._is_open():
                _open_contexts(physics)
        return physics._contexts


class _MjrContext:
    """Stands in for dm_control's wrapper of an `MjrContext`."""

    def __init__(self, gl: _GLContext) -> None:
        self._gl = gl

    @property
    def ptr(self) -> object:
        return self._gl.pointer()

    def free(self) -> None:
        """Nothing was opened."""
