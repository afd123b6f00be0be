"""The engine of a vector env or a pool, with Gymnasium's autoreset modes and layout of infos."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym import snapshot
from dmc2gym.common import arrays, checks
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation, Rows, UserObservation
from dmc2gym.common.gymnasium_vector import AutoresetMode
from dmc2gym.engine import step_status
from dmc2gym.engine.engine import Engine, Step
from dmc2gym.engine.memory import check_memory
from dmc2gym.engine.mixed.rows import unpadded
from dmc2gym.engine.step_status import NUM_OUTCOMES, Autoreset
from dmc2gym.host import resources
from dmc2gym.host.libraries import mujoco
from dmc2gym.options.config import Config
from dmc2gym.sim import choice
from dmc2gym.sim.batch.simulator import BatchSimulator
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.simulator import Arrival, VectorSimulator
from dmc2gym.tasks.sizes import Sizes

if TYPE_CHECKING:
    from dmc2gym.engine.native_step import NativeStep
    from dmc2gym.sim.batch.native_physics import NativePhysics

# Gymnasium's observations, rewards, terminated, truncated and infos.
Results: TypeAlias = tuple[UserObservation, Array, Array, Array, dict[str, Any]]

_MAX_THREADS = 1024


class BatchEngine(Engine):
    """Runs `num_envs` envs, on the batch simulator if the task allows and else the serial one.

    A step goes to the native engine whole where that can be. All else in this class, and in those
    of its parts, is the same step in NumPy.

    Attributes:
        num_writes: How often users have written to the envs, so that a recorder can follow.
    """

    simulator: VectorSimulator

    def __init__(
        self,
        config: Config,
        num_envs: int,
        num_threads: int | None,
        autoreset_mode: AutoresetMode,
        num_workers: int | None = None,
    ) -> None:
        num_envs = checks.integer("num_envs", num_envs, 1, checks.MAX_ENVS)
        num_threads = check_num_threads(num_threads)
        if num_workers is not None:
            num_workers = checks.integer("num_workers", num_workers, 1, _MAX_THREADS)

        def check_fits(sizes: Sizes, bytes_per_env: int) -> None:
            sizes.require_continuous_actions()
            check_memory(config, sizes, num_envs, bytes_per_env)

        simulator = choice.make_vector_simulator(
            config, num_envs, num_threads, check_fits, num_workers
        )
        super().__init__(config, simulator, num_threads)
        self.autoreset_mode = autoreset_mode
        self.num_workers = num_workers
        self.num_writes = 0
        self._changes_seen = (self.cameras.num_changes, self.disturbances)
        self._autoreset = Autoreset[autoreset_mode.name]
        self._native_step: NativeStep | None = None

    def __getstate__(self) -> dict[str, Any]:
        self.check_open()
        if not self.simulator.is_batched:
            return vars(self)
        # The native engine can't be pickled, so a copy is made anew and restored.
        arguments = (self.config, self.num_envs, self.simulator.num_threads, self.autoreset_mode)
        return {
            "arguments": arguments,
            "arrays": self.save(),
            "listeners": self.listeners,
            "num_writes": self.num_writes,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "arguments" not in state:
            vars(self).update(state)
            return
        BatchEngine.__init__(self, *state["arguments"])
        self.prepare_to_load(state["arrays"])()
        self.listeners = state["listeners"]
        self.num_writes = state["num_writes"]

    @property
    def parts(self) -> list[tuple["BatchEngine", slice]]:
        """The engine of each task, with its rows in this one."""
        return [(self, ALL_ROWS)]

    def to_controls(self, actions: ArrayLike, envs: Array) -> Array:
        """`actions` has a row for each of the envs with these numbers."""
        return self.actions.to_controls(actions, envs.shape)

    def native_physics(self, count: int) -> "NativePhysics | None":
        """What moves the next `count` envs, unless Python has a part in their step."""
        simulator = self.simulator
        if self.closed or type(simulator) is not BatchSimulator:
            return None
        # Variations move between the physics and the frames.
        if self.varier is not None and (self.varier.moves or not self.cameras.settle()):
            return None
        changes = (self.cameras.num_changes, self.disturbances)
        if self._changes_seen != changes:  # the native step has to be made anew
            simulator.stepping.forget_native()
            self._changes_seen = changes
        return simulator.compiled_step(count)

    def native_step(self, count: int) -> "NativeStep | None":
        """What takes the next step of `count` envs in one call, unless Python has a part in it."""
        physics = self.native_physics(count)
        if physics is None:
            return None
        if self._native_step is None or self._native_step.members[0].physics is not physics:
            from dmc2gym.engine.native_step import Member, NativeStep  # it needs the extension

            member = Member(self, cast(BatchSimulator, self.simulator), physics, ALL_ROWS)
            self._native_step = NativeStep(self, [member], physics.num_threads)
        return self._native_step

    def runs_without_python(self) -> bool:
        """Whether steps may follow one another in the native engine, as a pool's do."""
        simulator = self.simulator
        return isinstance(simulator, BatchSimulator) and simulator.is_plain and not self.listeners

    def needs_looking_into(self) -> bool:
        """Whether that may have changed. It only reads, so another thread may be stepping."""
        simulator = self.simulator
        has_news = (
            isinstance(simulator, BatchSimulator) and simulator.stepping.definitions.changed()
        )
        return has_news or bool(self.listeners)

    def step_and_autoreset(self, actions: ArrayLike) -> Results:
        """Step all envs, and treat those whose episodes end as the autoreset mode says."""
        native = None if self.listeners else self.native_step(self.num_envs)
        if native is not None:
            answer = native.step_all(actions, False, self._autoreset)
            if len(answer) != 2:
                return answer
            if answer[0] & step_status.DECLINED:  # as it does a list of actions
                controls = self.actions.to_controls(actions, (self.num_envs,))
                answer = native.step_all(controls, True, self._autoreset)
            if len(answer) != 2:
                return answer
            if not answer[0] & step_status.DECLINED:
                return self.results_of(native, *answer)

        controls = self.actions.to_controls(actions, (self.num_envs,))
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self.reset_or_advance(controls, ALL_ROWS)
        else:
            self.advance(controls, ALL_ROWS)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and not self.clock.running.all():
            return self._reset_ended(self.latest(ALL_ROWS))
        return self.results(ALL_ROWS)

    def advance(self, controls: Array, rows: Rows) -> None:
        status = step_status.DECLINED
        if native := self.native_step(len(controls)):
            envs = None if rows is ALL_ROWS else self._row_numbers[rows]
            status = native.step(controls, True, envs, Autoreset.DISABLED, [])
        if status & step_status.DECLINED:
            super().advance(controls, rows)
        elif self.listeners or status & step_status.DIVERGED:
            self._announce_step(rows, bool(status & step_status.DIVERGED))

    def reset_or_advance(self, controls: Array, rows: Rows) -> None:
        """Next-step autoreset: a row whose episode has ended ignores its action and starts anew."""
        ended = self.clock.terminated[rows] | self.clock.truncated[rows]
        if not ended.any():
            self.advance(controls, rows)
            return
        numbers = self._row_numbers[rows]
        if not ended.all():
            self.advance(controls[~ended], numbers[~ended])
        self.reset(numbers[ended])

    def report_divergence(self, rows: Rows) -> None:
        """For a caller that has had the native engine step `rows`."""
        self._announce_step(rows, any_diverged=True)

    def write(self, values: Mapping[str, Array], set_const: bool = False) -> None:
        """Give each env its row of some fields of the model, for good. If that fails, none changes.

        In a mix, the arrays are padded to the largest task's.
        """
        fields = snapshot.section(values, "model")
        undos = [part.simulator.prepare_to_undo() for part, _ in self.parts]
        try:
            for part, rows in self.parts:
                part._write_fields({name: each[rows] for name, each in fields.items()}, set_const)
        except BaseException as error:
            for undo in undos:
                undo()
            if isinstance(error, mujoco.FatalError):
                message = f"MuJoCo refuses these values, so none was set: {error}"
                raise RuntimeError(message) from error
            raise
        self.num_writes += 1
        for part, _ in self.parts:
            if part.varier is not None:
                part.varier.keep_as_unvaried(list(fields), ALL_ROWS)

    def close(self) -> None:
        super().close()
        self._native_step = None

    def results(self, rows: Rows) -> Results:
        """`latest`, in Gymnasium's layout."""
        obs, rewards, terminated, truncated, discount, diverged = self.latest(rows)
        started = self.clock.started[rows]
        infos = _infos(discount, diverged, started) | self._masked_task_infos(started, rows)
        return obs, rewards, terminated, truncated, infos

    def results_of(self, native: "NativeStep", status: int, buffers: list[Array]) -> Results:
        """Of a step that has filled `buffers`. Envs that it couldn't reset are reset here."""
        rewards, terminated, truncated, discount, diverged = buffers[:NUM_OUTCOMES]
        obs = self.observations.assemble(buffers[NUM_OUTCOMES : native.num_buffers])
        if status & step_status.DIVERGED:
            self._report_divergence(np.flatnonzero(diverged).tolist())
        if not status & step_status.ENDED or self._autoreset is not Autoreset.SAME_STEP:
            infos = _infos(discount, diverged, self.clock.started)
            if self.sizes.infos:
                infos |= self._masked_task_infos(self.clock.started)
            return obs, rewards, terminated, truncated, infos

        step = Step(obs, rewards, terminated, truncated, discount, diverged)
        if not native.autoresets:
            return self._reset_ended(step)
        # Only a user's task has infos of its own, and Python resets those.
        final_buffers = buffers[native.num_buffers :]
        return self._with_final(
            step, lambda row: self.observations.assemble([each[row] for each in final_buffers]), {}
        )

    def infos(self, mask: Array) -> dict[str, Any]:
        """The infos of all envs, left at zero outside `mask`."""
        infos = _infos(self.clock.discount * mask, self.clock.diverged & mask, mask)
        return infos | self._masked_task_infos(mask)

    def has_info(self, name: str) -> Array:
        """For each env, whether its task has this one of `task_infos`."""
        return np.ones(self.num_envs, bool)

    def _masked_task_infos(self, mask: Array, rows: Rows = ALL_ROWS) -> dict[str, Array]:
        infos = {}
        for name, values in self.task_infos(rows).items():
            values[~mask] = 0
            infos[name] = values
            infos[f"_{name}"] = mask & self.has_info(name)[rows]
        return infos

    def _write_fields(self, padded: dict[str, Array], set_const: bool) -> None:
        model = self.simulator.model_of(0)
        fields = {
            name: unpadded(values, model_fields.read(model, name).shape)
            for name, values in padded.items()
        }
        values = snapshot.as_section("model", fields)
        self.simulator.write(values, ALL_ROWS, Arrival.AS_BY_A_STEP, set_const)
        if set_const:
            self._check_none_was_derived(fields)

    def _check_none_was_derived(self, fields: dict[str, Array]) -> None:
        for name, given in fields.items():
            kept = self.simulator.read(f"model/{name}", ALL_ROWS)
            if not name.endswith("quat") and not np.allclose(kept, given):  # which it normalises
                raise ValueError(
                    f"MuJoCo derives {name} from other fields, so none was set. Set those, or give "
                    "set_const=False."
                )

    def _reset_ended(self, step: Step) -> Results:
        """Same-step autoreset."""
        ended = step.terminated | step.truncated
        task_infos = self._masked_task_infos(ended)
        self.reset(np.flatnonzero(ended))
        first = step._replace(obs=self.observations.read(ALL_ROWS))
        return self._with_final(first, lambda row: arrays.take(step.obs, row), task_infos)

    def _with_final(
        self, step: Step, final_obs_of: Callable[[int], Observation], task_infos: dict[str, Array]
    ) -> Results:
        """The last observations and infos of the episodes that ended move under "final_" keys."""
        ended = step.terminated | step.truncated
        final_obs = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(ended).tolist():
            final_obs[row] = arrays.copy(final_obs_of(row))
        final = {
            "final_obs": final_obs,
            "_final_obs": ended,
            "final_info": _infos(step.discount * ended, step.diverged & ended, ended) | task_infos,
            "_final_info": ended.copy(),
        }
        infos = final | self.infos(self.clock.started)
        return step.obs, step.reward, step.terminated, step.truncated, infos


def check_num_threads(num_threads: int | None) -> int:
    if num_threads is None:
        num_threads = resources.usable_cpus()
    return checks.integer("num_threads", num_threads, 1, _MAX_THREADS)


def _infos(discount: Array, diverged: Array, mask: Array) -> dict[str, Any]:
    """In Gymnasium, the key "_name" says which envs have the info "name"."""
    return {
        "discount": discount,
        "_discount": mask.copy(),
        "diverged": diverged,
        "_diverged": mask.copy(),
    }
