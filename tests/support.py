"""dm_control as the oracle, and other things that many tests need."""

import contextlib
import copy
import functools
import os
import re
import subprocess
import sys
import textwrap
import types
from pathlib import Path
from unittest import mock

import imageio_ffmpeg
import numpy as np
import pytest
from dm_control import suite
from dm_control.mujoco import wrapper

ROOT = Path(__file__).parents[1]
EXACT = {"dtype": "float64", "normalize_actions": False}
QUICK_TASKS = [("cartpole", "swingup"), ("cheetah", "run"), ("finger", "turn_easy")]


def for_tasks(tasks):
    """Parametrize over tasks. All but a few quick ones are left to `make test-sweeps`."""
    cases = []
    for pair in tasks:
        marks = [] if pair in QUICK_TASKS else [pytest.mark.slow]
        if pair[1] == "escape":  # dm_control's own can't reset without OpenGL
            marks.append(pytest.mark.gl)
        cases.append(pytest.param(*pair, id="-".join(pair), marks=marks))
    return pytest.mark.parametrize(("domain", "task"), cases)


@contextlib.contextmanager
def models_compiled_once():
    """Compiling the suite's textures for each env would take a good part of the tests' time."""
    core = wrapper.core
    compile_model = core._get_model_ptr_from_xml

    @functools.lru_cache(maxsize=32)
    def compiled(xml_string, assets):
        return compile_model(xml_string=xml_string, assets=dict(assets))

    def copy_of_compiled(xml_path=None, xml_string=None, assets=None):
        if xml_string is None:
            return compile_model(xml_path, xml_string, assets)
        return copy.copy(compiled(xml_string, tuple((assets or {}).items())))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(core, "_get_model_ptr_from_xml", copy_of_compiled)
        yield


def oracle(domain, task, seed, **task_kwargs):
    return suite.load(domain, task, task_kwargs={"random": seed, **task_kwargs})


def flat(time_step):
    return np.concatenate([np.ravel(value) for value in time_step.observation.values()])


def random_controls(reference, *leading_shape, seed=0):
    spec = reference.action_spec()
    low, high = np.maximum(spec.minimum, -1), np.minimum(spec.maximum, 1)
    return np.random.default_rng(seed).uniform(low, high, (*leading_shape, *spec.shape))


def assert_close(actual, expected):
    """The promise's tolerance. NaN is equal to nothing."""
    assert np.shape(actual) == np.shape(expected)
    assert np.max(np.abs(np.subtract(actual, expected))) <= 1e-9


def assert_same(actual, expected):
    """Equal bit for bit, with the same types and shapes, at any depth."""
    assert type(actual) is type(expected)
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_same(actual[key], expected[key])
    elif isinstance(expected, tuple | list) or getattr(expected, "dtype", None) == np.dtype(object):
        for got, wanted in zip(actual, expected, strict=True):
            assert_same(got, wanted)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def batch_of(envs):
    """Live views of the states of a vector env or a pool, by their names in `MjData`."""
    state = envs._engine.simulator.state
    return types.SimpleNamespace(state=state.physics, **state.parts)


def batch_state(envs, row):
    """`physics.get_state()` of one env of a vector env or a pool."""
    return envs._engine.simulator.read("state", slice(None))[row]


def run_python(code, *, prefix=(), status=0, **variables):
    """Run `code` in a new interpreter on a headless machine with no graphics variable set."""
    unset = ("MUJOCO_GL", "PYOPENGL_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    forking_on_purpose = "-Wignore:This process:DeprecationWarning"  # Python 3.12 warns of threads
    result = subprocess.run(
        [*prefix, sys.executable, forking_on_purpose, "-c", textwrap.dedent(code)],
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == status, result.stderr
    return result


def decode(path):
    """A video's metadata and its frames."""
    reader = imageio_ffmpeg.read_frames(str(path))
    metadata = next(reader)
    width, height = metadata["size"]
    return metadata, [np.frombuffer(data, np.uint8).reshape(height, width, 3) for data in reader]


def psnr(first, second):
    error = np.mean((first.astype(float) - second) ** 2)
    return 10 * np.log10(255**2 / max(error, 1e-12))


def code_blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def run_page(page, language="python"):
    """Run a page's blocks of one kind in turn, and return their variables."""
    names = {}
    with mock.patch.dict(os.environ):
        for block in code_blocks(page, language):
            exec(compile(block, page.name, "exec"), names)
    return names
