from collections.abc import Callable, Sequence

from dmc2gym.common.arrays import Array

OPERATIONS: list[str]

def largest_magnitude(values: Array, /) -> float: ...

class Mujoco:
    def __init__(
        self,
        address_of: Callable[[str], int],
        callbacks: list[int],
        get_mjcb_time: Callable[[], object],
        /,
    ) -> None: ...

class Program:
    def __init__(
        self,
        instructions: Sequence[tuple[int, int, int, int]],
        constants: list[float],
        loops: list[tuple[int, int, int]],
        outputs: list[int],
        /,
    ) -> None: ...
    def run(self, qpos: int, arrays: list[int], /) -> list[float]: ...

class DataLayout:
    def __init__(
        self,
        qpos_pointer: int,
        warning_counts: int,
        warning_stride: int,
        num_warnings: int,
        sensors: int,
        num_sensors: int,
        time: int,
        /,
    ) -> None: ...

class Stepper:
    def __init__(
        self,
        mujoco: Mujoco,
        layout: DataLayout,
        reward: Program,
        observation: Program,
        refresh: int,
        senses_forces: bool,
        /,
    ) -> None: ...
    def bind(self, arrays: list[tuple[int, int]], rows: dict[str, int], /) -> None: ...
    def interrupt(self) -> None: ...
    def step_batch(
        self, batch: int, envs: int, count: int, repeats: int, substeps: int, can_split: bool, /
    ) -> int: ...
    def settle_batch(self, batch: int, envs: int, count: int, substeps: int, /) -> bool: ...
    def step_live(
        self, guard: int, model: int, data: int, repeats: int, substeps: int, can_split: bool, /
    ) -> int: ...
