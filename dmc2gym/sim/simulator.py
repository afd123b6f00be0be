"""What the engine asks of a simulator."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host.libraries import DmControlTask, MjData, MjModel, mujoco
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task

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


class Simulator(Protocol):
    """Physics and task for `num_envs` envs. It knows nothing of episode length."""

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

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        """Hold `controls` for `repeats` control steps, or until an env stops. Sum the rewards.

        A control step that diverges earns nothing.
        """

    def observe(self, rows: Rows) -> Array:
        """The flat observations, of shape `(len(rows), observation_size)`, until the next call."""

    def scene(self, row: int) -> tuple[MjModel, MjData]:
        """A model and data that show one env, until the next call."""

    def batch_to_draw(self) -> mujoco.batch.Batch | None:
        """MuJoCo's batch, if its models and states show each env as `scene` does."""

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

    @property
    def model(self) -> MjModel:
        """Of some env; good for names and shapes only."""

    def set_model_fields(self, fields: dict[str, Array], set_const: bool) -> None:
        """Give each env its row of each array, and then run `mj_setConst` if asked to."""

    def prepare_to_undo_fields(self, saved_clock: dict[str, Array]) -> Callable[[], None]:
        """Return what takes back the next `set_model_fields`, however far that has got."""

    def task_objects(self) -> list[DmControlTask]:
        """Each env's own dm_control task, or none if the envs share one."""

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
