"""dm_control's manipulation and locomotion tasks, with their cameras drawn by our renderer."""

import functools
import importlib
import math
import types
from collections.abc import Callable

import numpy as np

from dmc2gym.host import libraries  # noqa: F401 - first, so that dm_control comes without OpenGL

# isort: split
from dm_control import composer, manipulation
from dm_control.composer.observation import observable

from dmc2gym.common import checks
from dmc2gym.rendering import choice, physics_render
from dmc2gym.sim.forms import probing
from dmc2gym.tasks import loaders

Seed = int | np.random.RandomState | None
Builder = Callable[[Seed, str], composer.Environment]  # from a seed and a renderer

# Its `cmu_2020_tracking` is left out, since that downloads motion capture data.
_LOCOMOTION_MODULES = ("basic_cmu_2019", "basic_rodent_2020")
_SIDES = ("height", "width")  # the task_kwargs that size a task's own cameras


class Environment(composer.Environment):
    """Composer's, whose `physics.render`, and so each camera observation, follows `renderer`."""

    def __init__(self, *arguments: object, renderer: str, **keywords: object) -> None:
        self._renderer = renderer  # the constructor already observes
        super().__init__(*arguments, **keywords)

    def _recompile_physics(self) -> None:
        super()._recompile_physics()
        physics_render.attach(self._physics, self._renderer)


def stand_in(renderer: str) -> types.SimpleNamespace:
    """For the module `composer`, where dm_control's loaders look up their `Environment`."""
    return types.SimpleNamespace(Environment=functools.partial(Environment, renderer=renderer))


def load_manipulation(environment_name: str, seed: Seed = None) -> composer.Environment:
    """`dm_control.manipulation.load`."""
    return _build_manipulation(environment_name, seed, "auto")


def builders(collection: str) -> dict[str, Builder]:
    """The tasks of "manipulation" or "locomotion", by name."""
    if collection == "manipulation":
        return {name: functools.partial(_build_manipulation, name) for name in manipulation.ALL}
    found: dict[str, Builder] = {}
    for module_name in _LOCOMOTION_MODULES:
        module = importlib.import_module(f"dm_control.locomotion.examples.{module_name}")
        for name, member in vars(module).items():
            if isinstance(member, types.FunctionType):
                found[name] = functools.partial(_build_locomotion, member)
    return found


def load_task(
    collection: str,
    task_name: str,
    task_kwargs: dict[str, Seed],
    environment_kwargs: dict[str, object],
    visualize_reward: bool,
    renderer: str,
) -> composer.Environment:
    """The `Task.load` of these collections."""
    if unused := [*task_kwargs.keys() - {"random", *_SIDES}, *environment_kwargs]:
        raise TypeError(
            f"A {collection} task takes no task_kwargs or environment_kwargs: {unused}."
        )
    if visualize_reward:
        raise ValueError(f"A {collection} task has no colours for visualize_reward. Turn it off.")
    seed = task_kwargs["random"]
    random = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    if choice.wants_gl(renderer):
        renderer = "gl"
    with probing.sparing_global_generator():
        np.random.set_state(random.get_state())  # some draw from it as they are built
        env = builders(collection)[task_name](random, renderer)
    _size_cameras(env, {side: task_kwargs[side] for side in _SIDES if side in task_kwargs})
    env._step_limit = loaders.take_time_limit(env)
    return env


def _build_manipulation(name: str, seed: Seed, renderer: str) -> composer.Environment:
    task = manipulation._registry.get_constructor(name)()
    time_limit = manipulation._TIME_LIMIT if manipulation._get_timeout() else math.inf
    return Environment(task, time_limit=time_limit, random_state=seed, renderer=renderer)


def _build_locomotion(
    example: types.FunctionType, seed: Seed, renderer: str
) -> composer.Environment:
    """Run a copy of dm_control's function that finds our `Environment`, and leave its module be."""
    names = example.__globals__ | {"composer": stand_in(renderer)}
    return types.FunctionType(example.__code__, names)(seed)


def _size_cameras(env: composer.Environment, sides: dict[str, Seed]) -> None:
    if not sides:
        return
    for each in env.task.observables.values():
        if isinstance(each, observable.MJCFCamera):
            for side, pixels in sides.items():
                setattr(each, side, checks.side(side, pixels))
    # This makes buffers of the new size. Any noise that it draws must not be the episodes'.
    env._observation_updater.reset(env._physics_proxy, np.random.RandomState(0))
