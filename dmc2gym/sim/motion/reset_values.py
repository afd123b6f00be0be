"""Which of an episode's reset values hold when it is played back."""

from typing import TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import field_names
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.motion.bodies import GOAL_FIELDS, Body

# Under a snapshot's names: "model/geom_pos" for a field of the model, "const/body_mass" for one as
# it was when `mj_setConst` last ran, and "task/_stand_height" for an attribute of the task.
ResetValues: TypeAlias = dict[str, Array]


class NoPlaceError(ValueError):
    """A recorded value doesn't fit the model that is to play it back."""


def may_be_goal(key: str) -> bool:
    """Whether a value may say what the task wants. All others shape the motion."""
    section, _, name = key.partition("/")
    return section == "task" or name.startswith(GOAL_FIELDS)


def merge(
    recorded: ResetValues, drawn: ResetValues, body: Body, source: Body | None
) -> ResetValues:
    """The values under which to play an episode back. Its dynamics are always the recorded ones.

    Args:
        recorded: The episode's own.
        drawn: What the playing task's reset has made of the episode's seed.
        body: That task's. Its model has the dynamics that `recorded` leaves out.
        source: That of the recorded task, if it is another. The goal is then the drawn one.
    """
    merged = {
        key: value if may_be_goal(key) else loaded_value(body.model, key)
        for key, value in drawn.items()
    }
    for key, value in recorded.items():
        if key.startswith("task/"):
            # If no reset writes an attribute, the envs of a batch share the task's own.
            if source is None and key in drawn:
                merged[key] = _fitted(key, value, drawn[key])
        elif source is None or not may_be_goal(key):
            merged[key] = _fitted(key, value, loaded_value(body.model, key))
        else:
            name = key.partition("/")[2]
            is_edited = (value != loaded_value(source.model, key)) & ~source.goal_elements[name]
            if is_edited.any():
                own = merged.get(key, loaded_value(body.model, key))
                value_here = _fitted(key, value, own)
                merged[key] = np.where(is_edited & ~body.goal_elements[name], value_here, own)
    return merged


def stack(values: list[ResetValues], loaded: MjModel) -> dict[str, Array]:
    """An array for each key, with a row for each env. One that lacks a key has it as loaded."""
    keys = dict.fromkeys(key for own in values for key in own)
    return {
        key: np.array([own[key] if key in own else loaded_value(loaded, key) for own in values])
        for key in keys
    }


def _fitted(key: str, value: Array, like: Array) -> Array:
    if value.shape != like.shape:
        raise no_place_for(key)
    return value


def loaded_value(loaded: MjModel, key: str) -> Array:
    _, _, name = key.partition("/")
    if name not in field_names.of_model():
        raise no_place_for(key)
    return model_fields.read(loaded, name).copy()


def no_place_for(key: str) -> NoPlaceError:
    return NoPlaceError(
        f"The episodes were played with their own {key}, which this task has no place for. Choose "
        "a task with the same body and ground."
    )
