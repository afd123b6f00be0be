"""The native engine. It trusts the addresses that it is given, and keeps none of them alive."""

from collections.abc import Callable, Sequence

from dmc2gym.common.arrays import Array

OPERATIONS: list[str]
RUN_ON_THREADS: int  # the address of that function, by which the renderer shares our threads
XLA_VERSION: int  # the major one of the interface that the handler is written for
XLA_HANDLER: object  # a capsule

def watch_ctrl_c() -> None:
    """Count each Ctrl-C on its way to Python's handler, until that is set anew."""

def largest_magnitude(values: Array, /) -> float: ...
def end_threads() -> None:
    """Those of the whole process. Any batch that steps later starts new ones."""

def pass_times() -> tuple[float, float]:
    """Seconds so far that passes over envs have lasted, and that threads have worked in them."""

def join(ring: tuple[object, ...], envs: Array, joined: Array, threads: int, /) -> None:
    """Join the stacks of frames of `envs` into `joined`."""

class Mujoco:
    def __init__(
        self,
        address_of: Callable[[str], int],
        layout: dict[str, int],
        callbacks: list[int],
        get_mjcb_time: Callable[[], object],
        /,
    ) -> None: ...
    def has_callbacks(self) -> bool: ...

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

class Task:
    """See `native_task.make_task`."""

    def __init__(self, mujoco: Mujoco, parts: tuple[object, ...], rows: object, /) -> None: ...
    def step_live(self, repeats: int, /) -> int:
        """Take an agent step of a live env. Return one of the numbers in `outcomes.py`."""
    @staticmethod
    def latest_error() -> str:
        """MuJoCo's message, after such a step has failed on this thread."""

class Passes:
    """Runs a method of `native/task.h` on some envs, with up to `threads` threads."""

    def __init__(self, task: Task, threads: int, /) -> None: ...
    def advance(self, envs: Array, repeats: Array, starts: bool, /) -> bool: ...
    def arrive(self, envs: Array, how: int, /) -> None: ...
    def begin_episodes(self, envs: Array, /) -> None: ...
    def inspect(self, envs: Array, only_poses: bool, copies: Sequence[object], /) -> None: ...
    def draw(self, envs: Array, painter: object, frames: Array, /) -> list[int]: ...

class Episodes:
    """See `engine/native_step.py`. Both methods return the bits of `engine/step_status.py`."""

    def __init__(self, parts: tuple[object, ...], /) -> None: ...
    def step(
        self,
        actions: object,
        are_controls: bool,
        envs: Array | None,
        autoreset: int,
        buffers: list[Array],
        draw_early: Callable[[list[int]], object] | None,
        /,
    ) -> int: ...
    def resume(self) -> int: ...

class NewResults:
    """`Episodes.step` of all envs, into new arrays of `layout`."""

    def __init__(self, episodes: Episodes, layout: Sequence[object], is_plain: bool, /) -> None:
        """`is_plain` says that one array is all of the observations, and no task has infos."""
    def step(
        self,
        actions: object,
        are_controls: bool,
        autoreset: int,
        unusual: int,
        final_buffers: list[Array],
        draw_early: Callable[[list[int]], object] | None,
        /,
    ) -> tuple[Array, Array, Array, Array, dict[str, Array]] | tuple[int, list[Array]]:
        """Gymnasium's results, if plain and with no `unusual` bit; else the status and buffers."""

class Namespaces:
    def __init__(self, owners: Sequence[object], seen: Sequence[dict[str, object]], /) -> None: ...
    def changed(self) -> bool:
        """Whether any class or module holds other objects than its entry of `seen`."""

class Disturbances:
    """Works on the arrays of the class of that name in `engine/disturbing/`, an env at a time."""

    def __init__(self, disturbances: object, /) -> None: ...
    def act(self, env: int, /) -> list[tuple[int, int, Sequence[float]]]:
        """From `commands` to `applied`. Return the control step's pushes."""
    def record(self, env: int, state: Array, /) -> None: ...
    def observe(self, env: int, /) -> None:
        """Into `observed`."""

class Relay:
    """See `integrations/jax/relay.py`. It is a reentrant lock, and taking that disarms it."""

    def __init__(self, python: object, handle: Array, /) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...
    def take_ctrl_c(self) -> bool: ...
    def arm(
        self, episodes: Episodes, autoreset: int, buffers: list[Array], sources: list[Array], /
    ) -> None: ...
    def close(self, number: int, /) -> None: ...

class Bell:
    def ring(self) -> None: ...
    def wait(self) -> None: ...

class Line:
    """See `engine/worker.py`."""

    num_sent: int
    num_done: int
    chunk_end: int
    work_arrived: Bell
    work_finished: Bell
    def recall(self) -> None: ...
    def serve(
        self, episodes: Episodes, ring: Array, controls: Array, chunk_size: int, autoreset: int, /
    ) -> int: ...
