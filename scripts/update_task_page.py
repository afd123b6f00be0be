"""Write docs/tasks.md, and with --pictures its thumbnails and the README's banner."""

import sys
from pathlib import Path

import imageio.v3 as imageio
import numpy as np

import dmc2gym
from dmc2gym.cli.list_tasks import describe_tasks
from dmc2gym.tasks.names import without_slash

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

The suite's 51 tasks and four collections, as `dmc2gym list all` gives them. A collection's name is
part of its tasks' names. dim(S) is the size of the physics state, dim(A) of an action and dim(O) of
a state observation. Hz is the control rate before `frame_skip`. Each picture
is a first frame from camera 0, drawn by the built-in renderer.
"""
COLLECTIONS = {
    "suite": "",
    "tdmpc2": """
## TD-MPC2

The 28 tasks that Nicklas Hansen, Hao Su and Xiaolong Wang designed for
[TD-MPC2](https://github.com/nicklashansen/tdmpc2). `list_tasks("tdmpc2")` lists them.
""",
    "exorl": """
## URLB and ExORL

15 tasks that Michael Laskin, Denis Yarats and their co-authors designed for
[URLB](https://github.com/rll-research/url_benchmark) and
[ExORL](https://github.com/denisyarats/exorl). `list_tasks("exorl")` lists them. The two with a
vector reward and the Jaco arm's are left out.

- The maze draws its start from the task's generator, so a seed fixes it. The original draws from
  NumPy's global one.
- `obs_type="dict"` has the stock domain's keys, where the originals' loader joins them into one.
- The three `flip` tasks have other rewards than TD-MPC2's of the same names.
""",
    "manipulation": """
## Manipulation

The tasks of `dm_control.manipulation`, for a Jaco arm. `list_tasks("manipulation")` lists them.
What follows holds for locomotion too.

- They take dm_control's own steps, on one thread, and our renderer draws their cameras.
- `dtype` is `"auto"`. Where a task observes a camera, `obs_type` is `"dict"`, so that its images
  stay uint8, and `height` and `width` size them.
- A new seed builds the task again, which takes up to a few seconds.
- They have no snapshots, and so no checkpoints or copies.
""",
    "locomotion": """
## Locomotion

The examples of `dm_control.locomotion`, but for the one that downloads motion capture data.
`list_tasks("locomotion")` lists them. They need `labmaze`, which
[Python 3.13](install.md#python-313) lacks. A seed also fixes the mazes, which dm_control draws from
NumPy's global generator.
""",
}
HEADER = """
| | task | dim(S) | dim(A) | dim(O) | Hz | cameras |
|---|---|--:|--:|--:|--:|---|
"""


def page() -> str:
    sections = [text + table(collection) for collection, text in COLLECTIONS.items()]
    return INTRODUCTION + "".join(sections)


def table(collection: str) -> str:
    rows = [
        f"| ![]({picture(task['name'])}) | `{task['name']}` | {task['state_size']} "
        f"| {task['action_size']} | {task['observation_size']} | {task['control_hz']:.4g} "
        f"| {', '.join(task['cameras'])} |\n"
        for task in describe_tasks(collection)
    ]
    return HEADER + "".join(rows)


def picture(name: str) -> str:
    return f"images/tasks/{without_slash(name)}.jpg"


def first_frame(task: str, side: int, camera_id: int = 0) -> np.ndarray:
    with dmc2gym.make(task, seed=0, renderer="builtin") as env:
        env.reset()
        return env.render(height=side, width=side, camera_id=camera_id)


def draw_pictures() -> None:
    for name in (task["name"] for task in describe_tasks()):
        imageio.imwrite(DOCS / picture(name), first_frame(name, 96), quality=88)
    banner = np.hstack([first_frame(task, 200, camera) for task, camera in BANNER.items()])
    imageio.imwrite(DOCS / "images/banner.jpg", banner, quality=92)


if __name__ == "__main__":
    (DOCS / "tasks.md").write_text(page())
    if "--pictures" in sys.argv:
        draw_pictures()
