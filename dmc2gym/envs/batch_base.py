"""What vector envs and pools have in common: their size, their spaces and their dynamics."""

import functools

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.engine import spaces
from dmc2gym.engine.base_env import BaseEnv, Restored
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.sim import loading, model_fields


class BatchBase(BaseEnv[Restored]):
    _engine: BatchEngine

    def _start(self, engine: BatchEngine) -> None:
        self._engine = engine
        self.num_envs = engine.num_envs
        self.num_threads = engine.simulator.num_threads
        self.autoreset_mode = engine.autoreset_mode
        self.single_observation_space = spaces.observation_space(engine.config, engine.sizes)
        self.single_action_space: Box = spaces.action_space(engine.config, engine.sizes)

    @property
    def is_batched(self) -> bool:
        """Whether the envs run on MuJoCo's threads. If not, a warning has said why."""
        return self._engine.simulator.is_batched

    @functools.cached_property
    def model(self) -> MjModel:
        """The task's `MjModel` as loaded, for names and default values. Edits to it do nothing."""
        config = self._engine.config
        return loading.load(self._engine.simulator.task, config, config.seed).physics.model.ptr

    def set_dynamics(self, *, set_const: bool = False, **fields: ArrayLike) -> None:
        """Give each env its own value of some model fields, until they are set again.

        An env then runs as dm_control does after the same assignment to `physics.model`.

        Args:
            set_const: Whether to run `mj_setConst` as well. Without it, the constants that MuJoCo
                derived from the old values stay, as they do after an assignment.
            **fields: Each names a floating-point array of `MjModel` or `MjOption`, such as
                `body_mass`, `geom_friction`, `dof_damping`, `actuator_gear` or `gravity`. Its value
                has the shape `(num_envs, *that array's shape)`.

        Example:
            ```python
            import dmc2gym

            envs = dmc2gym.make_vec("pendulum", "swingup", num_envs=2)
            envs.set_dynamics(gravity=[[0, 0, -9.81], [0, 0, -1.62]])  # the Earth and the Moon
            obs, info = envs.reset(seed=0)
            ```
        """
        self._engine.check_open()
        set_const = checks.flag("set_const", set_const)
        simulator = self._engine.simulator
        full_names = _settable_fields(simulator.model)
        arrays = {}
        for name, values in fields.items():
            if name not in full_names:
                raise ValueError(unknown_name("floating-point model field", name, full_names))
            shape = (self.num_envs, *model_fields.read(simulator.model, full_names[name]).shape)
            arrays[full_names[name]] = _check_values(name, values, shape)
        self._wait_until_idle()
        simulator.set_model_fields(arrays, set_const)

    def _wait_until_idle(self) -> None:
        """Return once nothing is being simulated in the background."""


def _settable_fields(model: MjModel) -> dict[str, str]:
    """From the names that users give to those of `model_fields`."""
    arrays = {name: model_fields.read(model, name) for name in sorted(mujoco.batch.MODEL_FIELDS)}
    return {
        name.removeprefix("opt."): name
        for name, array in arrays.items()
        if array.ndim and array.dtype.kind == "f" and name != "bvh_aabb"
    }


def _check_values(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from error
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}; give shape {shape}, one row an env.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity; give finite values.")
    return array
