"""Each benchmark's draws, against its published definition."""

import numpy as np
import pytest

import dmc2gym
from dmc2gym.engine.base_env import engine_of
from dmc2gym.variations import Background, Camera, Colors, Lights
from tests.support import assert_close, oracle
from tests.variations.support import assert_uniform, idle, started, write_folders


@pytest.fixture
def clips():
    return write_folders("clips", "abcdefghi")


def camera_poses(envs):
    """From MuJoCo: each camera's position, its axes, and the agent's centre of mass."""
    simulator = engine_of(envs).simulator
    poses = []
    for row in range(envs.num_envs):
        data = simulator.scene(row)[1]
        poses.append(np.concatenate([data.cam_xpos[0], data.cam_xmat[0], data.subtree_com[1]]))
    position, axes, centre = np.split(np.array(poses), [3, 12], axis=1)
    return position, axes.reshape(-1, 3, 3), centre


def spherical(points):
    x, y, z = points.T
    return np.linalg.norm(points, axis=-1), np.arctan2(y, x), np.arctan2(np.hypot(x, y), z)


def roll_of(axes):
    """From a level camera that looks the same way."""
    return np.arctan2(axes[:, 2, 0], axes[:, 2, 1])


def assert_aims_as_the_stock_camera(poses, stock_poses):
    position, axes, _ = poses
    stock_position, stock_axes, centre = stock_poses
    distance = np.linalg.norm(stock_position - centre, axis=1, keepdims=True)
    view = stock_position - distance * stock_axes[:, :, 2] - position
    assert_close(-axes[:, :, 2], view / np.linalg.norm(view, axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("task", "difficulty", "floor"),
    [
        ("walker-walk", ("easy", 0.1, 4), 1),
        ("cartpole-swingup", ("hard", 0.3, 9), 0.3),
    ],
)
def test_the_static_distracting_control_suite(task, difficulty, floor, clips):
    name, scale, num_videos = difficulty
    envs = started(task, 120, variations=f"distracting_{name}", backgrounds=clips)
    values = envs.variation_values()

    stock = envs.model.mat_rgba[:, :3]
    assert_uniform(
        values["mat_rgba"][..., :3], *(np.clip(stock + s, 0, 1) for s in (-scale, scale))
    )
    alphas = envs.model.mat_rgba[:, 3].copy()
    alphas[envs.model.material("grid").id] = floor
    assert (values["mat_rgba"][..., 3] == alphas).all()
    assert set(values["background_video"]) == set(range(num_videos))
    assert np.bincount(values["background_frame"]).min() > 16

    position, axes, centre = poses = camera_poses(envs)
    stock_poses = camera_poses(started(task, 120))
    origin = centre if task == "walker-walk" else 0
    radius, azimuth, polar = spherical(position - origin)
    radius0, azimuth0, polar0 = spherical(stock_poses[0] - origin)
    angle = scale * np.pi / 2
    assert_uniform(radius / radius0, 1 - 0.5 * scale, 1 + 1.5 * scale)
    assert_uniform(azimuth - azimuth0, -angle, angle)
    assert_uniform(polar, polar0 - angle, np.minimum(polar0 + angle, np.pi / 2))
    assert_uniform(roll_of(axes), -angle, angle)
    assert_aims_as_the_stock_camera(poses, stock_poses)

    idle(envs)
    for field, held in envs.variation_values().items():
        assert (held == values[field]).all()


def test_reachers_camera_turns_the_shortest_way_from_straight_down(clips):
    envs = started("reacher-easy", 100, variations="distracting_medium", backgrounds=clips)
    assert set(envs.variation_values()["background_video"]) == set(range(8))
    position, axes, _ = poses = camera_poses(envs)
    assert_aims_as_the_stock_camera(poses, camera_poses(started("reacher-easy", 100)))
    assert_uniform(spherical(position)[2], 0, 0.1 * np.pi)
    # What is left of a rotation after the shortest turn of its z axis.
    twist = np.arctan2(axes[:, 1, 0] - axes[:, 0, 1], axes[:, 0, 0] + axes[:, 1, 1])
    assert_uniform(twist, -0.1 * np.pi, 0.1 * np.pi)
    assert not envs.variation_values()["mat_rgba"][:, envs.model.material("grid").id, 3].any()


def test_the_dynamic_distracting_control_suite(clips):
    envs = started("cartpole-swingup", 60, variations="distracting_hard_dynamic", backgrounds=clips)
    history = []
    for _ in range(30):
        position, axes, _ = camera_poses(envs)
        values = envs.variation_values()
        history.append(values | {"position": position, "roll": roll_of(axes)})
        idle(envs)
    over_time = {name: np.array([each[name] for each in history]) for name in history[0]}

    colors = over_time["mat_rgba"][..., :3]
    stock = envs.model.mat_rgba[:, :3]
    assert np.abs(colors - stock).max() == pytest.approx(0.3) and colors.min() == 0
    is_free = (np.abs(colors[:-1] - stock) < 0.25) & (np.abs(colors[:-1] - 0.5) < 0.45)
    steps = np.diff(colors, axis=0)[is_free] / (0.03 * 0.3)
    assert [steps.mean(), steps.std()] == pytest.approx([0, 1], abs=0.02)
    assert (steps**4).mean() == pytest.approx(3, abs=0.2)  # a uniform step would give 1.8

    size = np.linalg.norm(envs.model.cam_pos[0]) / 4
    velocity = np.diff(over_time["position"], axis=0) / size
    speed = np.linalg.norm(velocity, axis=-1)
    assert speed.max() == pytest.approx(0.4 * 0.3, rel=0.02)
    is_slow = speed[:-1] < 0.05  # so that the cap seldom binds
    assert np.diff(velocity, axis=0)[is_slow].std() == pytest.approx(0.1 * 0.3, rel=0.12)
    roll_speed = np.diff(over_time["roll"], axis=0)
    assert np.abs(roll_speed).max() == pytest.approx(0.3 * np.pi / 50)
    is_slow = np.abs(roll_speed[:-1]) < 0.01
    assert np.diff(roll_speed, axis=0)[is_slow].std() == pytest.approx(0.3 * np.pi / 300, rel=0.15)
    assert np.abs(over_time["roll"]).max() == pytest.approx(0.15 * np.pi)

    frames = over_time["background_frame"]
    directions = np.diff(frames, axis=0)
    assert set(directions.ravel()) == {-1, 1} and 20 < (directions[0] == 1).sum() < 40
    assert ((directions[1:] != directions[:-1]) == np.isin(frames[1:-1], [0, 3])).all()


def test_moves_are_counted_in_control_steps(clips):
    options = {"variations": "distracting_easy_dynamic", "backgrounds": clips}
    skipping = started("walker-walk", 2, frame_skip=3, **options)
    stepping = started("walker-walk", 2, **options)
    idle(skipping)
    for _ in range(3):
        idle(stepping)
    for name, values in skipping.variation_values().items():
        assert (values == stepping.variation_values()[name]).all()


@pytest.mark.parametrize(("name", "deviation"), [("color_easy", 0.1), ("color_hard", 0.2)])
def test_dmcontrol_gbs_colours(name, deviation):
    envs = started("pendulum-swingup", 300, variations=name)
    values = envs.variation_values()
    stocks = {
        "self_rgb": (0.7, 0.5, 0.3),
        "skybox_rgb": (0.4, 0.6, 0.8),
        "grid_rgb1": (0.1, 0.2, 0.3),
    }
    noise = np.random.default_rng(0).normal(0, deviation, (100_000, 1))
    for key, stock in stocks.items():
        for quantile in (0.1, 0.5, 0.9):
            expected = np.quantile(np.clip(stock + noise, 0, 1), quantile, axis=0)
            assert (
                np.abs(np.quantile(values[key], quantile, axis=0) - expected).max() < deviation / 3
            )
    assert_close(values["grid_rgb2"], np.minimum(values["grid_rgb1"] + 0.1, 1))
    changed = (values["mat_rgba"] != envs.model.mat_rgba).any(axis=(0, 2))
    assert np.flatnonzero(changed).tolist() == [envs.model.material("self").id]


@pytest.mark.parametrize(("name", "floor"), [("video_easy", 1), ("video_hard", 0)])
def test_dmcontrol_gbs_videos_play_from_the_start_once_an_agent_step(name, floor):
    write_folders("data/video_easy", "ab")
    write_folders("data/video_hard", "abc")
    envs = started("pendulum-swingup", 40, frame_skip=3, variations=name, backgrounds="data")
    values = envs.variation_values()
    assert set(values["background_video"]) == set(range(3 - floor))
    assert ("mat_rgba" in values) == (not floor)
    for step in range(6):
        assert (envs.variation_values()["background_frame"] == step % 4).all()
        idle(envs)


def test_dmcontrol_gbs_fork_moves_at_every_second_step(clips):
    env = dmc2gym.make(
        domain_name="cartpole",
        task_name="swingup",
        frame_skip=1,
        is_distracting_cs=True,
        distracting_cs_intensity=0.05,
        background_dataset_paths=[clips, "unused"],
        setting_kwargs=None,
    )
    assert env.env._domain_name == "cartpole"
    seen = {
        int(env.reset() is None or env.variation_values()["background_video"]) for _ in range(12)
    }
    assert seen == {0, 1}
    positions = [env.physics.data.cam_xpos[0, 0]]
    for _ in range(4):
        env.step([0])
        positions.append(env.physics.data.cam_xpos[0, 0])
    assert (np.diff(positions) != 0).tolist() == [False, True, False, True]


def test_joined_videos_loop_end_to_end():
    background = Background(write_folders("clips", "ab"), dynamic=True, play="joined", max_frames=7)
    envs = started("pendulum-swingup", 60, variations=background)

    def places():
        values = envs.variation_values()
        return 4 * values["background_video"] + values["background_frame"]

    first = places()
    assert set(first) == set(range(7))
    idle(envs)
    assert (places() == (first + 1) % 7).all()


@pytest.mark.parametrize("task", ["walker-walk", "cartpole-swingup"])  # tracking and fixed lights
def test_lights_stay_within_their_scale(task):
    env = dmc2gym.make(task, variations=Lights(0.2, dynamic=True))
    stock = oracle(*task.split("-"), seed=1).physics
    seen = []
    for _ in range(25):
        env.reset()
        for _ in range(2):
            env.step(np.zeros(env.action_space.shape))
            stock.set_state(env.physics.get_state())
            stock.forward()
            ours = env.physics
            moved = np.linalg.norm(ours.data.light_xpos - stock.data.light_xpos)
            turned = np.linalg.norm(ours.data.light_xdir - stock.data.light_xdir)
            seen.append(
                [moved, turned, ours.model.light_diffuse[0, 0] / stock.model.light_diffuse[0, 0]]
            )
    moved, turned, gain = np.transpose(seen)
    distance = np.linalg.norm([stock.model.light_pos, stock.model.light_poscom0], axis=-1).max()
    assert 0 < moved.min() < moved.max() < 0.2 * 3**0.5 * distance
    assert 0 < turned.min() < turned.max() < 0.4
    assert 0.8 * 0.9 <= gain.min() < 0.9 and 1.1 < gain.max() <= 1.2 * 1.1
    assert (gain[::2] != gain[1::2]).mean() > 0.9


@pytest.mark.parametrize(
    ("task", "camera"),
    [("humanoid-stand", 2), ("reacher-easy", 1), ("cartpole-swingup", 1)],
)
def test_every_kind_of_camera_is_itself_at_scale_zero_and_moves_above(task, camera):
    def poses(**options):
        env = dmc2gym.make(task, camera_id=camera, **options)
        env.reset()
        data = env.physics.data
        return np.hstack([data.cam_xpos, data.cam_xmat])

    stock = poses()
    assert np.abs(poses(variations=Camera(0)) - stock).max() < 1e-7
    change = np.abs(poses(variations=Camera(0.1, dynamic=True)) - stock).max(axis=1)
    assert np.flatnonzero(change).tolist() == [camera] and change[camera] < 1


def test_one_variation_does_not_change_anothers_draws():
    alone = started("pendulum-swingup", 2, variations=Colors(0.2))
    among = started("pendulum-swingup", 2, variations=[Lights(), Colors(0.2)])
    assert (alone.variation_values()["mat_rgba"] == among.variation_values()["mat_rgba"]).all()
