"""Whether our C++ may work on the installed MuJoCo.

It calls MuJoCo through addresses, so a release that has changed a struct could crash it. One that
was never checked must first pass `envs/checking/self_test.py`, in a process of its own.
"""

import functools
import hashlib
import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal, TypeAlias

from dmc2gym.common.version import VERSION
from dmc2gym.host import cache, native_mujoco, versions
from dmc2gym.host.libraries import mujoco

Part: TypeAlias = Literal["step", "scene"]  # the native engine, or the reading of MuJoCo's scenes

# Each has passed `make sweep-versions`.
CHECKED_VERSIONS = (
    *("3.1.2", "3.1.3", "3.1.4", "3.1.5", "3.1.6", "3.2.0", "3.2.1", "3.2.2"),
    *("3.2.3", "3.2.4", "3.2.5", "3.2.6", "3.2.7", "3.3.0", "3.3.1", "3.3.2"),
    *("3.3.3", "3.3.4", "3.3.5", "3.3.6", "3.3.7", "3.4.0", "3.5.0", "3.6.0"),
    *("3.7.0", "3.8.0", "3.8.1", "3.10.0", "3.11.0", "3.12.0", "3.13.0", "3.14.0"),
    *("3.15.0", "3.16.0", "3.17.0", "4.0.1", "4.1.0", "4.2.0"),
)

# In the self-test's own process, the part that is being tried.
on_trial: Part | None = None

_EXTENSIONS = ("dmc2gym.sim.compiled._stepper", "dmc2gym.rendering.builtin._kernel")
_SECONDS = 300
# The arguments are a part, and then our `sys.path`.
_SCRIPT = """
import sys
sys.path[:] = sys.argv[2:]
from dmc2gym.envs.checking import self_test
self_test.main(sys.argv[1])
"""
_CRASHES = ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE")


class _NoVerdict(Exception):
    """The self-test was kept from its end, so the next process tries again."""


def objection(part: Part) -> str | None:
    """In words, why `part` may not be used. None if it may."""
    is_checked = mujoco.__version__ == mujoco.mj_versionString() in CHECKED_VERSIONS
    if is_checked or part == on_trial or not (failure := _verdict(part)):
        return None
    return f"its self-test failed on MuJoCo {mujoco.mj_versionString()} ({failure})"


@functools.cache
def _verdict(part: Part) -> str:
    """What went wrong, which is empty after a pass."""
    name = f"self-test-{part}-{_fingerprint()}"
    if (kept := cache.read(name)) is not None:
        return kept.decode()
    try:
        failure = run_self_test(part)
    except _NoVerdict as error:
        return str(error)
    cache.keep(name, failure.encode(), "test this MuJoCo")
    return failure


def run_self_test(part: Part) -> str:
    """What went wrong, which is empty after a pass."""
    ignored = ("DMC2GYM_RENDERER", "PYTHONWARNINGS", "PYTHONINSPECT")
    variables = {name: value for name, value in os.environ.items() if name not in ignored}
    paths = [str(Path(each).absolute()) for each in sys.path]
    try:
        with tempfile.TemporaryDirectory() as folder:  # for MuJoCo's log, or a core dump
            result = subprocess.run(
                [sys.executable, "-c", _SCRIPT, part, *paths],
                cwd=folder,
                env=variables | {"MUJOCO_GL": "off"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS,
                check=False,
            )
    except subprocess.TimeoutExpired:
        raise _NoVerdict(f"it gave no answer in {_SECONDS} s") from None
    except OSError as error:
        raise _NoVerdict(f"it could not be started: {error}") from None

    # MuJoCo prints warnings of its own, so only the last line is the verdict.
    last_line = result.stdout.rstrip().rpartition("\n")[2]
    if result.returncode == 0 and last_line.startswith("verdict:"):
        return last_line.removeprefix("verdict:").strip()
    for name in _CRASHES:
        if result.returncode == -getattr(signal, name):
            return f"it crashed with {name}"
    last_error = result.stderr.rstrip().rpartition("\n")[2]
    raise _NoVerdict(f"it ended with status {result.returncode}: {last_error or last_line}")


def _fingerprint() -> str:
    """Of the files on both sides, so that a new build of either is tested anew."""
    specs = [importlib.util.find_spec(name) for name in _EXTENSIONS]
    paths = [native_mujoco.library_path(), mujoco._structs.__file__]
    paths += [spec.origin for spec in specs if spec is not None]
    stamps = [(path, Path(path).stat().st_size, Path(path).stat().st_mtime_ns) for path in paths]
    releases = (VERSION, versions.installed("dm_control"), versions.installed("numpy"))
    return hashlib.sha256(repr((releases, stamps)).encode()).hexdigest()[:32]
