"""Which of an episode's reset values hold when it is played back."""

from typing import TypeAlias

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim.model import model_fields

# Under a snapshot's names: "model/geom_pos" for a field of the model, "const/body_mass" for one as
# it was when `mj_setConst` last ran, and "task/_stand_height" for an attribute of the task.
ResetValues: TypeAlias = dict[str, Array]

# The fields in which tasks keep their goals and their looks, by how their names start.
_GOAL_FIELDS = (
    *("body_pos", "body_quat", "geom_pos", "geom_quat", "geom_rgba", "geom_size"),
    *("cam_", "light_", "mat_", "site_", "vis."),
)


def is_goal(key: str) -> bool:
    """Whether a value says what the task wants. All others are dynamics, which shape the motion."""
    section, _, name = key.partition("/")
    return section == "task" or name.startswith(_GOAL_FIELDS)


def merge(
    recorded: ResetValues, drawn: ResetValues, loaded: MjModel, keeps_goal: bool
) -> ResetValues:
    """The values under which to play an episode back. Its dynamics are always the recorded ones.

    Args:
        recorded: The episode's own.
        drawn: What the playing task's reset has made of the episode's seed.
        loaded: That task's model as it loads, which has the dynamics that `recorded` leaves out.
        keeps_goal: Whether the goal is the recorded one too, and not the drawn one.
    """
    merged = {
        key: value if is_goal(key) else loaded_value(loaded, key) for key, value in drawn.items()
    }
    for key, value in recorded.items():
        if is_goal(key) and not keeps_goal:
            continue
        is_attribute = key.startswith("task/")
        if is_attribute and key not in drawn:
            continue  # no reset writes it, so the envs of a batch share the task's own
        expected = drawn[key] if is_attribute else loaded_value(loaded, key)
        if expected.shape != value.shape:
            raise no_place_for(key)
        merged[key] = value
    return merged


def loaded_value(loaded: MjModel, key: str) -> Array:
    _, _, name = key.partition("/")
    if name not in model_fields.names(loaded):
        raise no_place_for(key)
    return model_fields.read(loaded, name).copy()


def no_place_for(key: str) -> ValueError:
    return ValueError(
        f"The episodes were played with their own {key}, which this task has no place for. Choose "
        "a task with the same body and ground."
    )
