"""Choosing how a batch's envs are moved: natively where that can be, and else from Python."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from dmc2gym.common import errors
from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjData
from dmc2gym.sim.batch.definition_watch import DefinitionWatch
from dmc2gym.sim.batch.numpy_form import NumpyForm, Physics
from dmc2gym.sim.batch.python_physics import PythonPhysics
from dmc2gym.sim.batch.scratch import ScratchEnv
from dmc2gym.sim.batch.state import BatchState
from dmc2gym.sim.compiled import choice
from dmc2gym.sim.forms import fast_path
from dmc2gym.sim.model import data_fields
from dmc2gym.sim.simulator import Arrival
from dmc2gym.tasks.batched import Fields
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.task import Task

if TYPE_CHECKING:
    from dmc2gym.sim.batch.native_physics import NativePhysics


class Stepping:
    """Its methods take the numbers of some envs, and fill `state.latest` for them.

    | physics | form | when |
    |---|---|---|
    | native | compiled | as a rule |
    | native | NumPy | the form can't be compiled |
    | Python | NumPy | there is no native engine, or the user has given MuJoCo a callback |
    """

    def __init__(
        self, task: Task, scratch: ScratchEnv, form: Form, state: BatchState, num_threads: int
    ) -> None:
        self.form = form
        self.in_python = PythonPhysics(state, scratch.env._n_sub_steps)
        self._task = task
        self._scratch = scratch
        self._state = state
        self._num_threads = num_threads
        self.definitions = DefinitionWatch.of(scratch.env)
        self._numpy_form: NumpyForm | None = None
        self._native: NativePhysics | None = None
        self._compiled = choice.try_compiling(form, scratch.env, is_live=False)
        self._datas = state.datas
        if choice.has_engine() and not state.datas:
            self._datas = [MjData(state.models.loaded) for _ in range(num_threads)]
        self._has_callbacks: Callable[[], bool] | None = choice.callback_test()

    def native(self) -> "NativePhysics | None":
        """The native engine's view of the envs as they are now, if it may step them."""
        if self._has_callbacks is None:
            return None
        if self._has_callbacks():
            message = "The batch steps from Python, on one thread, while MuJoCo has a callback."
            errors.warn(message, errors.SlowPathWarning)
            return None
        native = self._native
        settling_steps = self._scratch.settling_steps
        if native is None or native.made_for != (self._state.additions.count, settling_steps):
            from dmc2gym.sim.batch.native_physics import NativePhysics  # it needs the extension

            substeps = self._scratch.env._n_sub_steps
            native = self._native = NativePhysics(
                self._state,
                self._compiled,
                substeps,
                settling_steps,
                self._datas,
                self._num_threads,
            )
        return native

    def forget_native(self) -> None:
        """Have `native` give a new view, so that all that was built on the old one is too."""
        self._state.additions.count += 1

    def follow_code(self) -> bool:
        """Return whether the form had to be set up or compiled again."""
        if self.definitions.changed():
            if change := self.definitions.find_change():
                raise RuntimeError(
                    f"{change} after these envs of {self._task.name} were made, and they can't "
                    "follow that. Patch the task before you make them, or take the patch back."
                )
        elif not (self.form.is_users and self.form.is_stale()):
            return False
        if self.form.is_users:
            self.form.refresh()
        else:
            self.form = fast_path.set_up(self._task, self._scratch.env)
        self._numpy_form = self._native = None
        if self._compiled is not None:
            self._compiled = choice.try_compiling(self.form, self._scratch.env, is_live=False)
        self.definitions = DefinitionWatch.of(self._scratch.env)
        return True

    def advance(self, envs: Array, repeats: Array, between_steps: Callable[[], None]) -> None:
        """An agent step, of `repeats[i]` control steps for `envs[i]`."""
        physics, numpy_form = self._choose()
        if numpy_form is not None:
            numpy_form.advance(physics, envs, repeats, between_steps)
        elif self._native is not None:
            self._native.advance(envs, repeats, between_steps)

    def arrive(self, envs: Array, how: Arrival) -> None:
        """Follow what has been written to their states, models or attributes."""
        physics, numpy_form = self._choose()
        physics.arrive(envs, how)
        if numpy_form is not None:
            numpy_form.follow(envs)

    def begin_episodes(self, envs: Array) -> None:
        """Finish the resets of envs whose starts have been put in place."""
        physics, numpy_form = self._choose()
        physics.begin_episodes(envs, self._scratch.settling_steps)
        if numpy_form is not None:
            numpy_form.follow(envs)

    def inspect(self, envs: Array, name: str) -> Array:
        """A field of `MjData`, computed from the present states."""
        native = self.native()
        is_plain = not self._state.datas and data_fields.lies_in_buffer(self._scratch.data, name)
        return (native if native and is_plain else self.in_python).inspect(envs, name)

    def example_fields(self) -> Fields:
        """Of one env, good for their shapes."""
        return fast_path.live_fields(self.form, self._scratch.env)

    def close(self) -> None:
        if self._native is not None:
            self._native.end_threads()

    def _in_numpy(self) -> NumpyForm:
        if self._numpy_form is None:
            self._numpy_form = NumpyForm(self._state, self.form, self.inspect)
        return self._numpy_form

    def _choose(self) -> tuple[Physics, NumpyForm | None]:
        native = self.native()
        if native is not None and native.compiled is not None:
            return native, None
        numpy_form = self._in_numpy()  # which may add to the arrays that the physics has to fill
        return self.native() or self.in_python, numpy_form
