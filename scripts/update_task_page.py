"""Write docs/tasks.md, and with --pictures its thumbnails and the README's banner."""

import sys
from pathlib import Path

import imageio.v3 as imageio
import numpy as np

import dmc2gym
from dmc2gym.cli.list_tasks import describe_tasks

DOCS = Path(__file__).parents[1] / "docs"
BANNER = {  # each task's camera
    "walker-walk": 0,
    "cheetah-run": 0,
    "quadruped-walk": 2,
    "dog-walk": 0,
    "humanoid-walk": 0,
    "fish-swim": 1,
}
INTRODUCTION = """# Tasks

<!-- Written by scripts/update_task_page.py -->

The suite's 51 tasks, as `dmc2gym list` gives them. dim(S) is the size of the physics state, dim(A)
of an action and dim(O) of a state observation. Hz is the control rate before `frame_skip`. Each
picture is a first frame from camera 0, drawn by the built-in renderer.

| | task | dim(S) | dim(A) | dim(O) | Hz | cameras |
|---|---|--:|--:|--:|--:|---|
"""


def page() -> str:
    rows = [
        f"| ![](images/tasks/{task['name']}.jpg) | `{task['name']}` | {task['state_size']} "
        f"| {task['action_size']} | {task['observation_size']} | {task['control_hz']:.4g} "
        f"| {', '.join(task['cameras'])} |\n"
        for task in describe_tasks()
    ]
    return INTRODUCTION + "".join(rows)


def first_frame(task: str, side: int, camera_id: int = 0) -> np.ndarray:
    with dmc2gym.make(task, seed=0, renderer="builtin") as env:
        env.reset()
        return env.render(height=side, width=side, camera_id=camera_id)


def draw_pictures() -> None:
    for name in (task["name"] for task in describe_tasks()):
        imageio.imwrite(DOCS / f"images/tasks/{name}.jpg", first_frame(name, 96), quality=88)
    banner = np.hstack([first_frame(task, 200, camera) for task, camera in BANNER.items()])
    imageio.imwrite(DOCS / "images/banner.jpg", banner, quality=92)


if __name__ == "__main__":
    (DOCS / "tasks.md").write_text(page())
    if "--pictures" in sys.argv:
        draw_pictures()
