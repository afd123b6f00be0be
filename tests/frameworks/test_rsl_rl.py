"""The rsl_rl adapter against `dmc2gym.make_vec`, and under rsl_rl's own runners."""

import copy

import numpy as np
import pytest
import torch
from rsl_rl.runners import OffPolicyRunner, OnPolicyRunner

import dmc2gym
from dmc2gym.integrations import rsl_rl
from tests.frameworks.support import assert_trained, printed_returns, run_example, weights
from tests.frameworks.tensors import assert_same_values, random_actions
from tests.support import ROOT
from tests.test_docstrings import examples

TASK = "reacher-easy"
SMALL = {"height": 12, "width": 16}
GROUPS = {"actor": ["policy"], "critic": ["critic"]}


def of_dict(obs):
    state = np.hstack(list(obs.values()))
    return {"policy": state, "critic": state, **obs}


@pytest.mark.parametrize(
    ("obs_type", "groups"),
    [
        ("state", lambda obs: {"policy": obs, "critic": obs}),
        ("dict", of_dict),
        ("depth", lambda obs: {"policy": obs}),
        ("pixels+state", lambda obs: {"policy": obs["pixels"], "critic": obs["state"]}),
        ("depth+pixels", lambda obs: {"policy": obs["pixels"], "depth": obs["depth"]}),
    ],
)
def test_the_groups_are_make_vecs_observations(device, obs_type, groups):
    options = {"obs_type": obs_type, "frame_stack": 2, "episode_length": 3, "seed": 4, **SMALL}
    env = rsl_rl.make_vec(TASK, num_envs=2, device=device, **options)
    reference = dmc2gym.make_vec(TASK, num_envs=2, autoreset_mode="disabled", **options)
    observed = [(env.get_observations(), reference.reset()[0])]
    for step, actions in enumerate(random_actions(reference, 7), start=1):
        obs, rewards, dones, extras = env.step(actions.to(device))
        expected, expected_rewards, _, truncated, _ = reference.step(actions.numpy())
        assert_same_values(rewards, expected_rewards.astype(np.float32), env.device)
        assert dones.tolist() == extras["time_outs"].tolist() == truncated.tolist()
        assert env.episode_length_buf.tolist() == [step % 3] * 2
        if truncated.any():
            observed.append((extras["final_obs"], expected))
            expected, _ = reference.reset()
        observed.append((obs, expected))
    observed.append((env.get_observations(), copy.copy(expected)))
    assert len(observed) == 11
    for obs, expected in observed:
        if "pixels" in obs_type:  # scaled on the device, since a GPU rounds otherwise
            expected["pixels"] = (
                (torch.tensor(expected["pixels"], device=device) / 255).cpu().numpy()
            )
        assert_same_values(obs, groups(expected), env.device)


@pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning")
def test_a_terminal_state_is_no_time_out():
    def load(random=None):
        env = dmc2gym.suite.pendulum.swingup(random=random)
        env.task.get_termination = lambda physics: 0.0
        return env

    dmc2gym.register_task("pendulum", "ends_at_once", load)
    _, _, dones, extras = rsl_rl.make_vec("pendulum-ends_at_once").step(torch.zeros(1, 1))
    assert dones.tolist() == [True] and extras["time_outs"].tolist() == [False]


@pytest.mark.parametrize("in_place", [False, True])
def test_given_lengths_stagger_the_episodes(device, in_place):
    env = rsl_rl.make_vec(TASK, num_envs=3, device=device, episode_length=7, frame_skip=2)
    assert (env.max_episode_length, env.step_dt) == (4, 0.04)
    lengths = torch.tensor([3, 0, 2], device=device)
    if in_place:
        env.episode_length_buf[:] = lengths
    else:
        env.episode_length_buf = lengths
    time_outs = torch.stack([env.step(torch.zeros(3, 2))[3]["time_outs"] for _ in range(6)])
    assert [own.nonzero().ravel().tolist() for own in time_outs.T] == [[0, 4], [3], [1, 5]]


@pytest.mark.parametrize("lengths", [[0, 4], [-1, 0], [0.5, 0], [1, 1, 1]])
def test_impossible_lengths_are_refused(lengths):
    env = rsl_rl.make_vec(TASK, num_envs=2, episode_length=4)
    env.episode_length_buf = torch.tensor(lengths)
    with pytest.raises(ValueError, match="from 0 to 3"):
        env.step(torch.zeros(2, 2))


@pytest.mark.parametrize(
    "options", [{"dtype": "float64"}, {"obs_type": "pixels", "channels_first": False}]
)
def test_what_its_networks_cannot_take_is_refused(options):
    with pytest.raises(ValueError, match="rsl_rl's networks take"):
        rsl_rl.make_vec(TASK, **options)


def assert_runner_trains(runner_class, env, config):
    config |= {"num_steps_per_env": 8, "save_interval": 100, "obs_groups": GROUPS}
    runner = runner_class(env, config, device=str(env.device))
    before = weights(runner.alg.actor.cpu())
    runner.alg.actor.to(env.device)
    runner.learn(2, init_at_random_ep_len=True)
    assert_trained(before, weights(runner.alg.actor.cpu()))


def test_ppo_trains_an_actor_on_pixels_with_a_critic_on_states(device):
    options = {"obs_type": "pixels+state", "frame_stack": 2, "episode_length": 6, **SMALL}
    env = rsl_rl.make_vec(TASK, num_envs=4, device=device, **options)
    actor = {
        "class_name": "CNNModel",
        "hidden_dims": [8],
        "cnn_cfg": {"output_channels": [2], "kernel_size": 3},
        "distribution_cfg": {"class_name": "GaussianDistribution"},
    }
    critic = {"class_name": "MLPModel", "hidden_dims": [8]}
    config = {"algorithm": {"class_name": "PPO"}, "actor": actor, "critic": critic}
    assert_runner_trains(OnPolicyRunner, env, config)


def test_sac_trains_through_the_ends_of_episodes(device):
    env = rsl_rl.make_vec(TASK, num_envs=4, device=device, episode_length=6)
    sac = {
        "class_name": "SAC",
        "batch_size": 8,
        "num_updates": 2,
        "num_warmup_transitions": 16,
        "replay_buffer_capacity": 256,
    }
    squashed = {"class_name": "SquashedGaussianDistribution"}
    actor = {"class_name": "MLPModel", "hidden_dims": [8], "distribution_cfg": squashed}
    critic = {"class_name": "QMLPModel", "hidden_dims": [8]}
    assert_runner_trains(OffPolicyRunner, env, {"algorithm": sac, "actor": actor, "critic": critic})


def test_the_example_trains(capsys):
    names = run_example("rsl_rl_ppo.py", 40_000)
    assert names["runner"].current_learning_iteration == 4
    assert printed_returns(capsys)[0] > 100
    assert 0 < names["share"] < 1


def test_the_docstrings_examples():
    found = examples(ROOT / "dmc2gym/integrations")
    for name in ("torch", "rsl_rl"):
        exec(found[f"integrations/{name}.make_vec"], {})


def test_in_a_mix_each_task_counts_its_own_agent_steps():
    tasks = ["cartpole-swingup", "reacher-easy"]  # whose frame skips are 8 and 4
    options = {"preset": "planet", "obs_type": "state", "num_envs": 2}
    with pytest.raises(ValueError, match="one max_episode_length"):
        rsl_rl.make_vec(tasks, **options)
    env = rsl_rl.make_vec(tasks, time_limit=0.4, **options)
    env.episode_length_buf = torch.tensor([4, 2])
    _, _, dones, _ = env.step(torch.zeros(2, 2))
    assert dones.tolist() == [True, False] and env.episode_length_buf.tolist() == [0, 3]
