"""A serial simulator in each of several processes, as one simulator."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host.libraries import MjData, MjModel
from dmc2gym.options.config import Config
from dmc2gym.sim.simulator import Arrival, Repeats, Stop, shape_error
from dmc2gym.sim.workers import part
from dmc2gym.sim.workers.part import Part
from dmc2gym.sim.workers.processes import Processes
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task

Result = TypeVar("Result")


class Share(NamedTuple):
    """Those of some rows that one worker has."""

    worker: int
    places: Array  # among the rows that were asked for
    rows: Array | None  # as the worker numbers them, or None for `ALL_ROWS`


class WorkerSimulator:
    """Env `i` lives in worker `i % num_workers`, so that a pool's chunks keep all workers busy."""

    is_batched = False

    def __init__(
        self, task: Task, config: Config, sizes: Sizes, seeds: list[int | None], num_workers: int
    ) -> None:
        self.task = task
        self.sizes = sizes
        self.num_envs = len(seeds)
        self.num_threads = min(num_workers, self.num_envs)
        self._row_numbers = np.arange(self.num_envs)
        self._observations = np.zeros((self.num_envs, sizes.observation_size))
        self._infos = np.zeros((self.num_envs, sizes.info_size))
        self._models: dict[int, MjModel] = {}  # the one that was last asked for
        config = dataclasses.replace(config, variations=())  # which the parent applies
        self.processes = Processes(
            [
                partial(Part.load, task, config, sizes, seeds[each :: self.num_threads], seed)
                for each, seed in enumerate(_global_seeds(self.num_threads))
            ]
        )
        if self.processes.start_method != "fork":
            self._check_same_task(config)
        self.rebuilds_models, self.textures_may_change = self._ask(0, _traits)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"processes": self.processes.call_all(Part.pickled), "_models": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        pickles = zip(state["processes"], _global_seeds(self.num_threads), strict=True)
        self.processes = Processes([partial(Part.unpickle, *each) for each in pickles])
        self.rebuilds_models, self.textures_may_change = self._ask(0, _traits)

    def shares(self, rows: Rows) -> list[Share]:
        """Divide `rows` among the workers. No rows at all are the first worker's."""
        own_rows, workers = np.divmod(self._row_numbers[rows], self.num_threads)
        shares = []
        for worker in np.unique(workers).tolist() or [0]:
            places = np.flatnonzero(workers == worker)
            shares.append(Share(worker, places, None if rows is ALL_ROWS else own_rows[places]))
        return shares

    def seed(self, row: int, seed: int | None) -> None:
        self._forget_models()
        self._ask_of(row, partial(_seed, seed=seed))

    def reset(self, rows: Rows) -> None:
        self._forget_models()
        self._change("reset", rows, lambda places: {})

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        count = len(controls)
        steps = np.full(count, repeats)
        answers = self._change(
            "advance", rows, lambda places: {"controls": controls[places], "repeats": steps[places]}
        )
        rewards = np.zeros(count)
        stop = None
        for places, answer in answers:
            rewards[places], own_stop = cast(tuple[Array, Stop | None], answer)
            if own_stop is not None:
                stop = stop or Stop(
                    np.zeros(count, bool), np.ones(count), np.zeros(count, bool), steps
                )
                for joined, own in zip(stop, own_stop, strict=True):
                    cast(Array, joined)[places] = own
        return rewards, stop

    def observe(self, rows: Rows) -> Array:
        return self._observations[rows]

    def read(self, key: str, rows: Rows) -> Array:
        if key == "infos":
            return self._infos[rows].copy()
        shares = self.shares(rows)
        pieces = cast(list[Array], self._forward("read", shares, key=key))
        if len({piece.shape[1:] for piece in pieces}) > 1:
            raise shape_error(key.rpartition("/")[2])
        return np.concatenate(pieces)[_order(shares)]

    def write(
        self,
        values: Mapping[str, Array],
        rows: Rows,
        arrival: Arrival | None,
        set_const: bool = False,
    ) -> None:
        def arguments(places: Array) -> dict[str, object]:
            return {"values": _take(values, places), "arrival": arrival, "set_const": set_const}

        self._change("write", rows, arguments)

    def read_own(self, rows: Rows) -> list[dict[str, Array]]:
        shares = self.shares(rows)
        pieces = cast(list[list[dict[str, Array]]], self._forward("read_own", shares))
        by_worker = [each for piece in pieces for each in piece]
        return [by_worker[index] for index in _order(shares).tolist()]

    def model_of(self, row: int) -> MjModel:
        """A copy. A model is dear to send, and only a rebuilt one has other names and sizes."""
        row = row if self.rebuilds_models else 0
        if row not in self._models:
            self._models = {row: self._ask_of(row, _model)}
        return self._models[row]

    def scene(self, row: int) -> tuple[MjModel, MjData]:
        """Copies. Frames don't come this way: each worker draws its own envs."""
        return self._ask_of(row, _scene)

    def batch_to_draw(self) -> None:
        return None

    def save(self) -> dict[str, Array]:
        names = [name for own in self.processes.call_all(_fields_to_save) for name in own]
        pieces = self.processes.call_all(partial(_save, field_names=list(dict.fromkeys(names))))
        count = self.num_threads
        return snapshot.join_rows(
            [snapshot.take_row(pieces[row % count], row // count) for row in range(self.num_envs)]
        )

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        name = "prepare_to_load"
        self.processes.call(
            {
                worker: methodcaller("prepare", name, arrays=_take(arrays, places))
                for worker, places, _ in self.shares(ALL_ROWS)
            }
        )
        return partial(self._carry_out, name)

    def prepare_to_undo(self) -> Callable[[], None]:
        self.processes.call_all(methodcaller("prepare", "prepare_to_undo"))
        return partial(self._carry_out, "prepare_to_undo")

    def interrupt(self) -> None:
        self.processes.close()

    def close(self) -> None:
        self.processes.close()
        self._models = {}

    def _ask(self, worker: int, function: Callable[[Part], Result]) -> Result:
        return self.processes.call({worker: function})[0]

    def _ask_of(self, row: int, function: Callable[..., Result]) -> Result:
        """Ask the worker that has this env. `function` takes its part, and the `row` there."""
        own_row, worker = divmod(int(row), self.num_threads)
        return self._ask(worker, partial(function, row=own_row))

    def _forward(self, method: str, shares: list[Share], **arguments: object) -> list[object]:
        return self.processes.call(
            {
                each.worker: methodcaller("forward", method, each.rows, **arguments)
                for each in shares
            }
        )

    def _change(
        self, method: str, rows: Rows, arguments_for: Callable[[Array], Mapping[str, object]]
    ) -> list[tuple[Array, object]]:
        """Call a method that changes the observations. Return each worker's places and answer."""
        shares = self.shares(rows)
        replies = self.processes.call(
            {
                worker: methodcaller("change", method, own_rows, **arguments_for(places))
                for worker, places, own_rows in shares
            }
        )
        numbers = self._row_numbers[rows]
        answers = []
        for share, (answer, seen) in zip(shares, replies, strict=True):
            self._keep(numbers[share.places], seen)
            answers.append((share.places, answer))
        return answers

    def _carry_out(self, name: str) -> None:
        self._forget_models()
        for worker, own in enumerate(self.processes.call_all(methodcaller("carry_out", name))):
            self._keep(slice(worker, None, self.num_threads), own)

    def _keep(self, rows: Rows, seen: part.Seen) -> None:
        self._observations[rows], self._infos[rows] = seen

    def _forget_models(self) -> None:
        if self.rebuilds_models:
            self._models = {}

    def _check_same_task(self, config: Config) -> None:
        """Only a forked worker has seen the edits that the parent has made to modules."""
        if self._ask(0, Part.trial) != part.trial(self.task, config, self.sizes):
            self.close()
            raise RuntimeError(
                f"{self.task.name} plays otherwise in a worker than here. A worker started by "
                f"{self.processes.start_method!r} imports all modules afresh, without this "
                "process's edits to them. Make the edits as a module is imported, or in the task's "
                "load function, or leave out num_workers."
            )


def _global_seeds(count: int) -> list[Array]:
    """For each worker's `np.random`, or forks would all draw alike. It spares the parent's."""
    _, key, position, *_ = cast(tuple[str, Array, int], np.random.get_state())
    return [np.array([*key, position, worker], np.uint32) for worker in range(count)]


def _order(shares: list[Share]) -> Array:
    """What puts the workers' rows, one worker's after another's, as they were asked for."""
    return np.argsort(np.concatenate([share.places for share in shares]))


def _take(arrays: Mapping[str, Array], places: Array) -> dict[str, Array]:
    return {key: array[places] for key, array in arrays.items()}


def _traits(own: Part) -> tuple[bool, bool]:
    return own.simulator.rebuilds_models, own.simulator.textures_may_change


def _seed(own: Part, row: int, seed: int | None) -> None:
    own.simulator.seed(row, seed)


def _model(own: Part, row: int) -> MjModel:
    return own.simulator.model_of(row)


def _scene(own: Part, row: int) -> tuple[MjModel, MjData]:
    return own.simulator.scene(row)


def _fields_to_save(own: Part) -> list[str]:
    return own.simulator.fields_to_save()


def _save(own: Part, field_names: list[str]) -> dict[str, Array]:
    return own.simulator.save(field_names)
