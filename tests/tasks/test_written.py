"""A task that is written once, as a form over a base."""

import contextlib
import copy
import pickle
import warnings

import mujoco
import numpy as np
import pytest
from dm_control import suite as dm_suite
from dm_control.rl import control

import dmc2gym
from dmc2gym import suite
from dmc2gym.batched import BatchedTask
from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording, collect
from dmc2gym.sim.compiled import choice
from dmc2gym.sim.forms import fast_path
from dmc2gym.variations import Delay, Noise
from tests.support import assert_close, assert_same, flat
from tests.tasks.written import CommandedByHand, Wandering, commanded, register

slow = pytest.mark.slow
EXACT = {"dtype": "float64", "normalize_actions": False}
PATHS = ["native", *(pytest.param(each, marks=slow) for each in ("numpy", "python", "own methods"))]


@contextlib.contextmanager
def on_path(path):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("error" if path == "native" else "ignore", dmc2gym.SlowPathWarning)
        if path == "numpy":
            patch.setattr(choice, "try_compiling", lambda *_, **__: None)
        if path == "python":
            patch.setattr(choice, "has_engine", lambda: False)
        if path == "own methods":
            patch.setattr(fast_path, "_find_change", lambda *_: "a test says so")
        yield


def actions_for(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape)


def play(envs, steps=12):
    return [envs.step(each) for each in actions_for(steps, *envs.action_space.shape)]


def assert_infos_close(found, expected, row=None):
    for name, value in expected.items():
        own = found[name] if row is None else found[name][row]
        assert np.asarray(own).dtype == np.asarray(value).dtype
        np.testing.assert_allclose(own, value, atol=1e-12)


@pytest.mark.parametrize("path", PATHS)
def test_a_batch_plays_dm_control_with_the_commands_applied_by_hand(path):
    with on_path(path):
        envs = dmc2gym.make_vec(commanded(), num_envs=2, autoreset_mode="same_step", **EXACT)
        assert envs.is_batched == (path != "own methods")
        obs, infos = envs.reset(seed=3)
        by_hand = [CommandedByHand(3), CommandedByHand(4)]
        expected = [each.reset() for each in by_hand]
        endings, on_floor = 0, set()
        for actions in actions_for(40, 2, 6):
            for row, (own_obs, own_infos) in enumerate(expected):
                assert_close(obs[row], own_obs)
                assert_infos_close(infos, own_infos, row)
            obs, rewards, terminated, _, infos = envs.step(actions)
            for row, reference in enumerate(by_hand):
                own_obs, reward, has_fallen, own_infos = reference.step(actions[row])
                assert_close(rewards[row], reward)
                assert terminated[row] == has_fallen
                if has_fallen:
                    assert_close(infos["final_obs"][row], own_obs)
                    assert_infos_close(infos["final_info"], own_infos, row)
                expected[row] = reference.reset() if has_fallen else (own_obs, own_infos)
                endings += has_fallen
                on_floor.add(own_infos["on_floor"])
    assert endings > 1 and on_floor == {False, True}


@pytest.mark.parametrize("path", PATHS)
def test_a_single_env_plays_it_too(path):
    with on_path(path):
        env = dmc2gym.make(commanded(), api="gymnasium", **EXACT)
        reference = CommandedByHand(3)
        for seed in (3, None):
            obs, info = env.reset(seed=seed)
            own_obs, own_infos = reference.reset()
            has_fallen = False
            for action in actions_for(100, 6):
                assert_close(obs, own_obs)
                assert_infos_close(info, own_infos)
                assert env.task.speed == reference.speed
                if has_fallen:
                    break
                obs, reward, terminated, _, info = env.step(action)
                own_obs, own_reward, has_fallen, own_infos = reference.step(action)
                assert_close(reward, own_reward)
                assert terminated == has_fallen


@pytest.mark.parametrize("path", ["numpy", pytest.param("python", marks=slow)])
def test_the_compiled_step_gives_numpys_bits(path):
    name = register(Wandering)
    runs = []
    for each in ("native", path):
        with on_path(each):
            envs = dmc2gym.make_vec(name, num_envs=2, frame_skip=3, obs_type="dict", **EXACT)
            runs.append([envs.reset(seed=0), *play(envs)])
    assert_same(*runs)
    assert any(step[2].any() for step in runs[0][1:])


@slow
@pytest.mark.parametrize("variations", [(), (Delay(1, 2), Noise(0.1, 0.1))])
def test_each_row_of_a_batch_and_of_a_pool_is_the_single_env(variations):
    name = register(Wandering)
    options = {"frame_skip": 2, "variations": variations, **EXACT}
    envs = dmc2gym.make_vec(name, num_envs=3, **options)
    envs.reset(seed=7)
    steps = play(envs, 20)
    for row in range(3):
        env = dmc2gym.make(name, api="gymnasium", **options)
        env.reset(seed=7 + row)
        has_ended = False
        for actions, (obs, rewards, *_, infos) in zip(actions_for(20, 3, 1), steps, strict=True):
            if has_ended:
                (own_obs, info), reward, has_ended = env.reset(), 0, False
            else:
                own_obs, reward, has_ended, _, info = env.step(actions[row])
            assert_same((own_obs, np.float64(reward)), (obs[row], rewards[row]))
            assert_infos_close(infos, info, row)

    with dmc2gym.make_pool(name, num_envs=3, batch_size=3, **options) as pool:
        pool.reset(seed=7)
        pool.recv()
        for actions, step in zip(actions_for(20, 3, 1), steps, strict=True):
            pool.send(actions, [0, 1, 2])
            *results, infos = pool.recv()
            del infos["env_id"]
            assert_same((*results, infos), step)


@slow
def test_the_other_ways_in_play_the_same_episode():
    name = commanded()
    reference = CommandedByHand(1)
    first_obs, _ = reference.reset()
    actions = actions_for(6, 6).astype(np.float32)
    expected = [reference.step(action) for action in actions]

    loaded = suite.load(*name.split("-"), task_kwargs={"random": 1})
    assert list(loaded.observation_spec()) == ["orientations", "height", "velocity", "piece_3"]
    assert_close(flat(loaded.reset()), first_obs)
    classic = dmc2gym.make(name, seed=1, **EXACT)
    classic.reset()
    lazy = dmc2gym.DMC2GymEnv({"domain_name": "own", "task_name": "commanded"})
    lazy.seed(1, dynamic_seed=False)
    np.testing.assert_allclose(lazy.reset(), first_obs, atol=1e-5)
    assert_infos_close(lazy.step(actions[0]).info, expected[0][-1])
    team = dmc2gym.make_multiagent(name, **EXACT)
    team.reset(seed=1)
    for action, (obs, reward, _, infos) in zip(actions, expected, strict=True):
        time_step = loaded.step(action)
        assert_close(flat(time_step), obs)
        assert_close(time_step.reward, reward)
        own_obs, _, _, info = classic.step(action)
        assert_close(own_obs, obs)
        assert_infos_close(info, infos)
    _, team_infos = team.reset(seed=1)
    assert all("on_floor" in each for each in team_infos.values())


@slow
def test_a_dict_observation_keeps_the_keys_and_shapes_of_its_base():
    obs, _ = dmc2gym.make(register(Wandering), api="gymnasium", obs_type="dict").reset(seed=0)
    shapes = {key: np.shape(value) for key, value in obs.items()}
    assert shapes == {"position": (3,), "velocity": (2,), "trail": (2, 2), "die": shapes["die"]}
    assert np.size(obs["die"]) == 1


@slow
@pytest.mark.parametrize("path", ["native", "own methods"])
@pytest.mark.parametrize("num_envs", [None, 2])
def test_snapshots_and_copies_carry_the_own_state_and_the_draws(path, num_envs, tmp_path):
    name = register(Wandering)

    def make(seed):
        if num_envs is None:
            env = dmc2gym.make(name, api="gymnasium")
        else:
            env = dmc2gym.make_vec(name, num_envs=num_envs)
        env.reset(seed=seed)
        return env

    with on_path(path):
        env, other = make(0), make(9)
        play(env, 2)
        env.snapshot().save(tmp_path / "snapshot.npz")
        other.restore(dmc2gym.Snapshot.load(tmp_path / "snapshot.npz"))
        copies = [other, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        expected = [*play(env, 3), env.reset()]
        for each in copies:
            assert_same([*play(each, 3), each.reset()], expected)


@slow
def test_workers_and_mixed_batches_have_the_infos():
    name = register(Wandering)
    envs = dmc2gym.make_vec(name, num_envs=4)
    envs.reset(seed=0)
    *_, expected = play(envs, 3)[-1]

    mixed = dmc2gym.make_vec([name, "pendulum-swingup"], num_envs=4)
    mixed.reset(seed=0)
    *_, infos = play(mixed, 3)[-1]
    assert infos["_goal"].tolist() == [True, False, True, False]
    assert_same(infos["goal"], expected["goal"] * infos["_goal"][:, None])
    twin = dmc2gym.make_vec([name, "pendulum-swingup"], num_envs=4)
    twin.restore(mixed.snapshot())
    assert_same(play(twin, 2), play(mixed, 2))

    with on_path("own methods"):
        in_workers = dmc2gym.make_vec(name, num_envs=4, num_workers=2)
    with contextlib.closing(in_workers):
        in_workers.reset(seed=0)
        assert_infos_close(play(in_workers, 3)[-1][-1], expected)


@slow
@pytest.mark.parametrize("format", ["parquet", "minari"])
def test_evaluations_and_datasets_keep_the_infos(format):
    name = register(Wandering)

    def policy(obs):
        return np.tanh(obs[:, :1])

    options = {"episode_length": 30, "dtype": "float64"}
    result = dmc2gym.evaluate(policy, name, episodes=3, batch_size=2, **options)
    collect(policy, name, path="data-v0", episodes=3, format=format, **options)
    dataset = Dataset("data-v0")
    dataset.verify()

    env = dmc2gym.make(name, api="gymnasium", **options)
    kept = [(each.seed, each.infos) for each in dataset]
    kept += [
        (int(seed), {key: each[index] for key, each in result.infos.items()})
        for index, seed in enumerate(result.seeds)
    ]
    for seed, infos in kept:
        obs, info = env.reset(seed=seed)
        seen, is_over = [info], False
        while not is_over:
            obs, _, terminated, truncated, info = env.step(policy(obs[None])[0])
            seen.append(info)
            is_over = terminated or truncated
        assert list(infos) == ["goal", "was_near", "version"]
        for key, rows in infos.items():
            assert rows.dtype == np.asarray(info[key]).dtype
            np.testing.assert_allclose(rows, [each[key] for each in seen], atol=1e-6)


class Swaying:
    def act(self, obs):
        return np.tanh(obs[:, :1])

    def observe(self, transition):
        pass


@slow
def test_a_checkpoint_carries_the_own_state_and_the_infos_so_far():
    config = LoopConfig(register(Wandering), total_steps=80, num_envs=2)
    with Recording(Loop(config, Swaying()), "whole") as loop:
        while not loop.step():
            pass
    with Recording(Loop(config, Swaying()), "resumed") as loop:
        for _ in range(3):
            loop.step()
        loop.save("checkpoint")
    with Recording(Loop(config, Swaying()), "resumed") as loop:
        loop.load("checkpoint")
        while not loop.step():
            pass
    whole, resumed = (
        [(each.observations, each.infos) for each in Dataset(path)] for path in ("whole", "resumed")
    )
    assert len(whole) > 1
    assert_same(resumed, whole)


@slow
@pytest.mark.parametrize(
    "base", ["cheetah-run", "reacher-hard", "lqr-lqr_2_1", "tdmpc2/fish-obstacles", "dog-stand"]
)
def test_what_a_form_leaves_alone_is_the_bases(base):
    class Timed(BatchedTask):
        def info(self, fields):
            return {"time": fields.time}

    runs = []
    for name in (register(Timed, base), base):
        envs = dmc2gym.make_vec(name, num_envs=2, episode_length=3, **EXACT)
        assert envs.is_batched
        runs.append([envs.reset(seed=0)[0], *(step[:4] for step in play(envs, 6))])
    assert_same(*runs)


@slow
def test_a_written_task_can_be_a_base():
    class Doubled(BatchedTask):
        def reset(self, physics, random):
            return {"factor": 2}

        def reward(self, fields):
            return fields.factor * super().reward(fields)

        def info(self, fields):
            return super().info(fields) | {"factor": fields.factor}

    beneath = register(Wandering)
    runs = []
    for name in (beneath, register(Doubled, beneath)):
        envs = dmc2gym.make_vec(name, num_envs=2)
        assert envs.is_batched
        envs.reset(seed=0)
        runs.append(play(envs))
    for (obs, rewards, *_, infos), doubled in zip(*runs, strict=True):
        assert_same((obs, 2 * rewards, infos["goal"]), (*doubled[:2], doubled[-1]["goal"]))
        assert (doubled[-1]["factor"] == 2).all()


class InPython(dm_suite.cartpole.Balance):
    def get_reward(self, physics):
        return physics.data.qpos[0]


def load_in_python(random=None, poles=1):
    physics = dm_suite.cartpole.Physics.from_xml_string(
        *dm_suite.cartpole.get_model_and_assets(poles)
    )
    return control.Environment(physics, InPython(True, False, random), time_limit=1)


@slow
def test_a_base_in_python_is_slow_only_where_the_form_needs_it():
    class Negated(BatchedTask):
        def reward(self, fields):
            return -super().reward(fields)

    class Replaced(BatchedTask):
        def reset(self, physics, random):
            return {"start": physics.data.qpos}

        def reward(self, fields):
            return -fields.qpos[0]

    with pytest.warns(dmc2gym.SlowPathWarning, match="get_reward is written only in Python"):
        negated = dmc2gym.make_vec(register(Negated, load_in_python), num_envs=2)
    name = register(Replaced, load_in_python)
    replaced = dmc2gym.make_vec(name, num_envs=2)
    assert replaced.is_batched and replaced.spec.max_episode_steps == 100
    assert_same(*([envs.reset(seed=0), *play(envs)] for envs in (negated, replaced)))

    env = dmc2gym.make(name, task_kwargs={"poles": 2})
    env.reset()
    assert_same(env.task.start, env.physics.data.qpos)


@slow
def test_the_own_state_of_a_live_env_can_be_assigned():
    env = dmc2gym.make(commanded(), api="gymnasium")
    env.reset(seed=0)
    env.task.speed = 5
    assert env.step(np.zeros(6))[0][-1] == 5
    with pytest.raises(ValueError, match=r"'speed' of Commanded must be numbers of shape \(\)"):
        env.task.speed = [1, 2]


@slow
def test_a_callback_takes_the_own_state_through_python_and_back():
    name = commanded()
    envs, plain = (dmc2gym.make_vec(name, num_envs=2) for _ in range(2))
    envs.reset(seed=0)
    plain.reset(seed=0)
    steps = play(envs, 3)
    mujoco.set_mjcb_passive(lambda model, data: None)
    try:
        with pytest.warns(dmc2gym.SlowPathWarning):
            steps += play(envs, 3)
    finally:
        mujoco.set_mjcb_passive(None)
    assert_same(steps + play(envs, 3), play(plain, 3) + play(plain, 3) + play(plain, 3))


@slow
def test_check_task_plays_a_written_task_and_finds_a_draw_that_ignores_the_seed():
    class Unseeded(BatchedTask):
        def reset(self, physics, random):
            return {"goal": np.random.uniform()}

        def reward(self, fields):
            return fields.goal

    dmc2gym.check_task(commanded(), seeds=[0])
    with pytest.raises(AssertionError, match="determinism"):
        dmc2gym.check_task(register(Unseeded), steps=3)


@slow
def test_check_task_looks_at_the_infos():
    class Unseeded(BatchedTask):
        def reset(self, physics, random):
            return {"goal": np.random.uniform()}

        def info(self, fields):
            return {"goal": fields.goal}

    with pytest.raises(AssertionError, match="the info 'goal'"):
        dmc2gym.check_task(register(Unseeded), steps=3)


def _assigns(self, physics, random):
    self.goal = 1.0


def _goal(*_):
    return {"goal": 1.0}


@slow
@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"reset": _assigns}, "assigns self.goal"),
        ({"reset": lambda *_: [1.0]}, "must return a dict"),
        ({"reset": lambda *_: {"goal": "left"}}, "must be a number or an array"),
        ({"reset": lambda *_: {"time": 0}}, "can't be read as fields.time"),
        ({"reset": lambda *_: {"random": 0}}, "can't be read as fields.random"),
        ({"update": _goal}, "returns 'goal', which its reset doesn't"),
        ({"reset": _goal, "update": lambda _, f, r: {"goal": f.qpos}}, "has the shape"),
        ({"reset": _goal, "update": lambda _, f, r: {"goal": r.choice(3)}}, "has no 'choice'"),
        ({"reset": _goal, "update": lambda _, f, r: {"goal": r.normal(f.qpos)}}, "Give `size`"),
        ({"reset": _goal, "update": lambda _, f, r: {"goal": 1 if f.goal else 0}}, "For a batch"),
        ({"info": lambda *_: {"discount": 1}}, "which envs use"),
        ({"info": lambda _, f: {"down": f.touching("crat")}}, "cart"),
        ({"observe": lambda _, f: [f.qpos[0]]}, "Index a scalar with None"),
        ({"reward": lambda _, f: f.goal}, "fields has no 'goal'"),
    ],
)
def test_a_malformed_form_is_refused_with_its_cause(methods, message):
    with pytest.raises(ValueError, match=message):
        register(type("Malformed", (BatchedTask,), methods))
    with pytest.raises(ValueError, match="own"):
        dmc2gym.make("own-malformed")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"batched": Wandering}, "either a loader, or base"),
        ({"loader": load_in_python, "base": "walker-walk"}, "either a loader, or base"),
        ({"base": "walker-walk"}, "base needs batched"),
        ({"base": 3, "batched": Wandering}, "base must be a name"),
        ({"base": "walker-wlak", "batched": Wandering}, "walker-walk"),
        ({"base": "manipulation/reach_site_features", "batched": Wandering}, "Composer"),
        ({"loader": load_in_python, "batched": Wandering}, "Give the loader as base="),
    ],
)
def test_arguments_that_dont_go_together_are_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dmc2gym.register_task("own", "task", **arguments)


@slow
@pytest.mark.parametrize("path", ["native", "own methods"])
def test_the_own_state_can_be_steered_and_the_infos_read(path):
    with on_path(path):
        envs = dmc2gym.make_vec(register(Wandering), num_envs=2, **EXACT)
    goals = np.array([[1.0, 2.0], [3.0, 4.0]])
    obs, infos = envs.reset(seed=0, options={"goal": goals, "die": 3})
    assert_same((infos["goal"], obs[:, -1]), (goals, np.full(2, 3.0)))
    envs.set_attr("goal", -goals)
    assert_same(envs.read("goal"), -goals)
    obs, *_, infos = envs.step(np.zeros((2, 1)))
    assert_same(obs[:, 5:7], -goals)  # the trail
    assert_same((envs.read("version"), envs.get_attr("goal")[1]), (np.full(2, 2), infos["goal"][1]))


@slow
def test_a_dataset_verifies_though_the_own_state_was_set_back_to_its_start():
    config = LoopConfig(commanded(), total_steps=60, num_envs=2, options={"episode_length": 10})

    class Limp(Swaying):
        def act(self, obs):
            return np.zeros((len(obs), 6))

    with Recording(Loop(config, Limp()), "steered") as loop:
        speeds = loop.envs.read("speed")
        for _ in range(6):
            loop.step()
        loop.envs.set_attr("speed", speeds)
        while not loop.step():
            pass
    dataset = Dataset("steered")
    assert dataset[0].observations[7, -1] == dataset[0].observations[0, -1]
    dataset.verify()


@slow
def test_a_conversion_to_a_written_task_gives_its_rewards_and_infos():
    name = commanded()
    options = {"episodes": 2, "episode_length": 6, "dtype": "float64"}
    collect("random", name, path="own", **options)
    collect("random", "walker-walk", path="stock", **options)
    converted = Dataset("stock").convert("converted", task=name)
    for episode, expected in zip(converted, Dataset("own"), strict=True):
        assert_close(episode.rewards, expected.rewards)
        assert_close(episode.observations, expected.observations)
        assert_infos_close(episode.infos, expected.infos)
