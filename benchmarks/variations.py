"""What variations cost in time and memory, beside their targets.

python -m benchmarks.variations
"""

import argparse
import functools
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import dmc2gym
from benchmarks.report import describe_machine, median_ratio, table
from dmc2gym.variations import Background, Camera, Colors, Dynamics, Lights
from dmc2gym.variations.footage import davis

NUM_ENVS = 64
COUNTS = (1024, 2048)  # of envs; both fill the renderer's bounded store of skies
TASKS = ("cartpole-swingup", "cheetah-run", "finger-spin", "walker-walk")
PIXELS = {"from_pixels": True, "frame_skip": 2, "renderer": "builtin"}
DYNAMICS = Dynamics(
    body_mass=(0.5, 2), geom_friction=(0.7, 1.3), actuator_gear=(0.8, 1.2), gravity=(0.8, 1.2)
)
# The same work for the package, on the stock physics. Other masses make other contacts.
UNIT_DYNAMICS = Dynamics(**dict.fromkeys(DYNAMICS.factors, 1.0))
HARD = "distracting_hard_dynamic"
# Each with its greatest cost, as a multiple of a plain step.
LOOKS = {
    "Colors": (Colors(0.3), 1.2),
    "Colors, dynamic": (Colors(0.3, dynamic=True), 1.2),
    "color_hard": ("color_hard", 1.2),
    HARD: (HARD, 2.5),
    "video_hard": ("video_hard", None),
    "Lights": (Lights(), None),
}


def write_footage(folder):
    """Smooth moving noise under DAVIS's names, since we have no right to the real videos."""
    random = np.random.default_rng(0)
    for name in davis.VIDEOS["train"]:
        Path(folder, name).mkdir()
        wide = Image.fromarray(random.integers(256, size=(12, 24, 3), dtype=np.uint8))
        wide = wide.resize((480, 240), Image.Resampling.BICUBIC)
        for frame in range(10):
            wide.crop((8 * frame, 0, 8 * frame + 400, 240)).save(Path(folder, name, f"{frame}.jpg"))


def stepper(task, steps, num_envs=NUM_ENVS, **options):
    """A function that takes `steps` steps, with any autoresets."""
    envs = dmc2gym.make_vec(task, num_envs=num_envs, seed=0, **options)
    actions = np.random.default_rng(0).uniform(-1, 1, (min(steps, 50), *envs.action_space.shape))
    envs.reset()

    def run():
        for step in range(steps):
            envs.step(actions[step % len(actions)])

    return run


def race(runs, turns):
    """Each one's seconds for each turn."""
    seconds = [[] for _ in runs]
    for _ in range(turns):
        for run, own in zip(runs, seconds, strict=True):
            start = time.perf_counter()
            run()
            own.append(time.perf_counter() - start)
    return seconds


def report_dynamics():
    rows = []
    for task in TASKS:
        runs = [stepper(task, 91, variations=each) for each in (None, UNIT_DYNAMICS, DYNAMICS)]
        # Eleven turns are one episode and its autoreset.
        seconds = np.array(race(runs, turns=11 * (1 if task == "walker-walk" else 2)))
        plain, *varied = seconds.reshape(len(runs), -1, 11).sum(axis=2)
        rows.append([task, *(f"{median_ratio(each, plain):.2f}" for each in varied)])
    print("With states, an episode's time as a multiple of a plain one's (target: under 1.10)")
    print(table(["task", "Dynamics, factors of 1", "Dynamics"], rows), end="\n\n")


def report_looks(footage):
    """Return the seconds of one env's step under the hardest benchmark, by task."""
    columns = []
    hard_seconds = {}
    steps = 4
    for task in TASKS:
        make = functools.partial(stepper, task, steps, backgrounds=footage, **PIXELS)
        runs = [make(variations=None), *(make(variations=each) for each, _ in LOOKS.values())]
        race(runs, turns=1)  # the first frames fill the renderer's caches
        plain, *varied = race(runs, turns=5)
        columns.append([f"{median_ratio(each, plain):.2f}" for each in varied])
        hard_seconds[task] = np.median(varied[list(LOOKS).index(HARD)]) / steps / NUM_ENVS
    targets = [f"{most}" if most else "" for _, most in LOOKS.values()]
    print("With pixels, a step's time as a multiple of a plain one's")
    print(table(["variations", "target", *TASKS], zip(LOOKS, targets, *columns, strict=True)))
    print()
    return hard_seconds


def report_against_opengl(hard_seconds):
    from dmc2gym.host.libraries import suite

    rows = []
    steps = 5
    for task, ours in hard_seconds.items():
        env = suite.load(*task.split("-"), {"random": 0})
        action = np.zeros(env.action_spec().shape)
        env.reset()

        def run(env=env, action=action):
            for _ in range(steps):
                for _ in range(PIXELS["frame_skip"]):
                    env.step(action)
                env.physics.render(84, 84, camera_id=0)

        theirs = min(race([run], turns=3)[0]) / steps
        rows.append([task, f"{1 / ours:.0f}", f"{1 / theirs:.0f}", f"{theirs / ours:.0f}"])
    print(f"Steps a second: {HARD}, and one plain dm_control env on OpenGL (target: over 40 times)")
    print(table(["task", "ours", "dm_control", "times"], rows), end="\n\n")


def resident_megabytes():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def megabytes_with(num_envs, variations, footage):
    run = stepper("walker-walk", 2, num_envs, variations=variations, backgrounds=footage, **PIXELS)
    run()
    return resident_megabytes()


def in_new_process(function, *arguments):
    """So that no memory is left over from earlier batches."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def report_memory(footage):
    looks = [
        Colors(0.3, dynamic=True),
        Camera(0.3, dynamic=True),
        Background(footage, dynamic=True),
    ]
    small = {"from_pixels": True, "renderer": "builtin", "height": 8, "width": 8, "frame_skip": 4}
    run = stepper("cartpole-swingup", 98, num_envs=256, variations=[DYNAMICS, *looks], **small)
    sizes = []
    for _ in range(10):
        run()
        sizes.append(resident_megabytes())
    print(
        "MB after each tenth of a million control steps, of 256 envs on 8x8 frames (target: flat)"
    )
    print(" ".join(f"{size:.1f}" for size in sizes), end="\n\n")

    rows = []
    for variations in (None, HARD):
        few, many = (in_new_process(megabytes_with, count, variations, footage) for count in COUNTS)
        rows.append([str(variations), f"{1000 * (many - few) / (COUNTS[1] - COUNTS[0]):.0f}"])
    print("kB for each further walker, whose frame takes 21 (target: a frame more than plain)")
    print(table(["variations", "kB"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-opengl", action="store_true", help="leave dm_control out")
    arguments = parser.parse_args()
    print(f"{describe_machine()}; {NUM_ENVS} envs", end="\n\n")
    with tempfile.TemporaryDirectory() as footage:
        write_footage(footage)
        report_memory(footage)  # first, before freed memory can hide growth
        print()
        report_dynamics()
        hard_seconds = report_looks(footage)
    if not arguments.no_opengl:
        report_against_opengl(hard_seconds)


if __name__ == "__main__":
    main()
