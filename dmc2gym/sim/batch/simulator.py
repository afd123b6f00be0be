"""Many envs of a task that has a batched form."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import features
from dmc2gym.host.libraries import Environment, MjData, MjModel, mujoco
from dmc2gym.sim import loading, saved_state
from dmc2gym.sim.batch import saving
from dmc2gym.sim.batch.scratch import ScratchEnv
from dmc2gym.sim.batch.starts import Starts
from dmc2gym.sim.batch.state import BatchState
from dmc2gym.sim.batch.stepping import Stepping
from dmc2gym.sim.compiled.outcomes import DIVERGED, GOES_ON
from dmc2gym.sim.forms.spot_check import BatchCheck
from dmc2gym.sim.reward_colours import RewardColours
from dmc2gym.sim.simulator import Arrival, Repeats, Stop
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task

if TYPE_CHECKING:
    from dmc2gym.sim.batch.native_physics import NativePhysics

_GENERATOR_BYTES = 4096
_MAX_STATE_BYTES = 64 * 1024  # of one env's state and of what is read from it


class BatchSimulator:
    """Takes over `env`, a freshly loaded environment of `task`, and has a row for each seed.

    Attributes:
        state: The envs.
        starts: Those of their next episodes.
        stepping: Moves them, natively where that can be.
        is_plain: Whether its form is one of ours, which needs no checks as it runs.
        watches_definitions: If not, its owner calls `follow_code` once they have changed.
    """

    is_batched = True
    textures_may_change = False
    rebuilds_models = False
    watches_definitions = True

    def __init__(
        self,
        task: Task,
        env: Environment,
        form: Form,
        seeds: list[int | None],
        num_threads: int,
    ) -> None:
        self.task = task
        self.sizes = Sizes.measure(env)
        self.num_envs = len(seeds)
        self.num_threads = min(num_threads, self.num_envs)
        self.model = env.physics.model.ptr
        self._colours = RewardColours(self.model) if env.task.visualize_reward else None
        written = (*form.reset_writes, *(["mat_rgba"] if self._colours else []))
        self.state = BatchState(env, self.sizes, self.num_envs, written, form.reset_attributes)
        self._check = BatchCheck(task, env, form) if form.is_users else None
        self.is_plain = self._check is None
        self._is_check_due = False
        self._scratch = ScratchEnv(task, env, form)
        self.starts = Starts(task, self._scratch, form, self.state)
        self.stepping = Stepping(task, self._scratch, form, self.state, self.num_threads)
        self._interrupted = False
        for row, seed in enumerate(seeds):
            self.seed(row, seed)

    @staticmethod
    def bytes_per_env(env: Environment, form: Form) -> int:
        """A generous estimate."""
        model, data = env.physics.model.ptr, env.physics.data.ptr
        own_fields = sum(np.asarray(getattr(model, name, 0)).nbytes for name in form.reset_writes)
        own_data = data.nbuffer + data.narena if features.has_bookkeeping(model) else 0
        return _GENERATOR_BYTES + 2 * own_fields + own_data + min(data.nbuffer, _MAX_STATE_BYTES)

    def seed(self, row: int, seed: int | None) -> None:
        state = self.state
        self.starts.discard(state.numbers(slice(row, row + 1)))
        state.models.show(row)
        loading.reseed(self.task, self.model, state.randoms[row], seed)
        state.models.keep(row, self.starts.field_names)

    def reset(self, rows: Rows) -> None:
        envs = self.state.numbers(rows)
        self.draw_starts(envs)
        self.starts.take(envs)
        if self._check is not None:  # a reset may have given the envs another attribute
            self.follow_code()
        self.stepping.begin_episodes(envs)

    def draw_starts(self, envs: Array) -> None:
        """Run the task's reset for each of `envs` that hasn't its next start yet."""
        self.follow_code()
        for env in envs.tolist():
            self.check_interrupt()
            self.starts.draw(env)

    def follow_code(self) -> None:
        """Take up what the program has changed in the task's constants, or in what a form reads."""
        if self.stepping.follow_code():
            self.starts.discard(self.state.numbers(ALL_ROWS))
            if self._check is not None:
                self._check.hasten()

    def compiled_step(self, count: int) -> "NativePhysics | None":
        """What takes the next step of `count` envs whole, if no Python is needed in it."""
        if self._check is not None or (
            self.watches_definitions and self.stepping.definitions.changed()
        ):
            self.follow_code()
        if self._check is not None:
            self._is_check_due |= self._check.is_due(count / self.num_threads)
        native = self.stepping.native()
        return None if self._is_check_due or native is None or native.compiled is None else native

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        self.check_interrupt()
        state = self.state
        envs = state.numbers(rows)
        self.compiled_step(len(envs))
        state.parts["ctrl"][rows] = controls
        steps = np.full(len(envs), repeats, np.int64)
        if self._check is not None and self._is_check_due:
            self._advance_and_check(self._check, envs, steps)
        else:
            self.stepping.advance(envs, steps, self.check_interrupt)
        return state.latest.rewards[envs], self._stop(envs)

    def observe(self, rows: Rows) -> Array:
        return self.state.latest.observations[rows]

    def read(self, key: str, rows: Rows) -> Array:
        state = self.state
        section, _, name = key.partition("/")
        if key == "state":
            return state.motion[rows].copy()
        if key == "random":
            generators = self.starts.save_generators()
            return np.column_stack([generators["random_key"], generators["random_cursor"]])[rows]
        if key == "reward":
            return state.latest.last_rewards[rows].copy()
        if key == "infos":
            return state.latest.infos[rows].copy()
        if section == "task":
            return state.attributes.read(name)[rows].copy()
        if section == "model":
            self._recolour()
            return state.models.whole(name, rows)
        if name in state.parts:
            return state.parts[name][rows].copy()
        return self.stepping.inspect(state.numbers(rows), name)

    def write(
        self,
        values: Mapping[str, Array],
        rows: Rows,
        arrival: Arrival | None,
        set_const: bool = False,
    ) -> None:
        state = self.state
        envs = state.numbers(rows)
        fields = snapshot.section(values, "model")
        attributes = snapshot.section(values, "task")
        self._check_can_set(attributes)
        if fields or attributes or set_const:
            self.starts.discard(envs)
        state.models.write(fields, rows)
        if set_const:
            state.models.set_const(rows)
        additions = state.additions.count
        state.attributes.write(attributes, rows)
        if state.additions.count != additions:
            self._follow_attributes()
        for name, each in snapshot.section(values, "data").items():
            state.parts[name][rows] = each
        if "state" in values:
            state.motion[rows] = values["state"]
        if arrival is not None:
            self.stepping.arrive(envs, arrival)

    def read_own(self, rows: Rows) -> list[dict[str, Array]]:
        of_all = saving.own_values(self.state)
        if self._colours is not None:
            del of_all["model/mat_rgba"]  # which follows from the reward
        envs = self.state.numbers(rows)
        return [{key: np.array(values[env]) for key, values in of_all.items()} for env in envs]

    def jump(self, rows: Rows, values: Mapping[str, Array]) -> tuple[Array, Stop | None]:
        """Arrive at a state as if by a control step, and give its result. It has no forces."""
        self.write(values, rows, Arrival.AS_BY_A_STEP)
        envs = self.state.numbers(rows)
        self.state.latest.steps[envs] = 1
        return self.read("reward", rows), self._stop(envs)

    def model_of(self, row: int) -> MjModel:
        return self.state.models.loaded

    def scene(self, row: int) -> tuple[MjModel, MjData]:
        self.check_interrupt()
        self._recolour(slice(row, row + 1))
        return self.model, self.stepping.in_python.pose(row)

    def batch_to_draw(self) -> "NativePhysics | None":
        self.check_interrupt()
        self._recolour()
        return self.stepping.native()

    def prepare_to_undo(self) -> Callable[[], None]:
        load = self._prepare_to_load_state(saving.save(self.state))

        def undo() -> None:
            load()
            self.stepping.arrive(self.state.numbers(ALL_ROWS), Arrival.AS_BY_A_STEP)

        return undo

    def save(self) -> dict[str, Array]:
        self._recolour()
        return saving.save(self.state) | self.starts.save_generators()

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        state = self.state
        snapshot.require(arrays, "observation", (self.sizes.observation_size,))
        load_state = self._prepare_to_load_state(arrays)
        saved_state.check_against(state.models.loaded, arrays)

        def take_up() -> None:
            self.starts.forget()
            load_state()
            self._follow_attributes()
            saved_state.load_generators(state.randoms, arrays)
            self.stepping.arrive(state.numbers(ALL_ROWS), Arrival.AS_BY_A_STEP)
            saved_state.load_infos(state.latest.infos, arrays)
            state.latest.steps[:] = "model/mat_rgba" not in arrays  # whether it has to be coloured

        return take_up

    def interrupt(self) -> None:
        self._interrupted = True

    def check_interrupt(self) -> None:
        if self._interrupted:
            raise InterruptedError("The envs are being closed.")

    def close(self) -> None:
        if stepping := vars(self).get("stepping"):  # unless it is closed already
            stepping.close()
        for part in ("state", "starts", "stepping"):
            vars(self).pop(part, None)

    def _prepare_to_load_state(self, arrays: dict[str, Array]) -> Callable[[], None]:
        task = self._scratch.env.task
        form = self.stepping.form
        return saving.prepare_to_load(self.state, arrays, task, form, self.starts.field_names)

    def _check_can_set(self, attributes: dict[str, Array]) -> None:
        form = self.stepping.form
        for name, values in attributes.items():
            if name in form.parameters and self.state.attributes.is_shared(name):
                raise ValueError(
                    f"The batched form of {self.task.name} has read task.{name} once, for all "
                    f"envs, so it can't be set. A form that reads fields.{name} follows each env."
                )
            if name in form.never_negative and (values < 0).any():
                raise ValueError(f"{self.task.name} can't take a {name} below 0.")

    def _follow_attributes(self) -> None:
        """Show a user's form which attributes the envs now have for themselves."""
        if self._check is not None:
            self.state.attributes.copy_to_task(0)
            self.follow_code()

    def _advance_and_check(self, check: BatchCheck, envs: Array, repeats: Array) -> None:
        """Take one env's step a second time, through the task's own methods."""
        self._is_check_due = False
        state = self.state
        place = check.checks % len(envs)
        env = int(envs[place])
        state.models.show(env)
        state.attributes.copy_to_task(env)
        if state.datas:
            features.copy_data(self._scratch.data, self.model, state.datas[env])
        mujoco.mj_setState(self.model, self._scratch.data, state.physics[env], saved_state.STATE)
        check.replay(state.parts["ctrl"][env], int(repeats[place]))
        self.stepping.advance(envs, repeats, self.check_interrupt)
        latest = state.latest
        has_ended = bool(latest.outcomes[env] != GOES_ON)
        check.compare(state.physics[env], latest.observations[env], latest.rewards[env], has_ended)

    def _stop(self, envs: Array) -> Stop | None:
        outcomes = self.state.latest.outcomes[envs]
        if not outcomes.any():
            return None
        ended, diverged = outcomes != GOES_ON, outcomes == DIVERGED
        return Stop(ended, 1.0 - (ended & ~diverged), diverged, self.state.latest.steps[envs])

    def _recolour(self, rows: Rows = ALL_ROWS) -> None:
        """The reward's colours are put off until someone looks. A reset has set its own."""
        if self._colours is None:
            return
        latest = self.state.latest
        for env in self.state.numbers(rows)[latest.steps[rows] > 0].tolist():
            self._colours.show(
                self.state.models.arrays["mat_rgba"][env], latest.last_rewards.item(env)
            )
