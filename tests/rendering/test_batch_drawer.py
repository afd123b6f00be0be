"""A whole batch drawn in one native call, against the same envs gathered one by one in Python."""

import sys

import numpy as np
import pytest

import dmc2gym
from dmc2gym.host.libraries import mujoco
from tests.support import assert_same

SMALL = {"renderer": "builtin", "height": 24, "width": 30}


def set_integers(envs, **fields):
    """`set_dynamics` takes only floats."""
    envs._engine.write({f"model/{name}": values for name, values in fields.items()})


def gathered_in_python(envs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(envs._engine.simulator, "batch_to_draw", lambda: None)
        return np.array(envs.render())


@pytest.mark.parametrize("mode", ["rgb_array", "depth_array", "segmentation_array"])
def test_each_env_has_its_own_colours_lights_camera_and_texture(mode, monkeypatch):
    envs = dmc2gym.make_vec("reacher-easy", num_envs=5, num_threads=2, render_mode=mode, **SMALL)
    envs.reset(seed=0)
    envs.render()
    random = np.random.default_rng(0)
    fields = {
        name: getattr(envs.model, name) * random.uniform(0.6, 1, (5, 1, 1))
        for name in ("light_diffuse", "cam_pos", "mat_texrepeat")
    }
    fields["cam_pos"][:, 1:] = envs.model.cam_pos[1:]  # a tracking camera would ignore it
    colours = np.stack([envs.model.mat_rgba] * 5)
    colours[..., :3] = random.random(colours[..., :3].shape)
    textures = np.stack([envs.model.mat_texid] * 5)
    textures[3][textures[3] > 0] = -1
    envs.set_dynamics(mat_rgba=colours, **fields)
    set_integers(envs, mat_texid=textures)
    envs.reset(seed=0)

    frames = [np.array(envs.render()) for _ in range(3)]  # the last reuses each env's background
    expected = gathered_in_python(envs, monkeypatch)
    assert len({frame.tobytes() for frame in expected}) == 5
    assert_same(frames, [expected] * 3)


def test_an_infinite_plane_does_not_depend_on_the_env_drawn_before(monkeypatch):
    envs = dmc2gym.make_vec(
        "pendulum-swingup", num_envs=2, num_threads=1, render_mode="rgb_array", **SMALL
    )
    sizes = np.stack([envs.model.geom_size] * 2)
    sizes[:, envs.model.geom("floor").id, :2] = 0
    positions = np.stack([envs.model.cam_pos] * 2)
    positions[0, 0, 0] = 500
    envs.set_dynamics(geom_size=sizes, cam_pos=positions)
    envs.reset(seed=0)
    envs.render()
    assert_same(np.array(envs.render()), gathered_in_python(envs, monkeypatch))


def test_a_texture_that_only_a_later_env_shows_is_loaded(monkeypatch):
    envs = dmc2gym.make_vec("pendulum-swingup", num_envs=3, render_mode="rgb_array", **SMALL)
    textures = np.stack([envs.model.mat_texid] * 3)
    textures[0] = -1
    set_integers(envs, mat_texid=textures)
    envs.reset(seed=0)
    assert_same(np.array(envs.render()), gathered_in_python(envs, monkeypatch))


def test_what_one_env_has_that_cannot_be_drawn_is_an_error():
    envs = dmc2gym.make_vec("pendulum-swingup", num_envs=3, render_mode="rgb_array", **SMALL)
    kinds = np.stack([envs.model.cam_projection] * 3)
    kinds[2] = mujoco.mjtProjection.mjPROJ_FISHEYE
    set_integers(envs, cam_projection=kinds)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="can't draw a fisheye camera"):
        envs.render()


@pytest.mark.parametrize("task", ["cheetah-run", "finger-spin", "cup-catch", "quadruped-walk"])
def test_drawing_leaves_the_physics_alone(task):
    both = dmc2gym.make_vec(task, num_envs=3, obs_type="pixels+state", **SMALL)
    blind = dmc2gym.make_vec(task, num_envs=3)
    assert_same(both.reset(seed=0)[0]["state"], blind.reset(seed=0)[0])
    for _ in range(5):
        actions = blind.action_space.sample()
        assert_same(both.step(actions)[0]["state"], blind.step(actions)[0])


def test_a_pixel_step_makes_as_many_python_calls_for_any_number_of_envs():
    def count_calls(num_envs):
        envs = dmc2gym.make_vec("walker-walk", num_envs=num_envs, preset="drqv2", **SMALL)
        envs.reset(seed=0)
        actions = np.zeros(envs.action_space.shape)
        envs.step(actions)
        events = []
        sys.setprofile(lambda frame, event, argument: events.append(event))
        envs.step(actions)
        sys.setprofile(None)
        return len(events)

    assert count_calls(2) == count_calls(40)


@pytest.mark.parametrize("channels_first", [True, False])
def test_the_ring_gives_the_last_frames_oldest_first_and_survives_a_snapshot(channels_first):
    options = {"obs_type": "pixels", "frame_stack": 3, "channels_first": channels_first, **SMALL}
    envs = dmc2gym.make_vec(
        "reacher-easy", num_envs=2, frame_skip=5, render_mode="rgb_array", **options
    )
    observations = [envs.reset(seed=0)[0]]
    frames = [np.array(envs.render())] * 3
    for _ in range(5):
        observations.append(envs.step(np.ones((2, 2)))[0])
        frames.append(np.array(envs.render()))
        assert_same(
            envs.restore(envs.snapshot()) if len(frames) % 2 else observations[-1], observations[-1]
        )
    for step, obs in enumerate(observations):
        expected = np.concatenate(frames[step : step + 3], axis=3)
        assert_same(obs, expected.transpose(0, 3, 1, 2) if channels_first else expected)


@pytest.mark.parametrize("channels_first", [True, False])
@pytest.mark.parametrize("kind", ["pixels", "depth", "segmentation"])
def test_threads_join_stacks_as_numpy_does(kind, channels_first):
    options = {"obs_type": kind, "frame_stack": 3, "channels_first": channels_first}
    envs = dmc2gym.make_vec("pendulum-swingup", num_envs=12, num_threads=3, **options)
    stacks = envs._engine.observations._pictures[kind]
    random = np.random.default_rng(0)
    stacks.ring.frames[:] = random.integers(256, size=stacks.ring.frames.shape)
    stacks.ring.slots[:] = random.permuted(stacks.ring.slots, axis=1)
    assert_same(stacks.read(slice(None)), stacks.read_with_numpy(slice(None)))


def test_a_taut_string_is_red_in_each_env_as_in_a_single_one(monkeypatch):
    options = {"render_mode": "rgb_array", "renderer": "builtin", "frame_skip": 4, "seed": 0}
    envs = dmc2gym.make_vec("ball_in_cup-catch", num_envs=3, num_threads=2, **options)
    singles = [
        dmc2gym.make("ball_in_cup-catch", api="gymnasium", **options | {"seed": seed})
        for seed in range(3)
    ]
    for each in (envs, *singles):
        each.reset()
    is_taut = []
    for actions in np.random.default_rng(0).uniform(-1, 1, (15, 3, 2)):
        envs.step(actions)
        for env, action in zip(singles, actions, strict=True):
            env.step(action)
            is_taut.append(env.physics.data.nl > 0)
        expected = np.array([env.render() for env in singles])
        assert_same(np.array(envs.render()), expected)
        if any(is_taut[-3:]) and not any(is_taut[:-3]):
            assert_same(gathered_in_python(envs, monkeypatch), expected)
    assert any(is_taut) and not all(is_taut)
