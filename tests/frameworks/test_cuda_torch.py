"""`renderer="cuda"` into tensors. The CPU grid's memory is the host's, and so is a CPU tensor's."""

import numpy as np
import pytest
import torch

import dmc2gym
from dmc2gym.integrations import devices
from dmc2gym.integrations.torch import make_vec
from dmc2gym.rendering.cuda import renderer
from dmc2gym.variations import Delay
from tests.rendering import cpu_grid

gpu = cpu_grid.gpu  # the fixture
OPTIONS = {"height": 21, "width": 30, "frame_stack": 3, "episode_length": 3, "seed": 0}


@pytest.fixture
def place(gpu, monkeypatch):
    """The device whose memory the kernels write to."""
    if not isinstance(gpu.card, cpu_grid.CpuGrid):
        return "cuda"
    monkeypatch.setattr(devices, "make_sender", devices.DeviceSender)
    monkeypatch.setattr(devices, "card_of", lambda device: 0)
    monkeypatch.setattr(devices, "stream_of", lambda device: 0)
    return "cpu"


def make_pair(place, make=make_vec, task="finger-spin", **options):
    options = {"obs_type": "pixels", "num_envs": 4} | OPTIONS | options
    return [make(task, device=place, renderer=name, **options) for name in ("cuda", "builtin")]


def assert_same(ours, expected):
    torch.testing.assert_close(ours, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"obs_type": "pixels+depth+segmentation+state", "camera_id": [0, 1]},
        {"obs_type": "pixels+depth+segmentation", "channels_first": False},
        {"frame_stack": 1, "height": 7, "width": 9, "variations": "color_hard"},
        {"variations": Delay(observations=(0, 2))},
        {"task": ["finger-spin", "cartpole-balance"]},
        {"task": ["finger-spin", "cartpole-balance"], "obs_type": "pixels+state"},
    ],
    ids=str,
)
def test_frames_are_the_cpus_and_never_visit_the_host(gpu, place, options, monkeypatch):
    envs, reference = make_pair(place, **options)
    assert_same(envs.reset(seed=0), reference.reset(seed=0))  # which compares on the host, too
    snapshot = envs.snapshot()
    monkeypatch.setattr(gpu.card, "download", None)

    steps = []
    for step in range(7):
        actions = torch.from_numpy(reference.action_space.sample())
        steps.append((envs.step(actions), reference.step(actions)))
        if step == 0:  # so that episodes end at different steps
            mask = {"reset_mask": np.arange(envs.num_envs) == 1}
            assert_same(envs.reset(options=mask), reference.reset(options=mask))
    assert any("final_obs" in ours[4] for ours, _ in steps)
    assert_same(*zip(*steps, strict=True))  # no later step has overwritten an earlier one's
    assert_same(envs.restore(snapshot), reference.restore(snapshot))


def test_the_envs_underneath_give_arrays(place):
    envs, reference = make_pair(place)
    assert np.array_equal(envs.batch.reset(seed=0)[0], reference.batch.reset(seed=0)[0])


def test_another_device_gets_its_frames_through_the_host(place, monkeypatch):
    envs, reference = make_pair(place)
    monkeypatch.setattr(devices, "card_of", lambda device: 1)
    with pytest.warns(dmc2gym.SlowPathWarning, match="draw on GPU 0"):
        assert_same(envs.reset(seed=0), reference.reset(seed=0))


def test_the_device_chooses_the_card(gpu, place, monkeypatch):
    opened = []
    monkeypatch.setattr(devices, "card_of", lambda device: 3)
    monkeypatch.setattr(renderer, "open_gpu", lambda index: opened.append(index) or gpu)
    make_pair(place)
    assert opened == [3]


def test_torchrl(gpu, place, monkeypatch):
    from dmc2gym.integrations import torchrl

    pair = make_pair(place, torchrl.make_vec)
    for envs in pair:
        envs.reset()
    monkeypatch.setattr(gpu.card, "download", None)

    def push(tensordict):
        return tensordict.set("action", torch.ones(4, 2, device=place))

    rollouts = [envs.rollout(5, push, break_when_any_done=False) for envs in pair]
    assert_same(*(each.to_dict() for each in rollouts))


@pytest.mark.gpu
def test_on_a_stream_that_is_busy():
    with torch.cuda.stream(torch.cuda.Stream()):
        envs, reference = make_pair("cuda", num_envs=512)
        assert_same(envs.reset(seed=0), reference.reset(seed=0))
        for _ in range(5):
            actions = reference.action_space.sample()
            expected = reference.step(actions)[0]
            torch.cuda._sleep(100_000_000)  # clock cycles
            torch.full_like(expected, 7)  # its memory goes to the next tensor, before it is written
            assert_same(envs.step(actions)[0], expected)
