"""One env, on a live dm_control environment that the user may reach into and change."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import dm_env
import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import features
from dmc2gym.host.libraries import Environment, MjData, MjModel
from dmc2gym.options.config import Config
from dmc2gym.sim import loading, saved_state
from dmc2gym.sim.forms import fast_path, probing
from dmc2gym.sim.forms.fast_path import Refusal
from dmc2gym.sim.live import access, composer_seeding
from dmc2gym.sim.live.live_env import LiveEnv
from dmc2gym.sim.live.reloading import UsersEdits
from dmc2gym.sim.live.single_fast_path import SingleFastPath
from dmc2gym.sim.saved_state import ATTRIBUTES, WHOLE_DATA
from dmc2gym.sim.simulator import Arrival, Repeats, Stop, repeat
from dmc2gym.tasks.sizes import Sizes, flatten_observation
from dmc2gym.tasks.suite import catalogue
from dmc2gym.tasks.suite.patches import PatchWatch
from dmc2gym.tasks.task import Task


class SingleSimulator:
    """Steps through the task's batched form while that is exact, and else through dm_control.

    `advance_one` and `observe_one` are `advance` and `observe` without the batch axis.

    Attributes:
        textures_may_change: Whether any code but dm_control's has been able to reach the model.
        on_step_count_written: Is told when the user assigns the environment's `_step_count`.
        on_step_limit_written: Likewise for `_step_limit`, with None for no limit.
    """

    num_envs = 1
    on_step_count_written: Callable[[int], None]
    on_step_limit_written: Callable[[int | None], None]

    def __init__(self, config: Config, env: Environment | None = None) -> None:
        """Run `env`, or else the task that `config` names."""
        self._config = config
        if env is None:
            self.task = probing.task_of(config)
            env = loading.load(self.task, config, config.seed)
        else:
            custom = Task(config.domain_name, config.task_name, load=None)
            self.task = probing.with_batched_form(custom, env)
        self.sizes = Sizes.measure(env)
        self._observation = np.zeros(self.sizes.observation_size)  # dm_control's latest
        self._infos = np.zeros(self.sizes.info_size)  # of the latest sound state
        self._has_warned = False
        self._is_handed_out = False
        self._takes_any_time_step = False
        self.textures_may_change = not self.task.is_known
        self._start(env, config.seed)
        if self.task.load is None and config.seed is not None:
            self.seed(0, config.seed)

    def __getstate__(self) -> dict[str, Any]:
        """The rest looks into the environment's arrays, which a copy of it would not."""
        return {name: vars(self)[name] for name in vars(self).keys() - {"_fast", "_watch"}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._users_edits is not None:
            self._users_edits.follow_copy()
        self._choose_path()

    @property
    def env(self) -> Environment:
        """For the user, who may then edit anything in it."""
        self._watch_whole_model()
        self._is_handed_out = True
        if self._users_edits is not None:
            self._users_edits.watch()
        return self._live.env

    @property
    def generator(self) -> np.random.RandomState | None:
        return loading.own_generator(self._live.env)

    @property
    def is_batched(self) -> bool:
        """Whether the next step goes through the batched form."""
        self.notice_patches()
        return self._fast is not None

    @property
    def own_time_step(self) -> dm_env.TimeStep | None:
        """What dm_control's `step` last gave; None while steps go through the batched form."""
        return self._live.latest_step if self._fast is None else None

    @property
    def rebuilds_models(self) -> bool:
        return composer_seeding.is_composer(self._live.env)

    def take_any_time_step(self) -> None:
        """For a caller that hands on `own_time_step`, whose parts then need not fit the sizes."""
        self._takes_any_time_step = True
        self._live.flatten = functools.partial(_flatten_or_nan, self.sizes.observation_size)
        self._live.as_reward = _sum_of_reward

    def adopt(self, env: Environment) -> None:
        """Go on with another environment, which the user has put in the place of this one."""
        task = probing.with_batched_form(self.task, env)
        self.task = dataclasses.replace(task, reloads_for_seed=False)  # which would discard it
        self.textures_may_change = True
        self._start(env, self._config.seed)

    def seed(self, row: int, seed: int | None) -> None:
        if self._users_edits is None:
            self._live.reseed(seed)
            return
        self.notice_patches()
        task_kwargs = {
            key: each for key, each in self._config.task_kwargs.items() if key != "random"
        }
        self._config = dataclasses.replace(self._config, task_kwargs=task_kwargs)
        fresh = loading.load(self.task, self._config, seed)
        edit_again = self._users_edits.move_in(fresh, self._live.edited_assets())
        self._start(self._live.env, seed)
        edit_again(self._users_edits)
        self._choose_path()

    def reset(self, rows: Rows) -> None:
        self.notice_patches()
        with self._by_task():
            self._observation = self._live.reset()
        self._note_infos()
        self.set_step_count(0)
        self.notice_patches()

    def set_step_count(self, count: int) -> None:
        self._watch.set_step_count(count)

    def notice_patches(self) -> None:
        """Follow whatever the user has changed in the environment since the last call."""
        if not self._watch.changed():
            return
        written = self._watch.take_written_counters()
        if "_step_limit" in written:
            limit = written["_step_limit"]
            self.on_step_limit_written(None if math.isinf(limit) else math.ceil(limit))
        if "_step_count" in written:
            self.on_step_count_written(int(written["_step_count"]))
        if self._watch.changed():
            self._choose_path()

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        self.notice_patches()
        _, reward, stop = self.advance_one(controls[0], np.asarray(repeats).item())
        return np.array([reward]), stop

    def advance_one(self, controls: Array, repeats: int) -> tuple[Array | None, float, Stop | None]:
        """Call `notice_patches` first. It also returns the observation, unless that diverged."""
        if self._fast is None:
            action = controls.astype(np.float64) if controls.ndim else controls.item()
            reward, stop = repeat(functools.partial(self._take_own_step, action), repeats)
            if stop and stop.diverged:
                return None, reward, stop
            self._note_infos()
            return self._observation, reward, stop
        result = self._fast.advance(controls, repeats)
        stop = result[2]
        if self.sizes.infos and result[0] is not None:
            self._infos = self._fast.infos_of_step()
        self._watch.count_steps(repeats if stop is None else int(stop.steps))
        return result

    def observe(self, rows: Rows) -> Array:
        return self.observe_one()[None]

    def observe_one(self) -> Array:
        fast = self._fast
        if fast is None:
            return self._observation
        return fast.observe()

    def read(self, key: str, rows: Rows) -> Array:
        return (self._infos.copy() if key == "infos" else access.read(self._live.env, key))[None]

    def write(
        self,
        values: Mapping[str, Array],
        rows: Rows,
        arrival: Arrival | None,
        set_const: bool = False,
    ) -> None:
        own = {key: each[0, ...] for key, each in values.items()}
        access.write(self._live.env, own, arrival, set_const)
        if arrival is not None:
            self._note_infos()

    def model_of(self, row: int) -> MjModel:
        return self._live.model

    def scene(self, row: int) -> tuple[MjModel, MjData]:
        physics = self._live.env.physics
        return physics.model.ptr, physics.data.ptr

    def batch_to_draw(self) -> None:
        return None

    def physics_state(self) -> Array:
        """`physics.get_state()`, from arrays that were looked up beforehand where that is safe."""
        physics = self._live.env.physics
        fast = self._fast
        if fast is None or physics._data is not fast.wrapped_data:
            return physics.get_state()
        return np.concatenate(fast.state_parts)

    def save(self) -> dict[str, Array]:
        self.notice_patches()
        observation = np.array(self.observe_one(), np.float64)[None]
        saved = self._live.save(self._live.fields_to_save()) | {"observation": observation}
        if self.sizes.infos:
            saved["infos"] = self.read("infos", ALL_ROWS)
        return saved if self._users_edits is None else saved | self._users_edits.save()

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        snapshot.require(arrays, "observation", (self.sizes.observation_size,))
        model = self._live.checked_model(arrays)
        return lambda: self._load(arrays, model)

    def close(self) -> None:
        """The environment stays readable, since the user may hold its `physics`."""

    def _load(self, arrays: dict[str, Array], model: MjModel) -> None:
        has_attributes = snapshot.to_bytes(arrays, ATTRIBUTES) not in ([], [b"{}"])
        if (
            f"model/{features.TEXELS}" in arrays
            or has_attributes
            or any(snapshot.to_bytes(arrays, WHOLE_DATA))
        ):
            self._watch_whole_model()
        with self._by_task():
            self._live.load(arrays, model)
        if self._users_edits is not None:
            self._users_edits.load(arrays)
        self._observation = np.array(arrays["observation"][0], np.float64)
        self._note_infos()
        saved_state.load_infos(self._infos[None], arrays)
        self.set_step_count(int(arrays["control_steps"][0]))
        self.notice_patches()

    def _note_infos(self) -> None:
        if self.sizes.infos:
            self._infos = access.read(self._live.env, "infos")

    def _start(self, env: Environment, seed: int | None) -> None:
        self._live = LiveEnv(self.task, self._config, seed, env)
        if self.textures_may_change:
            self._live.watch_whole_model()
        self._users_edits = UsersEdits(env) if self.task.reloads_for_seed else None
        if self._users_edits is not None and self._is_handed_out:
            self._users_edits.watch()
        self._choose_path()

    def _by_task(self, is_step: bool = False) -> contextlib.AbstractContextManager[None]:
        edits = self._users_edits
        return contextlib.nullcontext() if edits is None else edits.by_task(is_step)

    def _watch_whole_model(self) -> None:
        if not self.textures_may_change:
            self._live.watch_whole_model()
            self.textures_may_change = True

    def _choose_path(self) -> None:
        env = self._live.env
        # Only dm_control's own step lets the user suppress physics errors.
        suppresses_errors = not getattr(env.physics, "_warnings_cause_exception", False)
        form = fast_path.batched_form(self.task, env)
        self._fast: SingleFastPath | None = None
        if isinstance(form, Refusal):
            self._watch_whole_model()
            self._warn_once(form)
        elif not suppresses_errors:
            fast = SingleFastPath(env, form)
            # A model that was reloaded with other sizes gives observations of other sizes.
            if not self._takes_any_time_step or fast.observe().size == self._observation.size:
                self._fast = fast
        parameters = () if isinstance(form, Refusal) else form.parameters
        self._watch = PatchWatch(env, self.task.has_form, parameters)

    def _warn_once(self, refusal: Refusal) -> None:
        # Who gives `from_dm_env` a task class of their own, or runs Composer, expects nothing else.
        env = self._live.env
        is_own = self.task.load is None and not catalogue.is_stock_class(type(env.task))
        is_expected = is_own or composer_seeding.is_composer(env)
        if not self._has_warned and not is_expected:
            self._has_warned = True
            refusal.warn(self.task)

    def _take_own_step(self, action: Array | int) -> tuple[float, Stop | None]:
        with self._by_task(is_step=True):
            observation, reward, stop = self._live.step(action)
        if observation is not None:
            self._observation = observation
            self.set_step_count(getattr(self._live.env, "_step_count", 0))
        return reward, stop


def _flatten_or_nan(size: int, observation: object) -> Array:
    with contextlib.suppress(TypeError, ValueError):
        if (flat := flatten_observation(observation).astype(np.float64)).size == size:
            return flat
    return np.full(size, np.nan)


def _sum_of_reward(value: float | Array | None) -> float:
    return 0.0 if value is None else float(np.sum(value))
