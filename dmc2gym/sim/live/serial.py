"""Many envs of any task, stepped one after another through the task's own methods."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.common.errors import UnknownValueError
from dmc2gym.host.libraries import Environment, MjData, MjModel, control
from dmc2gym.options.config import Config
from dmc2gym.sim import loading, saved_state
from dmc2gym.sim.live import access, named_arrays, serial_model
from dmc2gym.sim.live.live_env import LiveEnv, as_reward
from dmc2gym.sim.live.live_stepping import Stepper
from dmc2gym.sim.live.serial_model import SharedModel
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.simulator import DIVERGED, Arrival, Repeats, Stop, repeat, stack
from dmc2gym.tasks.sizes import Sizes, flatten_observation
from dmc2gym.tasks.suite import patches
from dmc2gym.tasks.task import Task

_PYTHON_BYTES = 512 * 1024  # of one env's objects, most of them for `physics.named`


class SerialSimulator:
    """Has a dm_control environment for each of `seeds`, on `shared` if there is such a model."""

    is_batched = False
    num_threads = 1

    def __init__(
        self,
        task: Task,
        config: Config,
        sizes: Sizes,
        seeds: list[int | None],
        shared: SharedModel | None,
    ) -> None:
        self.task = task
        self.sizes = sizes
        self.num_envs = len(seeds)
        self.textures_may_change = shared is None
        self.config = config
        self._shared = shared
        self._row_numbers = np.arange(self.num_envs)
        self._observations = np.zeros((self.num_envs, sizes.observation_size))
        self._infos = np.zeros((self.num_envs, sizes.info_size))  # of the observed states
        self._dynamics: dict[str, Array] = {}  # the fields that users have written
        self._const_inputs: dict[str, Array] = {}  # the same, when `mj_setConst` last ran
        self._interrupted = False
        self._envs: list[LiveEnv] = []
        for row, seed in enumerate(seeds):
            self._envs.append(self._load(row, seed))
        self._steppers: list[Stepper | None] = [None] * self.num_envs

    def __getstate__(self) -> dict[str, Any]:
        """The envs are copied whole, for a task may keep more than a snapshot holds."""
        return vars(self) | {
            "_envs": [copy.deepcopy(self._enter(row)) for row in range(self.num_envs)],
            "_steppers": [None] * self.num_envs,
            "_shared": None,
            "textures_may_change": True,
        }

    @staticmethod
    def bytes_per_env(task: Task, env: Environment, shared: SharedModel | None) -> int:
        """A generous estimate."""
        model_bytes = env.physics.model.nbuffer
        if shared is not None and task.loads_alike:
            model_bytes = 2 * shared.bytes_per_env  # its values now, and as they were loaded
        return _PYTHON_BYTES + env.physics.data.nbuffer + model_bytes

    @property
    def model(self) -> MjModel:
        return self._envs[0].model

    @property
    def rebuilds_models(self) -> bool:
        return not isinstance(self._envs[0].env, Environment)

    def seed(self, row: int, seed: int | None) -> None:
        if not self.task.reloads_for_seed:
            self._enter(row).reseed(seed)
            return
        self._steppers[row] = None
        self._envs[row] = self._load(row, seed)
        if self._const_inputs:
            self._write_fields(row, self._const_inputs, set_const=True)
        if self._dynamics:
            self._write_fields(row, self._dynamics, set_const=False)

    def reset(self, rows: Rows) -> None:
        try:
            for row in self._numbers(rows):
                live = self._enter(row)
                self._observations[row] = live.reset()
                self._note_infos(row)
                self._steppers[row] = _stepper_for(live.env)
        except ValueError as error:
            serial_model.explain_read_only(error)
            raise

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        rewards: list[float] = []
        stops = {}
        numbers = self._numbers(rows)
        steps = np.full(len(numbers), repeats)
        actions = controls.astype(np.float64)
        try:
            for row, action, count in zip(numbers, actions, steps.tolist(), strict=True):
                reward, stop = repeat(functools.partial(self._advance_row, row, action), count)
                if stop is not None:
                    stops[len(rewards)] = stop
                if stop is None or not stop.diverged:
                    self._note_infos(row)
                rewards.append(reward)
        except ValueError as error:
            serial_model.explain_read_only(error)
            raise
        return np.array(rewards), _join_stops(stops, steps)

    def observe(self, rows: Rows) -> Array:
        return self._observations[rows]

    def model_of(self, row: int) -> MjModel:
        return self._envs[row].model

    def scene(self, row: int) -> tuple[MjModel, MjData]:
        physics = self._enter(row).env.physics
        return physics.model.ptr, physics.data.ptr

    def batch_to_draw(self) -> None:
        return None

    def read(self, key: str, rows: Rows) -> Array:
        if key == "infos":
            return self._infos[rows].copy()
        if key.startswith("task/"):
            name = key.removeprefix("task/")
            return stack(name, [self._task_value(row, name) for row in self._numbers(rows)])
        values = [access.read(self._enter(row).env, key) for row in self._numbers(rows)]
        if key == "state":  # a Composer model may have grown or shrunk
            unknown = np.full(self.sizes.state_size, np.nan)
            values = [each if each.shape == unknown.shape else unknown for each in values]
        return stack(key.rpartition("/")[2], values)

    def write(
        self,
        values: Mapping[str, Array],
        rows: Rows,
        arrival: Arrival | None,
        set_const: bool = False,
    ) -> None:
        fields = snapshot.section(values, "model")
        if shared := self._shared_among(fields):
            raise ValueError(f"{shared[0]} is shared by all envs of this task, so it can't vary.")
        if rows is ALL_ROWS and arrival is Arrival.AS_BY_A_STEP:  # these last through any seed
            self._dynamics = self._dynamics | fields
            self._const_inputs = self._dynamics if set_const else self._const_inputs
        for place, row in enumerate(self._numbers(rows)):
            env = self._enter(row).env
            own = {key: each[place, ...] for key, each in values.items()}
            access.write(env, own, arrival, set_const)
            if arrival is not None and isinstance(
                env, Environment
            ):  # Composer observes as it steps
                observation = env.task.get_observation(env.physics)
                self._observations[row] = flatten_observation(observation)
                self._note_infos(row)

    def read_own(self, rows: Rows) -> list[dict[str, Array]]:
        return [access.read_own(self._enter(row)) for row in self._numbers(rows)]

    def prepare_to_undo(self) -> Callable[[], None]:
        steps = [getattr(live.env, "_step_count", 0) for live in self._envs]
        return self.prepare_to_load({"control_steps": np.array(steps)} | self.save())

    def fields_to_save(self) -> list[str]:
        """The model fields that have changed in any env."""
        rows = range(self.num_envs)
        return list({name: None for row in rows for name in self._enter(row).fields_to_save()})

    def save(self, field_names: list[str] | None = None) -> dict[str, Array]:
        """`field_names` is for a snapshot that holds other simulators' envs too."""
        rows = range(self.num_envs)
        field_names = self.fields_to_save() if field_names is None else field_names
        saved = snapshot.join_rows([self._enter(row).save(field_names) for row in rows])
        saved["observation"] = self._observations.copy()
        if self._infos.size:
            saved["infos"] = self._infos.copy()
        saved |= snapshot.as_section("const", self._const_inputs)
        if self.task.reloads_for_seed:  # else the model's fields are all that it takes
            saved |= snapshot.as_section("dynamics", self._dynamics)
        return saved

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        snapshot.require(arrays, "observation", (self.sizes.observation_size,))
        by_row = [snapshot.take_row(arrays, row) for row in range(self.num_envs)]
        models = [live.checked_model(own) for live, own in zip(self._envs, by_row, strict=True)]
        if shared := self._shared_among(snapshot.section(arrays, "model")):
            by_row = self._without_shared_fields(by_row, shared)

        def take_up() -> None:
            for row, model in enumerate(models):
                live = self._enter(row)
                live.load(by_row[row], model)
                self._steppers[row] = _stepper_for(live.env)
                self._note_infos(row)
            saved_state.load_infos(self._infos, arrays)
            self._observations[:] = arrays["observation"]
            self._const_inputs = snapshot.section(arrays, "const")
            self._dynamics = self._const_inputs | snapshot.section(arrays, "dynamics")

        return take_up

    def interrupt(self) -> None:
        self._interrupted = True

    def close(self) -> None:
        self._envs = []
        self._steppers = []
        self._shared = None

    def _numbers(self, rows: Rows) -> list[int]:
        return self._row_numbers[rows].tolist()

    def _task_value(self, row: int, name: str) -> Array:
        """NaN, as in a batch, for one that the env's resets have yet to set."""
        numbers = access.task_numbers(self._enter(row).env)
        if name in numbers:
            return numbers[name]
        if name not in self._numbers_after_a_reset:
            raise UnknownValueError.of_task(name, numbers | self._numbers_after_a_reset)
        return np.full(self._numbers_after_a_reset[name].shape, np.nan)

    @functools.cached_property
    def _numbers_after_a_reset(self) -> dict[str, Array]:
        """Of a spare env."""
        env = loading.load(self.task, self.config, 0)
        LiveEnv(self.task, self.config, 0, env).reset()
        return access.task_numbers(env)

    def _load(self, row: int, seed: int | None) -> LiveEnv:
        load_env = functools.partial(loading.load, self.task, self.config, seed)
        env = load_env() if self._shared is None else self._shared.load(row, load_env)
        if isinstance(env, Environment):
            named_arrays.speed_up(env.physics)
        live = LiveEnv(self.task, self.config, seed, env, sibling=next(iter(self._envs), None))
        live.watch_whole_model()
        return live

    def _enter(self, row: int) -> LiveEnv:
        """An env, whose model holds that env's values until another is entered."""
        if self._interrupted:
            raise InterruptedError("The envs are being closed.")
        if self._shared is not None:
            self._shared.switch_to(row)
        return self._envs[row]

    def _advance_row(self, row: int, action: Array) -> tuple[float, Stop | None]:
        live = self._enter(row)
        stepper = self._steppers[row]
        if stepper is not None:
            try:
                return _step_directly(live.env, stepper, action, self._observations[row])
            except control.PhysicsError:
                return 0.0, DIVERGED
        observation, reward, stop = live.step(action)
        if observation is not None:
            self._observations[row] = observation
        return reward, stop

    def _note_infos(self, row: int) -> None:
        if self.sizes.infos:
            self._infos[row] = access.read(self._enter(row).env, "infos")

    def _write_fields(self, row: int, fields: dict[str, Array], set_const: bool) -> None:
        own = {f"model/{name}": values[row] for name, values in fields.items()}
        access.write(self._enter(row).env, own, Arrival.AS_BY_A_STEP, set_const)

    def _shared_among(self, names: Iterable[str]) -> list[str]:
        return [] if self._shared is None else list(filter(self._shared.is_shared, names))

    def _without_shared_fields(
        self, by_row: list[dict[str, Array]], names: list[str]
    ) -> list[dict[str, Array]]:
        """A snapshot of a whole model may repeat shared fields, but it may not change them."""
        assert self._shared is not None
        model = self._shared.model
        changed = [
            name
            for name in names
            if any((own[f"model/{name}"] != model_fields.read(model, name)).any() for own in by_row)
        ]
        if changed:
            raise saved_state.shared_parts_error(changed)
        keys = {f"model/{name}" for name in names}
        return [{key: own[key] for key in own.keys() - keys} for own in by_row]


def _stepper_for(env: Environment) -> Stepper | None:
    """None unless `_step_directly` does just what `env.step` does."""
    if patches.find_change_to_stepping(env) or env._flat_observation:
        return None
    return Stepper(env.physics)


def _step_directly(
    env: Environment, stepper: Stepper, action: Array, flat_observation: Array
) -> tuple[float, Stop | None]:
    """`env.step` with less overhead, which pays for swapping the model and flattening."""
    task = env._task
    physics = env._physics
    task.before_step(action, physics)
    if physics._data is not stepper.wrapped_data or not physics._warnings_cause_exception:
        physics.step(env._n_sub_steps)
    elif stepper.step(env._n_sub_steps):
        return 0.0, DIVERGED
    task.after_step(physics)
    reward = as_reward(task.get_reward(physics))
    flatten_observation(task.get_observation(physics), out=flat_observation)
    env._step_count += 1
    discount = task.get_termination(physics)
    if discount is None:
        return reward, None
    return reward, Stop(ended=True, discount=discount, diverged=False)


def _join_stops(stops: Mapping[int, Stop], steps: Array) -> Stop | None:
    """One `Stop` for all the rows that were to take `steps`, from those of the few that stopped."""
    if not stops:
        return None
    ended, diverged = np.zeros((2, len(steps)), bool)
    discount = np.ones(len(steps))
    for index, stop in stops.items():
        ended[index], discount[index], diverged[index], steps[index] = stop
    return Stop(ended, discount, diverged, steps)
