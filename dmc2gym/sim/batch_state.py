"""A batch's envs, to and from the arrays of a snapshot."""

from typing import TYPE_CHECKING

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array
from dmc2gym.sim import generators
from dmc2gym.sim.single_state import check_against

if TYPE_CHECKING:
    from dmc2gym.sim.batch import BatchSimulator


def save(simulator: "BatchSimulator") -> dict[str, Array]:
    saved = {"physics": simulator.batch.state, "sensors": simulator.batch.sensordata}
    parts = {"model": simulator.own_fields(), "const": simulator.const_inputs}
    for part, arrays in (parts | {"task": simulator.attributes}).items():
        saved |= {f"{part}/{name}": values for name, values in arrays.items()}
    return {name: np.array(rows) for name, rows in saved.items()} | generators.save(
        simulator.randoms
    )


def load(simulator: "BatchSimulator", arrays: dict[str, Array], new_batch: bool = False) -> None:
    """Nothing changes unless all of it fits."""
    fields, const_inputs = snapshot.section(arrays, "model"), snapshot.section(arrays, "const")
    if "stat.meaninertia" in fields:  # a single env on which the user ran mj_setConst
        fields = {name: values for name, values in fields.items() if not name.startswith("stat.")}
        const_inputs = fields
    _check(simulator, arrays, fields)

    if new_batch or simulator.const_inputs or not fields.keys() >= set(simulator.row_models.names):
        simulator.start_new_batch()
    if const_inputs:
        simulator.set_model_fields(const_inputs, set_const=True)
    simulator.set_model_fields(fields, set_const=False)
    for name, values in simulator.attributes.items():
        values[:] = arrays.get(f"task/{name}", values)
    generators.load(simulator.randoms, arrays)
    simulator.set_physics(arrays["physics"], arrays["sensors"])


def _check(simulator: "BatchSimulator", arrays: dict[str, Array], fields: dict[str, Array]) -> None:
    unshareable = [name for name in fields if not simulator.row_models.can_hold(name)]
    unshareable += ["the whole model"] * ("compiled_model" in arrays)
    for name, values in snapshot.section(arrays, "task").items():
        if name in simulator.attributes:
            snapshot.require(arrays, f"task/{name}", simulator.attributes[name].shape[1:])
        elif not np.all(values == getattr(simulator.task, name, values)):
            unshareable.append(f"task.{name}")
    if unshareable:
        raise ValueError(
            f"This snapshot changes {', '.join(unshareable)}, which the envs of a batch share. "
            "Restore it into a single env."
        )
    check_against(simulator.model, arrays)
