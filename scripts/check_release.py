"""Hold the package to the installed dm_control and MuJoCo, and print a row of a table.

The status is 1 unless the episodes are exact and native, the frames are close to this release's
OpenGL, and the self-test passes. `sweep_versions.py` runs it on each release.
"""

import argparse
import contextlib
import io
import sys
import warnings

import numpy as np

import dmc2gym
from benchmarks.report import CORE
from dmc2gym.envs.checking import self_test
from dmc2gym.host import trust, versions
from dmc2gym.host.libraries import mujoco, suite
from tests.support import EXACT, batch_state, flat, models_compiled_once, oracle, psnr

STEPS = 12  # in each of two episodes
SIDE = 84
LEAST_PSNR = 42
# One task of each domain, but for the dog, whose model takes longer to compile than all the rest.
BRIEF = list({task[0]: task for task in suite.BENCHMARKING + suite.EXTRA[::-1]}.values())
BRIEF = [task for task in BRIEF if task[0] != "dog"]


def is_exact(task):
    """Whether a single env, and an env of a batch, have dm_control's bits through a reset."""
    reference = oracle(*task, seed=8)
    env = dmc2gym.make(*task, seed=8, episode_length=STEPS, **EXACT)
    envs = dmc2gym.make_vec(*task, 2, seed=7, episode_length=STEPS, **EXACT)
    single, vector = [], []

    def compare(time_step, obs, reward, batch_obs, rewards):
        state = reference.physics.get_state().tobytes()
        expected = np.append(flat(time_step), time_step.reward or 0)
        single.append(env.physics.get_state().tobytes() == state)
        single.append(np.allclose(np.append(obs, reward), expected, 0, 1e-9))
        vector.append(batch_state(envs, 1).tobytes() == state)
        vector.append(np.allclose(np.append(batch_obs[1], rewards[1]), expected, 0, 1e-9))

    actions = np.random.default_rng(0).uniform(-0.8, 0.8, (STEPS, *env.action_space.shape))
    for _ in range(2):
        compare(reference.reset(), env.reset(), 0, envs.reset()[0], [0, 0])
        for action in actions:
            compare(reference.step(action), *env.step(action)[:2], *envs.step([action, action])[:2])
    reference.physics.free()
    return all(single), all(vector)


def frame_psnr(task):
    """The mean over three frames that a batch has drawn."""
    reference = oracle(*task, seed=0)
    options = {"height": SIDE, "width": SIDE, "channels_first": False, "renderer": "builtin"}
    envs = dmc2gym.make_vec(*task, 1, seed=0, obs_type="pixels", frame_skip=20, **options)
    reference.reset()
    envs.reset()
    values = []
    for action in np.random.default_rng(0).uniform(-1, 1, (3, *envs.action_space.shape)):
        frame = envs.step(action)[0][0]
        reference.physics.set_state(batch_state(envs, 0))
        reference.physics.forward()
        values.append(psnr(frame, reference.physics.render(SIDE, SIDE, 0)))
    reference.physics.free()
    return np.mean(values)


def self_test_failure(part):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        self_test.main(part)
    return output.getvalue().rpartition("verdict:")[2].strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all-tasks", action="store_true", help="not just one of each domain")
    tasks = suite.ALL_TASKS if parser.parse_args().all_tasks else BRIEF
    trust.CHECKED_VERSIONS += (mujoco.__version__,)  # the self-test is run here instead
    warnings.simplefilter("error", dmc2gym.SlowPathWarning)

    with models_compiled_once():
        failure = self_test_failure("step") or self_test_failure("scene")
        exact = {"-".join(task): is_exact(task) for task in tasks}
        decibels = {"-".join(task): frame_psnr(task) for task in CORE}

    single, vector = np.sum(list(exact.values()), axis=0)
    inexact = [name for name, results in exact.items() if not all(results)]
    worst = min(decibels, key=decibels.get)
    row = [
        *map(versions.installed, ("dm_control", "mujoco", "numpy")),
        " ".join([f"{single}, {vector} of {len(tasks)}", *inexact]),
        f"{np.mean(list(decibels.values())):.1f}",
        f"{decibels[worst]:.1f} ({worst})",
        failure or "passes",
    ]
    print("|", " | ".join(row), "|")
    sys.exit(bool(failure or inexact or decibels[worst] < LEAST_PSNR))


if __name__ == "__main__":
    main()
