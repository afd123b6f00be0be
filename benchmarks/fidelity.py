"""How close the built-in renderer comes to dm_control's OpenGL frames, at 84 x 84.

python -m benchmarks.fidelity --picture docs/images/renderers.png
"""

import argparse
import statistics
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import dmc2gym
from benchmarks.report import GROUPS, Task, table
from dmc2gym.host.libraries import mujoco

SIDE = 84
STEPS_BETWEEN_STATES = 330


class Fidelity(NamedTuple):
    psnr: float  # decibels, averaged over the frames
    body_pixels: int  # that show moving bodies in OpenGL's frames
    body_error: float  # the mean absolute error on them, out of 255
    overlap: float  # intersection over union of the two renderers' masks of them


def compare_frames(env: Any, camera: int) -> list[np.ndarray]:
    """Our frame and mask of moving bodies, then dm_control's."""
    physics = env.physics
    model = env.physics.model

    def moving(labels: np.ndarray) -> np.ndarray:
        index, kind = labels[..., 0], labels[..., 1]
        is_geom = kind == mujoco.mjtObj.mjOBJ_GEOM.value
        bodies = model.geom_bodyid[np.where(is_geom, index, 0)]
        return (is_geom & (model.body_weldid[bodies] > 0)) | (
            kind == mujoco.mjtObj.mjOBJ_SKIN.value
        )

    return [
        env.render("rgb_array", SIDE, SIDE, camera),
        moving(env.render("segmentation_array", SIDE, SIDE, camera)),
        physics.render(SIDE, SIDE, camera),
        moving(physics.render(SIDE, SIDE, camera, segmentation=True)),
    ]


def sum_up(comparisons: list[list[np.ndarray]]) -> Fidelity:
    ours, our_masks, theirs, their_masks = map(np.array, zip(*comparisons, strict=True))
    errors = np.abs(ours.astype(float) - theirs)
    psnr = 10 * np.log10(255**2 / np.maximum((errors**2).mean(axis=(1, 2, 3)), 1e-6))
    pixels = int(their_masks.sum())
    union = (our_masks | their_masks).sum()
    error = errors[their_masks].mean() if pixels else np.nan
    return Fidelity(psnr.mean(), pixels, error, (our_masks & their_masks).sum() / max(union, 1))


def measure(task: Task) -> dict[int, Fidelity]:
    """By camera: camera 0 at four states across an episode, and the others at its second."""
    env = dmc2gym.make(*task, seed=0, renderer="builtin", frame_skip=10)
    env.reset()
    comparisons = {0: [compare_frames(env, 0)]}
    for state in range(3):
        for _ in range(STEPS_BETWEEN_STATES // 10):
            env.step(env.action_space.sample())
        for camera in [0] if state else range(-1, env.physics.model.ncam):
            comparisons.setdefault(camera, []).append(compare_frames(env, camera))
    env.physics.free()
    return {camera: sum_up(frames) for camera, frames in comparisons.items()}


def draw_both(path: Path) -> None:
    from PIL import Image, ImageDraw

    side = 150
    columns = 4
    tasks = [*{domain: (domain, task) for domain, task in reversed(GROUPS["all"])}.values()][::-1]
    tasks.append(("quadruped", "escape"))
    cell_width = 2 * side + 10
    cell_height = side + 22
    sheet = Image.new(
        "RGB", (columns * cell_width, -(-len(tasks) // columns) * cell_height), "white"
    )
    for number, task in enumerate(tasks):
        env = dmc2gym.make(*task, renderer="builtin", frame_skip=5)
        env.reset()
        env.step(env.action_space.sample())
        camera = 2 if task[0] == "quadruped" else 0
        both = [env.physics.render(side, side, camera), env.render("rgb_array", side, side, camera)]
        env.physics.free()
        left = number % columns * cell_width + 4
        top = number // columns * cell_height
        sheet.paste(Image.fromarray(np.hstack(both)), (left, top + 18))
        ImageDraw.Draw(sheet).text((left, top + 4), f"{'-'.join(task)}: OpenGL, built-in", "black")
    sheet.save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="where to save both renderers side by side")
    arguments = parser.parse_args()
    results = {task: measure(task) for task in GROUPS["all"]}
    first = {task: cameras[0] for task, cameras in results.items()}
    seen = {task: each for task, each in first.items() if each.body_pixels}

    def worst(pick: Any, values: dict[Task, float], digits: int) -> str:
        task = pick(values, key=values.get)
        return f"{values[task]:.{digits}f} ({'-'.join(task)})"

    any_camera = {
        task: min(each.psnr for each in found.values()) for task, found in results.items()
    }
    rows = [
        [
            "PSNR, mean of the 28",
            f"{statistics.mean(first[t].psnr for t in GROUPS['benchmarking']):.1f}",
        ],
        ["PSNR, lowest of the 51", worst(min, {t: each.psnr for t, each in first.items()}, 1)],
        ["PSNR, lowest of any camera", worst(min, any_camera, 1)],
        [
            "Error on moving bodies, mean",
            f"{statistics.mean(e.body_error for e in seen.values()):.1f}",
        ],
        [
            "Error on moving bodies, highest",
            worst(max, {t: e.body_error for t, e in seen.items()}, 1),
        ],
        ["IoU of moving bodies, lowest", worst(min, {t: e.overlap for t, e in seen.items()}, 3)],
    ]
    print(table(["", "measured"], rows))
    if arguments.picture:
        draw_both(arguments.picture)


if __name__ == "__main__":
    main()
