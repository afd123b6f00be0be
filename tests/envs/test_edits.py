"""An edit acts, or the user is told the way that works. A failed call changes nothing."""

import copy

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from dmc2gym.host.libraries import mujoco
from dmc2gym.wrappers import DMCWrapper
from tests.support import assert_same, run_python


def steps_to_the_end(env):
    return next(step for step in range(1, 2000) if env.step([0.0])[2])


@pytest.mark.parametrize("copy_of", [lambda env: env, copy.deepcopy], ids=["itself", "a copy"])
def test_restore_undoes_and_redoes_an_edit_of_one_texel(copy_of):
    env = dmc2gym.make("pendulum-swingup")
    env.reset()
    plain = env.snapshot()
    texel = env.physics.model.tex_data[7]
    env.physics.model.tex_data[7] ^= 255
    env = copy_of(env)
    painted = env.snapshot()
    env.restore(plain)
    assert env.physics.model.tex_data[7] == texel

    other = dmc2gym.make("pendulum-swingup")
    other.restore(painted)
    assert other.physics.model.tex_data[7] == texel ^ 255
    other.restore(plain)
    assert other.physics.model.tex_data[7] == texel


def test_a_snapshot_of_an_environment_that_was_built_otherwise_is_refused():
    painted = suite.load("cartpole", "balance")
    painted.physics.model.tex_data[7] ^= 255
    sources = [painted, suite.load("cartpole", "swingup"), suite.load("cartpole", "balance")]
    snapshots = [dmc2gym.from_dm_env(source).snapshot() for source in sources]
    env = dmc2gym.from_dm_env(suite.load("cartpole", "balance"))
    env.restore(snapshots[2])
    for snapshot, part in zip(snapshots, ("tex_data", "task._swing_up"), strict=False):
        with pytest.raises(ValueError, match=f"built with another {part}"):
            env.restore(snapshot)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: model.body_mass.fill(5),
        lambda model: model.body("pole").mass.fill(5),
        lambda model: setattr(model.opt, "timestep", 0.001),
        lambda model: model.tex_data.fill(0),
    ],
)
def test_a_vector_envs_model_refuses_edits(edit):
    model = dmc2gym.make_vec("pendulum-swingup").model
    with pytest.raises((ValueError, AttributeError), match=r"read-only|set_dynamics"):
        edit(model)
    assert mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, "pole") == model.body("pole").id == 1
    edit(copy.deepcopy(model))


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ("sensor_noise", "never acts on it"),
        ("actuator_delay", "actuator_history is 0"),
        ("jnt_range", r"elements \[0, 1, 2\] would do nothing"),
        ("body_subtreemass", "MuJoCo derives"),
    ],
)
def test_set_dynamics_refuses_what_would_not_act(field, cause):
    envs = dmc2gym.make_vec("walker-walk")
    with pytest.raises(ValueError, match=cause):
        envs.set_dynamics(**{field: getattr(envs.model, field)[None] + 0.5})


@pytest.mark.parametrize(
    ("task", "field"),
    [("walker-walk", "cam_pos"), ("walker-walk", "light_pos"), ("walker-walk", "geom_pos")],
)
def test_a_value_that_acts_through_a_derived_constant(task, field):
    options = {"from_pixels": True, "renderer": "builtin", "height": 32, "width": 32}
    envs = dmc2gym.make_vec(task, **options)
    before, _ = envs.reset(seed=0)
    values = getattr(envs.model, field)[None] + 0.5
    envs.set_dynamics(**{field: values}, set_const=False)
    stale, _ = envs.reset(seed=0)
    envs.set_dynamics(**{field: values})
    after, _ = envs.reset(seed=0)
    assert not np.array_equal(after, before) and not np.array_equal(after, stale)


def test_escapes_frames_follow_derived_constants():
    options = {"from_pixels": True, "renderer": "builtin", "camera_id": 2, "height": 16}
    envs = dmc2gym.make_vec("quadruped-escape", **options)
    before, _ = envs.reset(seed=0)
    envs.set_dynamics(cam_pos=envs.model.cam_pos[None] + 0.5, set_const=True)
    assert not np.array_equal(envs.reset(seed=0)[0], before)


@pytest.mark.filterwarnings("ignore:.*runs through its own Python methods")
@pytest.mark.parametrize("environment_kwargs", [{}, {"legacy_step": False}])
def test_a_failed_set_dynamics_changes_nothing(environment_kwargs):
    envs = dmc2gym.make_vec("point_mass-easy", num_envs=2, environment_kwargs=environment_kwargs)
    envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    masses = envs.model.body_mass * np.array([[3], [0]])
    with pytest.raises(RuntimeError, match="none was set"):
        envs.set_dynamics(body_mass=masses, set_const=True)
    assert_same(envs.step(np.ones((2, 2))), twin.step(np.ones((2, 2))))
    assert_same(envs.reset(), twin.reset())


@pytest.mark.filterwarnings("ignore:.*diverged")
@pytest.mark.parametrize("obs_type", ["state", "pixels+state"])
def test_the_state_after_a_divergence_is_the_last_observed(obs_type):
    options = {"on_divergence": "truncate", "obs_type": obs_type, "renderer": "builtin"}
    env = dmc2gym.make("cartpole-swingup", **options)
    env.reset()
    env.step([1.0])
    state = env.current_state
    env.physics.data.qvel[:] = 1e30
    assert env.step([0.0])[3]["diverged"]
    assert_same(env.current_state, state)

    team = dmc2gym.make_multiagent("cartpole-swingup")
    team.restore(env.snapshot())
    assert_same(team.state(), state)


def test_dm_controls_own_counters_set_the_clock():
    env = dmc2gym.make("pendulum-swingup", episode_length=10, frame_skip=2)
    env.reset()
    assert steps_to_the_end(env) == 5
    env.env._env._step_count = 4
    assert env._elapsed_steps == 2 and steps_to_the_end(env) == 3
    env._elapsed_steps = 1
    assert env.env._env._step_count == 2
    env.env._env._step_limit = 20
    assert steps_to_the_end(env) == 9


def test_get_obs_can_be_replaced_on_an_instance():
    env = DMCWrapper("pendulum", "swingup")
    env._get_obs = lambda time_step: time_step.observation["velocity"]
    assert env.reset().shape == env.step([0.0])[0].shape == (1,)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (DMCWrapper, "_frame_skip"),
        (DMCWrapper, "_height"),
        (dmc2gym.make_vec, "num_threads"),
    ],
)
def test_an_attribute_that_only_reports_refuses_a_change(make, name):
    env = make("pendulum-swingup")
    setattr(env, name, getattr(env, name))
    with pytest.raises(AttributeError, match=f"{name} can't be changed"):
        setattr(env, name, 7)


def test_from_pixels_may_not_contradict_obs_type():
    with pytest.raises(ValueError, match="from_pixels=False contradicts"):
        dmc2gym.DMC2GymEnv({"domain_name": "cup-catch", "from_pixels": False, "obs_type": "pixels"})


def test_a_batch_runs_beside_a_profiled_env():
    run_python("""
        import dmc2gym
        env, envs = dmc2gym.make("pendulum-swingup"), dmc2gym.make_vec("cheetah-run", num_envs=2)
        env.physics.enable_profiling()
        envs.reset()
        envs.set_dynamics(set_const=True)
        envs.restore(envs.snapshot())
        envs.step(envs.action_space.sample())
        env.reset()
        env.step([0.0])
        assert 0 < env.physics.data.timer[0].duration < 0.1  # seconds, from dm_control's clock
    """)


def test_a_profiled_env_steps_while_a_pool_resets_in_the_background():
    run_python("""
        import dmc2gym
        import numpy as np
        env = dmc2gym.make("walker-walk", episode_length=None)
        env.reset()
        env.physics.enable_profiling()
        pool = dmc2gym.make_pool("walker", "walk", num_envs=8, batch_size=4, episode_length=1)
        pool.reset(seed=0)
        for _ in range(600):
            info = pool.recv()[4]
            assert not info["diverged"].any()
            pool.send(np.zeros((4, 6)), info["env_id"])
            env.step(np.zeros(6))
        assert env.physics.data.timer[0].duration > 0
    """)
