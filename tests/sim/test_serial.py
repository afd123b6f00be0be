"""A task that runs through its own methods has every feature of a stock one."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from dm_control import suite
from dm_control.rl import control
from dm_control.suite import cartpole, common, pendulum

import dmc2gym
from dmc2gym.experiment import Dataset, collect
from tests.sim import own_tasks
from tests.support import EXACT, assert_close, assert_same, flat, oracle

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*runs through its own Python methods"),
]
for_own_tasks = pytest.mark.parametrize("task", ["chase", "paint", "geared", "thick"])

ACTIONS = np.random.default_rng(0).uniform(-1, 1, (30, 3, 2))


@pytest.fixture(autouse=True)
def _added_domain(monkeypatch):
    monkeypatch.setitem(suite._DOMAINS, "arm", own_tasks.DOMAIN)


def play(envs, actions=ACTIONS):
    return [envs.step(action) for action in actions]


def assert_follows(envs, references):
    """dm_control also restarts at the step after an episode's last."""
    for action, (obs, rewards, terminated, _, _) in zip(ACTIONS, play(envs), strict=True):
        for row, reference in enumerate(references):
            time_step = reference.step(action[row])
            assert_same(obs[row], flat(time_step))
            assert rewards[row] == (time_step.reward or 0.0)
            assert terminated[row] == time_step.last()


@pytest.mark.parametrize("task", ["chase", "paint", "geared", "tilted", "thick"])
def test_each_env_runs_dm_controls_episodes(task):
    envs = dmc2gym.make_vec("arm", task, 3, seed=0, **EXACT)
    assert type(envs) is type(dmc2gym.make_vec("reacher", "easy")) and not envs.is_batched
    for seed, seeds in ((None, [0, 1, 2]), ([9, 5, 5], [9, 5, 5])):
        references = [oracle("arm", task, each) for each in seeds]
        obs, _ = envs.reset(seed=seed)
        assert_same(obs, np.array([flat(reference.reset()) for reference in references]))
        assert_follows(envs, references)


def test_a_stock_class_under_a_new_name_keeps_the_fast_path():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        envs = dmc2gym.make_vec("arm", "small_target", 2, **EXACT)
    assert envs.is_batched
    assert_close(envs.reset(seed=3)[0][1], flat(oracle("arm", "small_target", 4).reset()))


def test_a_stock_class_on_a_model_that_its_batched_form_would_misread(monkeypatch):
    def ball_jointed(random=None):
        xml = common.read_model("pendulum.xml").replace(b'type="hinge"', b'type="ball"')
        physics = pendulum.Physics.from_xml_string(xml, common.ASSETS)
        return control.Environment(physics, pendulum.SwingUp(random))

    monkeypatch.setitem(own_tasks.DOMAIN.SUITE, "ball", ball_jointed)
    with pytest.warns(UserWarning, match="laid out otherwise"):
        envs = dmc2gym.make_vec("arm", "ball", **EXACT)
    assert_same(envs.reset(seed=0)[0][0], flat(oracle("arm", "ball", 0).reset()))


@pytest.mark.parametrize("make", [dmc2gym.make, dmc2gym.make_vec, dmc2gym.make_pool])
def test_one_warning_names_the_cause_at_the_users_line(make):
    with pytest.warns(UserWarning, match="arm-chase .* because its task is a Chase") as caught:
        env = make("arm", "chase")
        env.reset(seed=1)
        env.close()
    assert [each.filename for each in caught if each.category is dmc2gym.SlowPathWarning] == [
        __file__
    ]


def test_a_patched_stock_task(monkeypatch):
    monkeypatch.setattr(cartpole.Balance, "get_reward", lambda self, physics: 0.125)
    with pytest.warns(UserWarning, match="Balance.get_reward was replaced"):
        envs = dmc2gym.make_vec("cartpole", "balance", 3, seed=6, **EXACT)
    assert not envs.is_batched
    assert_same(envs.reset()[0][2], flat(oracle("cartpole", "balance", 8).reset()))
    assert envs.step(np.zeros((3, 1)))[1].tolist() == [0.125] * 3


@pytest.mark.parametrize("task", ["chase", "geared"])
@pytest.mark.parametrize("set_const", [False, True])
def test_dynamics_last_through_resets_and_new_seeds(task, set_const):
    from dm_control import mujoco

    envs = dmc2gym.make_vec("arm", task, 3, **EXACT)
    masses = envs.model.body_mass * np.array([[1.0], [3.0], [0.5]])
    gravities = np.diag([1.0, 2.0, 3.0])
    envs.set_dynamics(body_mass=masses, gravity=gravities, set_const=set_const)
    envs.reset(seed=4)
    references = [oracle("arm", task, 4 + row) for row in range(3)]
    for reference, mass, gravity in zip(references, masses, gravities, strict=True):
        reference.physics.model.body_mass[:] = mass
        reference.physics.model.opt.gravity[:] = gravity
        if set_const:
            mujoco.mj_setConst(reference.physics.model.ptr, reference.physics.data.ptr)
        reference.reset()
    assert_follows(envs, references)


@for_own_tasks
def test_snapshots_and_copies_go_on_alike(task):
    envs = dmc2gym.make_vec("arm", task, 3, frame_stack=2)
    envs.reset(seed=0)
    play(envs, ACTIONS[:3])
    envs.snapshot().save("arm.npz")
    copies = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    expected = play(envs)

    other = dmc2gym.make_vec("arm", task, 3, frame_stack=2, seed=77)
    other.restore(snapshot=dmc2gym.Snapshot.load("arm.npz"))
    for each in (other, *copies):
        assert_same(play(each), expected)

    single = dmc2gym.make("arm", task, frame_stack=2, api="gymnasium")
    single.restore(dmc2gym.Snapshot.load("arm.npz")[1])
    assert_same(single.step(ACTIONS[0, 1])[0], expected[0][0][1])


def test_a_pool_runs_the_vector_envs_episodes():
    envs = dmc2gym.make_vec("arm", "chase", 3)
    with dmc2gym.make_pool("arm", "chase", 3) as pool:
        assert not pool.is_batched
        pool.reset(seed=1)
        assert_same(pool.recv()[0], envs.reset(seed=1)[0])
        for action in ACTIONS:
            pool.send(action, [0, 1, 2])
            assert_same(pool.recv()[:4], envs.step(action)[:4])


@for_own_tasks
def test_each_envs_pixels_are_a_single_envs(task):
    options = {"from_pixels": True, "renderer": "builtin", "height": 32, "width": 32}
    envs = dmc2gym.make_vec("arm", task, 2, **options)
    singles = [dmc2gym.make("arm", task, seed=seed, **options) for seed in (3, 4)]
    for seed in (3, None):
        obs, _ = envs.reset(seed=seed)
        assert_same(obs, np.array([env.reset() for env in singles]))
        obs = envs.step(np.ones((2, 2)))[0]
        assert_same(obs, np.array([env.step([1.0, 1.0])[0] for env in singles]))
    assert not np.array_equal(*obs)


def test_evaluate_gives_dm_controls_returns():
    result = dmc2gym.evaluate(lambda obs: np.ones((len(obs), 2)), "arm", "chase", episodes=3)
    for seed, episode_return in zip(result.seeds, result.returns, strict=True):
        reference = oracle("arm", "chase", int(seed))
        time_steps = [reference.reset()]
        while not time_steps[-1].last():
            time_steps.append(reference.step(np.ones(2)))
        assert_close(episode_return, sum(each.reward for each in time_steps[1:]))


def test_a_dataset_replays():
    collect("random", "arm", "chase", path="data", episodes=3)
    Dataset("data").verify()
    assert len(Dataset("data")) == 3


def test_a_divergence_ends_that_env_alone():
    envs = dmc2gym.make_vec("arm", "chase", 2)
    envs.set_dynamics(actuator_gear=envs.model.actuator_gear * np.array([1, 1e14])[:, None, None])
    first, _ = envs.reset(seed=0)
    with pytest.warns(RuntimeWarning, match=r"diverged in envs \[1\]"):
        obs, rewards, terminated, truncated, info = envs.step(np.ones((2, 2)))
    assert truncated.tolist() == info["diverged"].tolist() == [False, True]
    assert not terminated.any() and rewards[1] == 0
    assert_same(obs[1], first[1])


def test_a_late_write_to_shared_textures_names_the_way_out(monkeypatch):
    def after_step(self, physics):
        self.steps += 1
        if self.steps == 3:
            physics.model.tex_data[:] = 0

    monkeypatch.setattr(own_tasks.Chase, "after_step", after_step)
    envs = dmc2gym.make_vec("arm", "chase", 2)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="in every initialize_episode"):
        play(envs, np.zeros((3, 2, 2)))


def test_making_envs_leaves_the_global_generator_alone(monkeypatch):
    def noisy_reward(self, physics):
        return np.random.uniform()

    monkeypatch.setattr(own_tasks.Chase, "get_reward", noisy_reward)
    np.random.seed(0)
    dmc2gym.make_vec("arm", "chase", 2)
    assert np.random.uniform() == np.random.RandomState(0).uniform()


def test_the_discount_is_0_at_a_terminal_step_alone():
    envs = dmc2gym.make_vec("arm", "chase", 3)
    envs.reset(seed=0)
    steps = play(envs)
    assert any(terminated.any() for _, _, terminated, _, _ in steps[:-2])
    for _, _, terminated, _, info in steps:
        assert_same(info["discount"], 1.0 - terminated)
