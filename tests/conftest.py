import os
import shutil
import sys

import gymnasium
import pytest

from dmc2gym.host import gl_backend, libraries  # noqa: F401 - first, so that GL binds lazily
from dmc2gym.tasks import registry
from tests.support import models_compiled_once

collect_ignore = ["frameworks"]  # they need the environments of `make test-frameworks`


class SkipWhatNeedsLabmaze:
    """The last place where an import looks. From Python 3.13 on, labmaze has no wheel."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name == "labmaze":
            pytest.skip("dm_control.locomotion needs labmaze", allow_module_level=True)


def pytest_configure(config):
    if sys.version_info >= (3, 13):
        sys.meta_path.append(SkipWhatNeedsLabmaze)
    config.addinivalue_line("markers", "gl(*backends): needs OpenGL, or these backends of it")
    config.addinivalue_line("markers", "slow: left to `make test-sweeps`")
    config.addinivalue_line("markers", "program(name): needs this program on the PATH")
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU, and is left to `make test-gpu`")


def pytest_collection_modifyitems(config, items):
    if config.option.markexpr != "gpu":
        config.hook.pytest_deselected(items=[item for item in items if _needs_gpu(item)])
        items[:] = [item for item in items if not _needs_gpu(item)]


def _needs_gpu(item):
    return item.get_closest_marker("gpu") is not None


def pytest_runtest_setup(item):
    for mark in item.iter_markers("gl"):
        for backend in mark.args or [os.environ.get("MUJOCO_GL", "")]:
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("MUJOCO_GL", backend)
                if mark.args:
                    patch.delenv("PYOPENGL_PLATFORM", raising=False)
                try:
                    gl_backend.working_backend()
                except RuntimeError as error:
                    _missing(str(error))
    for mark in item.iter_markers("program"):
        if shutil.which(mark.args[0]) is None:
            _missing(f"{mark.args[0]} is not installed")


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True, scope="session")
def _models_compile_once():
    with models_compiled_once():
        yield


@pytest.fixture(autouse=True)
def _registered_tasks_are_forgotten():
    ids = set(gymnasium.registry)
    yield
    registry._registered.clear()
    for name in gymnasium.registry.keys() - ids:
        if name.startswith("dmc2gym/"):
            del gymnasium.registry[name]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
