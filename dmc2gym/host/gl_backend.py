"""Finding an OpenGL backend that works.

Each candidate is tried in a subprocess: a failed MuJoCo context can abort the interpreter, and
PyOpenGL binds to the first platform that it is asked for.
"""

import functools
import os
import subprocess
import sys
import threading
from typing import NamedTuple

from dmc2gym.host import forks

# How to install each backend on Debian or Ubuntu.
FIXES = {
    "egl": "apt-get install libegl1 libopengl0 libgl1-mesa-dri",
    "osmesa": "apt-get install libosmesa6",
    "glfw": "apt-get install libgl1 libglx-mesa0 libgl1-mesa-dri",
}

# The values that `MUJOCO_GL` may have.
_HEADLESS_BACKENDS = ("egl", "osmesa")
_BACKENDS = (*_HEADLESS_BACKENDS, "glfw", "cgl")
_ANY_BACKEND = ("", "glx", "wgl", "on", "enable", "enabled", "true", "1")
_OFF = ("off", "disable", "disabled", "false", "0")

_SOFTWARE_DRIVERS = ("llvmpipe", "softpipe", "swrast", "swiftshader")

_WAY_OUT = 'dmc2gym\'s own frames need no OpenGL with renderer="builtin".'

_PROBE_SECONDS = 120
# Opens a context and prints its renderer. The arguments are a backend, and then our `sys.path`.
_PROBE_SCRIPT = """
import importlib, os, sys

backend = sys.argv[1]
sys.path[:] = sys.argv[2:]

def fail(kind, error, trace):  # leaves at once, since a broken context fails again as it is freed
    print(kind.__name__, error, sep=": ", file=sys.stderr, flush=True)
    os._exit(1)

sys.excepthook = fail

import mujoco
context = importlib.import_module("mujoco." + backend).GLContext(16, 16)
context.make_current()
model = mujoco.MjModel.from_xml_string("<mujoco/>")
mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)

from OpenGL import GL
print(GL.glGetString(GL.GL_RENDERER).decode(), flush=True)
os._exit(0)
"""


class Probe(NamedTuple):
    """What came of trying a backend.

    Attributes:
        renderer: The driver's name for what draws, such as a GPU's model. Empty after a failure.
        failure: Why the backend doesn't work, or None if it does.
    """

    renderer: str = ""
    failure: str | None = None

    @property
    def is_software(self) -> bool:
        """Whether it draws on the CPU."""
        return any(name in self.renderer.lower() for name in _SOFTWARE_DRIVERS)


def has_display() -> bool:
    """Whether a window could be opened."""
    if sys.platform != "linux":
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def thread_may_open_windows() -> bool:
    """On macOS only the process's first thread may, and `mjpython` keeps that for its viewer."""
    if sys.platform != "darwin":
        return True
    return threading.current_thread() is threading.main_thread() and not is_mjpython()


def check_thread_may_open_windows(feature: str) -> None:
    """Raise `RuntimeError` where GLFW, which `feature` needs, would end the process."""
    if not thread_may_open_windows():
        raise RuntimeError(
            f"On macOS, {feature} works only on the main thread, and under python, not mjpython."
        )


def is_mjpython() -> bool:
    """Whether MuJoCo's launcher for macOS runs this program. It leaves this mark as it starts."""
    return getattr(sys.modules.get("mujoco.viewer"), "_MJPYTHON", None) is not None


def is_named() -> bool:
    """Whether the user's `MUJOCO_GL` asks for OpenGL."""
    return _users_setting() not in ("", *_OFF)


def working_backend() -> str:
    """The backend that `MUJOCO_GL` names, or else the first that works on this machine.

    Raises:
        RuntimeError: If there is none. The message says what was tried and what to install.
    """
    forks.check_gl_is_usable()
    setting = _users_setting()
    if setting in _OFF:
        raise RuntimeError(
            f"MUJOCO_GL={setting} turns OpenGL off. Unset it to render with OpenGL. {_WAY_OUT}"
        )

    failures = []
    candidates = _candidates(setting)
    for backend in candidates:
        failure = probe(backend).failure
        if failure is None:
            return "egl" if _egl_is_faster(backend, candidates) else backend
        failures.append(f"\n  {backend}: {failure}")

    advice = f"Unset MUJOCO_GL={setting} to try the other backends. " if setting else ""
    if sys.platform == "linux":
        advice += f"On Debian or Ubuntu: {FIXES['egl']} (EGL), or {FIXES['osmesa']} (OSMesa). "
    raise RuntimeError(
        f"No OpenGL backend works here. Tried:{''.join(failures)}\n{advice}{_WAY_OUT}"
    )


def backend_for_dm_control() -> str:
    """As `working_backend`, except that dm_control has no CGL, and uses GLFW on macOS."""
    backend = working_backend()
    return "glfw" if backend == "cgl" else backend


def backends_of_this_system() -> list[str]:
    """The backends that this operating system can have, in the order of preference."""
    # As in MuJoCo and dm_control. The latter's viewer opens with no other backend than GLFW.
    by_platform = {"linux": ["glfw", "egl", "osmesa"], "darwin": ["cgl", "glfw"]}
    return by_platform.get(sys.platform, ["glfw"])


def probe(backend: str) -> Probe:
    """Try `backend` in a subprocess. The answer is kept until a relevant variable changes."""
    variables = (
        # A headless backend sets this one to its own name, which shouldn't cost a second probe.
        os.environ.get("PYOPENGL_PLATFORM", backend),
        os.environ.get("MUJOCO_EGL_DEVICE_ID"),
        os.environ.get("DISPLAY"),
    )
    return _run_probe(backend, cache_key=variables)


def _users_setting() -> str:
    return os.environ.get("MUJOCO_GL", "").strip().lower()


def _egl_is_faster(backend: str, candidates: list[str]) -> bool:
    """A virtual or forwarded display draws in software, even where EGL reaches a GPU."""
    if backend != "glfw" or "egl" not in candidates or not probe("glfw").is_software:
        return False
    egl = probe("egl")
    return egl.failure is None and not egl.is_software


def _candidates(setting: str) -> list[str]:
    """The backends to try, in order, when `MUJOCO_GL` is `setting`."""
    if setting in _BACKENDS:
        return [setting]
    if setting not in _ANY_BACKEND:
        choices = " or ".join(backends_of_this_system())
        raise RuntimeError(
            f"MUJOCO_GL={setting} is no backend. Use {choices}, or unset it. {_WAY_OUT}"
        )
    if sys.platform != "linux":
        return backends_of_this_system()

    pyopengl_platform = os.environ.get("PYOPENGL_PLATFORM", "").lower()
    if pyopengl_platform in _HEADLESS_BACKENDS:  # any other backend would refuse to load
        return [pyopengl_platform]
    if not has_display():
        return list(_HEADLESS_BACKENDS)
    if "OpenGL.platform" in sys.modules:  # once imported, PyOpenGL is tied to the windowing system
        return ["glfw"]
    return backends_of_this_system()


@functools.cache
def _run_probe(backend: str, cache_key: tuple[str | None, ...]) -> Probe:
    try:
        result = subprocess.run(
            [sys.executable, "-c", _PROBE_SCRIPT, backend, *map(str, sys.path)],
            env=os.environ | {"MUJOCO_GL": "off"},  # so that `import mujoco` binds to no other
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Probe(failure=f"no answer in {_PROBE_SECONDS} s")

    # Drivers print warnings of their own, so only the last line is the script's.
    if result.returncode == 0:
        return Probe(renderer=result.stdout.strip().split("\n")[-1])
    error_lines = result.stderr.strip().splitlines()
    return Probe(failure=error_lines[-1] if error_lines else f"exit status {result.returncode}")
