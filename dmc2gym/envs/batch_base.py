"""What vector envs and pools have in common: their size, their spaces and their dynamics."""

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike
from typing_extensions import Self

from dmc2gym import snapshot
from dmc2gym.common import checks, errors
from dmc2gym.common.arrays import Array
from dmc2gym.common.fixed import Fixed
from dmc2gym.common.gymnasium_vector import AutoresetMode
from dmc2gym.engine import spaces
from dmc2gym.engine.base_env import Restored
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.envs import dynamics
from dmc2gym.envs.steerable import Steerable
from dmc2gym.host.libraries import MjModel
from dmc2gym.options.mix import MixedConfig
from dmc2gym.sim import loading
from dmc2gym.sim.model import frozen_model


class BatchBase(Steerable[Restored]):
    num_envs = Fixed[int]("Make new envs with another num_envs.")
    num_threads = Fixed[int]("Make new envs with another num_threads.")
    autoreset_mode = Fixed[AutoresetMode]("Give autoreset_mode to make_vec.")

    def _start(self, engine: BatchEngine) -> None:
        if engine.num_workers is not None and engine.simulator.is_batched:
            errors.warn(
                f"{engine.config.name} runs on the native engine's threads, which are faster, so "
                "num_workers starts no workers. Leave it out."
            )
        self._engine = engine
        self._replaced, self._moved = np.zeros((2, engine.num_envs), bool)
        self._frozen_model: MjModel | None = None
        self.num_envs = engine.num_envs
        self.num_threads = engine.simulator.num_threads
        self.autoreset_mode = engine.autoreset_mode
        self.single_observation_space = spaces.observation_space(engine.config, engine.sizes)
        self.single_action_space: Box = spaces.action_space(engine.config, engine.sizes)
        parts = [part for part, _ in engine.parts]
        self._task_ids = np.arange(engine.num_envs) % len(parts)
        self._action_mask = self._mask([part.actions.size for part in parts])
        of_frame = self._mask([part.sizes.observation_size for part in parts])
        frames = engine.config.frame_stack if engine.config.has_state else 0
        self._observation_mask = np.tile(of_frame, frames)

    @property
    def is_batched(self) -> bool:
        """Whether the envs run in the native engine. If not, a warning has said why."""
        return self._engine.simulator.is_batched

    @property
    def task_ids(self) -> Array:
        """For each env, its task's place in the list that was given. Shape `(num_envs,)`."""
        return _read_only(self._task_ids)

    @property
    def observation_mask(self) -> Array:
        """Which entries of each env's flat state are its task's, and no padding.

        It has the shape of a batch of states, and no columns if the envs observe only pictures.
        """
        return _read_only(self._observation_mask)

    @property
    def action_mask(self) -> Array:
        """Which entries of each env's action its task uses. It has the shape of the actions."""
        return _read_only(self._action_mask)

    @property
    def model(self) -> MjModel:
        """The task's `MjModel` as it loads, for names and default values.

        It is read-only. To change the envs, use `set_dynamics`.
        """
        if self._frozen_model is None:
            config = self._engine.config
            if isinstance(config, MixedConfig):
                raise AttributeError(
                    "Each task of a mix has a model of its own. Take it from a batch of that task."
                )
            env = loading.load(self._engine.simulator.task, config, config.seed)
            self._frozen_model = frozen_model.freeze(env.physics.model.ptr)
        return self._frozen_model

    def set_dynamics(self, *, set_const: bool = True, **fields: ArrayLike) -> None:
        """Give each env its own value of some model fields, until they are set again.

        An env then runs as dm_control does after the same assignment to `physics.model`, and
        `mj_setConst`.

        Args:
            set_const: False leaves out `mj_setConst`, so that the constants which MuJoCo derived
                from the old values stay, as they do after a bare assignment.
            **fields: Each names a floating-point array of `MjModel` or `MjOption`, such as
                `body_mass`, `geom_friction`, `dof_damping`, `actuator_gear` or `gravity`. Its value
                has the shape `(num_envs, *that array's shape)`, padded in a mix as by `read`.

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
        with self._engine.lock:
            self._wait_until_idle()
            models = [part.simulator.model_of(0) for part, _ in self._engine.parts]
            arrays = dynamics.checked_fields(models, self.num_envs, fields)
            self._engine.write(snapshot.as_section("model", arrays), set_const)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> object:
        return vars(self) | {"_frozen_model": None}

    def _mask(self, sizes_of_tasks: list[int]) -> Array:
        return np.arange(max(sizes_of_tasks)) < np.array(sizes_of_tasks)[self.task_ids, None]


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
