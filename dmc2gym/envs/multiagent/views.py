"""What each agent observes."""

import dataclasses
import math

import numpy as np
from gymnasium.spaces import Box, Dict

from dmc2gym.common.arrays import Array, Observation
from dmc2gym.engine import spaces
from dmc2gym.engine.history import History
from dmc2gym.engine.single import SingleEngine
from dmc2gym.envs.multiagent import anatomy
from dmc2gym.options.config import Config
from dmc2gym.options.pictures import PICTURES
from dmc2gym.variations.disturbances import longest_delays, noise_of

_SAVED_JOINTS = "frames/joints"


class Views:
    """Each agent gets the task's whole observation. Subclasses give each its own part.

    Attributes:
        spaces: By agent.
    """

    def __init__(self, engine: SingleEngine, agents: list[str]) -> None:
        self._engine = engine
        self.spaces: dict[str, Box | Dict] = {
            agent: spaces.observation_space(engine.config, engine.sizes) for agent in agents
        }

    def read(self, agent: str) -> Observation:
        """In new arrays."""
        return self._engine.observations.read_one()

    def restart(self) -> None:
        """Follow a reset."""

    def push(self) -> None:
        """Follow a step that hasn't diverged."""

    def save(self) -> dict[str, Array]:
        """The arrays that this adds to a snapshot."""
        return {}

    def load(self, arrays: dict[str, Array]) -> None:
        """Follow a restore."""
        self.restart()


class JointViews(Views):
    """Each agent gets the positions and velocities of the joints within `depth` of its own."""

    def __init__(self, engine: SingleEngine, team: dict[str, list[int]], depth: int) -> None:
        self._engine = engine
        config = engine.config
        _check_undisturbed(config, "joints within a local_depth")
        model, _ = engine.simulator.scene(0)
        self._joints = History(1, config.frame_stack, (model.nq + model.nv,), config.float_type)
        self._entries = {
            agent: anatomy.local_entries(model, actuators, depth)
            for agent, actuators in team.items()
        }
        self.spaces = {
            agent: spaces.unbounded_box((config.frame_stack * len(entries),), config.float_type)
            for agent, entries in self._entries.items()
        }

    def read(self, agent: str) -> Observation:
        return self._joints.frames[0][:, self._entries[agent]].flatten()

    def restart(self) -> None:
        self._joints.restart(0, self._joint_state())

    def push(self) -> None:
        self._joints.push(0, self._joint_state())

    def save(self) -> dict[str, Array]:
        return {_SAVED_JOINTS: self._joints.save()}

    def load(self, arrays: dict[str, Array]) -> None:
        frames = self._joints.frames
        saved = arrays.get(_SAVED_JOINTS)
        if saved is not None and (saved.shape, saved.dtype) == (frames.shape, frames.dtype):
            self._joints.load(saved)
        else:
            self.restart()

    def _joint_state(self) -> Array:
        _, data = self._engine.simulator.scene(0)
        return np.concatenate([data.qpos, data.qvel])


class PlayerViews(Views):
    """Each agent gets the keys that start with its name, and the pictures of its own camera.

    Args:
        engine: It observes a dict, with keys such as "home0/joints_pos".
        config: What each agent is to observe.
        cameras: Each agent's.
    """

    def __init__(self, engine: SingleEngine, config: Config, cameras: dict[str, str]) -> None:
        self._engine = engine
        self._config = config
        self._cameras = cameras
        self._keys: dict[str, list[str]] = {}
        self.spaces = {}
        for agent in cameras:
            prefix = f"{agent}/"
            shapes = {
                key.removeprefix(prefix): shape
                for key, shape in engine.sizes.observations.items()
                if key.startswith(prefix)
            }
            self._keys[agent] = list(shapes)
            own_sizes = dataclasses.replace(engine.sizes, observations=shapes)
            self.spaces[agent] = spaces.observation_space(config, own_sizes)

        if config.pictures:
            _check_undisturbed(config, "the players' pictures")
        self._pictures = {}  # with a row for each agent
        for kind in config.pictures:
            shape = (config.height, config.width, PICTURES[kind].channels)
            dtype = PICTURES[kind].dtype
            self._pictures[kind] = History(len(cameras), config.frame_stack, shape, dtype)

    def read(self, agent: str) -> Observation:
        config = self._config
        row = list(self._cameras).index(agent)
        parts = {kind: self._joined(each.frames[row]) for kind, each in self._pictures.items()}
        everyones = self._engine.observations.read_one()
        leaves = {key: everyones[f"{agent}/{key}"] for key in self._keys[agent]}
        if "dict" in config.obs_type:
            return parts | leaves
        if config.has_state:
            by_frame = [_by_frame(leaf, config.frame_stack) for leaf in leaves.values()]
            parts["state"] = np.hstack(by_frame).ravel()
        return parts.get(config.obs_type, parts)

    def restart(self) -> None:
        for kind, history in self._pictures.items():
            for row, camera in enumerate(self._cameras.values()):
                history.restart(row, self._picture(kind, camera))

    def push(self) -> None:
        for kind, history in self._pictures.items():
            for row, camera in enumerate(self._cameras.values()):
                history.push(row, self._picture(kind, camera))

    def _picture(self, kind: str, camera: str) -> Array:
        """Of shape `(height, width, channels)`."""
        picture = self._engine.picture(PICTURES[kind].render_mode, camera_id=camera)
        assert picture is not None
        return np.atleast_3d(picture)

    def _joined(self, frames: Array) -> Array:
        """Along their channel axis, oldest first."""
        joined = np.concatenate(frames, axis=-1)
        return joined.transpose(2, 0, 1).copy() if self._config.channels_first else joined


def _check_undisturbed(config: Config, what: str) -> None:
    """For what is read from the physics, and not from the engine's observations."""
    if longest_delays(config.variations)[1] or noise_of(config.variations).observations:
        raise ValueError(
            f"Delay and Noise reach the task's own observations, and not {what}. Observe those, "
            "or give the two only actions=."
        )


def _by_frame(leaf: Array, frame_stack: int) -> Array:
    """A stacked leaf with a row for each frame. Some leaves are empty."""
    return leaf.reshape(frame_stack, math.prod(leaf.shape) // frame_stack)
