"""reacher: the stock task, with an arm of three or four links."""

import functools
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement

from dm_control.rl import control
from dm_control.suite import reacher

from dmc2gym.community import models
from dmc2gym.community.formulas import Random, Recipe

_SPACING = {3: 0.09, 4: 0.06}  # metres from one joint to the next, by the number of links
_LARGE_TARGET = 0.05  # its radius, in metres
_SMALL_TARGET = 0.015
_BEND = {"limited": "true", "range": "-80 80"}  # degrees


def _model(num_links: int) -> Element:
    model = models.stock("reacher")
    world = models.find(model, "worldbody")
    stock_arm = models.find(world, "body[@name='arm']")
    hand = models.find(stock_arm, "body[@name='hand']")
    next_joint = f"{_SPACING[num_links]} 0 0"
    hand.set("pos", next_joint)
    models.find(hand, "joint").attrib.update(_BEND)
    models.find(hand, "body[@name='finger']").set("pos", next_joint)

    links = [_link(number, next_joint) for number in range(num_links - 1)]
    for link, child in zip(links, [*links[1:], hand], strict=True):
        link.append(child)
    world[list(world).index(stock_arm)] = links[0]

    joints = [joint.attrib["name"] for joint in links[0].iter("joint")]
    motors = [Element("motor", name=joint, joint=joint) for joint in joints]
    models.find(model, "actuator")[:] = motors
    return model


def _link(number: int, next_joint: str) -> Element:
    name = f"arm{number}"
    is_first = number == 0
    link = Element("body", name=name, pos="0 0 .01" if is_first else next_joint)
    capsule = {"type": "capsule", "fromto": f"0 0 0 {next_joint}", "size": ".01"}
    SubElement(link, "geom", capsule, name=name, material="self")
    SubElement(link, "joint", {} if is_first else _BEND, name=f"shoulder{number}")
    return link


def _load(
    num_links: int,
    target_size: float,
    /,
    time_limit: float = 20,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    physics = models.compile_physics(reacher.Physics, _model(num_links))
    task = reacher.Reacher(target_size, random=random)
    return control.Environment(physics, task, time_limit, **(environment_kwargs or {}))


TASKS = {
    "three_easy": Recipe(functools.partial(_load, 3, _LARGE_TARGET)),
    "three_hard": Recipe(functools.partial(_load, 3, _SMALL_TARGET)),
    "four_easy": Recipe(functools.partial(_load, 4, _LARGE_TARGET)),
    "four_hard": Recipe(functools.partial(_load, 4, _SMALL_TARGET)),
}
