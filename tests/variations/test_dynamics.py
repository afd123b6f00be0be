"""`Dynamics`, against dm_control with the drawn values assigned."""

import copy

import mujoco
import numpy as np
import pytest
from dm_control import manipulation

import dmc2gym
from dmc2gym.engine.base_env import engine_of
from dmc2gym.variations import Dynamics
from tests.sim import own_tasks
from tests.support import EXACT, assert_close, assert_same, flat, for_tasks, oracle, random_controls
from tests.variations.support import assert_uniform, idle, started

MANY = Dynamics(
    body_mass=(0.5, 2),
    geom_friction=(0.7, 1.3),
    actuator_gear=(0.8, 1.2),
    gravity=(0.8, 1.2),
)


def assign(physics, values):
    model = physics.model.ptr
    for name, value in values.items():
        getattr(model.opt if name == "gravity" else model, name)[:] = value
    mujoco.mj_setConst(model, mujoco.MjData(model))


def row_of(values, row):
    return {name: rows[row] for name, rows in values.items()}


@for_tasks(
    [
        ("cheetah", "run"),  # its reset simulates
        ("finger", "turn_easy"),  # its reset writes the model
        ("quadruped", "escape"),  # each env has a model of its own
    ]
)
def test_each_episode_is_dm_controls_with_the_drawn_values(domain, task):
    options = {"variations": MANY, "episode_length": 30, **EXACT}
    envs = dmc2gym.make_vec(domain, task, 3, seed=10, **options)
    single = dmc2gym.make(domain, task, seed=12, **options)
    reference = oracle(domain, task, 12)
    obs, _ = envs.reset()
    for _ in range(2):
        assert_close(single.reset(), obs[2])
        assert_same(single.variation_values(), row_of(envs.variation_values(), 2))
        assign(reference.physics, single.variation_values())
        assert_close(obs[2], flat(reference.reset()))
        for action in random_controls(reference, 30):
            time_step = reference.step(action)
            obs, rewards, *_ = envs.step([action] * 3)
            assert_close(obs[2], flat(time_step))
            assert_close(rewards[2], time_step.reward)
            assert_close(single.step(action)[0], flat(time_step))
        obs = idle(envs)[0]  # which is an autoreset


@pytest.mark.filterwarnings("ignore:.*own Python methods")
def test_a_task_without_a_batched_form_is_varied_from_its_own_model():
    load = own_tasks.geared  # whose gears depend on the seed
    dmc2gym.register_task("own", "task", load)
    dynamics = Dynamics(body_mass=(0.5, 2), actuator_gear=3)
    envs = started("own-task", 2, seed=4, variations=dynamics, **EXACT)
    for seed in (6, 8):
        obs, _ = envs.reset(seed=seed)
        reference = load(random=seed + 1)
        values = row_of(envs.variation_values(), 1)
        assert_close(values["actuator_gear"], 3 * reference.physics.model.actuator_gear)
        assign(reference.physics, values)
        assert_close(obs[1], flat(reference.reset()))
        for action in random_controls(reference, 4):
            assert_close(envs.step([action] * 2)[0][1], flat(reference.step(action)))


@pytest.mark.slow
def test_a_composer_task_is_varied_once_its_reset_has_built_the_model():
    name = "reach_site_features"
    env = dmc2gym.make(f"manipulation/{name}", variations=MANY, normalize_actions=False)
    reference = manipulation.load(name, seed=3)
    for seed in (3, None):
        env.reset(seed=seed)
        reference.reset()
        ratios = env.variation_values()["body_mass"][-3] / reference.physics.model.body_mass[-3]
        assert 0.5 < ratios < 2 and ratios != 1
        assign(reference.physics, env.variation_values())
        reference.physics.forward()
        for action in np.float32(random_controls(reference, 3) / 2):
            env.step(action)
            reference.step(action)
        assert_close(env.physics.get_state(), reference.physics.get_state())


def test_factors_are_uniform_independent_and_never_compound():
    dynamics = Dynamics(
        body_mass=(0.5, 2), geom_friction={"floor": (0.7, 1.3)}, dof_damping={"left_knee": 4}
    )
    envs = started("walker-walk", 100, variations=dynamics)
    stock = envs.model
    first = envs.variation_values()
    envs.reset()
    values = envs.variation_values()
    factors = values["body_mass"][:, 1:] / stock.body_mass[1:]
    assert_uniform(factors, 0.5, 2)
    others = (
        first["body_mass"][:, 1:] / stock.body_mass[1:],
        *(np.roll(factors, 1, a) for a in (0, 1)),
    )
    for other in others:
        assert abs(np.corrcoef(factors.ravel(), other.ravel())[0, 1]) < 0.12
    assert_close(values["body_inertia"][:, 1:], stock.body_inertia[1:] * factors[..., None])
    assert_uniform(values["geom_friction"][:, 0, 0] / stock.geom_friction[0, 0], 0.7, 1.3)
    assert (values["geom_friction"][:, 1:] == stock.geom_friction[1:]).all()
    damping = stock.dof_damping.copy()
    damping[stock.joint("left_knee").dofadr] *= 4
    assert (values["dof_damping"] == damping).all()


def test_a_larger_geom_collides_as_if_it_had_been_compiled_so():
    env = dmc2gym.make("ball_in_cup-catch", variations=Dynamics(geom_size={"ball": 2}))
    stock_bound = env.physics.model.ptr.geom("ball").rbound.item()
    env.reset()
    assert env.physics.model.ptr.geom("ball").rbound.item() == 2 * stock_bound


def test_what_a_user_or_a_seed_sets_is_the_unvaried_value_from_then_on():
    envs = started("pendulum-swingup", 2, variations=Dynamics(gravity=2))
    envs.set_dynamics(gravity=[[0, 0, -1], [0, 0, -3]])
    for _ in range(2):
        envs.reset()
        assert envs.variation_values()["gravity"][:, 2].tolist() == [-2, -6]

    springs = started("lqr-lqr_2_1", 2, seed=5, variations=Dynamics(jnt_stiffness=2))
    springs.reset(seed=7)
    stiffness = oracle("lqr", "lqr_2_1", 8).physics.model.jnt_stiffness
    assert_same(springs.variation_values()["jnt_stiffness"][1], 2 * stiffness)


def test_a_reset_of_some_envs_leaves_the_others_and_survives_a_snapshot():
    envs = started("cheetah-run", 3, variations=MANY, autoreset_mode="disabled", **EXACT)
    undisturbed = copy.deepcopy(envs)
    envs.reset(options={"reset_mask": np.array([False, True, False])})
    masses = envs.variation_values()["body_mass"]
    is_same = (masses == undisturbed.variation_values()["body_mass"]).all(axis=1)
    assert is_same.tolist() == [True, False, True]
    restored = copy.deepcopy(envs)
    for _ in range(10):
        obs = idle(envs)[0]
        assert_same(obs[::2], idle(undisturbed)[0][::2])
        assert_same(obs, idle(restored)[0])


def test_a_value_that_the_tasks_reset_overwrites_is_refused():
    env = dmc2gym.make("finger-spin", variations=Dynamics(dof_damping=2))
    with pytest.raises(ValueError, match="sets dof_damping of joint 'hinge' itself"):
        env.reset()
    env = dmc2gym.make("finger-spin", variations=Dynamics(dof_damping={"proximal": 2, "distal": 2}))
    env.reset()
    assert env.variation_values()["dof_damping"].tolist() == [5, 5, 0.03]


def test_a_write_that_the_varier_is_told_of_is_unvaried_even_if_it_is_the_draw():
    env = dmc2gym.make("pendulum-swingup", variations=Dynamics(gravity=2.0))
    env.reset()
    engine_of(env).varier.keep_as_unvaried(["opt.gravity"])
    env.reset()
    assert env.variation_values()["gravity"][2] == -4 * 9.81


@pytest.mark.parametrize(
    ("factors", "error", "words"),
    [
        ({}, TypeError, "needs a field"),
        ({"body_mas": 2}, ValueError, "Did you mean 'body_mass'"),
        ({"timestep": 2}, ValueError, "Unknown model field"),
        ({"body_mass": {"poll": 2}}, ValueError, "Unknown body 'poll'. Did you mean 'pole'"),
        ({"gravity": {"z": 2}}, ValueError, "no named elements"),
        ({"body_mass": (-0.5, 2)}, ValueError, "zero or negative"),
        ({"body_mass": {"pole": (0, 2)}}, ValueError, r"body_mass\['pole'\] zero or negative"),
        ({"geom_friction": (-1, 1)}, ValueError, "negative"),
        ({"body_mass": (2, 1)}, ValueError, "runs backwards"),
        ({"body_mass": (1, 2, 3)}, TypeError, "range of factors"),
        ({"body_mass": (1, np.inf)}, ValueError, "finite"),
        ({"body_mass": "2"}, TypeError, "must be a number"),
        ({"geom_type": 2}, ValueError, "integers"),
        ({"wind": (1, 2)}, ValueError, "wind is zero"),
    ],
)
def test_bad_factors_are_refused_as_the_env_is_made(factors, error, words):
    with pytest.raises(error, match=words):
        dmc2gym.make("pendulum-swingup", variations=Dynamics(**factors))
