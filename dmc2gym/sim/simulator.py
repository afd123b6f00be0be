"""What the engine asks of a simulator."""

from typing import Any, NamedTuple, Protocol

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.tasks.batched import Value
from dmc2gym.tasks.sizes import Sizes


class Stop(NamedTuple):
    """Episodes that the task or the physics ended. Each field has an entry for each row stepped."""

    ended: Value
    discount: Value
    diverged: Value


class Simulator(Protocol):
    """Physics and task for `num_envs` envs. It knows nothing of frame skip or episode length."""

    num_envs: int
    info: Sizes

    def seed(self, row: int, seed: int | None) -> None:
        """Restart an env's random stream, as if its task had just been loaded with `seed`."""

    def reset(self, rows: Rows) -> None: ...

    def advance(self, controls: Array, rows: Rows) -> tuple[Value, Stop | None]:
        """Take one control step and return its rewards. Rows that diverged earn nothing."""

    def observe(self, rows: Rows) -> Array:
        """The flat observations, in float64."""

    def scene(self, row: int) -> tuple[Any, Any]:
        """An `MjModel` and `MjData` that show one env, valid until the next call."""

    def save(self) -> dict[str, Array]:
        """The simulator's part of a snapshot, in new arrays."""

    def load(self, arrays: dict[str, Array]) -> None:
        """Take up what `save` gave, here or in another simulator, or else change nothing."""

    def close(self) -> None: ...
