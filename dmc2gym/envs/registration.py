"""Registering tasks: ours with Gymnasium, and a user's with both that and the package."""

import threading

import gymnasium

from dmc2gym.common import checks
from dmc2gym.engine.spec import ENTRY_POINT, VECTOR_ENTRY_POINT, env_id
from dmc2gym.tasks import registry
from dmc2gym.tasks.batched import BatchedTask
from dmc2gym.tasks.loaders import Loader
from dmc2gym.tasks.task import Task
from dmc2gym.tasks.written.definition import defines

_lock = threading.Lock()


def register_task(
    domain_name: str,
    task_name: str,
    loader: Loader | None = None,
    *,
    base: str | Loader | None = None,
    batched: type[BatchedTask] | None = None,
    replace: bool = False,
) -> None:
    """Give a task of your own a name, which then works wherever a stock name does.

    Give either `base` and `batched`, or a `loader`. The task is loaded to be checked and measured.
    Its own time limit becomes the default of `episode_length`. Its Gymnasium id is
    `dmc2gym/<domain_name>-<task_name>-v0`.

    Args:
        domain_name: A stock domain such as "walker", or a new one. Letters, digits and underscores.
        task_name: Likewise.
        loader: A function written as dm_control writes its tasks. It takes `random`, has defaults
            for all else, and returns a `dm_control.rl.control.Environment`. It is given the
            `task_kwargs`, and the `environment_kwargs` if there are any.
        base: A task's name, or a function like `loader`. It gives the model, the timing, the reset
            and whatever `batched` doesn't override.
        batched: A subclass of `dmc2gym.batched.BatchedTask`. With `base` it defines the task. With
            `loader` it repeats the task's observation and reward, so that they run at the stock
            tasks' speed; a stock task class needs none.
        replace: Whether to replace a task that you registered under this name. Envs that exist keep
            the old one. A shipped task is never replaced.

    Raises:
        ValueError: The name is taken or malformed, the loader fails, or `batched` gives the wrong
            shapes. Nothing is registered then.
        TypeError: The loader returns no environment, or `batched` lacks a method.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.batched import BatchedTask, tolerance


        class Kneel(BatchedTask):
            def reward(self, fields):
                return tolerance(fields.named.data.xpos["torso", "z"], (0.7, 0.9), margin=0.4)


        dmc2gym.register_task("walker", "kneel", base="walker-stand", batched=Kneel)
        assert dmc2gym.make_vec("walker-kneel", num_envs=4).is_batched
        ```
    """
    replace = checks.flag("replace", replace)
    pair = registry.check_free(domain_name, task_name, replace)
    if batched is not None and not (isinstance(batched, type) and issubclass(batched, BatchedTask)):
        raise TypeError(
            f"batched must be a subclass of dmc2gym.batched.BatchedTask, got {batched!r}. Give the "
            "class itself, not an instance."
        )
    if (loader is None) == (base is None):
        raise TypeError("Give either a loader, or base and batched.")
    from dmc2gym.sim.forms import admission  # on use, since it loads MuJoCo

    if loader is not None:
        _check_loader(loader, batched)
        task = admission.admit(pair, loader, batched)
    elif batched is None:
        raise TypeError("base needs batched, the form that says how this task differs from it.")
    else:
        task = admission.admit_over(pair, _find_base(base), batched)
    with _lock:
        registry.check_free(*pair, replace)  # the loader, or another thread, may have taken it
        gymnasium.registry.pop(env_id(*pair), None)
        _register_id(*registry.add(task))


def register_all() -> None:
    for domain_name, task_name in registry.shipped_pairs():
        if env_id(domain_name, task_name) not in gymnasium.registry:
            _register_id(domain_name, task_name)


def _check_loader(loader: object, batched: type[BatchedTask] | None) -> None:
    if not callable(loader):
        raise TypeError(f"loader must be a function that builds the environment, got {loader!r}.")
    for method in ("reset", "update", "info"):
        if batched is not None and defines(batched, method):
            raise TypeError(
                f"{batched.__name__} has {method}, which only a task with a base runs. Give the "
                "loader as base=."
            )


def _find_base(base: object) -> Task | Loader:
    if isinstance(base, str):
        return registry.find(*registry.resolve(base, None))
    if not callable(base):
        raise TypeError(f"base must be a name such as 'walker-walk', or a loader, got {base!r}.")
    return base


def _register_id(domain_name: str, task_name: str) -> None:
    # The env keeps its own time limit and order of calls, so it needs no wrapper for them.
    gymnasium.register(
        env_id(domain_name, task_name),
        entry_point=ENTRY_POINT,
        vector_entry_point=VECTOR_ENTRY_POINT,
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"domain_name": domain_name, "task_name": task_name},
    )
