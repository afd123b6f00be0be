"""What vector envs and pools have in common: their size, their spaces and their dynamics."""

from collections.abc import Set

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from dmc2gym.common import checks, errors
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.common.fixed import Fixed
from dmc2gym.common.gymnasium_vector import AutoresetMode
from dmc2gym.engine import spaces
from dmc2gym.engine.base_env import BaseEnv, Restored
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.sim import loading
from dmc2gym.sim.model import ignored_fields, model_fields
from dmc2gym.sim.model.model_edits import ModelEdits


class BatchBase(BaseEnv[Restored]):
    _engine: BatchEngine
    num_envs = Fixed[int]("Make new envs with another num_envs.")
    num_threads = Fixed[int]("Make new envs with another num_threads.")
    autoreset_mode = Fixed[AutoresetMode]("Give autoreset_mode to make_vec.")

    def _start(self, engine: BatchEngine) -> None:
        self._engine = engine
        # It follows `model`, once the user has asked for that.
        self._lent_model: ModelEdits | None = None
        self._model_was_read = False
        self.num_envs = engine.num_envs
        self.num_threads = engine.simulator.num_threads
        self.autoreset_mode = engine.autoreset_mode
        self.single_observation_space = spaces.observation_space(engine.config, engine.sizes)
        self.single_action_space: Box = spaces.action_space(engine.config, engine.sizes)

    @property
    def is_batched(self) -> bool:
        """Whether the envs run on MuJoCo's threads. If not, a warning has said why."""
        return self._engine.simulator.is_batched

    @property
    def model(self) -> MjModel:
        """A copy of the task's `MjModel`, for names and default values.

        To change the envs, use `set_dynamics`. An edit to this copy only draws a warning.
        """
        if self._lent_model is None:
            config = self._engine.config
            env = loading.load(self._engine.simulator.task, config, config.seed)
            self._lent_model = _watch(env.physics.model.ptr)
        self._model_was_read = True
        return self._lent_model.model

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
        if not set_const:
            _warn_of_ignored_values(simulator.model, arrays)
        with self._engine.lock:
            self._wait_until_idle()
            self._engine.set_model_fields(arrays, set_const)
            self._warn_of_model_edits(but_for=arrays.keys())

    def __getstate__(self) -> object:
        return vars(self) | {"_lent_model": None, "_model_was_read": False}

    def _warn_of_model_edits(self, but_for: Set[str] = frozenset()) -> None:
        """Resets call this, and so does the first step after `model` is read."""
        self._model_was_read = False
        if self._lent_model is None or not (edited := self._lent_model.edited()):
            return
        self._lent_model = _watch(self._lent_model.model)
        if ignored := [name for name in edited if name not in but_for]:
            errors.warn(
                f"Your edit to {', '.join(ignored)} of `envs.model` doesn't change the envs. Give "
                "the new values to set_dynamics."
            )


def _watch(model: MjModel) -> ModelEdits:
    edits = ModelEdits(model)
    edits.watch_large()
    return edits


def _settable_fields(model: MjModel) -> dict[str, str]:
    """From the names that users give to those of `model_fields`."""
    arrays = {name: model_fields.read(model, name) for name in sorted(mujoco.batch.MODEL_FIELDS)}
    return {
        name.removeprefix("opt."): name
        for name, array in arrays.items()
        if array.ndim and array.dtype.kind == "f" and name != "bvh_aabb"
    }


def _warn_of_ignored_values(model: MjModel, arrays: dict[str, Array]) -> None:
    for name, values in arrays.items():
        if elements := ignored_fields.ignored_elements(model, name, values):
            errors.warn(
                f"The new {name} of elements {elements} does nothing by itself, since MuJoCo uses "
                "a constant that it derived from the old one. Give set_const=True."
            )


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
