"""`RecordVideo`, for classic, Gymnasium, vector and multi-agent envs."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.vector import SyncVectorEnv, VectorEnv, VectorWrapper

from dmc2gym.common import checks
from dmc2gym.common.arrays import ONLY_ROW
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.common.forwarding import Forwarding
from dmc2gym.engine.engine import Engine
from dmc2gym.video.recorder import Recorder


class RecordVideo(gymnasium.utils.RecordConstructorArgs):
    """Write each episode of a dmc2gym env to an mp4 in `folder`, at the simulated speed.

    The result has the API of `env`, whether classic, Gymnasium, vector or PettingZoo. `env` needs
    no `render_mode`. Recording starts at the next reset.

    Args:
        env: A dmc2gym env, wrapped or not.
        folder: Created if missing. Envs and processes may share it.
        height, width: The video's size, whatever the observation's.
        camera_id: The env's own camera by default.
        episode_trigger: Given an episode's number, from 0 in each env, says whether to record it.
        env_ids: The envs of a vector env to record. All by default; above 16 envs, choose.

    Attributes:
        paths: The videos finished so far.
    """

    def __new__(cls, env: Any = None, *args: Any, **kwargs: Any) -> "RecordVideo":
        if cls is not RecordVideo:
            return super().__new__(cls)
        if isinstance(env, VectorEnv):
            return super().__new__(VectorRecordVideo)
        if isinstance(env, gymnasium.Env):
            return super().__new__(GymnasiumRecordVideo)
        if hasattr(env, "possible_agents"):
            return super().__new__(_parallel_class())
        return super().__new__(ClassicRecordVideo)

    def __init__(
        self,
        env: Any,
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
        view = sources[0][0].view(height, width, camera_id)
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
        self._wrap(env)

        labels: dict[Engine, dict[int, str]] = {}
        for env_id in chosen:
            engine, row = sources[env_id]
            labels.setdefault(engine, {})[row] = f"env{env_id}-" if len(sources) > 1 else ""
        self.paths: list[Path] = []
        for engine, rows in labels.items():
            self._recorder = Recorder(engine, rows, path, view, episode_trigger, self.paths)
            engine.listeners.append(self._recorder)

    def _wrap(self, env: Any) -> None:
        raise NotImplementedError


class ClassicRecordVideo(RecordVideo, Forwarding):
    def _wrap(self, env: Any) -> None:
        self.env = env

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        if result[2]:  # perhaps by a wrapper's time limit, which the engine can't see
            self._recorder.finish(ONLY_ROW)
        return result

    def _stop_recording(self) -> Any:
        """Finish the current video and return the env without this wrapper."""
        self.env.unwrapped._engine.listeners.remove(self._recorder)
        self._recorder.close()
        return self.env


class GymnasiumRecordVideo(RecordVideo, gymnasium.Wrapper[Any, Any, Any, Any]):
    def _wrap(self, env: Any) -> None:
        gymnasium.Wrapper.__init__(self, env)

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        if result[2] or result[3]:
            self._recorder.finish(ONLY_ROW)
        return result


class VectorRecordVideo(RecordVideo, VectorWrapper):
    def _wrap(self, env: Any) -> None:
        VectorWrapper.__init__(self, env)

    @property
    def autoreset_mode(self) -> Any:
        return self.metadata["autoreset_mode"]


def _parallel_class() -> type[RecordVideo]:
    from dmc2gym.video.record_parallel_video import ParallelRecordVideo

    return ParallelRecordVideo


def _sources(env: Any) -> list[tuple[Engine, int]]:
    """The engine and row behind each env of `env`."""
    inner = getattr(env, "unwrapped", env)
    if isinstance(inner, SyncVectorEnv):
        return [source for single in inner.envs for source in _sources(single)]
    engine = getattr(inner, "_engine", None)
    if not isinstance(engine, Engine):
        raise TypeError(
            f"RecordVideo takes an env from dmc2gym.make, make_vec or gymnasium.make, got {env!r}. "
            "DMC2GymEnv has enable_save_replay(). In an AsyncVectorEnv, wrap each env."
        )
    engine.check_open()
    return [(engine, row) for row in engine.row_numbers.tolist()]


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
