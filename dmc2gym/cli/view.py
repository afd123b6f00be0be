"""`dmc2gym view`."""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from dmc2gym.cli import options as flags
from dmc2gym.cli import output
from dmc2gym.common import arrays
from dmc2gym.envs.factory import make
from dmc2gym.experiment import policies, seeds
from dmc2gym.host import gl_backend


@click.command("view")
@click.argument("task", type=flags.task)
@flags.policy
@click.option("--episodes", type=click.IntRange(1), help="Close after this many.")
@flags.seed
@flags.env
@flags.as_json
def command(
    task: str, policy: Any, episodes: int | None, seed: int, options: dict[str, Any], as_json: bool
) -> None:
    """Watch TASK in MuJoCo's interactive viewer. Tab shows its panel."""
    policy, chosen = policies.resolve(policy), seeds.for_evaluation(seed)
    env = make(task, api="gymnasium", **options)
    played = []
    camera = env._engine.view().camera if "camera_id" in options else -1  # which the mouse moves
    with contextlib.closing(env), _viewer(env.physics, camera) as viewer:
        for number in itertools.islice(itertools.count(), episodes):
            episode_return = _play(env, viewer, policy, chosen[number])
            if episode_return is None:
                break
            played.append({"episode_seed": chosen[number], "return": episode_return})
            if not as_json:
                output.show(f"Episode {number}: return {episode_return:.1f}")
    if as_json:
        output.show_json(played)


@contextlib.contextmanager
def _viewer(physics: Any, camera: int) -> Iterator[Any]:
    # MuJoCo ends the whole process if its window fails, so that is tried apart first.
    failure = gl_backend.probe("glfw").failure if gl_backend.has_display() else "DISPLAY is not set"
    if failure:
        raise RuntimeError(
            f"The viewer needs a display with OpenGL ({failure}). On a server, record a video with "
            "dmc2gym rollout --video."
        )
    import mujoco.viewer

    others = set(threading.enumerate())
    viewer = mujoco.viewer.launch_passive(
        physics.model.ptr, physics.data.ptr, show_left_ui=False, show_right_ui=False
    )
    its_threads = set(threading.enumerate()) - others
    try:
        if camera >= 0:
            viewer.cam.fixedcamid, viewer.cam.type = camera, mujoco.mjtCamera.mjCAMERA_FIXED
        yield viewer
    finally:
        viewer.close()
        for thread in its_threads:  # exiting while one still draws would crash
            thread.join(timeout=10)


def _play(env: Any, viewer: Any, policy: Any, seed: int) -> float | None:
    """The episode's return, or None if the window is closed before its end."""
    with viewer.lock():
        obs, _ = env.reset(seed=seed)
    for terrain in range(env.physics.model.nhfield):
        viewer.update_hfield(terrain)
    act, shape = policies.start(policy, [seed], env.action_space), (1, *env.action_space.shape)
    episode_return = 0.0
    while viewer.is_running():
        due = time.monotonic() + 1 / env.metadata["render_fps"]
        actions, _ = policies.read_output(act(arrays.stack([obs])), shape, np.float64)
        with viewer.lock():
            obs, reward, terminated, truncated, _ = env.step(actions[0])
        episode_return += reward
        if terminated or truncated:
            return episode_return
        viewer.sync()
        time.sleep(max(0.0, due - time.monotonic()))
    return None
