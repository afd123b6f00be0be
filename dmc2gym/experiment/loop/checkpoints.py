"""A loop's checkpoint: the envs, the state, the wrappers and the agent's bytes, in one file.

docs/experiments.md describes the format. The names of its keys and arrays must not change.
"""

from typing import Protocol

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import files
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import Format, PathLike
from dmc2gym.experiment import runs
from dmc2gym.experiment.identity import task as task_identity
from dmc2gym.experiment.loop import stages
from dmc2gym.experiment.loop.core import LoopCore
from dmc2gym.host import resources
from dmc2gym.variations import option

_FORMAT = Format("checkpoint", 2)

# The fields of `LoopState`, by where the file has them. `obs` comes back from the envs.
_STATE_IN_HEADER = ("env_steps", "agent_steps", "episodes", "metrics", "latest")
_STATE_IN_ARRAYS = ("episode_numbers", "episode_returns", "episode_lengths")


class Part(Protocol):
    """A wrapper, which has a section of the file to itself."""

    def _save_section(self) -> dict[str, Array]: ...

    def _load_section(self, saved: dict[str, Array]) -> None: ...

    def _release_files(self) -> None: ...


class Checkpointer:
    """Saves and loads one run. Since its wrappers share this, any of them saves them all.

    Attributes:
        parts: The wrappers, by the names of their sections, such as "logging".
    """

    def __init__(self, core: LoopCore) -> None:
        self.parts: dict[str, Part] = {}
        self._core = core
        self._is_shipped = runs.is_shipped(core.envs.config)
        # A user's task is traced at once, before the run's curriculum can change it.
        self._trace = None if self._is_shipped else task_identity.trace(core.envs.config)

    def add_part(self, kind: str, part: Part) -> None:
        """Include `part` from now on, and hand it its section of a checkpoint just loaded."""
        # A second wrapper of one kind gets a section such as "recording1".
        section = kind
        repeats = 0
        while section in self.parts:
            repeats += 1
            section = f"{kind}{repeats}"
        self.parts[section] = part
        part._load_section(snapshot.section(self._core.just_loaded, section))

    def save(self, path: PathLike, agent_state: bytes) -> None:
        core = self._core
        core.check_open()
        if core.stage != stages.BETWEEN_STEPS:
            raise ValueError(
                "The last step was interrupted, so a checkpoint would hold half of it. Call "
                "step() to finish it, or resume from an earlier checkpoint."
            )
        header: files.Header = {"run": self._run_settings()}
        header["task"] = {"is_shipped": self._is_shipped, "mujoco": snapshot.running_mujoco()}
        header |= {name: getattr(core.state, name) for name in _STATE_IN_HEADER}

        arrays = _in_section("envs", core.save_envs())
        arrays |= {name: getattr(core.state, name) for name in _STATE_IN_ARRAYS}
        arrays["task_trace"] = self._task_trace()
        arrays["agent"] = np.frombuffer(agent_state, np.uint8)
        for section, part in self.parts.items():
            arrays |= _in_section(section, part._save_section())

        files.prepare_folder(files.as_path(path, "checkpoint's file").parent, "checkpoints")
        _FORMAT.save_arrays(path, header, arrays)

    def load(self, path: PathLike) -> bytes:
        """Put the run where the checkpoint has it, and return the agent's bytes."""
        core = self._core
        core.check_open()
        header, arrays = _FORMAT.load_arrays(path, max_bytes=resources.usable_memory() / 2)
        if core.has_stepped:
            raise ValueError("This loop has already stepped. Load the checkpoint into a new one.")
        has_all_keys = header.keys() >= {"run", *_STATE_IN_HEADER}
        has_all_arrays = arrays.keys() >= {"agent", "envs/physics", *_STATE_IN_ARRAYS}
        if not (has_all_keys and has_all_arrays):
            raise _FORMAT.damaged(path)
        _check_same_run(header["run"], self._run_settings(), path)
        if "task_trace" in arrays:  # which is optional
            self._check_same_task(header["task"], arrays["task_trace"], path)

        core.stage = stages.LOADING
        mujoco = header.get("task", {}).get("mujoco", snapshot.UNRECORDED_MUJOCO)
        core.load_envs(snapshot.section(arrays, "envs"), mujoco)
        for name in _STATE_IN_HEADER:
            setattr(core.state, name, header[name])
        for name in _STATE_IN_ARRAYS:
            setattr(core.state, name, arrays[name])
        core.just_loaded = arrays
        for section, part in self.parts.items():
            part._load_section(snapshot.section(arrays, section))
        core.stage = stages.BETWEEN_STEPS
        core.was_interrupted = False
        return arrays["agent"].tobytes()

    def _task_trace(self) -> Array:
        if self._trace is None:
            self._trace = task_identity.trace(self._core.envs.config)
        return self._trace

    def _check_same_task(self, saved: files.Header, saved_trace: Array, path: PathLike) -> None:
        config = self._core.envs.config
        if saved["is_shipped"] and self._is_shipped:
            return
        if task_identity.gives_trace(config, saved_trace, self._task_trace()):
            return
        cause = "The task has been edited since. Undo that"
        if saved["mujoco"] != snapshot.running_mujoco():
            cause = f"That was under mujoco {saved['mujoco']}. Install that release"
        raise ValueError(
            f"{config.name} gave other rewards or observations when {path} was saved. {cause}, or "
            "start a new run."
        )

    def _run_settings(self) -> dict[str, object]:
        """All that decides the run's episodes, apart from the agent."""
        config = self._core.config
        env_options = self._core.envs.config.options()
        return {"num_envs": config.num_envs, "seed": config.seed, **env_options}


def _check_same_run(
    saved_settings: dict[str, object], settings: dict[str, object], path: PathLike
) -> None:
    saved_settings = {"variations": None, **saved_settings}  # stored only if there are any
    if option.only_footage_differs(saved_settings["variations"], settings.get("variations")):
        raise ValueError(f"The footage has changed since {path} was saved. Put the old files back.")
    for name, saved in saved_settings.items():
        if saved != settings.get(name):
            raise ValueError(
                f"{path} is of a run with {name}={saved!r}, not {settings.get(name)!r}. Give "
                "the loop that run's config; only total_steps and num_threads may change."
            )


def _in_section(section: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {f"{section}/{name}": array for name, array in arrays.items()}
