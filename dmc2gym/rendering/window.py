"""A window on the desktop, for `render_mode="human"`."""

import time
from typing import Any

from dmc2gym.host import gl_backend
from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering.scene import Scene

_WIDTH, _HEIGHT = 640, 480


class Window:
    """Opens with its first frame, and holds frames to the simulated rate."""

    def __init__(self, title: str, seconds_per_frame: float) -> None:
        if not gl_backend.has_display():
            raise RuntimeError(
                "render_mode='human' needs a display, and DISPLAY is not set. On a server use "
                "render_mode='rgb_array' or dmc2gym.wrappers.RecordVideo."
            )
        import glfw

        self._glfw, self._title, self._seconds_per_frame = glfw, title, seconds_per_frame
        self._window: Any = None
        self._scene: Scene | None = None
        self._context: Any = None
        self._dismissed = False
        self._next_frame_time = 0.0

    def show(self, model: Any, data: Any, camera: int) -> None:
        if self._dismissed:
            return
        glfw = self._glfw
        self._window = self._window or self._open()
        users_context = glfw.get_current_context()
        glfw.make_context_current(self._window)
        if self._scene is None or self._scene.model is not model:
            self._free_context()
            self._scene = Scene(model)
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self._scene.update(data, camera)
        viewport = mujoco.MjrRect(0, 0, *glfw.get_framebuffer_size(self._window))
        self._scene.draw_with_gl(self._context, viewport)
        time.sleep(max(0.0, self._next_frame_time - time.monotonic()))
        self._next_frame_time = time.monotonic() + self._seconds_per_frame
        glfw.swap_buffers(self._window)
        glfw.make_context_current(users_context)
        glfw.poll_events()
        if glfw.window_should_close(self._window):
            self.close()

    def close(self) -> None:
        self._dismissed = True
        if self._window:
            users_context = self._glfw.get_current_context()
            self._glfw.make_context_current(self._window)
            self._free_context()
            self._glfw.make_context_current(users_context)
            self._glfw.destroy_window(self._window)
            self._window = None

    def _open(self) -> Any:
        glfw, window = self._glfw, None
        if glfw.init():
            glfw.default_window_hints()
            window = glfw.create_window(_WIDTH, _HEIGHT, self._title, None, None)
        if not window:
            raise RuntimeError(
                "Could not open an OpenGL window for render_mode='human'. Check that the display "
                "works and has OpenGL (on Debian or Ubuntu: apt-get install libgl1), or use "
                "render_mode='rgb_array'."
            )
        return window

    def _free_context(self) -> None:
        if self._context is not None:
            self._context.free()
            self._context = None
