"""The part of a trial that asks whether a form that is right for one env is right for many."""

import contextlib
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import field_names
from dmc2gym.host.libraries import Environment
from dmc2gym.sim.forms import fast_path, form_checks, samples
from dmc2gym.sim.forms.form_checks import Outcome
from dmc2gym.sim.forms.own_form import OwnForm
from dmc2gym.sim.forms.terms import UntraceableError
from dmc2gym.sim.model import model_fields
from dmc2gym.tasks.batched import Fields
from dmc2gym.tasks.task import Task

_ROWS_TO_COMPARE = range(0, samples.NUM_ENVS, 3)


class Moment(NamedTuple):
    """A state of the trial."""

    fields: dict[str, Array]  # copies of those that the form reads
    outcome: Outcome  # of the task's own methods


def find_fault(form: OwnForm, env: Environment, moments: list[Moment]) -> str | None:
    """Run the form on batches, through NumPy and compiled. Say where it goes wrong."""
    return _find_fault_in_moments(form, env, moments) or _find_fault_in_samples(form, env)


def find_model_copy(task: Task, form: OwnForm, env: Environment) -> str | None:
    """Name a field of the model that the form gets other than through `fields`.

    Resets, `set_dynamics` and variations give each env its own values, which it would miss.
    """
    model = env.physics.model.ptr
    loaded = {}
    for name in field_names.of_model():
        values = model_fields.read(model, name)
        may_vary = (
            values.dtype.kind == "f" and name != "opt.timestep"
        ) or name in form.reset_writes
        if may_vary and values.flags.writeable and 0 < values.nbytes < model_fields.LARGE:
            loaded[name] = values.copy()
    batch = samples.scattered(fast_path.live_fields(form, env))

    def behaviour(altered_names: list[str]) -> list[object]:
        """Of a form that is set up on an altered model, and is then given the same `fields`."""
        found: list[object] = []
        for name in altered_names:
            model_fields.write(model, name, (loaded[name] * 1.5 + 1).astype(loaded[name].dtype))
        with contextlib.suppress(Exception):  # a user's code may fail on made-up numbers
            twin = OwnForm(task, env)
            twin.reset_attributes = form.reset_attributes
            found.append(twin.reach.numbers)
            found.append(samples.results(twin, batch).tobytes())
        model_fields.write_all(model, {name: loaded[name] for name in altered_names})
        return found

    unaltered = behaviour([])  # which also fills `batch` in
    is_repeatable = behaviour([]) == unaltered  # else it keeps state, which is another fault
    if not is_repeatable or behaviour(list(loaded)) == unaltered:
        return None
    name = next((name for name in loaded if behaviour([name]) != unaltered), "numbers")
    return (
        f"{form.name} takes {name} from the model itself, and would miss each env's own values; "
        "read them from `fields`"
    )


def _find_fault_in_moments(form: OwnForm, env: Environment, moments: list[Moment]) -> str | None:
    if not moments:
        return "its physics diverges at once, so that its batched form can't be tried"
    rows = [moments[row % len(moments)] for row in range(samples.NUM_ENVS)]
    batch = Fields(lambda name: np.stack([each.fields[name] for each in rows], axis=-1))
    try:
        ways = {"in a batch": samples.results(form, batch)}
    except Exception as error:  # a user's code may fail in any way
        return f"in a batch, {form.name} fails with {type(error).__name__}: {error}"
    # Without programs the env runs through NumPy, and says why.
    with contextlib.suppress(ImportError, UntraceableError):
        from dmc2gym.sim.forms import compiling  # on use, since an install may lack the extension

        programs = compiling.compile_form(form, env, is_live=False)
        ways["when compiled"] = compiling.run(programs, batch, env.physics.data.ptr)
    for way, results in ways.items():
        for moment, (reward, ends, *rest) in zip(moments, results.T, strict=False):
            observation = np.array(rest[: moment.outcome.observation.size])
            found = Outcome(observation, reward, 0.0 if ends else None)
            if difference := form_checks.find_difference(found, moment.outcome, env):
                return f"{way}, {form.name} disagrees with it: {difference}"
    return None


def _find_fault_in_samples(form: OwnForm, env: Environment) -> str | None:
    """A branch that no state of the trial takes may yet mix up the envs."""
    batch = samples.scattered(fast_path.as_in_a_batch(fast_path.live_fields(form, env)))
    rounding = form_checks.LOOSE_ROUNDING
    try:
        of_batch = samples.results(form, batch)
    except Exception:  # made-up numbers may be out of the form's range, as for an index
        return None
    for row in _ROWS_TO_COMPARE:
        with contextlib.suppress(Exception):  # likewise
            alone = samples.results(form, samples.one_env(batch, row))
            is_close = np.isclose(of_batch[:, row], alone, rounding, rounding, equal_nan=True)
            if not is_close.all():
                result = samples.result_name(form, batch, int(np.argmin(is_close)))
                return f"{form.name} gives an env another {result} in a batch than alone"
    return None
