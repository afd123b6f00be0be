"""Compiling a batched form, where the programs can be shown to give what it gives in NumPy."""

import dataclasses

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment, MjData
from dmc2gym.sim.compiled import _stepper
from dmc2gym.sim.forms import fast_path, reads, samples, tracing
from dmc2gym.sim.forms.assembly import Assembler, doubles_from_qpos
from dmc2gym.sim.forms.terms import UntraceableError
from dmc2gym.tasks.batched import Fields
from dmc2gym.tasks.form import Form


@dataclasses.dataclass(frozen=True)
class CompiledForm:
    """The programs of a form.

    Attributes:
        reward: Its outputs are the reward and whether the episode ends.
        observation: It has `observation_size` outputs.
        infos: Likewise, with `info_size`.
        update: Its outputs are the new values of `targets`.
        targets: Entries of the task's attributes: a place in `array_names`, and an index.
        data_names: The arrays of `MjData` that the form reads.
        array_names: All else that the programs read, in the order of their `EnvArray`s: fields of
            the model in their own types, attributes of the task, touches, and "time".
    """

    reward: _stepper.Program
    observation: _stepper.Program
    infos: _stepper.Program
    update: _stepper.Program
    targets: list[tuple[int, int]]
    observation_size: int
    info_size: int
    data_names: set[str]
    array_names: list[str]


def compile_form(form: Form, env: Environment, is_live: bool) -> CompiledForm:
    """Compile `form` for `env` itself if `is_live`, and else for a batch of envs like it.

    Raises:
        UntraceableError: The form has to run through NumPy. The message says why.
    """
    if obstacle := form.obstacle_to_compiling():
        raise UntraceableError(obstacle)
    if not env.physics.data.qpos.size:
        raise UntraceableError("its model has no joints")
    live = fast_path.live_fields(form, env)
    example = live if is_live else fast_path.as_in_a_batch(live)
    data = env.physics.data.ptr
    names = reads.record(form.step_methods(), example).names
    data_names = {name for name in names - {"time"} if hasattr(data, name)}
    for name in sorted(data_names):
        if np.asarray(getattr(data, name)).dtype != np.float64:
            raise UntraceableError(f"it reads {name}, and of MjData a program reads only doubles")
    try:
        with np.errstate(all="ignore"):
            traced = tracing.trace(form, example)
        assembler = Assembler(data)
        next_state = traced.next_state
        compiled = CompiledForm(
            reward=assembler.assemble(traced.judgement),
            observation=assembler.assemble(traced.observation),
            infos=assembler.assemble(traced.infos),
            update=assembler.assemble([term for each in next_state.values() for term in each]),
            targets=[
                (assembler.number_of(name), entry)
                for name, each in next_state.items()
                for entry in range(len(each))
            ],
            observation_size=len(traced.observation),
            info_size=len(traced.infos),
            data_names=data_names,
            array_names=assembler.array_names,
        )
        for name in assembler.array_names:
            if is_live and not np.asarray(getattr(live, name)).flags.c_contiguous:
                raise UntraceableError(f"task.{name} is not contiguous; give the task its .copy()")
        if form.is_users:
            _race(compiled, form, example, data)
    except UntraceableError:
        raise
    except Exception as error:  # a user's form may fail on symbols in any way
        raise UntraceableError(
            f"on symbols it fails with {type(error).__name__}: {error}"
        ) from error
    return compiled


def run(compiled: CompiledForm, batch: Fields, data: MjData) -> Array:
    """What `samples.results` gives of a batch, but from the programs. `data` gives the layout."""
    places = {name: doubles_from_qpos(data, name) for name in compiled.data_names}
    buffer = np.zeros(max((places[name] + getattr(data, name).size for name in places), default=0))
    columns = []
    for row in range(batch.qpos.shape[-1]):
        for name, place in places.items():
            values = np.ravel(getattr(batch, name)[..., row])
            buffer[place : place + values.size] = values
        arrays = [getattr(batch, name)[..., row].copy() for name in compiled.array_names]
        sources = buffer.ctypes.data, [array.ctypes.data for array in arrays]
        programs = (compiled.reward, compiled.observation, compiled.infos, compiled.update)
        columns.append([result for each in programs for result in each.run(*sources)])
    return np.transpose(columns)


def _race(compiled: CompiledForm, form: Form, example: Fields, data: MjData) -> None:
    """Tracing can't see all: a form may ask for a value's type, or hand NumPy a list of symbols."""
    batch = samples.scattered(example, with_edge_cases=True)
    found, expected = run(compiled, batch, data), samples.results(form, batch)
    is_same = (found == expected) | (np.isnan(found) & np.isnan(expected))
    if not is_same.all():
        entry, row = np.argwhere(~is_same)[0]
        raise UntraceableError(
            f"its {samples.result_name(form, batch, entry)} would be {found[entry, row]} where "
            f"NumPy gives {expected[entry, row]}"
        )
