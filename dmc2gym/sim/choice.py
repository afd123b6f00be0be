"""Choosing the simulator of a vector env or a pool."""

from collections.abc import Callable

from dmc2gym.common import checks
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.batch.simulator import BatchSimulator
from dmc2gym.sim.forms import fast_path, probing
from dmc2gym.sim.forms.fast_path import Refusal
from dmc2gym.sim.live import serial_model
from dmc2gym.sim.live.serial import SerialSimulator
from dmc2gym.sim.simulator import VectorSimulator
from dmc2gym.sim.workers.simulator import WorkerSimulator
from dmc2gym.tasks.sizes import Sizes


def make_vector_simulator(
    config: Config,
    num_envs: int,
    num_threads: int,
    check_memory: Callable[[Sizes, int], None],
    num_workers: int | None = None,
) -> VectorSimulator:
    """The batch where it is exact, and else workers or, with a warning, the serial simulator.

    `check_memory` gets the task's sizes and the bytes of one env, before any env is allocated.
    """
    seeds = checks.row_seeds(config.seed, num_envs)
    task = probing.task_of(config)
    env = loading.load(task, config, config.seed)
    sizes = Sizes.measure(env)

    form = fast_path.batched_form(task, env)
    if not isinstance(form, Refusal):
        if not task.loads_alike:
            form = Refusal("it is loaded differently for each env")
        else:
            check_memory(sizes, BatchSimulator.bytes_per_env(env, form))
            return BatchSimulator(task, env, form, seeds, num_threads)

    shared = serial_model.try_sharing(task, config)
    check_memory(sizes, SerialSimulator.bytes_per_env(task, env, shared))
    if num_workers is not None:
        return WorkerSimulator(task, config, sizes, seeds, num_workers)
    form.warn(task, "To use more cores, give num_workers to make_vec or make_pool.")
    return SerialSimulator(task, config, sizes, seeds, shared)
