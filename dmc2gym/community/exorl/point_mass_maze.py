"""point_mass_maze: push a mass from the top left of four rooms to a target in one of them."""

import functools
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from dm_control.rl import control
from dm_control.suite import point_mass

from dmc2gym.batched import BatchedTask
from dmc2gym.community import models
from dmc2gym.community.formulas import Random, Recipe

_TARGETS = {  # x and y, in metres
    "reach_top_left": (-0.15, 0.15),
    "reach_top_right": (0.15, 0.15),
    "reach_bottom_left": (-0.15, -0.15),
    "reach_bottom_right": (0.15, -0.15),
}


class Maze(BatchedTask):
    """The stock observation and reward."""

    def reset(self, physics: point_mass.Physics, random: np.random.RandomState) -> dict[str, float]:
        # The original draws these two from NumPy's global generator, which no seed of ours fixes.
        physics.data.qpos[0] = random.uniform(-0.29, -0.15)
        physics.data.qpos[1] = random.uniform(0.15, 0.29)
        return {}


def _model(target_x: float, target_y: float) -> Element:
    model = models.stock("point_mass")
    option = models.find(model, "option")
    option.remove(models.find(option, "flag"))  # which disabled contacts

    world = models.find(model, "worldbody")
    wall = {"type": "box", "pos": "0 0 .02", "material": "site"}
    along_x = Element("geom", wall, name="maze_y", zaxis="0 1 0", size=".18 .02 .02")
    along_y = Element("geom", wall, name="maze_x", zaxis="1 0 0", size=".02 .18 .02")
    models.add_after(world, "geom[@name='wall_neg_y']", [along_x, along_y])

    target = models.find(world, "geom[@name='target']")
    target.attrib.update(pos=f"{target_x} {target_y} .01", contype="0", conaffinity="0")
    # Nothing uses this material, but the original's model has it.
    SubElement(SubElement(model, "asset"), "material", name="self2", rgba=".1 .2 .3 1")
    return model


def _load(
    target: tuple[float, float],
    /,
    time_limit: float = 20,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    physics = models.compile_physics(point_mass.Physics, _model(*target))
    task = point_mass.PointMass(randomize_gains=False, random=random)
    return control.Environment(physics, task, time_limit, **(environment_kwargs or {}))


TASKS = {name: Recipe(functools.partial(_load, target), Maze) for name, target in _TARGETS.items()}
