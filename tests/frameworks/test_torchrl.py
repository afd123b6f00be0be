import numpy as np
import pytest
import torch
from torchrl.collectors import Collector
from torchrl.envs import DMControlEnv, check_env_specs

import dmc2gym
from dmc2gym.integrations import torchrl
from tests.frameworks.support import printed_returns, run_example, single_episode
from tests.support import assert_same

TASK = ("reacher", "easy")


@pytest.mark.parametrize(
    ("obs_type", "keys"),
    [
        ("state", {"observation"}),
        ("pixels", {"pixels"}),
        ("dict", {"position", "to_target", "velocity"}),
        ("pixels+state", {"pixels", "state"}),
    ],
)
def test_the_specs_are_true(obs_type, keys):
    envs = torchrl.make_vec(*TASK, 2, obs_type=obs_type, height=8, width=8)
    check_env_specs(envs)
    assert set(envs.observation_spec.keys()) == keys


def test_the_collector_gives_each_envs_true_episode():
    envs = torchrl.make_vec(*TASK, 3, episode_length=10, seed=5)
    (batch,) = Collector(envs, frames_per_batch=75, total_frames=75)
    for env_id in range(3):
        episode = batch[env_id, :10]
        obs, rewards = single_episode(TASK, 5 + env_id, episode["action"])
        assert_same(episode["observation"].numpy(), obs[:-1])
        assert_same(episode["next", "observation"].numpy(), obs[1:])
        assert_same(episode["next", "reward"].numpy().ravel(), rewards.astype(np.float32))
    assert batch["next", "truncated"][0].ravel().nonzero().ravel().tolist() == [9, 19]
    assert not batch["next", "terminated"].any()
    assert batch["collector", "traj_ids"].unique().numel() == 9


def test_seeding_and_partial_resets():
    envs = torchrl.make_vec(*TASK, 2)
    envs.set_seed(3)
    first = envs.reset()
    assert_same(first["observation"][1].numpy(), dmc2gym.make(*TASK, seed=4).reset())
    again = envs.reset(first.clone().set("_reset", torch.tensor([[False], [True]])))
    assert (again["observation"] == first["observation"]).all(1).tolist() == [True, False]


def test_an_env_outside_the_step_mask_stands_still():
    envs = torchrl.make_vec(*TASK, 2, episode_length=2, seed=0)
    first = envs.reset().set("action", torch.tensor([[0.5, 0.5], [torch.nan, torch.nan]]))
    masked = envs.step(first.clone().set("_step", torch.tensor([True, False])))["next"]
    assert torch.equal(masked["observation"][1], first["observation"][1])
    assert masked["reward"][1].item() == 0

    after = envs.step(masked.exclude("reward").set("action", torch.full((2, 2), 0.5)))["next"]
    assert after["truncated"].ravel().tolist() == [True, False]
    for env_id, steps in enumerate([2, 1]):
        obs, _ = single_episode(TASK, env_id, [[0.5, 0.5]] * steps)
        assert_same(after["observation"][env_id].numpy(), obs[-1])


def test_a_seed_waits_for_its_envs_reset():
    envs = torchrl.make_vec(*TASK, 2)
    data = envs.reset()
    before = data["observation"].clone()
    envs.set_seed(3)
    data = envs.reset(data.set("_reset", torch.tensor([[False], [False]])))
    assert torch.equal(data["observation"], before)
    for mask in ([[True], [False]], [[False], [True]]):
        data = envs.reset(data.set("_reset", torch.tensor(mask)))
    expected = [dmc2gym.make(*TASK, seed=seed).reset() for seed in (3, 4)]
    assert_same(data["observation"].numpy(), np.array(expected))


def test_envs_take_tensors_that_track_gradients():
    action = torch.full((2,), 0.5, requires_grad=True)
    assert_same(single_episode(TASK, 0, [action]), single_episode(TASK, 0, [[0.5, 0.5]]))


def test_the_example_trains(capsys):
    names = run_example("torchrl_ppo.py", 16_000)
    assert names["batch"]["next", "truncated"][:, -1].all()
    assert names["network"][1].state_independent_scale.item() != 0
    assert printed_returns(capsys)[0] > 100


def test_torchrls_own_dm_control_env_under_the_patch():
    def rewards(**options):
        env = DMControlEnv("cheetah", "run", **options)
        env.set_seed(1)
        steps = env.rollout(20, lambda *observations: torch.ones(6, dtype=torch.float64))
        return steps["next", "reward"], steps.get("pixels", None)

    with dmc2gym.suite.patch():
        ours, frames = rewards(from_pixels=True)
    assert frames.shape == (20, 240, 320, 3)
    assert ours.max() > 0
    torch.testing.assert_close(ours, rewards()[0], rtol=0, atol=1e-9)


def test_a_registered_task_with_several_pictures():
    dmc2gym.register_task("reacher", "again", dmc2gym.suite.reacher.easy)
    envs = torchrl.make_vec("reacher-again", num_envs=2, obs_type="depth+segmentation+state")
    check_env_specs(envs)
    assert envs.reset()["depth"].shape == (2, 1, 84, 84)


def test_a_rollout_on_a_device_is_make_vecs(device):
    options = {"obs_type": "pixels", "frame_stack": 3, "height": 12, "width": 16}
    options |= {"episode_length": 4, "seed": 2}
    envs = torchrl.make_vec(*TASK, 2, device=device, **options)
    rollout = envs.rollout(10, break_when_any_done=False)
    assert rollout.device == envs.action_spec.device == envs.device
    assert envs.device.type == device

    reference = dmc2gym.make_vec(*TASK, 2, autoreset_mode="disabled", **options)
    obs, _ = reference.reset()
    for step in rollout.cpu().unbind(1):
        assert_same(step["pixels"].numpy(), obs)
        obs, rewards, _, truncated, _ = reference.step(step["action"].numpy())
        assert_same(step["next", "pixels"].numpy(), obs)
        assert_same(step["next", "reward"].numpy().ravel(), rewards.astype(np.float32))
        if truncated.any():
            obs, _ = reference.reset()
    check_env_specs(envs)
