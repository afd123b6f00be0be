"""What the snapshots of all three simulators have in common."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array
from dmc2gym.host import field_names
from dmc2gym.host.libraries import MjModel, Physics, mujoco
from dmc2gym.sim.model import model_fields

STATE = mujoco.mjtState.mjSTATE_INTEGRATION.value  # all that the next physics step depends on
NO_ACTUATION = mujoco.mjtDisableBit.mjDSBL_ACTUATION.value

# The names of the bytes that live envs save. A batch saves the first, if its model has bookkeeping.
WHOLE_DATA = "data"
ATTRIBUTES = "attributes"

_KEY_WORDS = 624  # of the Mersenne Twister


def load_infos(infos: Array, arrays: dict[str, Array]) -> None:
    """Overwrite those that were computed anew, since some may tell of the last step's forces."""
    if "infos" in arrays and arrays["infos"].shape == infos.shape:
        infos[:] = arrays["infos"]


def state_of(physics: Physics) -> Array:
    """A copy of its `STATE`."""
    state = np.empty(mujoco.mj_stateSize(physics.model.ptr, STATE))
    mujoco.mj_getState(physics.model.ptr, physics.data.ptr, state, STATE)
    return state


def save_generators(generators: Sequence[np.random.RandomState]) -> dict[str, Array]:
    return generator_arrays([generator.get_state() for generator in generators])


def generator_arrays(states: Sequence[Any]) -> dict[str, Array]:
    """From what `get_state` gave."""
    _, keys, *cursor = zip(*states, strict=True)
    # The cursor is the position in the key, whether a normal number is in store, and that number.
    return {"random_key": np.array(keys), "random_cursor": np.array(cursor, np.float64).T}


def load_generators(generators: Sequence[np.random.RandomState], arrays: dict[str, Array]) -> None:
    rows = zip(generators, arrays["random_key"], arrays["random_cursor"].tolist(), strict=True)
    for generator, key, (position, has_normal, normal) in rows:
        # NumPy reads the key word by word, which is quicker from a list.
        generator.set_state(("MT19937", key.tolist(), int(position), int(has_normal), normal))


def check_against(model: MjModel, arrays: dict[str, Array], is_live: bool = False) -> None:
    """Refuse a snapshot whose physics, generators or model fields don't fit `model`."""
    if not is_live:
        _check_suits_a_batch(arrays)
    snapshot.require(arrays, "physics", (mujoco.mj_stateSize(model, STATE),))
    snapshot.require(arrays, "sensors", (model.nsensordata,))
    _check_generators(arrays)
    for part in ("model", "const", "dynamics"):
        for name in snapshot.section(arrays, part):
            if name not in field_names.of_model():
                raise ValueError(
                    f"This snapshot sets the model field {name!r}, which this MuJoCo lacks. Use "
                    "the MuJoCo version that saved it."
                )
            snapshot.require(arrays, f"{part}/{name}", model_fields.read(model, name).shape)


def shared_parts_error(names: Sequence[str]) -> ValueError:
    return ValueError(
        f"This snapshot changes {', '.join(names)}, which the envs of a batch share. "
        "Restore it into a single env."
    )


def _check_suits_a_batch(arrays: dict[str, Array]) -> None:
    for saved in set(snapshot.to_bytes(arrays, ATTRIBUTES)) - {b"{}"}:
        raise shared_parts_error(list(json.loads(saved)))


def _check_generators(arrays: dict[str, Array]) -> None:
    snapshot.require(arrays, "random_key", (_KEY_WORDS,))
    snapshot.require(arrays, "random_cursor", (3,))
    positions = arrays["random_cursor"][:, 0]
    if not ((positions >= 0) & (positions <= _KEY_WORDS)).all():
        raise ValueError("This snapshot's random generator is damaged. Use another copy.")
