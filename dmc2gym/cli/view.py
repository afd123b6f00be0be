"""`dmc2gym view`."""

import contextlib
import itertools
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
import numpy as np

from dmc2gym.cli import env_flags, flags, output
from dmc2gym.common import arrays
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.make import make
from dmc2gym.experiment import policies, seeds
from dmc2gym.experiment.policies import Policy, ResolvedPolicy
from dmc2gym.host import gl_backend
from dmc2gym.options.keywords import UnseededOptions

if TYPE_CHECKING:  # they load MuJoCo, which the other commands start without
    from mujoco.viewer import Handle

    from dmc2gym.envs.gymnasium_env import GymnasiumEnv
    from dmc2gym.host.libraries import Physics


@click.command("view")
@click.argument("task", type=flags.task)
@flags.policy
@click.option("--episodes", type=click.IntRange(1), help="Close after this many.")
@flags.seed
@env_flags.add
@flags.as_json
def command(
    task: str,
    policy: Policy,
    episodes: int | None,
    seed: int,
    options: UnseededOptions,
    as_json: bool,
) -> None:
    """Watch TASK in MuJoCo's interactive viewer. Tab shows its panel."""
    env_flags.refuse_unused(task, options, used=["camera_id"])
    resolved_policy = policies.resolve(policy)
    episode_seeds = seeds.for_evaluation(seed)
    episode_numbers = itertools.count() if episodes is None else range(episodes)
    env = make(task, api="gymnasium", **options)
    played = []
    free_camera = -1  # which the mouse moves
    camera = engine_of(env).cameras.view().camera if "camera_id" in options else free_camera
    with contextlib.closing(env), _open_viewer(env.physics, camera) as viewer:
        for number in episode_numbers:
            episode_return = _play(env, viewer, resolved_policy, episode_seeds[number])
            if episode_return is None:
                break
            played.append({"episode_seed": episode_seeds[number], "return": episode_return})
            if not as_json:
                output.show(f"Episode {number}: return {episode_return:.1f}")
    if as_json:
        output.show_json(played)


@contextlib.contextmanager
def _open_viewer(physics: "Physics", camera: int) -> Iterator["Handle"]:
    _check_display()
    import mujoco.viewer

    threads_before = set(threading.enumerate())
    viewer = mujoco.viewer.launch_passive(
        physics.model.ptr, physics.data.ptr, show_left_ui=False, show_right_ui=False
    )
    viewer_threads = set(threading.enumerate()) - threads_before
    try:
        if camera >= 0:
            viewer.cam.fixedcamid = camera
            viewer.cam.type = mujoco.mjtCamera.mjCAMERA_FIXED
        yield viewer
    finally:
        viewer.close()
        for thread in viewer_threads:  # exiting while one still draws would crash
            thread.join(timeout=10)


def _check_display() -> None:
    """MuJoCo ends the whole process if its window fails, so a subprocess tries one first."""
    if sys.platform == "darwin" and not gl_backend.is_mjpython():
        raise RuntimeError(
            "On macOS, MuJoCo's viewer needs its own launcher. Run: mjpython -m dmc2gym view ..."
        )
    failure = gl_backend.probe("glfw").failure if gl_backend.has_display() else "DISPLAY is not set"
    if failure:
        raise RuntimeError(
            f"The viewer needs a display with OpenGL ({failure}). On a server, record a video with "
            "dmc2gym rollout --video."
        )


def _play(env: "GymnasiumEnv", viewer: "Handle", policy: ResolvedPolicy, seed: int) -> float | None:
    """Show an episode at the simulated speed. Return its return, or None if the window closes."""
    with viewer.lock():
        obs, _ = env.reset(seed=seed)
    for terrain in range(env.physics.model.nhfield):  # a reset may make new terrain
        viewer.update_hfield(terrain)

    # A policy takes batches, so this env is shown to it as a batch of one.
    action_space = env.action_space
    act = policies.start(policy, [seed], action_space)
    actions_shape = (1, *action_space.shape)
    seconds_per_step = 1 / env.metadata["render_fps"]

    episode_return = 0.0
    while viewer.is_running():
        next_step_due = time.monotonic() + seconds_per_step
        actions, _ = policies.read_output(act(arrays.stack([obs])), actions_shape, np.float64)
        with viewer.lock():
            obs, reward, terminated, truncated, _ = env.step(actions[0])
        episode_return += reward
        if terminated or truncated:
            return episode_return
        viewer.sync()
        time.sleep(max(0.0, next_step_due - time.monotonic()))
    return None
