import os
import shutil

import pytest

from dmc2gym.host import gl_backend, libraries  # noqa: F401 - dm_control, for the oracle, bound lazily


def pytest_configure(config):
    config.addinivalue_line("markers", "gl(*backends): needs OpenGL, or these backends of it")
    config.addinivalue_line("markers", "program(name): needs this program on the PATH")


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


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
