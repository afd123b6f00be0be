"""What the engine asks of a simulator."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task


class Stop(NamedTuple):
    """Episodes that the task or the physics ended.

    Each field has an entry for each row that was stepped, or one value for all of them.
    """

    ended: Array | bool
    discount: Array | float
    diverged: Array | bool


DIVERGED = Stop(ended=True, discount=1.0, diverged=True)
TERMINATED = Stop(ended=True, discount=0.0, diverged=False)


class Simulator(Protocol):
    """Physics and task for `num_envs` envs. It knows nothing of frame skip or episode length."""

    num_envs: int
    task: Task
    sizes: Sizes
    textures_may_change: bool  # whether the user's code can write to them

    def seed(self, row: int, seed: int | None) -> None:
        """Restart an env's random stream, as if its task had just been loaded with `seed`."""

    def reset(self, rows: Rows) -> None:
        """Start an episode in each of `rows`."""

    def advance(self, controls: Array, rows: Rows) -> tuple[Array, Stop | None]:
        """Take one control step and return its rewards. Rows that diverged earn nothing."""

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

    def interrupt(self) -> None:
        """From another thread, make the work in hand and all later work fail soon."""
