"""A window on the desktop, for `render_mode="human"`."""

import functools
import time
from typing import TYPE_CHECKING, TypeAlias

from dmc2gym.host import gl_backend
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering.gl_scene import GLScene
from dmc2gym.rendering.gl_thread import GLThread

if TYPE_CHECKING:
    from ctypes import _Pointer

    from glfw import _GLFWwindow

_Handle: TypeAlias = "_Pointer[_GLFWwindow]"

_WIDTH = 640
_HEIGHT = 480


class Window:
    """Shows one env at the simulated speed. It opens with its first frame.

    The caller's thread opens the window and takes its events, as GLFW asks. Another draws in it.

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
        self._thread: GLThread | None = None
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
        gl_backend.check_thread_may_open_windows("render_mode='human'")
        glfw = self._glfw
        if self._handle is None:
            self._handle = self._open()
        if self._thread is None:
            self._thread = GLThread()

        self._thread.wait_until_idle()
        if self._scene is None or self._scene.model is not model:
            self._thread.run(self._free_scene)
            self._scene = GLScene(model)
        self._scene.update(data, camera)
        viewport = mujoco.MjrRect(0, 0, *glfw.get_framebuffer_size(self._handle))
        self._thread.run(functools.partial(self._draw, self._handle, self._scene, viewport))
        self._wait_until_due()
        self._thread.run(functools.partial(glfw.swap_buffers, self._handle))

        glfw.poll_events()
        if glfw.window_should_close(self._handle):
            self.close()

    def close(self) -> None:
        """Close the window for good, as its close button does."""
        self._closed = True
        # Each part is forgotten before it is ended, so that a call after Ctrl-C ends none twice.
        thread = self._thread
        if thread is not None:
            thread.run(self._release_context)
            self._thread = None
            thread.stop()
        handle = self._handle
        if handle is not None and gl_backend.thread_may_open_windows():
            self._handle = None
            self._glfw.destroy_window(handle)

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

    def _wait_until_due(self) -> None:
        time.sleep(max(0.0, self._next_frame_time - time.monotonic()))
        self._next_frame_time = time.monotonic() + self._seconds_per_frame

    # The rest runs on the window's thread.

    def _draw(self, handle: _Handle, scene: GLScene, viewport: mujoco.MjrRect) -> None:
        self._glfw.make_context_current(handle)
        mujoco.mjr_render(viewport, scene.mjv_scene, scene.assets.up_to_date())

    def _free_scene(self) -> None:
        if self._scene is not None:
            self._scene.assets.free()
            self._scene = None

    def _release_context(self) -> None:
        self._free_scene()
        self._glfw.make_context_current(None)  # type: ignore[arg-type]
