"""fish: swim to a target, and keep clear of four walls that can't be felt or observed."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

from dm_control.rl import control
from dm_control.suite import fish

from dmc2gym.batched import BatchedTask, Fields, largest
from dmc2gym.community import models
from dmc2gym.community.formulas import Named, Random, Recipe, Value

_WALLS = {  # x and y, in metres
    "wall0": (-0.15, -0.15),
    "wall1": (0.15, -0.15),
    "wall2": (0.15, 0.15),
    "wall3": (-0.15, 0.15),
}
_TORSO_CLEARANCE = 0.06  # metres
_TARGET_CLEARANCE = 0.08


class ClearTarget(fish.Swim):
    """The stock task, with a target that is clear of the walls."""

    def initialize_episode(self, physics: fish.Physics) -> None:
        while True:
            super().initialize_episode(physics)
            physics.after_reset()
            if _clearance(physics.named, "target") >= _TARGET_CLEARANCE:
                break


class Obstacles(BatchedTask):
    def reward(self, fields: Fields) -> Value:
        is_clear = _clearance(fields.named, "torso") >= _TORSO_CLEARANCE
        return is_clear * super().reward(fields)


def _clearance(named: Named, geom: str) -> Value:
    """The least distance from a wall's centre along x or along y alone.

    So, as in the original, what is near the walls is four endless strips, and not four boxes.
    """
    positions = named.data.geom_xpos
    gaps = abs(positions[list(_WALLS), :2] - positions[geom, :2])
    return -largest(largest(-gaps))


def _model() -> Element:
    model = models.stock("fish")
    box = {"type": "box", "size": ".05 .05 .1", "material": "self"}
    walls = [Element("geom", box, name=name, pos=f"{x} {y} .1") for name, (x, y) in _WALLS.items()]
    models.add_after(models.find(model, "worldbody"), "geom[@name='ground']", walls)
    return model


def _load(
    time_limit: float = 40,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    physics = models.compile_physics(fish.Physics, _model())
    task = ClearTarget(random=random)
    return control.Environment(
        physics, task, time_limit, control_timestep=0.04, **(environment_kwargs or {})
    )


TASKS = {"obstacles": Recipe(_load, Obstacles)}
