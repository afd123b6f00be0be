"""OpenGL frames, which are dm_control's to the bit."""

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from benchmarks.report import CORE
from tests.support import assert_same, for_tasks, oracle, random_controls, run_python

pytestmark = pytest.mark.gl
GL = {"renderer": "gl", "normalize_actions": False}


@for_tasks([*CORE[2:], ("swimmer", "swimmer6"), ("quadruped", "escape")])
def test_pixel_observations(domain, task):
    reference = oracle(domain, task, seed=3)
    env = dmc2gym.make(domain, task, seed=3, from_pixels=True, frame_skip=2, **GL)
    envs = dmc2gym.make_vec(domain, task, 2, seed=2, from_pixels=True, frame_skip=2, **GL)
    (action,) = random_controls(reference, 1)

    def compare(obs, batch_obs):
        frame = reference.physics.render(84, 84, camera_id=0).transpose(2, 0, 1)
        assert_same([obs, batch_obs[1]], [frame, frame])

    for _ in range(2):
        reference.reset()
        compare(env.reset(), envs.reset()[0])
    for _ in range(2):
        reference.step(action)
    compare(env.step(action)[0], envs.step([action] * 2)[0])
    reference.physics.free()


def test_cameras_sizes_depth_and_edits():
    env = dmc2gym.make("walker", "walk", seed=3, **GL)
    reference = oracle("walker", "walk", 3)
    env.reset()
    reference.reset()
    physics = reference.physics
    first = env.render()
    assert_same(first, physics.render(84, 84, 0))
    assert_same(env.render("rgb_array", 31, 77, "back"), physics.render(31, 77, "back"))
    assert_same(env.render(height=40, camera_id=-1), physics.render(40, 84, -1))
    assert_same(env.render(mode="depth_array"), physics.render(84, 84, 0, depth=True))
    assert_same(env.render("segmentation_array"), physics.render(84, 84, 0, segmentation=True))
    large = env.render(height=720, width=1280)
    assert large.shape == (720, 1280, 3) and large[:, -8:].any() and large[:8].any()
    assert_same(env.render(), first)

    for each in (env, reference):
        each.physics.named.model.mat_rgba["self"] = 1, 0, 0, 1
    assert_same(env.render(), physics.render(84, 84, 0))
    recoloured = env.render()
    env.physics.model.tex_data[:] //= 2
    assert env.render().mean() < recoloured.mean() - 10
    with pytest.raises(ValueError, match="width must be an integer from 1 to 4096"):
        env.render(width=5000)
    with pytest.raises(ValueError, match="render mode 'rgb'"):
        env.render("rgb")
    physics.free()


def test_stacked_frames_are_joined_along_the_channels_oldest_first():
    options = {"seed": 0, "obs_type": "pixels+state", "frame_stack": 3, "frame_skip": 5, **GL}
    first = dmc2gym.make("reacher", "easy", **options)
    last = dmc2gym.make("reacher", "easy", channels_first=False, **options)
    first.reset()
    last.reset()
    frames = [first.render()] * 2
    obs = first.step([1, 1])[0]
    obs_last = last.step([1, 1])[0]
    frames.append(first.render())
    assert not np.array_equal(frames[1], frames[2])
    assert_same(obs_last["pixels"], np.concatenate(frames, axis=2))
    assert_same(obs["pixels"], obs_last["pixels"].transpose(2, 0, 1))
    assert_same(obs["state"][-6:], first.current_state)


def test_a_vector_env_shows_each_rows_reward():
    envs = dmc2gym.make_vec(
        "cartpole", "balance", 2, seed=0, visualize_reward=True, render_mode="rgb_array", **GL
    )
    reference = suite.load("cartpole", "balance", {"random": 1}, visualize_reward=True)
    envs.reset()
    reference.reset()
    envs.step([[0.0], [0.9]])
    reference.step([0.9])
    assert_same(envs.render()[1], reference.physics.render(84, 84, 0))
    reference.physics.free()


@pytest.mark.slow
def test_a_backend_is_found_with_no_variable_set():
    result = run_python("""
        import dmc2gym
        env = dmc2gym.make("cartpole", "balance", from_pixels=True, renderer="gl")
        obs = env.reset().transpose(1, 2, 0)
        assert obs.std() > 10 and (obs == env.physics.render(84, 84, 0)).all()
        env.physics.free()
    """)
    assert result.stderr == ""


@pytest.mark.gl("osmesa")
@pytest.mark.slow
def test_osmesa_is_used_when_egl_fails():
    run_python(
        """
        import os, dmc2gym
        env = dmc2gym.make("cartpole", "balance", from_pixels=True, renderer="gl")
        assert env.reset().std() > 10 and os.environ["PYOPENGL_PLATFORM"] == "osmesa"
        """,
        __EGL_VENDOR_LIBRARY_FILENAMES="/no/such/driver.json",
    )


@pytest.mark.slow
def test_no_usable_library_gives_one_error_and_the_same_again(tmp_path):
    (tmp_path / "OpenGL.py").write_text("raise ImportError('Unable to load the library')")
    result = run_python(
        """
        import dmc2gym
        env = dmc2gym.make("cartpole", "balance", renderer="gl")
        env.reset()
        for render in (env.render, env.render, env.physics.render):
            try:
                render()
            except RuntimeError as error:
                print(repr(error))
        env.step([0.0])
        """,
        PYTHONPATH=str(tmp_path),
    )
    first, second, third = result.stdout.splitlines()
    assert first == second == third and result.stderr == ""
    assert all(words in first for words in ("egl: Import", "osmesa: Import", "apt-get install"))
    assert 'renderer="builtin"' in first


BACKENDS = [pytest.param(name, marks=pytest.mark.gl(name)) for name in ("egl", "osmesa")]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.slow
def test_threads_other_envs_a_large_frame_workers_and_exit_without_close(backend):
    result = run_python(
        """
        import concurrent.futures, gc, multiprocessing, operator, dmc2gym
        envs = [dmc2gym.make("cartpole", "balance", from_pixels=True) for _ in "abc"]
        first, _, _ = [env.reset() for env in envs]
        with concurrent.futures.ThreadPoolExecutor() as threads:
            threads.submit(envs[0].step, [1.0]).result()
            threads.submit(envs[1].close).result()
            threads.submit(lambda: envs.pop() and gc.collect()).result()
        assert envs[0].render(height=720, width=1280)[:, -4:].any()
        assert (envs[0].reset(seed=1) == first).all() and first.std() > 10

        for method in ("spawn", "fork"):
            context = multiprocessing.get_context(method)
            with concurrent.futures.ProcessPoolExecutor(1, context) as workers:
                frame = workers.submit(operator.methodcaller("reset", seed=1), envs[0])
                print(frame.exception() or (frame.result() == first).all())
        """,
        MUJOCO_GL=backend,
        DMC2GYM_RENDERER="gl",
    )
    spawned, forked = result.stdout.splitlines()
    assert spawned == "True" and "doesn't survive fork" in forked and result.stderr == ""


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.slow
def test_after_the_user_imported_dm_control_and_rendered(backend):
    result = run_python(
        """
        import os
        from dm_control import suite
        import dmc2gym
        theirs = suite.load("cartpole", "balance", {"random": 1})
        theirs.reset()
        frame = theirs.physics.render(84, 84, 0)
        env = dmc2gym.make("cartpole", "balance", from_pixels=True, channels_first=False)
        if os.fork() == 0:
            try:
                env.reset()
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        assert (env.reset() == frame).all()
        env.close()
        assert (theirs.physics.render(84, 84, 0) == frame).all()
        theirs.physics.free()
        """,
        MUJOCO_GL=backend,
        DMC2GYM_RENDERER="gl",
        LIBGL_ALWAYS_SOFTWARE="1",  # Mesa's software renderer, whose threads a child would lack
        LP_NUM_THREADS="2",
    )
    assert "doesn't survive fork" in result.stdout
    assert result.stderr == ""


@pytest.mark.gl("egl")
@pytest.mark.slow
def test_the_egl_device_can_be_chosen():
    result = run_python(
        """
        import os, dmc2gym
        env = dmc2gym.make("cartpole", "balance", from_pixels=True)
        try:
            env.reset()
        except RuntimeError as error:
            print(error)
        os.environ["MUJOCO_EGL_DEVICE_ID"] = "0"
        assert env.reset().std() > 10
        """,
        MUJOCO_GL="egl",
        MUJOCO_EGL_DEVICE_ID="99",
    )
    assert "MUJOCO_EGL_DEVICE_ID" in result.stdout and "got 99" in result.stdout


def test_human_mode_without_a_display_says_what_to_do(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(RuntimeError, match="needs a display"):
        dmc2gym.make("cartpole", "balance", render_mode="human")


@pytest.mark.program("xvfb-run")
@pytest.mark.slow
def test_human_mode_shows_the_episode_in_a_window():
    run_python(
        """
        import os, gymnasium, dmc2gym, numpy as np
        from PIL import ImageGrab
        def screen():
            return np.array(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).convert("RGB"), float)
        env = gymnasium.make("dmc2gym/walker-walk-v0", render_mode="human", height=480, width=640)
        assert "human" in env.metadata["render_modes"]
        env.reset(seed=0)
        start = screen()
        for _ in range(10):
            env.step(env.action_space.sample())
        assert env.render() is None
        later = screen()
        assert start.std() > 10 and np.abs(start - later).mean() > 1
        env.close()
        """,
        prefix=["xvfb-run", "--auto-servernum"],
    )


@pytest.mark.program("xvfb-run")
@pytest.mark.slow
def test_the_window_follows_a_replaced_model():
    run_python(
        """
        import os, numpy as np
        from PIL import ImageGrab
        from dmc2gym.host.libraries import mujoco
        from dmc2gym.rendering.window import Window
        window = Window("spheres", seconds_per_frame=0)
        for channel, rgba in enumerate(["1 0 0 1", "0 1 0 1"]):
            xml = f'<mujoco><worldbody><geom size="1" rgba="{rgba}"/></worldbody></mujoco>'
            model = mujoco.MjModel.from_xml_string(xml)
            data = mujoco.MjData(model)
            mujoco.mj_forward(model, data)
            for _ in range(3):  # the screen may lag a frame behind
                window.show(model, data, camera=-1)
            screen = np.array(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).convert("RGB"))
            brightness = screen.mean(axis=(0, 1))
            assert brightness.argmax() == channel and brightness.max() > 1, brightness
        window.close()
        """,
        prefix=["xvfb-run", "--auto-servernum"],
    )


@pytest.mark.program("xvfb-run")
@pytest.mark.parametrize("backend", ["", pytest.param("egl", marks=pytest.mark.gl("egl"))])
@pytest.mark.slow
def test_a_window_our_frames_and_dm_controls_frames_and_viewer_coexist(backend):
    run_python(
        """
        import os, dmc2gym
        env = dmc2gym.make("cartpole-balance", api="gymnasium", render_mode="human")
        other = dmc2gym.make("cartpole-balance", from_pixels=True, renderer="gl")
        env.reset(seed=0)
        assert env.physics.render(32, 32).std() > 0 and other.reset().std() > 0
        env.step([0.0])
        assert env.physics.render(32, 32).std() > 0
        env.close()
        if not os.environ["MUJOCO_GL"]:
            import glfw
            from dm_control import suite, viewer
            glfw.swap_buffers = lambda window: glfw.set_window_should_close(window, True)
            viewer.launch(suite.load("cartpole", "balance"), width=160, height=120)
        """,
        prefix=["xvfb-run", "--auto-servernum"],
        MUJOCO_GL=backend,
    )
