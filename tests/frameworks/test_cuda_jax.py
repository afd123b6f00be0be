"""`renderer="cuda"` into JAX's arrays. The CPU grid's memory is the host's, as XLA's is here."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dmc2gym.integrations.jax import gpu_frames, make_vec, primitive
from dmc2gym.variations import Delay
from tests.rendering import cpu_grid

gpu = cpu_grid.gpu  # the fixture
pytestmark = pytest.mark.filterwarnings("ignore:JAX reaches the envs through io_callback")
OPTIONS = {"height": 21, "width": 30, "frame_stack": 3, "episode_length": 3, "num_envs": 4}


@pytest.fixture
def on_that_gpu(gpu, monkeypatch):
    """Has JAX's device be the one whose memory the kernels write to."""
    if not isinstance(gpu.card, cpu_grid.CpuGrid):
        assert gpu_frames.default_card() == 0, "JAX needs its CUDA plugin"
        return
    monkeypatch.setattr(primitive, "why_no_handler", lambda: "this stands for a GPU")
    monkeypatch.setattr(primitive, "_is_for_gpu", lambda context: True)
    monkeypatch.setattr(gpu_frames, "default_card", lambda: 0)
    monkeypatch.setattr(gpu_frames, "locate", lambda _, out: (0, np.asarray(out).ctypes.data, 0))


def make_pair(task="finger-spin", **options):
    options = {"obs_type": "pixels"} | OPTIONS | options
    return [make_vec(task, renderer=name, **options) for name in ("cuda", "builtin")]


def play(envs):
    """Episodes that end at different steps, and a reset straight after a step."""
    handle, first = envs.reset(seed=0)
    actions = jnp.linspace(-1, 1, 7 * 4 * 2).reshape(7, 4, 2)
    handle, step = envs.step(handle, actions[0])
    handle, second = envs.reset(options={"reset_mask": np.arange(4) == 1})
    handle, steps = jax.lax.scan(envs.step, handle, actions)
    return first, step, second, steps, envs.reset(seed=1)[1]


def assert_same(ours, expected):
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), ours, expected)


@pytest.mark.usefixtures("on_that_gpu")
@pytest.mark.parametrize("compiled", [jax.jit, lambda function: function], ids=["jit", "eager"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"obs_type": "pixels+depth+segmentation+state", "camera_id": [0, 1]},
        {"task": ["finger-spin", "cartpole-balance"], "channels_first": False},
    ],
    ids=str,
)
def test_frames_are_the_cpus_and_never_visit_the_host(gpu, monkeypatch, options, compiled):
    envs, reference = make_pair(**options)
    with envs, reference:
        envs.batch.reset()  # which compares the first frames on the host
        monkeypatch.setattr(gpu.card, "download", None)
        assert_same(compiled(lambda: play(envs))(), compiled(lambda: play(reference))())


@pytest.mark.usefixtures("on_that_gpu")
def test_a_delay_that_is_set_in_mid_run():
    results = []
    for envs in make_pair():
        with envs:
            envs.reset(seed=0)
            envs.batch.set_attr("variations", Delay(observations=2))
            results.append(play(envs))
    assert_same(*results)


@pytest.mark.usefixtures("gpu")
def test_on_the_cpu_they_are_copied_back():
    with jax.default_device(jax.devices("cpu")[0]):
        envs, reference = make_pair()
        with envs, reference:
            assert_same(jax.jit(lambda: play(envs))(), jax.jit(lambda: play(reference))())


@pytest.mark.usefixtures("on_that_gpu")
def test_another_gpu_is_refused(monkeypatch):
    monkeypatch.setattr(gpu_frames, "locate", lambda context, output: (1, 0, 0))
    envs, reference = make_pair()
    with envs, reference, pytest.raises(Exception, match="draw on GPU 0, and JAX steps them on"):
        envs.reset()
