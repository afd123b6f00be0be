"""The PyTorch env against `dmc2gym.make_vec`, bit for bit."""

import copy

import numpy as np
import pytest
import torch

import dmc2gym
from dmc2gym.integrations import devices
from dmc2gym.integrations.torch import make_vec
from tests.frameworks.tensors import assert_same_values, random_actions
from tests.support import assert_same

SMALL = {"height": 12, "width": 16}
STACKED = {"obs_type": "pixels", "frame_stack": 3, **SMALL}


def make_pair(device, task="reacher-easy", **options):
    envs = make_vec(task, num_envs=3, device=device, **options)
    reference = dmc2gym.make_vec(task, num_envs=3, autoreset_mode="same_step", **options)
    assert_same_values(envs.reset(seed=7)[0], reference.reset(seed=7)[0], envs.device)
    return envs, reference


def with_final_rows(obs, info):
    if isinstance(obs, dict):
        last = info["final_obs"]
        by_key = {key: [each and each[key] for each in last] for key in obs}
        return {key: with_final_rows(obs[key], {"final_obs": by_key[key]}) for key in obs}
    pairs = zip(obs, info["final_obs"], strict=True)
    return np.stack([row if last is None else last for row, last in pairs])


def assert_same_steps(envs, reference, count):
    """Nothing is compared until the end, so a result that was overwritten fails too."""
    steps = [
        (envs.step(actions.to(envs.device)), reference.step(actions.numpy()))
        for actions in random_actions(reference, count)
    ]
    for (*results, info), (obs, rewards, terminated, truncated, expected_info) in steps:
        expected = [obs, rewards.astype(np.float32), terminated, truncated]
        for result, values in zip(results, expected, strict=True):
            assert_same_values(result, values, envs.device)
        if "final_obs" in expected_info:
            expected_info["final_obs"] = with_final_rows(obs, expected_info)
            del expected_info["final_info"]["_discount"], expected_info["final_info"]["_diverged"]
        del expected_info["_discount"], expected_info["_diverged"]
        assert_same_values(info, expected_info, envs.device)
    return [step for step, _ in steps]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dtype": "float64", "frame_stack": 2, "frame_skip": 2},
        {"obs_type": "dict", "frame_stack": 2},
        {"obs_type": "pixels", **SMALL},
        STACKED,
        STACKED | {"frame_stack": 2, "variations": dmc2gym.variations.Colors()},
        STACKED | {"channels_first": False, "camera_id": [0, 1]},
        STACKED | {"obs_type": "depth+pixels+segmentation+state"},
    ],
)
def test_the_episodes_are_make_vecs(device, options):
    envs, reference = make_pair(device, episode_length=5, **options)
    assert_same_steps(envs, reference, 2)
    mask = torch.tensor([False, True, False], device=envs.device)  # so that they end apart
    obs, _ = envs.reset(options={"reset_mask": mask})
    expected, _ = reference.reset(options={"reset_mask": mask.cpu().numpy()})
    assert_same_values(obs, expected, envs.device)
    steps = assert_same_steps(envs, reference, 9)
    assert {int(truncated.sum()) for *_, truncated, _ in steps} == {0, 1, 2}


@pytest.mark.filterwarnings("ignore:The physics")
def test_an_env_that_diverges_keeps_its_last_observation(device):
    envs, reference = make_pair(device, "pendulum-swingup", **STACKED)
    assert_same_steps(envs, reference, 2)
    for batch in (envs.batch, reference):
        batch.set_dynamics(gravity=[[0, 0, -9.81], [1e30, 0, 0], [0, 0, -9.81]])
    *_, info = assert_same_steps(envs, reference, 2)[0]
    assert info["final_info"]["diverged"].tolist() == [False, True, False]


def test_only_the_newest_frame_travels(copying_sender, monkeypatch):
    envs, _ = make_pair("cpu", **STACKED)
    shapes = []
    send = envs.sender.send
    monkeypatch.setattr(envs.sender, "send", lambda a: shapes.append(a.shape) or send(a))
    envs.step(torch.zeros(3, 2))
    assert [shape for shape in shapes if len(shape) > 1] == [(3, 3, 12, 16)]


@pytest.mark.parametrize("frame_stack", [2, 3])
def test_the_learner_may_edit_what_it_gets(device, frame_stack):
    envs, reference = make_pair(device, **STACKED | {"frame_stack": frame_stack})
    for _ in range(3):
        assert_same_steps(envs, reference, 1)[0][0].zero_()


def test_the_stacks_follow_what_is_done_to_the_batch_underneath(device):
    envs, reference = make_pair(device, **STACKED)
    assert_same_steps(envs, reference, 2)
    start = envs.snapshot()
    for meddle in (
        lambda batch: batch.step(np.ones((3, 2))),
        lambda batch: batch.reset(seed=1),
        lambda batch: batch.restore(start),
    ):
        meddle(envs.batch)
        meddle(reference)
        assert_same_steps(envs, reference, 2)
    assert_same_values(envs.restore(start), reference.restore(start), envs.device)
    assert_same_steps(envs, reference, 2)


def test_a_copy_goes_on_alone(device):
    envs, reference = make_pair(device, **STACKED)
    assert_same_steps(envs, reference, 2)
    assert_same_steps(copy.deepcopy(envs), copy.deepcopy(reference), 3)
    assert_same_steps(envs, reference, 2)


def test_steps_in_and_out_of_inference_mode(device):
    envs, reference = make_pair(device, episode_length=3, **STACKED)
    with torch.inference_mode():
        assert_same_steps(envs, reference, 2)
    obs, *_ = assert_same_steps(envs, reference, 2)[0]
    assert not obs.is_inference()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_actions_of_any_precision_that_track_gradients(device, dtype):
    envs, reference = make_pair(device)
    actions = torch.full((2, 3), 0.5, dtype=dtype, device=envs.device, requires_grad=True).T
    assert_same_values(envs.step(actions)[0], reference.step(np.full((3, 2), 0.5))[0], envs.device)


def test_bad_actions_are_refused_and_move_nothing(device):
    envs, reference = make_pair(device, **STACKED)
    assert_same_steps(envs, reference, 1)
    with pytest.raises(ValueError, match="must be finite"):
        envs.step(torch.full((3, 2), torch.nan, device=envs.device))
    with pytest.raises(ValueError, match=r"give shape \(3, 2\)"):
        envs.step(torch.zeros(2, 3, device=envs.device))
    assert_same_steps(envs, reference, 2)


def test_a_tensor_does_as_a_seed():
    envs = make_vec("reacher-easy", num_envs=2)
    expected = envs.reset(seed=3)[0].numpy()
    assert_same(envs.reset(seed=torch.tensor(3))[0].numpy(), expected)
    assert_same(envs.reset(seed=torch.tensor([3, 4]))[0].numpy(), expected)


def test_every_result_is_on_a_device_that_is_not_the_cpu():
    with make_vec("reacher-easy", num_envs=2, device="meta", episode_length=2, **STACKED) as envs:
        assert isinstance(envs.sender, devices.DeviceSender)
        results = [envs.reset(), *(envs.step(torch.zeros(2, 2)) for _ in range(2))]
    assert "final_obs" in results[-1][-1] and envs.batch.closed
    assert all(tensor.is_meta for tensor in torch.utils._pytree.tree_leaves(results))


@pytest.mark.parametrize("name", ["gpu", "cuda:99"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(ValueError, match=f"can't use device='{name}'"):
        make_vec("reacher-easy", device=name)


@pytest.mark.gpu
def test_the_results_are_ordered_on_the_current_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        envs, reference = make_pair("cuda", episode_length=4, **STACKED)
        assert_same_steps(envs, reference, 20)


@pytest.mark.parametrize("options", [{"frame_stack": 2}, STACKED])
def test_a_mix_of_tasks_whose_episodes_end_apart(device, options):
    tasks = ["reacher-easy", "cartpole-swingup"]
    envs, reference = make_pair(device, tasks, time_limit=0.04, **options)
    assert_same_steps(envs, reference, 6)
    for name in ("task_ids", "observation_mask", "action_mask"):
        assert_same_values(getattr(envs, name), getattr(reference, name), envs.device)
