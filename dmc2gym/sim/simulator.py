"""What the engine asks of a simulator."""

import enum
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task

if TYPE_CHECKING:
    from dmc2gym.host.libraries import MjData, MjModel

Repeats: TypeAlias = int | Array  # control steps to take: for all rows, or for each


class Stop(NamedTuple):
    """Episodes that the task or the physics ended.

    Each field has an entry for each row that was stepped, or one value for all of them.
    """

    ended: Array | bool
    discount: Array | float
    diverged: Array | bool
    steps: Array | int = 1  # the control steps that were taken


DIVERGED = Stop(ended=True, discount=1.0, diverged=True)
TERMINATED = Stop(ended=True, discount=0.0, diverged=False)


class Arrival(enum.IntEnum):
    """What is computed after a write. They differ in what the force sensors then read."""

    AS_BY_A_STEP = 0  # what they read before
    AS_BY_FORWARD = 1  # the present forces, as after `physics.forward()`
    AS_BY_A_RESET = 2  # those with the actuators off, as in dm_control's first observation


class Painter(Protocol):
    """The addresses by which the native engine has a renderer draw an env."""

    @property
    def function(self) -> int: ...

    @property
    def state(self) -> int: ...


class DrawableBatch(Protocol):
    """Envs that can be drawn on the native engine's threads."""

    num_threads: int

    def draw(self, envs: Array, painter: Painter, frames: Array, slots: Array) -> list[int]:
        """Draw `envs[i]` into `frames[slots[i]]`. Return each `i` that Python has to look into."""


class Mover(Protocol):
    """A simulator, or something that stands before one."""

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        """Hold `controls` for `repeats` control steps, or until an env stops. Sum the rewards.

        A control step that diverges earns nothing.
        """


class Simulator(Mover, Protocol):
    """Physics and task for `num_envs` envs. It knows nothing of episode length.

    `read` and `write` are the one way to an env's numbers. They go by these keys:

    | key | |
    |---|---|
    | "state" | `physics.get_state()`: `qpos`, `qvel` and `act` |
    | "model/body_mass", "model/opt.gravity" | A field of the model |
    | "data/xpos" | A field of `MjData`. Only those of MuJoCo's state can be written |
    | "task/goal" | A number or an array that the task keeps |
    | "reward" | Of a control step that has led to the present state. It can only be read |
    | "infos" | A form's, as doubles that `Sizes.split_infos` takes apart. Likewise |
    """

    num_envs: int
    task: Task
    sizes: Sizes
    textures_may_change: bool  # whether the user's code can write to them

    @property
    def rebuilds_models(self) -> bool:
        """Whether a reset may compile a new model, as Composer's does."""

    def seed(self, row: int, seed: int | None) -> None:
        """Restart an env's random stream, as if its task had just been loaded with `seed`."""

    def reset(self, rows: Rows) -> None:
        """Start an episode in each of `rows`."""

    def observe(self, rows: Rows) -> Array:
        """The flat observations, of shape `(len(rows), observation_size)`, until the next call."""

    def read(self, key: str, rows: Rows) -> Array:
        """A copy, with a row for each env."""

    def write(
        self,
        values: Mapping[str, Array],
        rows: Rows,
        arrival: Arrival | None,
        set_const: bool = False,
    ) -> None:
        """Give each env its row of each array.

        Args:
            values: By key.
            rows: The envs.
            arrival: How their observations follow. None is for looks, or for envs about to reset.
            set_const: Whether MuJoCo derives its constants from the model again.
        """

    def model_of(self, row: int) -> "MjModel":
        """Good for the names and sizes of one env, and for nothing else."""

    def scene(self, row: int) -> "tuple[MjModel, MjData]":
        """A model and data that show one env, until the next call."""

    def batch_to_draw(self) -> DrawableBatch | None:
        """None if each env has to be drawn from its `scene`."""

    def save(self) -> dict[str, Array]:
        """The simulator's part of a snapshot, in new arrays."""

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        """Check what `save` gave, here or in another simulator. Return what takes it up."""

    def close(self) -> None:
        """Free what the user can't be holding."""


class VectorSimulator(Simulator, Protocol):
    """What a vector env and a pool ask besides."""

    is_batched: bool
    num_threads: int

    def read_own(self, rows: Rows) -> list[dict[str, Array]]:
        """What resets and writes have given each env in its model and its task, by key.

        "const/body_mass" is that field as it was when MuJoCo last derived its constants.
        """

    def prepare_to_undo(self) -> Callable[[], None]:
        """Return what takes back the next `write`, however far that has got."""

    def interrupt(self) -> None:
        """From another thread, make the work in hand and all later work fail soon."""


def repeat(
    take_control_step: Callable[[], tuple[float, Stop | None]], repeats: int
) -> tuple[float, Stop | None]:
    """`Simulator.advance` for one env that is stepped from Python."""
    total = 0.0
    for steps in range(1, repeats + 1):
        reward, stop = take_control_step()
        total += reward
        if stop is not None and (stop.ended or steps == repeats):
            return total, stop._replace(steps=steps)
    return total, None


def repeat_in_batch(
    take_control_step: Callable[[Array, int], tuple[Array, Array]], repeats: Array
) -> tuple[Array, Array]:
    """The same for several envs at once. Return their summed rewards, and the steps that they took.

    Args:
        take_control_step: Gets the places in `repeats` of the envs that go on, and the step's
            number from 1. It returns their rewards, and whether each has ended.
        repeats: For each env.
    """
    rewards = np.zeros(len(repeats))
    steps = np.zeros(len(repeats), np.int64)
    going = np.arange(len(repeats))
    number = 0
    while len(going):
        number += 1
        earned, has_ended = take_control_step(going, number)
        rewards[going] += earned
        steps[going] = number
        going = going[~has_ended & (number < repeats[going])]
    return rewards, steps


def stack(name: str, values: list[Array]) -> Array:
    """One array from those of some envs."""
    if len({each.shape for each in values}) > 1:
        raise shape_error(name)
    return np.array(values)


def shape_error(name: str) -> ValueError:
    return ValueError(
        f"{name} has another shape in each of these envs, so one array can't hold it for them all. "
        "Leave it out, or use single envs."
    )
