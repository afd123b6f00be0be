"""A window on the desktop, for `render_mode="human"`."""

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from dmc2gym.host import gl_backend
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering.gl_scene import GLScene

if TYPE_CHECKING:
    from ctypes import _Pointer

    from glfw import _GLFWwindow

_Handle: TypeAlias = "_Pointer[_GLFWwindow]"

_WIDTH = 640
_HEIGHT = 480


class Window:
    """Shows one env at the simulated speed. It opens with its first frame.

    Args:
        title: For the title bar.
        seconds_per_frame: The least time from one frame to the next.

    Raises:
        RuntimeError: There is no display.
    """

    def __init__(self, title: str, seconds_per_frame: float) -> None:
        if not gl_backend.has_display():
            raise RuntimeError(
                "render_mode='human' needs a display, and DISPLAY is not set. On a server use "
                "render_mode='rgb_array' or dmc2gym.wrappers.RecordVideo."
            )
        import glfw  # it loads a graphics library, which other envs must not

        self._glfw = glfw
        self._title = title
        self._seconds_per_frame = seconds_per_frame
        self._handle: _Handle | None = None  # GLFW's, while the window is open
        self._scene: GLScene | None = None
        self._closed = False
        self._next_frame_time = 0.0

    def show(self, model: MjModel, data: MjData, camera: int) -> None:
        """Wait until the next frame is due, and show it. Once closed, this does nothing.

        Args:
            model: The env's model, which may be another than last time.
            data: The state to show.
            camera: The index of one of the model's cameras, or -1 for the free camera.
        """
        if self._closed:
            return
        glfw = self._glfw
        if self._handle is None:
            self._handle = self._open()

        with self._own_gl_context(self._handle):
            if self._scene is None or self._scene.model is not model:
                self._free_scene()
                self._scene = GLScene(model)
            self._scene.update(data, camera)
            width, height = glfw.get_framebuffer_size(self._handle)
            self._scene.draw(mujoco.MjrRect(0, 0, width, height))
            self._wait_until_due()
            glfw.swap_buffers(self._handle)

        glfw.poll_events()
        if glfw.window_should_close(self._handle):
            self.close()

    def close(self) -> None:
        """Close the window for good, as its close button does."""
        self._closed = True
        if self._handle is None:
            return
        with self._own_gl_context(self._handle):
            self._free_scene()
        self._glfw.destroy_window(self._handle)
        self._handle = None

    def _open(self) -> _Handle:
        glfw = self._glfw
        if glfw.init():
            glfw.default_window_hints()
            handle = glfw.create_window(_WIDTH, _HEIGHT, self._title, None, None)
            if handle:
                return handle
        raise RuntimeError(
            "Could not open an OpenGL window for render_mode='human'. Check that the display "
            "works and has OpenGL (on Debian or Ubuntu: apt-get install libgl1), or use "
            "render_mode='rgb_array'."
        )

    @contextlib.contextmanager
    def _own_gl_context(self, handle: _Handle) -> Iterator[None]:
        """Make the window's GL context current, and afterwards the user's again."""
        users_context = self._glfw.get_current_context()
        self._glfw.make_context_current(handle)
        try:
            yield
        finally:
            self._glfw.make_context_current(users_context)

    def _wait_until_due(self) -> None:
        time.sleep(max(0.0, self._next_frame_time - time.monotonic()))
        self._next_frame_time = time.monotonic() + self._seconds_per_frame

    def _free_scene(self) -> None:
        if self._scene is not None:
            self._scene.context.free()
            self._scene = None
