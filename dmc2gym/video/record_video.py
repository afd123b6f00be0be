"""`RecordVideo`, for classic, Gymnasium, vector and multi-agent envs."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium
from gymnasium.vector import SyncVectorEnv
from numpy.typing import ArrayLike

from dmc2gym.common import checks, gymnasium_vector
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.common.forwarding import Forwarding
from dmc2gym.common.gymnasium_vector import AutoresetMode, VectorEnv, VectorWrapper
from dmc2gym.engine.base_env import engine_of
from dmc2gym.engine.engine import Engine
from dmc2gym.video.recorder import Recorder

StepResult: TypeAlias = tuple[Any, ...]  # of the wrapped env, whichever API it has


class RecordVideo(gymnasium.utils.RecordConstructorArgs):
    """Write each episode of a dmc2gym env to an mp4, at the simulated speed.

    The result has the API of `env`, whether classic, dm_control, Gymnasium, vector or PettingZoo.
    Recording starts at the next reset.

    Args:
        env: A dmc2gym env, wrapped or not. It needs no `render_mode`.
        folder: Created if missing. Envs and processes may share it.
        height: Of the video, in pixels, whatever the observation's.
        width: Of the video, in pixels.
        camera_id: The env's own camera by default.
        episode_trigger: Given an episode's number, from 0 in each env, says whether to record it.
        env_ids: The envs of a vector env to record. All by default; above 16 envs, choose.

    Attributes:
        paths: The videos finished so far.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.wrappers import RecordVideo

        env = RecordVideo(dmc2gym.make("cartpole", "swingup", episode_length=10), "videos")
        env.reset()
        while not env.step([1.0])[2]:
            pass
        assert env.paths[0].suffix == ".mp4"
        ```
    """

    def __new__(cls, env: object = None, *args: object, **kwargs: object) -> "RecordVideo":
        """Frameworks check an env's class, so each API has a subclass."""
        if cls is not RecordVideo:
            return super().__new__(cls)
        if isinstance(env, gymnasium.vector.VectorEnv):
            gymnasium_vector.require("RecordVideo around a vector env")
        if isinstance(env, VectorEnv):
            return super().__new__(VectorRecordVideo)
        if isinstance(env, gymnasium.Env):
            return super().__new__(GymnasiumRecordVideo)
        if hasattr(env, "possible_agents"):
            return super().__new__(_parallel_class())
        return super().__new__(ClassicRecordVideo)

    def __init__(
        self,
        env: object,
        folder: PathLike,
        *,
        height: int = 480,
        width: int = 640,
        camera_id: int | str | None = None,
        episode_trigger: Callable[[int], bool] | None = None,
        env_ids: Iterable[int] | None = None,
    ) -> None:
        sources = _sources(env)
        chosen = _choose(env_ids, len(sources))
        first_engine, _ = sources[0]
        view = first_engine.cameras.view(height, width, camera_id)
        if episode_trigger is not None and not callable(episode_trigger):
            raise TypeError(
                "episode_trigger must be a function of the episode's number, such as "
                f"lambda n: n % 10 == 0, got {episode_trigger!r}."
            )
        path = prepare_folder(folder, "videos")
        super().__init__(
            folder=str(path),
            height=height,
            width=width,
            camera_id=camera_id,
            episode_trigger=episode_trigger,
        )
        self.env: Any = env
        self._start_wrapper()

        labels: dict[Engine, dict[int, str]] = {}  # for the files' names, by engine and row
        for env_id in chosen:
            engine, row = sources[env_id]
            labels.setdefault(engine, {})[row] = f"env{env_id}-" if len(sources) > 1 else ""
        self.paths: list[Path] = []
        for engine, rows in labels.items():
            self._recorder = Recorder(engine, rows, path, view, episode_trigger, self.paths)
            engine.listeners.append(self._recorder)

    def _start_wrapper(self) -> None:
        """Run the constructor of the API's own wrapper class."""

    if TYPE_CHECKING:  # its other attributes are those of `env`

        def __getattr__(self, name: str) -> Any: ...


class ClassicRecordVideo(RecordVideo, Forwarding):
    def step(self, action: ArrayLike) -> StepResult:
        result = self.env.step(action)
        is_done = result.last() if hasattr(result, "step_type") else result[2]
        if is_done:  # perhaps by a wrapper's time limit, which the engine can't see
            self._recorder.finish(0)
        return result

    def _stop_recording(self) -> object:
        """Finish the current video and return the env without this wrapper."""
        engine_of(self.env).listeners.remove(self._recorder)
        self._recorder.close()
        return self.env


class GymnasiumRecordVideo(RecordVideo, gymnasium.Wrapper[Any, Any, Any, Any]):
    def _start_wrapper(self) -> None:
        gymnasium.Wrapper.__init__(self, self.env)

    def step(self, action: ArrayLike) -> StepResult:
        result = self.env.step(action)
        if result[2] or result[3]:  # terminated or truncated
            self._recorder.finish(0)
        return result


class VectorRecordVideo(RecordVideo, VectorWrapper, Forwarding):
    def _start_wrapper(self) -> None:
        VectorWrapper.__init__(self, self.env)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        return self.metadata["autoreset_mode"]


@functools.cache
def _parallel_class() -> type[RecordVideo]:
    """Defined on use, because PettingZoo is optional."""
    from pettingzoo.utils import BaseParallelWrapper

    class ParallelRecordVideo(RecordVideo, BaseParallelWrapper):
        def _start_wrapper(self) -> None:
            BaseParallelWrapper.__init__(self, self.env)

        def __reduce__(self) -> tuple[object, ...]:
            return _blank_parallel_wrapper, (), vars(self)  # pickle can't find it by name

        def __setstate__(self, state: dict[str, Any]) -> None:
            self.__dict__.update(state)

    return ParallelRecordVideo


def _blank_parallel_wrapper() -> RecordVideo:
    return object.__new__(_parallel_class())


def _sources(env: object) -> list[tuple[Engine, int]]:
    """The engine and row behind each env of `env`."""
    inner = getattr(env, "unwrapped", env)
    if isinstance(inner, SyncVectorEnv):
        return [source for single in inner.envs for source in _sources(single)]
    engine = engine_of(env)
    engine.check_open()
    return [(engine, row) for row in range(engine.num_envs)]


def _choose(env_ids: Iterable[int] | None, num_envs: int) -> list[int]:
    if env_ids is None:
        if num_envs > checks.MAX_ENCODERS:
            raise ValueError(
                f"Recording all {num_envs} envs would run as many encoders. Choose some with "
                "env_ids, such as env_ids=[0]."
            )
        return list(range(num_envs))
    if not isinstance(env_ids, Iterable):
        raise TypeError(f"env_ids must be a list of env numbers, got {env_ids!r}.")
    chosen = {checks.integer("each of env_ids", env_id, 0, num_envs - 1) for env_id in env_ids}
    if not chosen:
        raise ValueError("env_ids is empty. Name at least one env to record.")
    return sorted(chosen)
