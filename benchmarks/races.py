"""Races between dmc2gym and its peers on one task, with random actions and resets included.

Contenders take turns in short stretches, so that a change in the machine's speed hits all alike.
Each race returns, for each contender, its environment steps a second in each repeat.
"""

import collections
import contextlib
import ctypes
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import dmc2gym
from benchmarks import turns
from benchmarks.report import CORE, Task
from dmc2gym.host import gl_backend
from dmc2gym.host.libraries import suite
from dmc2gym.sim import loading
from dmc2gym.tasks import registry

Rates = dict[str, list[float]]
Step = Callable[[np.ndarray], object]

EPISODE = 1000
THREADS = 2
SMALL_BATCH = 64
_STRETCH = 25  # steps
_LEAST_SECONDS = 2  # that a race of whole episodes lasts
_ENVPOOL_THREADS = (1, 2, 4)

envpool_trial_wins: collections.Counter[int] = collections.Counter()  # by thread count


def one_env(task, contender, visualize_reward):
    """A turn is a tenth of an episode, and every tenth turn begins with a reset."""
    import itertools

    import numpy as np

    if contender == "dm_control":
        from dm_control import suite

        env = suite.load(*task, {"random": 0}, visualize_reward=visualize_reward)
        shape = env.action_spec().shape
    else:
        import dmc2gym

        normalize = task[0] != "quadruped"  # so that all get the same controls
        options = {"normalize_actions": normalize, "visualize_reward": visualize_reward}
        env = dmc2gym.make(*task, api=contender, seed=0, **options)
        shape = env.action_space.shape
    actions = np.random.default_rng(0).uniform(-1, 1, (10, 100, *shape)).astype(np.float32)
    numbers = itertools.cycle(range(10))

    def turn():
        number = next(numbers)
        if number == 0:
            env.reset()
        for action in actions[number]:
            env.step(action)

    return turn


@functools.cache
def _own_processes() -> dict[str, turns.Contender]:
    """MuJoCo's clock belongs to a process, so dm_control must not share ours."""
    variables = {"MUJOCO_GL": gl_backend.working_backend()}  # quadruped-escape's reset needs it
    names = ("dm_control", "gymnasium", "classic")
    return {name: turns.Contender(one_env, variables=variables) for name in names}


def single(task: Task, repeats: int, visualize_reward: bool = False) -> Rates:
    """Whole episodes of one env."""
    contenders = dict(_own_processes())
    if visualize_reward:
        del contenders["classic"]
    for name, contender in contenders.items():
        contender.build(one_env, task, name, visualize_reward)
    rates = {name: [] for name in contenders}
    for _ in range(repeats):
        tenths = [[each.take_turn() for each in contenders.values()] for _ in range(10)]
        for name, seconds in zip(contenders, np.sum(tenths, axis=0).tolist(), strict=True):
            rates[name].append(EPISODE / seconds)
    return rates


def recoloured(task: Task, repeats: int) -> Rates:
    """The same, with `visualize_reward=True`."""
    return single(task, repeats, visualize_reward=True)


def small_batch(task: Task, repeats: int) -> Rates:
    """64 envs against EnvPool, at the thread count that does best for it in a trial.

    The benchmarking tasks run whole episodes. The others would take minutes each, so they run
    windows of one episode.
    """
    envs = dmc2gym.make_vec(*task, SMALL_BATCH, num_threads=THREADS, seed=0)
    shape = envs.action_space.shape
    pool = _fastest_envpool(task, shape)
    steps = {"dmc2gym": envs.step, "envpool": pool.step}
    resets = {"dmc2gym": envs.reset, "envpool": pool.reset}
    if task in suite.BENCHMARKING:
        return _episodes(steps, resets, shape, SMALL_BATCH, repeats)
    return _windows_and_resets(steps, resets, shape, repeats, seconds=0.6)


def shimmy_async(task: Task, repeats: int) -> Rates:
    """64 envs against Shimmy under `AsyncVectorEnv`, one process an env."""
    import shimmy

    reference = suite.load(*task)  # each forked worker inherits it, and is seeded by the reset
    reference.physics.free = lambda: None  # AsyncVectorEnv closes a first env before it forks
    make = functools.partial(shimmy.DmControlCompatibilityV0, reference)
    fork = functools.partial(gymnasium.vector.AsyncVectorEnv, [make] * SMALL_BATCH, context="fork")
    peer = loading.without_terrain_upload(registry.find(*task), reference, fork)
    with contextlib.closing(peer):
        envs = dmc2gym.make_vec(*task, SMALL_BATCH, num_threads=THREADS, episode_length=None)
        contenders = {"dmc2gym": envs, "shimmy": peer}
        peer.reset(seed=0)  # a worker's first call also pays for copying the pages that it touches
        resets = {name: each.reset for name, each in contenders.items()}
        steps = {name: each.step for name, each in contenders.items()}
        return _windows_and_resets(steps, resets, envs.action_space.shape, repeats, seconds=0.2)


def reset_share(reset: Callable[[], object]) -> float:
    """Reset, and return the seconds of it that fall on each step of an episode."""
    return _timed(reset) / EPISODE


def envpool_mujoco_version() -> str:
    import envpool

    (library,) = Path(envpool.__file__).parent.glob("mujoco/mujoco_dmc_envpool*.so")
    version = ctypes.CDLL(str(library)).mj_versionString
    version.restype = ctypes.c_char_p
    return version().decode()


def _fastest_envpool(task: Task, shape: tuple[int, ...]) -> Any:
    """A pool takes seconds to build, so the core tasks hold trials and the rest follow them."""
    if task not in CORE and envpool_trial_wins:
        return _envpool(task, envpool_trial_wins.most_common(1)[0][0])
    pools = {threads: _envpool(task, threads) for threads in _ENVPOOL_THREADS}
    for pool in pools.values():
        pool.reset()
    trial = _windows({n: pool.step for n, pool in pools.items()}, shape, repeats=3, seconds=0.15)
    winner = min(trial, key=lambda threads: np.median(trial[threads]))
    envpool_trial_wins[winner] += 1
    return pools[winner]


def _envpool(task: Task, threads: int) -> Any:
    import envpool

    name = "".join(word[0].upper() + word[1:] for word in "_".join(task).split("_"))
    return envpool.make_gymnasium(f"{name}-v1", num_envs=SMALL_BATCH, num_threads=threads, seed=0)


def _episodes(
    steps: dict[str, Step],
    resets: dict[str, Callable[[], object]],
    shape: tuple[int, ...],
    num_envs: int,
    repeats: int,
) -> Rates:
    """Whole episodes, whose stretches are dealt to the repeats in turn, with resets shared."""
    random = np.random.default_rng(0)
    started = time.perf_counter()
    stretches = {name: [] for name in steps}
    reset_seconds = dict.fromkeys(steps, 0.0)
    while not any(stretches.values()) or time.perf_counter() - started < _LEAST_SECONDS:
        for name, reset in resets.items():
            reset_seconds[name] += _timed(reset)
        for _ in range(EPISODE // _STRETCH):
            actions = random.uniform(-1, 1, (_STRETCH, *shape)).astype(np.float32)
            for name, step in steps.items():
                stretches[name].append(_time_steps(step, actions))
    return {
        name: [
            float(
                num_envs
                * _STRETCH
                / (np.mean(seconds[repeat::repeats]) + reset_seconds[name] / len(seconds))
            )
            for repeat in range(repeats)
        ]
        for name, seconds in stretches.items()
    }


def _windows_and_resets(
    steps: dict[str, Step],
    resets: dict[str, Callable[[], object]],
    shape: tuple[int, ...],
    repeats: int,
    seconds: float,
) -> Rates:
    shares = {name: reset_share(reset) for name, reset in resets.items()}
    windows = _windows(steps, shape, repeats, seconds)
    return {name: [shape[0] / (each + shares[name]) for each in windows[name]] for name in steps}


def _windows(
    steps: dict[Any, Step], shape: tuple[int, ...], repeats: int, seconds: float
) -> dict[Any, list[float]]:
    """Seconds a step, over windows that take the slowest contender about `seconds` each."""
    random = np.random.default_rng(0)

    def turn(length: int) -> list[float]:
        actions = random.uniform(-1, 1, (length, *shape)).astype(np.float32)
        return [_time_steps(step, actions) / length for step in steps.values()]

    turn(1)
    stretch = max(1, round(seconds / 3 / max(turn(1))))
    windows = [np.mean([turn(stretch) for _ in range(3)], axis=0) for _ in range(repeats)]
    return dict(zip(steps, np.transpose(windows).tolist(), strict=True))


def _time_steps(step: Step, actions: np.ndarray) -> float:
    start = time.perf_counter()
    for action in actions:
        step(action)
    return time.perf_counter() - start


def _timed(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
