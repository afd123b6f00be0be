"""`dmc2gym bench`."""

import contextlib
import itertools
import time
from collections.abc import Callable
from typing import Any

import click
import numpy as np

from dmc2gym.cli import options as flags
from dmc2gym.cli import output
from dmc2gym.envs.factory import make_vec
from dmc2gym.envs.make import make
from dmc2gym.experiment import progress
from dmc2gym.host import gl_backend
from dmc2gym.tasks import registry

_TURNS = 5  # contenders alternate, so that a change in the machine's load hits all alike
_SIDE = 84

Step = Callable[[], int]  # takes a step with random actions, and returns how many envs took it


@click.command("bench")
@click.argument("task", type=flags.task, default="walker-walk")
@click.option("--num-envs", type=click.IntRange(2), default=64, help="The size of the batch.")
@click.option(
    "--seconds", type=click.FloatRange(0, min_open=True), default=2.0, help="For each figure."
)
@flags.as_json
def command(task: str, num_envs: int, seconds: float, as_json: bool) -> None:
    """Measure steps a second on TASK, beside dm_control's."""
    pair = registry.resolve(task, None)
    gl_renderer = None
    with contextlib.ExitStack() as stack:
        steps: dict[tuple[str, int | None], Step] = {}  # None is dm_control
        for obs_type in ("state", "pixels"):
            options: dict[str, Any] = {"obs_type": obs_type, "normalize_actions": False, "seed": 0}
            single = stack.enter_context(make(*pair, api="gymnasium", **options))
            batch = stack.enter_context(contextlib.closing(make_vec(*pair, num_envs, **options)))
            steps[obs_type, 1], steps[obs_type, num_envs] = _single(single), _batch(batch)
        steps["state", None] = _dm_control(pair, renders=False)
        with contextlib.suppress(RuntimeError):  # without OpenGL, dm_control has no pixels
            gl_renderer = gl_backend.probe(gl_backend.working_backend()).renderer
            steps["pixels", None] = _dm_control(pair, renders=True)
        rates = _race(steps, seconds)

    results = [
        {
            "obs_type": kind,
            "num_envs": count,
            "dmc2gym": rate,
            "dm_control": rates.get((kind, None)),
        }
        for (kind, count), rate in rates.items()
        if count is not None
    ]
    if as_json:
        output.show_json({"task": "-".join(pair), "gl_renderer": gl_renderer, "rates": results})
        return
    rows = [[each["obs_type"], each["num_envs"], *_compared(each)] for each in results]
    output.show(f"{'-'.join(pair)}: steps a second, with random actions and {_SIDE}-pixel frames")
    output.show_table(
        ("observing", "envs", "dmc2gym", "one dm_control env", "ratio"), rows, "<>>>>"
    )
    output.show(f"dm_control draws with {gl_renderer or 'OpenGL, which does not work here'}.")


def _compared(result: dict[str, Any]) -> list[str]:
    ours, peer = result["dmc2gym"], result["dm_control"]
    return [f"{ours:,.0f}", *((f"{peer:,.0f}", f"{ours / peer:.1f}") if peer else ("-", "-"))]


def _race(steps: dict[Any, Step], seconds: float) -> dict[Any, float]:
    counts, spent = dict.fromkeys(steps, 0), dict.fromkeys(steps, 0.0)
    for step in steps.values():
        step()  # the first sets things up
    with progress.bar("Measuring", _TURNS * len(steps), "turns") as bar:
        for name, step in list(steps.items()) * _TURNS:
            start = now = time.perf_counter()
            while now - start < seconds / _TURNS:
                counts[name] += step()
                now = time.perf_counter()
            spent[name] += now - start
            bar.update()
    return {name: counts[name] / spent[name] for name in steps}


def _actions(low: Any, high: Any) -> Callable[[], Any]:
    """Drawn ahead, so that drawing isn't timed."""
    low, high = np.maximum(low, -1), np.minimum(high, 1)
    return itertools.cycle(np.random.default_rng(0).uniform(low, high, (1000, *low.shape))).__next__


def _single(env: Any) -> Step:
    action = _actions(env.action_space.low, env.action_space.high)
    env.reset()

    def step() -> int:
        if any(env.step(action())[2:4]):
            env.reset()
        return 1

    return step


def _batch(envs: Any) -> Step:
    action = _actions(envs.action_space.low, envs.action_space.high)
    envs.reset()
    return lambda: len(envs.step(action())[1])


def _dm_control(pair: tuple[str, str], renders: bool) -> Step:
    from dmc2gym.host.libraries import suite
    from dmc2gym.sim import loading

    env = suite.load(*pair, task_kwargs={"random": 0})
    action = _actions(env.action_spec().minimum, env.action_spec().maximum)

    def reset() -> None:
        with loading.without_terrain_upload(env):
            env.reset()

    def step() -> int:
        if env.step(action()).last():
            reset()
        if renders:
            env.physics.render(_SIDE, _SIDE, camera_id=0)
        return 1

    reset()
    return step
