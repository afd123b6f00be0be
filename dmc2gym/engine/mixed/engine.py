"""The engine of a batch that runs several tasks."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym import mixed_snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.common.gymnasium_vector import AutoresetMode
from dmc2gym.engine.batch import BatchEngine, check_num_threads
from dmc2gym.engine.clock import EpisodeClock
from dmc2gym.engine.memory import check_memory
from dmc2gym.engine.mixed import views
from dmc2gym.engine.mixed.native_tasks import NativeTasks
from dmc2gym.engine.mixed.rows import TaskRows
from dmc2gym.engine.step_status import Autoreset
from dmc2gym.engine.thread_guard import ThreadGuard
from dmc2gym.options import mix
from dmc2gym.options.config import Config
from dmc2gym.options.mix import MixedConfig

if TYPE_CHECKING:
    from dmc2gym.engine.native_step import NativeStep


def make_engine(
    config: Config,
    num_envs: int | None,
    num_threads: int | None,
    autoreset_mode: AutoresetMode,
    num_workers: int | None,
) -> BatchEngine:
    """The engine of a vector env or a pool, for one task or for several."""
    num_envs = mix.check_num_envs(config, num_envs)
    if isinstance(config, MixedConfig):
        return MixedEngine(config, num_envs, num_threads, autoreset_mode, num_workers)
    return BatchEngine(config, num_envs, num_threads, autoreset_mode, num_workers)


class _Part(BatchEngine):
    """One task's envs. The whole batch takes their native steps, and reports for them."""

    def native_step(self, count: int) -> None:
        return None

    def _report_divergence(self, diverged: list[int]) -> None:
        pass


class _Simulators:
    """What an env asks of all the tasks' simulators at once."""

    def __init__(self, parts: Sequence[BatchEngine], num_threads: int) -> None:
        self.is_batched = all(part.simulator.is_batched for part in parts)
        self.num_threads = num_threads
        self._parts = parts

    def interrupt(self) -> None:
        for part in self._parts:
            part.simulator.interrupt()


class MixedEngine(BatchEngine):
    """Env `i` runs task `i % len(parts)`.

    Each task's envs are a whole `BatchEngine`, so every option means what it does for one task.
    Their clocks look into this one's. The native engine steps all of them that it can in one call,
    and Python then steps the others.
    """

    def __init__(
        self,
        config: MixedConfig,
        num_envs: int,
        num_threads: int | None,
        autoreset_mode: AutoresetMode,
        num_workers: int | None,
    ) -> None:
        num_threads = min(check_num_threads(num_threads), num_envs)
        check_memory(config, config.parts[0].sizes(), num_envs)
        parts: list[BatchEngine] = []
        with contextlib.ExitStack() as if_one_fails:
            for task_id, own_config in enumerate(config.parts):
                rows = range(task_id, num_envs, len(config.parts))
                with mix.naming_the_task(own_config.name):
                    part = _Part(own_config, len(rows), num_threads, autoreset_mode, num_workers)
                if_one_fails.callback(part.close)
                parts.append(part)
                if config.seed is not None:
                    for env, row in enumerate(rows):
                        part.seed(env, config.seed + row)
            self._join(config, parts, num_threads)
            if_one_fails.pop_all()

    def _join(self, config: MixedConfig, parts: list[BatchEngine], num_threads: int) -> None:
        self._parts = parts
        self.config = config
        self.num_envs = sum(part.num_envs for part in parts)
        self.task_rows = TaskRows(len(parts), self.num_envs)
        self.sizes = views.padded_sizes(parts)
        self.clock = EpisodeClock(self.num_envs, None)
        for part, rows in self.parts:
            part.clock.move_into(self.clock, rows)

        # Each of these has only what makes sense for several tasks.
        self.simulator = cast(Any, _Simulators(parts, num_threads))
        self.actions = cast(Any, views.MixedActions(parts, self.task_rows))
        self.observations = cast(Any, views.MixedObservations(parts, self.task_rows))
        self.cameras = cast(Any, views.MixedCameras(parts, self.task_rows))

        self.listeners = []
        self.guard = ThreadGuard()
        self.closed = False
        self.autoreset_mode = parts[0].autoreset_mode
        self.num_workers = next((part.num_workers for part in parts if part.num_workers), None)
        self.num_writes = 0
        self._row_numbers = np.arange(self.num_envs)
        self._autoreset = Autoreset[self.autoreset_mode.name]
        self._native_tasks = NativeTasks(self)

    def __getstate__(self) -> dict[str, Any]:
        self.check_open()
        arguments = (self.config, self._parts, self.simulator.num_threads)
        return {"arguments": arguments, "listeners": self.listeners}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._join(*state["arguments"])
        self.listeners = state["listeners"]

    @property
    def parts(self) -> list[tuple[BatchEngine, slice]]:
        return list(zip(self._parts, self.task_rows.of_task, strict=True))

    def part_of(self, row: int) -> BatchEngine:
        return self._parts[row % len(self._parts)]

    @property
    def max_episode_steps(self) -> int | None:
        """The longest."""
        lengths = [part.max_episode_steps for part in self._parts]
        return None if None in lengths else max(filter(None, lengths))

    @property
    def frames_per_second(self) -> float:
        """The first task's."""
        return self._parts[0].frames_per_second

    def seed(self, row: int, seed: int | None) -> None:
        self.part_of(row).seed(row // len(self._parts), seed)

    def reset(self, rows: Rows, seeds: Sequence[int | None] | None = None) -> None:
        self.check_open()
        with self._all_or_abort(rows):
            for task_id, _, envs in self.task_rows.split(rows):
                own_seeds = None if seeds is None else seeds[self.task_rows.of_task[task_id]]
                self._parts[task_id].reset(envs, own_seeds)
        for listener in self.listeners:
            listener.on_reset(self._row_numbers[rows].tolist())

    def to_controls(self, actions: ArrayLike, envs: Array) -> Array:
        return cast(views.MixedActions, self.actions).to_controls(actions, envs.shape, envs)

    def native_step(self, count: int) -> "NativeStep | None":
        return self._native_tasks.for_all(count)

    def runs_without_python(self) -> bool:
        return not self.listeners and all(part.runs_without_python() for part in self._parts)

    def needs_looking_into(self) -> bool:
        return bool(self.listeners) or self._native_tasks.definitions.changed()

    def advance(self, controls: Array, rows: Rows) -> None:
        self.check_running(rows)
        with self._all_or_abort(rows):
            is_done = self._native_tasks.advance(controls, self._row_numbers[rows])
            for task_id, places, envs in () if all(is_done) else self.task_rows.split(rows):
                if not is_done[task_id]:
                    part = self._parts[task_id]
                    part.advance(controls[places, : part.actions.size], envs)
        any_diverged = bool(self.clock.diverged[rows].any())
        if self.listeners or any_diverged:
            self._announce_step(rows, any_diverged)

    def task_infos(self, rows: Rows) -> dict[str, Array]:
        """Padded with zeros, which also stand for those that an env's task lacks."""
        if not self.sizes.infos:
            return {}
        of_tasks = [part.task_infos(ALL_ROWS) for part in self._parts]
        return {
            name: self.task_rows.join(name, [infos.get(name) for infos in of_tasks])[rows]
            for name in self.sizes.infos
        }

    def has_info(self, name: str) -> Array:
        return np.array([name in part.sizes.infos for part in self._parts])[self.task_rows.task_ids]

    def variation_values(self) -> dict[str, Array]:
        self.check_started(ALL_ROWS)
        of_tasks = [part.variation_values() for part in self._parts]
        names = dict.fromkeys(name for values in of_tasks for name in values)
        join = self.task_rows.join
        return {name: join(name, [values.get(name) for values in of_tasks]) for name in names}

    def save(self) -> dict[str, Array]:
        self.check_open()
        return mixed_snapshot.join(
            [(part.config.name, rows, part.save()) for part, rows in self.parts]
        )

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        loads = [
            part.prepare_to_load(mixed_snapshot.of_task(arrays, rows, part.config.name))
            for part, rows in self.parts
        ]

        def take_up() -> None:
            for load in loads:
                load()

        return take_up

    def close(self) -> None:
        self.clock.close()
        self.closed = True
        with contextlib.ExitStack() as even_if_one_fails:  # runs these from the last to the first
            even_if_one_fails.callback(self._native_tasks.close)
            for part in self._parts:
                even_if_one_fails.callback(part.close)
            for listener in self.listeners:
                even_if_one_fails.callback(listener.close)

    @contextlib.contextmanager
    def _all_or_abort(self, rows: Rows) -> Iterator[None]:
        """If only some tasks have moved, no result of theirs has reached the caller."""
        try:
            yield
        except BaseException:
            self.clock.abort(rows)
            raise
