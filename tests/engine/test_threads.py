"""Envs of each kind at once, on the one pool of threads. ThreadSanitizer runs these too."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import dmc2gym
from dmc2gym.variations import Colors, Delay, Dynamics, Noise, Pushes
from tests.support import assert_same

PIXELS = {"obs_type": "pixels+depth", "height": 24, "width": 32, "frame_stack": 2}
ROUGH = [Delay(actions=(0, 2), observations=1), Noise(0.1, 0.01), Pushes(50, every=2)]
STEPS = 12


def step_a_batch(task, num_threads, start, **options):
    envs = dmc2gym.make_vec(
        task, num_envs=8, num_threads=num_threads, episode_length=5, renderer="builtin", **options
    )
    actions = np.random.default_rng(0).uniform(-1, 1, (STEPS, *envs.action_space.shape))
    start()
    return [envs.reset(seed=0), *map(envs.step, actions)]


def turn_a_pool(task, num_threads, start, **options):
    options |= {"num_envs": 8, "batch_size": 3, "episode_length": 5, "renderer": "builtin"}
    random = np.random.default_rng(0)
    results = []
    with dmc2gym.make_pool(task, num_threads=num_threads, **options) as pool:
        start()
        pool.reset(seed=0)
        for _ in range(2 * STEPS):
            results.append(pool.recv())
            actions = random.uniform(-1, 1, (3, *pool.single_action_space.shape))
            pool.send(actions, results[-1][4]["env_id"])
    return results


def film_one_env(task, num_threads, start):
    env = dmc2gym.make(task, seed=0, renderer="builtin")
    start()
    env.reset()
    frames = []
    for _ in range(3):
        env.step(np.ones(env.action_space.shape))
        frames.append(env.render(height=240, width=320))  # large enough to be shared out
    return frames


JOBS = [
    functools.partial(step_a_batch, "walker-walk", frame_skip=2, autoreset_mode="same_step"),
    functools.partial(step_a_batch, "finger-turn_easy", variations=Dynamics(body_mass=(0.5, 2))),
    functools.partial(step_a_batch, "walker-walk", **PIXELS),
    functools.partial(step_a_batch, "reacher-easy", variations=Colors(0.2), **PIXELS),
    functools.partial(step_a_batch, ["walker-walk", "cartpole-swingup"], variations=ROUGH),
    functools.partial(turn_a_pool, ["hopper-hop", "reacher-easy"], variations=ROUGH),
    functools.partial(turn_a_pool, "walker-walk", **PIXELS),
    functools.partial(film_one_env, "walker-walk"),
]


def test_envs_that_run_at_once_give_what_each_gives_alone():
    alone = [job(num_threads=1, start=lambda: None) for job in JOBS]
    all_are_made = threading.Barrier(len(JOBS), timeout=100)
    with ThreadPoolExecutor(len(JOBS)) as threads:
        together = list(threads.map(lambda job: job(num_threads=4, start=all_are_made.wait), JOBS))
    assert_same(together, alone)
