"""`dmc2gym bench`."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias, cast

import click
import gymnasium
import numpy as np
from gymnasium.spaces import Box

from dmc2gym.cli import flags, output
from dmc2gym.cli.thread_sweep import thread_counts
from dmc2gym.common.arrays import Array
from dmc2gym.common.gymnasium_vector import VectorEnv
from dmc2gym.envs.factory import make_vec_for
from dmc2gym.envs.make import make
from dmc2gym.experiment import progress
from dmc2gym.host import gl_backend
from dmc2gym.options.config import RENDERERS
from dmc2gym.tasks import registry

_TURNS = 5  # contenders alternate, so that a change in the machine's load hits all alike
_FRAME_SIDE = 84  # pixels, as our envs have by default
_ACTIONS_DRAWN = 1000
_OBS_TYPES = ("state", "pixels")

# Takes a step with random actions, and returns how many envs took it.
Step: TypeAlias = Callable[[], int]


class _Contender(NamedTuple):
    library: str  # "dmc2gym" or "dm_control"
    obs_type: str
    num_envs: int
    num_threads: int | None = None  # given only in the sweep


class _Result(NamedTuple):
    """A row of the table. The fields' names are the keys of the JSON."""

    obs_type: str
    num_envs: int
    dmc2gym: float  # steps a second
    dm_control: float | None  # those of one env, or None if it can't draw here


@click.command("bench")
@click.argument("task", type=flags.task, default="walker-walk")
@click.option("--num-envs", type=click.IntRange(2), default=64, help="The size of the batch.")
@click.option(
    "--seconds", type=click.FloatRange(0, min_open=True), default=2.0, help="For each figure."
)
@click.option(
    "--renderer", type=click.Choice(RENDERERS), default="auto", help="What draws our frames."
)
@flags.as_json
def command(task: str, num_envs: int, seconds: float, renderer: str, as_json: bool) -> None:
    """Measure steps a second on TASK, beside dm_control's and on ever more threads."""
    pair = registry.resolve(task, None)
    gl_renderer = None
    with contextlib.ExitStack() as stack:
        steps = _our_steps(pair, num_envs, renderer, stack)
        steps |= _sweep_steps(pair, num_envs, renderer, stack)
        steps[_Contender("dm_control", "state", 1)] = _dm_control_step(pair, renders=False)
        with contextlib.suppress(RuntimeError):  # without OpenGL, dm_control has no pixels
            gl_renderer = gl_backend.probe(gl_backend.working_backend()).renderer
            steps[_Contender("dm_control", "pixels", 1)] = _dm_control_step(pair, renders=True)
        rates = _measure_rates(steps, seconds)

    results = []
    for contender, rate in rates.items():
        if contender.library == "dmc2gym" and contender.num_threads is None:
            their_rate = rates.get(_Contender("dm_control", contender.obs_type, 1))
            results.append(_Result(contender.obs_type, contender.num_envs, rate, their_rate))

    sweep = _sweep(rates, num_envs)
    name = "-".join(pair)
    if as_json:
        entries = [result._asdict() for result in results]
        output.show_json(
            {"task": name, "gl_renderer": gl_renderer, "rates": entries, "threads": sweep}
        )
        return
    output.show(f"{name}: steps a second, with random actions and {_FRAME_SIDE}-pixel frames")
    header = ("observing", "envs", "dmc2gym", "one dm_control env", "ratio")
    output.show_table(header, [_table_row(result) for result in results], align="<>>>>")
    output.show(f"dm_control draws with {gl_renderer or 'OpenGL, which does not work here'}.")
    output.show(f"\n{num_envs} envs, by the number of threads:")
    header = ("threads", "states", "speed-up", "pixels", "speed-up")
    output.show_table(header, [_sweep_row(entry, sweep[0]) for entry in sweep], align=">>>>>")


def _sweep(rates: dict[_Contender, float], num_envs: int) -> list[dict[str, float]]:
    """The steps a second from states and from pixels, for each number of threads."""
    return [
        {"threads": count}
        | {kind: rates[_Contender("dmc2gym", kind, num_envs, count)] for kind in _OBS_TYPES}
        for count in thread_counts()
    ]


def _sweep_row(entry: dict[str, float], on_one_thread: dict[str, float]) -> list[object]:
    row: list[object] = [entry["threads"]]
    for kind in _OBS_TYPES:
        row += [f"{entry[kind]:,.0f}", f"{entry[kind] / on_one_thread[kind]:.1f}"]
    return row


def _table_row(result: _Result) -> list[object]:
    ours: list[object] = [result.obs_type, result.num_envs, f"{result.dmc2gym:,.0f}"]
    if not result.dm_control:
        return [*ours, "-", "-"]
    return [*ours, f"{result.dm_control:,.0f}", f"{result.dmc2gym / result.dm_control:.1f}"]


def _measure_rates(steps: dict[_Contender, Step], seconds: float) -> dict[_Contender, float]:
    """Each contender's steps a second, over `seconds` in all."""
    for step in steps.values():
        step()  # the first sets things up, so it isn't timed
    steps_taken = dict.fromkeys(steps, 0)
    seconds_spent = dict.fromkeys(steps, 0.0)
    turns = list(steps.items()) * _TURNS
    with progress.bar("Measuring", len(turns), "turns") as bar:
        for contender, step in turns:
            start = time.perf_counter()
            elapsed = 0.0
            while elapsed < seconds / _TURNS:
                steps_taken[contender] += step()
                elapsed = time.perf_counter() - start
            seconds_spent[contender] += elapsed
            bar.update()
    return {contender: steps_taken[contender] / seconds_spent[contender] for contender in steps}


def _our_steps(
    pair: tuple[str, str], num_envs: int, renderer: str, stack: contextlib.ExitStack
) -> dict[_Contender, Step]:
    """A single env and a batch, from states and from pixels. `stack` closes them."""
    steps = {}
    for obs_type in _OBS_TYPES:
        # Actions aren't normalised, so that both libraries get the same ones.
        options: dict[str, Any] = {"obs_type": obs_type, "normalize_actions": False, "seed": 0}
        options["renderer"] = renderer
        env = stack.enter_context(make(*pair, api="gymnasium", **options))
        envs = stack.enter_context(
            contextlib.closing(make_vec_for("next_step", *pair, num_envs, options))
        )
        steps[_Contender("dmc2gym", obs_type, 1)] = _single_step(env)
        steps[_Contender("dmc2gym", obs_type, num_envs)] = _batch_step(envs)
    return steps


def _sweep_steps(
    pair: tuple[str, str], num_envs: int, renderer: str, stack: contextlib.ExitStack
) -> dict[_Contender, Step]:
    """The batch on ever more threads. `stack` closes them."""
    steps = {}
    for obs_type, count in itertools.product(_OBS_TYPES, thread_counts()):
        options: dict[str, Any] = {"obs_type": obs_type, "num_threads": count, "seed": 0}
        options["renderer"] = renderer
        envs = stack.enter_context(
            contextlib.closing(make_vec_for("next_step", *pair, num_envs, options))
        )
        steps[_Contender("dmc2gym", obs_type, num_envs, count)] = _batch_step(envs)
    return steps


def _single_step(env: gymnasium.Env[Any, Any]) -> Step:
    space = cast(Box, env.action_space)
    actions = _random_actions(space.low, space.high)
    env.reset()

    def step() -> int:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if terminated or truncated:
            env.reset()
        return 1

    return step


def _batch_step(envs: VectorEnv[Any, Any, Any]) -> Step:
    space = cast(Box, envs.action_space)
    actions = _random_actions(space.low, space.high)
    envs.reset()

    def step() -> int:
        envs.step(next(actions))
        return envs.num_envs

    return step


def _dm_control_step(pair: tuple[str, str], renders: bool) -> Step:
    # On use, so that the other commands start without MuJoCo.
    from dmc2gym.sim import loading

    task = registry.find(*pair)
    assert task.load is not None
    env = task.load(task_kwargs={"random": 0}, environment_kwargs={}, visualize_reward=False)
    actions = _random_actions(env.action_spec().minimum, env.action_spec().maximum)

    def reset() -> None:
        loading.without_terrain_upload(task, env, env.reset)

    def step() -> int:
        time_step = env.step(next(actions))
        if time_step.last():
            reset()
        if renders:
            env.physics.render(_FRAME_SIDE, _FRAME_SIDE, camera_id=0)
        return 1

    reset()
    return step


def _random_actions(low: Array, high: Array) -> Iterator[Array]:
    """An endless supply. They are drawn ahead, so that drawing isn't timed."""
    # Some actuators have no limits.
    low = np.maximum(low, -1)
    high = np.minimum(high, 1)
    actions = np.random.default_rng(0).uniform(low, high, (_ACTIONS_DRAWN, *low.shape))
    return itertools.cycle(actions)
