"""A worker's part of a batch, and the calls on it that are more than one method's."""

import pickle
from collections.abc import Callable
from typing import NamedTuple, cast

import cloudpickle
import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.options.config import Config
from dmc2gym.sim.forms import probing
from dmc2gym.sim.live import serial_model
from dmc2gym.sim.live.serial import SerialSimulator
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task

_TRIAL_STEPS = 10


class Seen(NamedTuple):
    """What the parent keeps of each env, so that a pool can hand it out while others step."""

    observations: Array
    infos: Array


class Part:
    """What a worker keeps.

    Attributes:
        simulator: Has the worker's envs.
        kept: What can't go to the parent, by name: a renderer, or a step that is yet to be taken.
    """

    def __init__(self, simulator: SerialSimulator) -> None:
        self.simulator = simulator
        self.kept: dict[str, object] = {}

    @classmethod
    def load(
        cls, task: Task, config: Config, sizes: Sizes, seeds: list[int | None], global_seed: Array
    ) -> "Part":
        np.random.seed(global_seed)
        shared = serial_model.try_sharing(task, config)
        return cls(SerialSimulator(task, config, sizes, seeds, shared))

    @classmethod
    def unpickle(cls, pickled: bytes, global_seed: Array) -> "Part":
        np.random.seed(global_seed)
        return cls(pickle.loads(pickled))

    def pickled(self) -> bytes:
        return cloudpickle.dumps(self.simulator)

    def forward(self, method: str, rows: Array | None, **arguments: object) -> object:
        """Call a method of the simulator. None stands for `ALL_ROWS`, which a pickle would copy."""
        return getattr(self.simulator, method)(rows=_as_rows(rows), **arguments)

    def change(self, method: str, rows: Array | None, **arguments: object) -> tuple[object, Seen]:
        """`forward`, with the observations that follow, which spares the parent a second call."""
        return self.forward(method, rows, **arguments), self._seen(_as_rows(rows))

    def prepare(self, name: str, **arguments: object) -> None:
        self.kept[name] = getattr(self.simulator, name)(**arguments)

    def carry_out(self, name: str) -> Seen:
        """Take the step that `prepare` has kept. Return all observations."""
        cast(Callable[[], None], self.kept[name])()
        return self._seen(ALL_ROWS)

    def trial(self) -> bytes:
        return trial(self.simulator.task, self.simulator.config, self.simulator.sizes)

    def _seen(self, rows: Rows) -> Seen:
        return Seen(self.simulator.observe(rows), self.simulator.read("infos", rows))


def trial(task: Task, config: Config, sizes: Sizes) -> bytes:
    """The start of one episode, by which two processes can tell whether they have the same task."""
    with probing.sparing_global_generator():
        np.random.seed(0)
        simulator = SerialSimulator(task, config, sizes, [0], shared=None)
        simulator.reset(ALL_ROWS)
        seen = [simulator.observe(ALL_ROWS).copy()]
        for step in range(_TRIAL_STEPS):
            controls = np.sin(step + np.arange(len(sizes.action_low)))[None]
            rewards, stop = simulator.advance(controls, ALL_ROWS, 1)
            seen += [rewards, simulator.observe(ALL_ROWS).copy()]
            if stop is not None:
                break
    return b"".join(each.tobytes() for each in seen)


def _as_rows(rows: Array | None) -> Rows:
    return ALL_ROWS if rows is None else rows
