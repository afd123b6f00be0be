"""`Delay`, `Noise` and `Pushes`, against dm_control with each applied by hand."""

import copy
import pickle

import dm_env
import numpy as np
import pytest
from scipy import stats

import dmc2gym
from dmc2gym.cli.main import main
from dmc2gym.common import arrays
from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording, collect, evaluate
from dmc2gym.rendering import physics_render
from dmc2gym.variations import Colors, Delay, Dynamics, Noise, Pushes
from tests.experiment.support import Learner, run
from tests.sim import own_tasks
from tests.support import EXACT, assert_close, assert_same, flat, for_tasks, oracle, random_controls
from tests.tasks import written
from tests.variations.by_hand import ByHand
from tests.variations.support import assert_uniform, idle, started

pytestmark = pytest.mark.filterwarnings("ignore:.*runs through its own Python methods")

NOISE = (0.3, 0.05)
FORCE = (1.0, 3.0)
ALL_THREE = [Delay((1, 4), (0, 5)), Noise(*NOISE), Pushes(FORCE, (2, 4))]
SMALL = {"height": 16, "width": 20, "renderer": "builtin"}
FIRST_BODY = {"cartpole": "cart", "finger": "proximal", "lqr": "body_0", "reacher": "arm"}


def by_hand(reference, env, row, domain, **options):
    pushes = [(FIRST_BODY.get(domain, "torso"), FORCE)]
    return ByHand(reference, env, row, noise=NOISE, pushes=pushes, **options)


def with_length(reference, control_steps):
    reference._step_limit = control_steps
    return reference


@for_tasks(
    [
        *(("cartpole", "swingup"), ("cheetah", "run"), ("finger", "turn_easy")),
        *(("hopper", "hop"), ("humanoid", "run"), ("quadruped", "walk"), ("walker", "walk")),
    ]
)
@pytest.mark.parametrize("frame_skip", [1, 3])
def test_batches_and_single_envs_are_dm_control_by_hand(domain, task, frame_skip):
    options = {"variations": ALL_THREE, "frame_skip": frame_skip, "episode_length": 11, **EXACT}
    envs = dmc2gym.make_vec(domain, task, num_envs=2, autoreset_mode="same_step", **options)
    single = dmc2gym.make(domain, task, **options)
    references = [with_length(oracle(domain, task, seed), 11) for seed in (5, 6)]
    obs, _ = envs.reset(seed=5)

    for seed in (6, None):
        hands = [by_hand(each, envs, row, domain) for row, each in enumerate(references)]
        assert_same(obs, np.array([hand.state() for hand in hands]))
        assert_same(single.reset(seed=seed), obs[1])
        for controls in random_controls(references[0], envs.spec.max_episode_steps, 2):
            obs, rewards, _, truncated, info = envs.step(controls)
            last = np.stack(info["final_obs"]) if truncated.any() else obs
            for row, hand in enumerate(hands):
                assert_close(rewards[row], hand.step(controls[row], frame_skip))
                assert_same(last[row], hand.state())
                assert truncated[row] == hand.time_step.last()
            assert_same(single.step(controls[1])[:2], (last[1], float(rewards[1])))


@pytest.mark.parametrize("frame_skip", [1, 4])
def test_live_envs_are_too_though_the_task_ends_within_a_frame_skip(frame_skip):
    dmc2gym.register_task("own", "chase", own_tasks.chase)
    options = {"variations": ALL_THREE, "frame_skip": frame_skip, **EXACT}
    envs = dmc2gym.make_vec("own-chase", num_envs=3, autoreset_mode="same_step", **options)
    single = dmc2gym.make("own-chase", **options)
    references = [own_tasks.chase(seed) for seed in range(3)]
    envs.reset(seed=0)
    single.reset(seed=2)
    hands = [by_hand(each, envs, row, "reacher") for row, each in enumerate(references)]
    num_ended = 0
    for controls in random_controls(references[0], 16, 3):
        obs, rewards, terminated, _, info = envs.step(controls)
        for row, hand in enumerate(hands):
            assert hand.step(controls[row], frame_skip) == rewards[row]
            assert_same(info["final_obs"][row] if terminated[row] else obs[row], hand.state())
            if terminated[row]:
                hands[row] = by_hand(references[row], envs, row, "reacher")
                num_ended += 1
        assert_same(single.step(controls[2])[0], hand.state())
        if terminated[2]:
            assert_same(single.reset(), obs[2])
    assert num_ended >= 3


@pytest.mark.parametrize(
    ("frame_skip", "length"),
    [(3, 13), *(pytest.param(*case, marks=pytest.mark.slow) for case in [(1, 7), (2, 12), (5, 6)])],
)
def test_stacked_pictures_and_states_are_as_late_as_each_other(frame_skip, length):
    def picture(physics):
        physics_render.attach(physics, "builtin")
        frames = [physics.render(16, 20, camera) for camera in (0, 1)]
        return np.concatenate(frames, axis=2).transpose(2, 0, 1)

    options = {"obs_type": "pixels+state", "camera_id": [0, 1], "frame_stack": 2, **SMALL, **EXACT}
    options |= {"frame_skip": frame_skip, "episode_length": length}
    options |= {"variations": [Delay(observations=(0, 4)), Pushes(400, 1)]}
    task = "cartpole-swingup"
    envs = dmc2gym.make_vec(task, num_envs=6, autoreset_mode="disabled", **options)
    single = dmc2gym.make(task, **options)
    envs.reset(seed=0)
    single.reset(seed=1)
    assert len(set(envs.variation_values()["observation_delay"])) >= 4

    references = [with_length(oracle("cartpole", "swingup", seed), length) for seed in range(6)]
    pushes = [("cart", (400, 400))]
    hands = [
        ByHand(each, envs, i, pushes=pushes, picture=picture) for i, each in enumerate(references)
    ]
    for controls in random_controls(references[0], envs.spec.max_episode_steps, 6):
        obs = envs.step(controls)[0]
        for row, hand in enumerate(hands):
            frame, state = hand.frame(), hand.state()
            hand.step(controls[row], frame_skip)
            assert_same(obs["pixels"][row], np.concatenate([frame, hand.frame()]))
            assert_same(obs["state"][row], np.concatenate([state, hand.state()]))
        assert_same(single.step(controls[1])[0], {key: obs[key][1] for key in obs})
    assert len({frame.tobytes() for frame in hands[0].pictures}) > length / 2


@pytest.mark.parametrize("is_patched", [False, True])
def test_dm_controls_api_has_them_by_key(is_patched):
    env = dmc2gym.suite.load("finger", "turn_easy", {"random": 1}, variations=ALL_THREE)
    if is_patched:  # which takes it off the fast path
        env.task.after_step = lambda physics: None
    time_step = env.reset()
    hand = by_hand(oracle("finger", "turn_easy", 1), env, 0, "finger")
    for control in random_controls(env, 8):
        assert list(time_step.observation) == list(hand.time_step.observation)
        assert_same(flat(time_step), hand.state())
        time_step = env.step(control)
        assert_close(time_step.reward, hand.step(control))


def test_two_pushes_add_to_each_other_and_leave_the_users_force():
    variations = [Pushes(5, 2, "pole_1"), Pushes(FORCE, 3, "pole_1"), Pushes(9, 4)]
    pushes = [("pole_1", (5, 5)), ("pole_1", FORCE), ("cart", (9, 9))]
    envs = started("cartpole-swingup", 1, variations=variations, **EXACT)
    hand = ByHand(oracle("cartpole", "swingup", 0), envs, pushes=pushes)
    own = np.zeros((1, 3, 6))
    own[0, 2, :3] = 0.1, 0.2, 0.3
    envs._engine.simulator.write({"data/xfrc_applied": own}, slice(None), None)
    for _ in range(12):
        hand.reference.physics.data.xfrc_applied[:] = own[0]
        hand.step(np.zeros(1))
        assert_same(idle(envs)[0][0], hand.state())
        assert_same(envs._engine.simulator.read("data/xfrc_applied", slice(None)), own)


def test_the_draws_have_the_distributions_that_are_promised():
    count = 500
    plain = dmc2gym.make_vec("point_mass-easy", num_envs=count, **EXACT)
    noisy = dmc2gym.make_vec(
        "point_mass-easy", num_envs=count, variations=Noise(0.1, 0.02), **EXACT
    )
    noises = [(noisy.reset(seed=0)[0] - plain.reset(seed=0)[0]) / 0.02]
    for _ in range(2):
        idle(noisy)
        noises.append(noisy._engine.simulator.read("data/ctrl", slice(None)) / 0.1)
    noises = np.hstack(noises)
    assert_uniform(stats.norm.cdf(noises), 0, 1)
    assert np.abs(np.corrcoef(noises.T) - np.eye(8)).max() < 4 / np.sqrt(count)

    # A point mass at rest moves off in the direction of its push, and as fast as that is strong.
    variations = [Pushes((1e-3, 3e-3), 1), Delay((2, 4))]
    pushed = started("point_mass-easy", count, variations=variations, **EXACT)
    pushed._engine.simulator.write({"state": np.zeros((count, 4))}, slice(None), None)
    velocities = idle(pushed)[0][:, 2:]
    speeds = np.hypot(*velocities.T)
    assert_uniform(np.arctan2(*velocities.T), -np.pi, np.pi)
    assert_uniform(speeds / speeds.max(), 1 / 3 - 0.01, 1)
    assert set(pushed.variation_values()["action_delay"]) == {2, 3, 4}


def test_action_noise_is_in_the_units_of_the_action_space():
    def controls(action, **options):
        env = dmc2gym.make("quadruped-walk", variations=Noise(0.1), **options)
        env.reset(seed=0)
        env.step(np.full(12, action))
        return env.physics.data.ctrl, env.physics.model.actuator_ctrlrange.T

    scaled, (low, high) = controls(0.0)
    raw, _ = controls(0.0, normalize_actions=False)
    np.testing.assert_allclose(scaled, (low + high) / 2 + raw * (high - low) / 2)
    np.testing.assert_allclose(controls(1.0)[0], np.minimum(scaled + (high - low) / 2, high))


@pytest.mark.parametrize("options", [{}, {"obs_type": "pixels+state", **SMALL}])
def test_snapshots_and_copies_carry_what_is_on_its_way(options):
    options = {"variations": [*ALL_THREE, Dynamics(gravity=(0.5, 2))], "frame_skip": 2} | options
    envs = started("cartpole-swingup", 3, episode_length=14, **options)
    actions = np.random.default_rng(0).uniform(-1, 1, (10, 3, 1))
    for action in actions[:3]:
        envs.step(action)
    envs.snapshot().save("saved.npz")
    restored = dmc2gym.make_vec("cartpole-swingup", num_envs=3, episode_length=14, **options)
    restored.restore(dmc2gym.Snapshot.load("saved.npz"))
    single = dmc2gym.make("cartpole-swingup", episode_length=14, **options)
    single.restore(envs.snapshot()[1])
    single.step(actions[3, 1])
    singles = [single, copy.deepcopy(single), pickle.loads(pickle.dumps(single))]
    copies = [restored, pickle.loads(pickle.dumps(envs))]

    for number, action in enumerate(actions[3:]):
        expected = envs.step(action)
        for each in copies:
            assert_same(each.step(action), expected)
        for each in singles if 1 <= number < 4 else []:
            assert_same(each.step(action[1])[0], arrays.take(expected[0], 1))


def test_a_snapshot_with_numbers_out_of_range_is_refused():
    envs = started("cartpole-swingup", 2, variations=ALL_THREE)
    for name in ("action_delays", "observation_delays", "push_bodies", "steps"):
        saved = envs.snapshot()
        saved._arrays[f"variations/disturbances/{name}"] = saved._arrays[
            f"variations/disturbances/{name}"
        ] + (-99 if name == "steps" else 99)
        with pytest.raises(ValueError, match=f"damaged: its {name}"):
            envs.restore(saved)


@pytest.mark.slow
def test_datasets_verify_and_convert():
    def gather(path, task, **options):
        options = {"variations": ALL_THREE, "episode_length": 9, "frame_skip": 2} | options
        return collect("random", task, path=path, episodes=2, **options)

    def assert_same_episodes(dataset, expected):
        for episode, other in zip(dataset, expected, strict=True):
            assert_same(episode.observations, other.observations)
            assert_same(episode.rewards, other.rewards)

    first = gather("first", "cartpole-swingup")
    first.verify()
    frames = {"obs_type": "pixels", **SMALL}
    converted = first.convert("frames", **frames)
    converted.verify()
    variations = [ALL_THREE[0], Noise(NOISE[0]), ALL_THREE[2]]
    direct = gather("direct", "cartpole-swingup", variations=variations, **frames)
    assert_same_episodes(converted, direct)
    sparse = first.convert("sparse", "cartpole-swingup_sparse")
    assert_same_episodes(sparse, gather("direct-sparse", "cartpole-swingup_sparse"))


def test_evaluate_and_the_command_line_have_them(capsys):
    def policy(obs):
        return np.ones((len(obs), 1))

    def score(policy, variations):
        options = {"episodes": 2, "episode_length": 30, "variations": variations}
        return evaluate(policy, "cartpole-swingup", **options).mean

    assert score(policy, Delay(actions=30)) == score(lambda obs: 0 * policy(obs), None)
    assert score(policy, Delay(actions=30)) != score(policy, None)

    def output(*flags):
        command = "evaluate cartpole-balance --policy random --episodes 2 --episode-length 30"
        with pytest.raises(SystemExit, match="0"):
            main([*command.split(), *flags])
        return capsys.readouterr().out

    assert output("--variations", '{"type": "Pushes", "force": 900, "every": [2, 5]}') != output()


@pytest.mark.slow
def test_a_composer_task_keeps_its_integers_and_finds_its_body_in_each_model():
    task = "manipulation/reach_site_vision"
    options = {"obs_type": "dict", "episode_length": 3}
    plain = dmc2gym.make(task, **options)
    variations = [Noise(observations=0.5), Delay(observations=1), Pushes(50, 1, "jaco_arm/b_3")]
    noisy = dmc2gym.make(task, variations=variations, **options)
    first, expected = noisy.reset(seed=0), plain.reset(seed=0)
    for key, leaf in expected.items():
        assert np.array_equal(first[key], leaf) == (leaf.dtype == np.uint8)
    action = np.zeros(plain.action_space.shape)
    assert_same(noisy.step(action)[0], first)
    plain.step(action)
    assert not np.array_equal(noisy.physics.data.qvel, plain.physics.data.qvel)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Delay(-1), ValueError, "delay of actions, in control steps, must be"),
        (lambda: Delay(observations=0.5), TypeError, "must be an integer"),
        (lambda: Delay((3, 1)), ValueError, "runs backwards"),
        (lambda: Delay((1, 2, 3)), TypeError, "range of control steps"),
        (lambda: Noise(-0.1), ValueError, "can't be negative"),
        (lambda: Noise(observations=np.nan), ValueError, "must be finite"),
        (lambda: Pushes(1, 0), ValueError, "every, in control steps"),
        (lambda: Pushes(1, 1, body=2), TypeError, "name of a body"),
        (lambda: Pushes(1, 1, "fingr"), ValueError, "Did you mean 'finger'"),
        (lambda: Pushes(1, 1, "world"), ValueError, "a push would do nothing"),
        (lambda: [Delay(1), Delay(0, 1)], ValueError, "takes one Delay"),
        (lambda: [Noise(0, 1), Colors()], ValueError, "this env observes none"),
    ],
)
def test_what_cannot_be_right_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        dmc2gym.make("reacher-easy", variations=make(), obs_type="pixels", **SMALL)


def test_agents_share_them_unless_they_read_the_joints_directly():
    options = {"agents": "joints", "variations": Delay(observations=1)}
    env = dmc2gym.make_multiagent("reacher-easy", **options)
    first, _ = env.reset(seed=0)
    assert_same(env.step({"shoulder": [1.0], "wrist": [1.0]})[0], first)
    with pytest.raises(ValueError, match="not joints within a local_depth"):
        dmc2gym.make_multiagent("reacher-easy", local_depth=1, **options)


def test_each_task_of_a_mixed_batch_has_them_as_its_single_env_does():
    tasks = ["cartpole-swingup", "reacher-easy"]
    options = {"variations": ALL_THREE, "frame_skip": 2, **EXACT}
    envs = started(tasks, 4, **options)
    singles = [dmc2gym.make(tasks[row % 2], seed=row, **options) for row in range(4)]
    for single in singles:
        single.reset()
    for actions in np.random.default_rng(0).uniform(-1, 1, (6, 4, 2)):
        envs.restore(envs.snapshot())
        obs = envs.step(actions)[0]
        for row, single in enumerate(singles):
            own = single.step(actions[row, : single.action_space.shape[0]])[0]
            assert_same(obs[row], np.pad(own, (0, obs.shape[1] - len(own))))


@pytest.mark.slow
def test_workers_give_the_episodes_of_one_process():
    dmc2gym.register_task("own", "chase", own_tasks.chase)
    options = {"variations": ALL_THREE, "frame_skip": 2, "obs_type": "pixels+state", **SMALL}
    envs = started("own-chase", 3, **options)
    with started("own-chase", 3, num_workers=2, **options) as in_workers:
        for actions in np.random.default_rng(0).uniform(-1, 1, (10, 3, 2)):
            assert_same(in_workers.step(actions), envs.step(actions))


@pytest.mark.parametrize(
    "obs_type", ["state", pytest.param("pixels+state", marks=pytest.mark.slow)]
)
def test_they_can_be_set_in_mid_run_and_each_episode_keeps_its_own(obs_type):
    options = {"obs_type": obs_type, "frame_skip": 2, "frame_stack": 2, **SMALL}
    options |= {"num_envs": 2, "autoreset_mode": "disabled"}
    short, long = [Delay(1, 1), Pushes(300, 1)], [Delay(4, 5), Noise(0.1, 0.1), Pushes(9, 2)]
    actions = iter(np.random.default_rng(0).uniform(-1, 1, (99, 2, 1)))

    def make(variations):
        return started("cartpole-swingup", variations=variations, **options)

    def restart(envs, row):
        return envs.reset(seed=7, options={"reset_mask": np.arange(2) == row})[0]

    def assert_rows_follow(envs, models):
        for _ in range(4):
            action = next(actions)
            expected = {id(each): each.step(action)[0] for each in dict.fromkeys(models)}
            obs = envs.step(action)[0]
            for row, model in enumerate(models):
                assert_same(arrays.take(obs, row), arrays.take(expected[id(model)], row))

    envs, models = make(None), [make(None)] * 2
    history = [(envs.snapshot(), copy.deepcopy(models))]
    for row, variations in [(0, short), (1, long), (0, None), (1, short)]:
        envs.set_attr("variations", variations)
        assert_rows_follow(envs, models)
        models[row] = make(variations)
        assert_same(*(arrays.take(restart(each, row), row) for each in (envs, models[row])))
        assert_rows_follow(envs, models)
        history.append((envs.snapshot(), copy.deepcopy(models)))

    # Into envs with more room than the snapshot's, with none, and into only some of them.
    for saved, models in history:
        for target in (envs, make(None)):
            target.restore(saved)
            assert_rows_follow(target, copy.deepcopy(models))
    (first, first_models), (third, third_models) = history[1], history[2]
    envs.restore(third)
    envs.restore(first, mask=np.array([True, False]))
    assert_rows_follow(envs, [first_models[0], third_models[1]])
    envs.restore(history[0][0])
    assert_same(envs.reset(seed=3), make(None).reset(seed=3))


def test_a_state_that_is_set_is_seen_at_once_and_then_held():
    envs = started("cartpole-swingup", 2, variations=Delay(observations=2))
    obs = envs.set_state(np.full((2, 4), 0.5))
    assert_same(obs, started("cartpole-swingup", 2).set_state(np.full((2, 4), 0.5)))
    assert [np.array_equal(idle(envs)[0], obs) for _ in range(3)] == [True, True, False]


def test_envs_that_have_had_a_delay_are_plain_again_after_an_earlier_snapshot():
    options = {"obs_type": "pixels", "episode_length": 2, "autoreset_mode": "same_step", **SMALL}
    envs, plain = (started("reacher-easy", 2, **options) for _ in range(2))
    envs.set_attr("variations", Delay(observations=1))
    envs.restore(plain.snapshot())
    for _ in range(5):
        assert_same(idle(envs), idle(plain))


@pytest.mark.slow
def test_a_loop_under_a_growing_delay_resumes_and_its_dataset_verifies():
    def widen(loop, until):
        while loop.state.env_steps < until:
            if loop.state.env_steps % 12 == 0:
                loop.envs.set_attr(
                    "variations", [Delay(*[loop.state.env_steps // 12] * 2), Noise(0.2)]
                )
            run(loop, until=loop.state.env_steps + 4)

    options = {"episode_length": 8, "frame_skip": 2, "obs_type": "pixels+state", **SMALL}
    config = LoopConfig("reacher-easy", total_steps=64, num_envs=2, options=options)
    whole, resumed = Learner(), Learner()
    with Recording(Loop(config, whole), "data") as loop:
        widen(loop, 64)
    Dataset("data").verify()
    with Loop(config, resumed) as loop:
        widen(loop, 40)
        loop.save("half.npz")
    with Loop(config, resumed) as loop:
        loop.load("half.npz")
        widen(loop, 64)
    assert_same([each.next_obs for each in resumed.seen], [each.next_obs for each in whole.seen])


class _CommandedAsDmControl(written.CommandedByHand):
    def action_spec(self):
        return self.env.action_spec()

    def reset(self):
        return dm_env.restart({"all": super().reset()[0]})

    def step(self, action):
        obs, reward, is_over, self.info = super().step(action)
        return (dm_env.termination if is_over else dm_env.transition)(reward, {"all": obs})


@pytest.mark.slow
def test_a_task_written_once_has_true_infos_and_may_end_within_a_frame_skip():
    def picture(physics):
        physics_render.attach(physics, "builtin")
        return physics.render(16, 20, 0).transpose(2, 0, 1)

    options = {"variations": ALL_THREE, "frame_skip": 4, "obs_type": "pixels+state", **SMALL}
    envs = started(written.commanded(), 4, autoreset_mode="same_step", **options, **EXACT)
    hands = {
        row: by_hand(_CommandedAsDmControl(row), envs, row, "walker", picture=picture)
        for row in range(4)
    }
    endings = set()
    for step, controls in enumerate(random_controls(hands[0].reference, 20, 4), start=1):
        obs, rewards, terminated, _, info = envs.step(controls)
        for row, hand in list(hands.items()):
            assert_close(rewards[row], hand.step(controls[row], 4))
            assert terminated[row] == hand.time_step.last()
            last = info["final_obs"][row] if terminated[row] else arrays.take(obs, row)
            assert (info["final_info"] if terminated[row] else info)["x"][
                row
            ] == hand.reference.info["x"]
            assert_same(last["state"], hand.state())
            # The picture that the whole step would have shown, or else the latest.
            shown = np.clip(4 * step - hand.observation_delay, 0, len(hand.sent))
            assert_same(last["pixels"], hand.pictures[shown])
            if terminated[row]:
                endings.add(len(hands.pop(row).sent) % 4)
    assert not hands and len(endings) > 1
    assert envs._engine.native_step(4) is not None
