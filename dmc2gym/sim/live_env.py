"""One dm_control environment, run through its own methods."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment, MjModel, control
from dmc2gym.options.config import Config
from dmc2gym.sim import live_state, loading
from dmc2gym.sim.model_edits import ModelEdits
from dmc2gym.sim.simulator import DIVERGED, Stop
from dmc2gym.tasks.sizes import flatten_observation
from dmc2gym.tasks.task import Task


class LiveEnv:
    """Takes over `env`, which is `task` as just loaded with `config` and `seed`.

    If it has the same model object as `sibling`, it is quicker to set up.
    """

    def __init__(
        self,
        task: Task,
        config: Config,
        seed: int | None,
        env: Environment,
        sibling: "LiveEnv | None" = None,
    ) -> None:
        self.task = task
        self.env = env
        self._config = config
        self._seed = seed
        self._edits = None
        self._users_model = None  # stands in for loading again, where that can't be done
        if isinstance(env, Environment):
            self._edits = ModelEdits(self.model, like=sibling._edits if sibling else None)
            if task.load is None:
                self._users_model = copy.copy(self.model)

    def __getstate__(self) -> dict[str, Any]:
        # dm_control's `Physics` pickles its model and data whole, but no attribute set on it.
        physics = vars(self.env.physics)
        return vars(self) | {
            "physics_attributes": {key: physics[key] for key in physics if key[0] != "_"},
            "was_reloaded": self._edits is not None and self._edits.model is not self.model,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(state["env"].physics).update(state.pop("physics_attributes"))
        was_reloaded = state.pop("was_reloaded")
        vars(self).update(state)
        if self._edits is not None:
            self._edits.follow(self._load_afresh() if was_reloaded else self.model)

    @property
    def model(self) -> MjModel:
        return self.env.physics.model.ptr

    def reseed(self, seed: int | None) -> None:
        """Not for a task that `reloads_for_seed`."""
        loading.reseed(self.task, self.model, loading.generator_of(self.env), seed)

    def reset(self) -> Array:
        """Start an episode and return its flat observation."""
        with loading.without_terrain_upload(self.task, self.env):
            return flatten_observation(self.env.reset().observation)

    def step(self, controls: Array) -> tuple[Array | None, float, Stop | None]:
        """Return the flat observation, which is None after a divergence, and the reward."""
        self.env._reset_next_step = False  # the engine decides when an episode is over
        try:
            time_step = self.env.step(controls)
        except control.PhysicsError:
            return None, 0.0, DIVERGED
        stop = None
        if time_step.last():
            stop = Stop(ended=True, discount=time_step.discount, diverged=False)
        return flatten_observation(time_step.observation), as_reward(time_step.reward), stop

    def fields_to_save(self) -> list[str]:
        """The model fields that another env of the task needs in order to become this one."""
        edits = self._get_edits()
        # Edits can be told from defaults only in a model that is known to load the same each time.
        always = self.task.reset_writes if self.task.is_stock else edits.small_names
        return [*edits.edited(), *always]

    def save(self, field_names: Iterable[str]) -> dict[str, Array]:
        return live_state.save(self.env, self._get_edits(), field_names)

    def checked_model(self, arrays: dict[str, Array]) -> MjModel:
        """Refuse a snapshot that doesn't fit. Otherwise return the model for `load`."""
        return live_state.checked_model(self._get_edits(), arrays)

    def load(self, arrays: dict[str, Array], model: MjModel) -> None:
        live_state.load(self.env, self._get_edits(), model, arrays, self._load_afresh)
        self.env._step_count = int(arrays["control_steps"][0])

    def _get_edits(self) -> ModelEdits:
        if self._edits is None:
            raise TypeError(
                f"A {type(self.env).__name__} keeps state of its own that a snapshot can't hold. "
                "Snapshots need a dm_control.rl.control.Environment."
            )
        return self._edits

    def _load_afresh(self) -> MjModel:
        if self._users_model is not None:
            return self._users_model
        return loading.load(self.task, self._config, self._seed).physics.model.ptr


def as_reward(value: float | Array | None) -> float:
    """A user's task may give None, a NumPy scalar or an array of one number."""
    if value is None:
        return 0.0
    return value.item() if isinstance(value, np.ndarray) else float(value)
