"""One dm_control environment, run through its own methods."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import dm_env
import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import interrupts
from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment, MjData, MjModel, control
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.live import attributes, composer_seeding, derived, live_state
from dmc2gym.sim.live.composer_seeding import HiddenRandomness
from dmc2gym.sim.model.model_edits import ModelEdits
from dmc2gym.sim.saved_state import ATTRIBUTES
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
        self._origin: dict[str, Array] = {}
        self._watches_whole_model = False
        self._attributes: attributes.AttributeState | None = None
        self._scratch: list[MjData] = sibling._scratch if sibling else []  # made at its first use
        self.flatten = flatten_observation
        self.as_reward = as_reward
        self._hidden_randomness: HiddenRandomness | None = None
        self._discount = 1.0
        self.latest_step: dm_env.TimeStep | None = None
        if task.load is not None and composer_seeding.is_composer(env):
            self._hidden_randomness = HiddenRandomness(env, seed)
        if isinstance(env, Environment):
            self._edits = ModelEdits(self.model, like=sibling._edits if sibling else None)
            if task.load is None:
                self._users_model = copy.copy(self.model)
                self.watch_whole_model()
                self._origin = live_state.origin(env, task, self._edits)

    def __getstate__(self) -> dict[str, Any]:
        if composer_seeding.is_composer(self.env):
            raise TypeError(
                "A Composer environment (manipulation, locomotion) can't be copied or pickled: its "
                "copy would lose hold of its physics. Make another, and give it the same seed."
            )
        # dm_control's `Physics` pickles its model and data whole, but no attribute set on it.
        physics = vars(self.env.physics)
        return vars(self) | {
            "_scratch": [],
            "physics_attributes": {key: physics[key] for key in physics if key[0] != "_"},
            "was_reloaded": self._edits is not None and self._edits.model is not self.model,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(state["env"].physics).update(state.pop("physics_attributes"))
        was_reloaded = state.pop("was_reloaded")
        vars(self).update(state)
        if self._edits is not None:
            self._edits.follow(self._load_afresh() if was_reloaded else self.model)
            if self._watches_whole_model:
                self._edits.watch_large()

    @property
    def model(self) -> MjModel:
        return self.env.physics.model.ptr

    def watch_whole_model(self) -> None:
        """Call this before any code but dm_control's own can reach the environment."""
        self._watches_whole_model = True
        if self._edits is not None:
            self._edits.watch_large()
            saves_all = not self.task.loads_alike or self.task.load is None
            self._attributes = self._attributes or attributes.AttributeState(self.env, saves_all)

    def edited_assets(self) -> list[str]:
        """The textures, meshes and other large fields that aren't as they were loaded."""
        if self._edits is None or self._edits.model is not self.model:
            return []
        return sorted(set(self._edits.edited()) - set(self._edits.small_names))

    def reseed(self, seed: int | None) -> None:
        """Not for a task that `reloads_for_seed`."""
        loading.reseed(self.task, self.model, loading.generator_of(self.env), seed)
        if self.task.load is None:
            _reseed_others(self.env, seed)
        if composer_seeding.is_composer(self.env):
            self._hidden_randomness = HiddenRandomness(self.env, seed)

    def reset(self) -> Array:
        """Start an episode and return its flat observation."""
        physics = self.env.physics
        flags = physics.model.opt.disableflags
        raises_errors = physics._warnings_cause_exception
        try:
            time_step = loading.without_terrain_upload(self.task, self.env, self._reset)
        except BaseException:
            # dm_control turns these off for a moment, and Ctrl-C may leave them so.
            self.model.opt.disableflags = flags
            self.env.physics._warnings_cause_exception = raises_errors
            raise
        self._discount = 1.0
        self.latest_step = time_step
        return self.flatten(time_step.observation)

    def step(self, action: Array | int) -> tuple[Array | None, float, Stop | None]:
        """Return the flat observation, which is None after a divergence, and the reward."""
        self.env._reset_next_step = False  # the engine decides when an episode is over
        try:
            time_step = self._run(lambda: self._step(action))
        except control.PhysicsError:
            return None, 0.0, DIVERGED
        self.latest_step = time_step
        stop = None
        if time_step.last() or not time_step.discount == self._discount == 1:
            stop = Stop(ended=time_step.last(), discount=time_step.discount, diverged=False)
            self._discount = time_step.discount
        return self.flatten(time_step.observation), self.as_reward(time_step.reward), stop

    def fields_to_save(self) -> list[str]:
        """The model fields that another env of the task needs in order to become this one."""
        edits = self._get_edits()
        # Edits can be told from defaults only in a model that is known to load the same each time.
        unknown = [] if self.task.is_known else edits.small_names
        return [*edits.edited(), *self.task.reset_writes, *self.task.load_draws, *unknown]

    def save(self, field_names: Iterable[str]) -> dict[str, Array]:
        saved = live_state.save(self.env, self._get_edits(), field_names) | self._origin
        if self._attributes is None:  # only dm_control's own code has run
            return saved
        if not self._scratch or self._scratch[0].model is not self.model:
            self._scratch[:] = [MjData(self.model)]
        saved |= derived.save(self.env.physics, self._scratch[0])
        return saved | snapshot.from_bytes(ATTRIBUTES, self._attributes.save(_numbers_in(saved)))

    def checked_model(self, arrays: dict[str, Array]) -> MjModel:
        """Refuse a snapshot that doesn't fit. Otherwise return the model for `load`."""
        model = live_state.checked_model(self._get_edits(), arrays)
        live_state.check_origin(self._origin, arrays)
        if model is self.model:
            derived.check(self.env.physics, arrays)
        for saved in snapshot.to_bytes(arrays, ATTRIBUTES):
            attributes.decode(saved)
        return model

    def load(self, arrays: dict[str, Array], model: MjModel) -> None:
        live_state.load(self.env, self._get_edits(), model, arrays)
        if self._attributes is not None:
            for saved in snapshot.to_bytes(arrays, ATTRIBUTES):
                self._attributes.load(saved, _numbers_in(arrays))
        self.env._step_count = int(arrays["control_steps"][0])

    def _reset(self) -> dm_env.TimeStep:
        return self._run(self.env.reset)

    def _step(self, action: Array | int) -> dm_env.TimeStep:
        # Composer can be told to pass a divergence off as the episode's end.
        if vars(self.env).get("_raise_exception_on_physics_error", True):
            return self.env.step(action)
        raising = {(self.env, "_raise_exception_on_physics_error"): True}
        return interrupts.run_with(raising, lambda: self.env.step(action))

    def _run(self, work: Callable[[], dm_env.TimeStep]) -> dm_env.TimeStep:
        return work() if self._hidden_randomness is None else self._hidden_randomness.run(work)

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


def _numbers_in(arrays: dict[str, Array]) -> set[str]:
    """The task's attributes that a snapshot has as arrays of their own."""
    return {f"task.{name}" for name in snapshot.section(arrays, "task")}


def _reseed_others(env: Environment, seed: int | None) -> None:
    """A task that the user built can't be loaded again, so each generator is seeded in place."""
    generators = attributes.other_generators(env)
    children = np.random.SeedSequence(seed).spawn(len(generators))
    for generator, child in zip(generators, children, strict=True):
        if isinstance(generator, np.random.RandomState):
            generator.seed(child.generate_state(4))
        else:
            generator.bit_generator.state = type(generator.bit_generator)(child).state


def as_reward(value: float | Array | None) -> float:
    """A user's task may give None, a NumPy scalar or an array of one number."""
    if value is None:
        return 0.0
    if not isinstance(value, np.ndarray):
        return float(value)
    if value.size != 1:
        raise ValueError(
            f"The task's reward has the shape {value.shape}, and must be one number. Make a task "
            "for each part, or load it with dm_control itself."
        )
    return value.item()
