"""The built-in renderer inside the envs."""

import concurrent.futures

import numpy as np
import pytest
from PIL import Image

import dmc2gym
from tests.host.test_libraries import GL_LIBRARIES_LOADED
from tests.rendering.scenes import FISHEYE, FLOOR, LIGHT, PAINTED_FLOOR, paint, scene
from tests.support import assert_same, run_python


@pytest.mark.parametrize(
    "task", ["reacher-easy", "swimmer-swimmer6", "cup-catch", "dog-fetch", "quadruped-escape"]
)
def test_the_same_bytes_in_a_single_env_a_batch_and_a_pool_at_any_thread_count(task):
    options = {"preset": "drqv2", "renderer": "builtin", "height": 50, "width": 61, "camera_id": 1}
    env = dmc2gym.make(task, seed=2, **options)
    action = np.full(env.action_space.shape, 0.5)
    actions = [action] * 3
    with concurrent.futures.ThreadPoolExecutor() as elsewhere:
        expected = [env.reset(), elsewhere.submit(env.step, action).result()[0]]
    assert not np.array_equal(*expected)

    # The middle row has the env's seed. The last would hide a scene that the next row overwrites.
    for threads in (1, 3):
        envs = dmc2gym.make_vec(task, num_envs=3, num_threads=threads, seed=1, **options)
        first = envs.reset()[0][1]
        second = envs.step(actions)[0][1]
        assert_same([first, second], expected)
    with dmc2gym.make_pool(task, num_envs=3, seed=1, **options) as pool:
        pool.reset()
        first = pool.recv()[0][1]
        pool.send(actions, [0, 1, 2])
        second = pool.recv()[0][1]
        assert_same([first, second], expected)


@pytest.mark.filterwarnings("ignore:dmc2gym steps from Python")
def test_every_row_of_a_batch_too_large_to_draw_at_once_shows_its_own_env(monkeypatch):
    options = {"from_pixels": True, "renderer": "builtin", "height": 32, "width": 32}
    envs = dmc2gym.make_vec("reacher-easy", num_envs=40, num_threads=1, **options)
    env = dmc2gym.make("reacher-easy", **options)
    monkeypatch.setattr(envs._engine.simulator, "batch_to_draw", lambda: None)
    frames, _ = envs.reset(seed=0)
    assert_same(frames, np.stack([env.reset(seed=row) for row in range(40)]))


@pytest.mark.slow
def test_no_gl_library_is_loaded_and_frames_survive_fork():
    code = """
import os, dmc2gym
envs = dmc2gym.make_vec("quadruped-escape", num_envs=2, num_threads=2, preset="drqv2")
first, _ = envs.reset(seed=0)
single = dmc2gym.make("cup-catch")
single.reset()
large = single.render(height=300, width=300)  # on the extension's own threads
env = dmc2gym.wrappers.RecordVideo(dmc2gym.make("cup-catch", episode_length=2), "video")
env.reset()
assert [env.step([0, 0])[2] for _ in range(2)] == [False, True] and len(env.paths) == 1
if os.fork() == 0:
    same = (single.render(height=300, width=300) == large).all()
    os._exit(0 if same and (envs.reset(seed=0)[0] == first).all() else 1)
assert os.wait()[1] == 0 and first.std() > 5
assert not gl_libraries(), gl_libraries()
"""
    assert run_python(GL_LIBRARIES_LOADED + code).stderr == ""


def test_an_edit_to_a_few_texels_shows_by_the_next_episode():
    env = dmc2gym.make("reacher", "easy", from_pixels=True, renderer="builtin")
    before = env.reset(seed=0)
    env.physics.model.ptr.tex("grid").data[20:24, 20:24] = 255
    assert not np.array_equal(env.reset(seed=0), before)


def test_a_texture_with_an_alpha_channel_that_is_opaque_changes_nothing():
    rgba = np.full((2, 2, 4), 255, np.uint8)
    rgba[..., 0] = 40
    Image.fromarray(rgba).save("rgba.png")
    Image.fromarray(rgba[..., :3]).save("rgb.png")
    env = scene(PAINTED_FLOOR, extra=paint('file="rgba.png" nchannel="4"'))
    assert_same(env.render(), scene(PAINTED_FLOOR, extra=paint('file="rgb.png"')).render())


@pytest.mark.parametrize(
    ("field", "value"),
    [("geom_rgba", 0.9), ("geom_size", 1), ("mat_texrepeat", 7), ("light_diffuse", 0.2)],
)
def test_an_edit_to_the_floor_or_its_light_replaces_the_reused_background(field, value):
    env = scene(LIGHT + FLOOR)
    for _ in range(3):  # by the last, the background is being reused
        before = env.render()
    never_drawn = scene(LIGHT + FLOOR)
    for each in (env, never_drawn):
        getattr(each.physics.model, field)[:] = value
    expected = never_drawn.render()
    assert not np.array_equal(expected, before)
    assert_same(env.render(), expected)


def test_the_largest_frame():
    env = dmc2gym.make("cartpole", "balance", renderer="builtin")
    env.reset()
    large = env.render(height=4096, width=4096)
    shrunk = large.reshape(64, 64, 64, 64, 3)[:, ::4, :, ::4].mean(axis=(1, 3))
    assert np.abs(shrunk - env.render(height=64, width=64)).mean() < 3


FLEX = """<flexcomp name="f" type="grid" count="2 2 1" spacing=".3 .3 .3" dim="2">
<edge equality="true"/></flexcomp>"""
DISTORTING = 'resolution="64 64" sensorsize="1 1" focal="1 1" distortion=".1 0 0 0 0"'


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"body": LIGHT * 9}, "more than 8 lights"),
        ({"body": FLEX}, "a flex"),
        ({"body": "", "camera": FISHEYE}, "a fisheye camera"),
        ({"body": "", "camera": DISTORTING}, "a distorting camera"),
        (
            {
                "body": '<geom type="box" size="1 1 1" material="shiny"/>',
                "extra": '<asset><material name="shiny" reflectance=".3"/></asset>',
            },
            "a reflective box",
        ),
    ],
)
def test_what_it_cannot_draw_is_an_error_that_names_gl(keywords, words):
    with pytest.raises(ValueError, match=f'can\'t draw {words}.*renderer="gl"'):
        scene(**keywords).render()
