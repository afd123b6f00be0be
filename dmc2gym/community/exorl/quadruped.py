"""quadruped: stand, jump, or roll in any direction."""

from collections.abc import Mapping

from dm_control.rl import control
from dm_control.suite import common, quadruped

from dmc2gym.batched import length
from dmc2gym.community.formulas import (
    Named,
    Random,
    Value,
    at_least,
    by_formula,
    gentle_ramp,
    ramp,
)

_FLOOR_HALF_SIZE = 10  # metres, as in the stock task walk


def stand(named: Named) -> Value:
    return ramp(named.data.xmat["torso", "zz"], at_least(1), margin=2)


def jump(named: Named) -> Value:
    height = named.data.sensordata["center_of_mass"][2]
    return stand(named) * gentle_ramp(height, at_least(1), margin=1)


def roll(named: Named) -> Value:
    return _roll(named, goal_speed=0.5)


def roll_fast(named: Named) -> Value:
    return _roll(named, goal_speed=5)


def _roll(named: Named, goal_speed: float) -> Value:
    speed = length(named.data.sensordata["velocimeter"])
    return stand(named) * gentle_ramp(speed, at_least(goal_speed), margin=goal_speed)


def _load(
    time_limit: float = 20,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    xml = quadruped.make_model(floor_size=_FLOOR_HALF_SIZE)
    physics = quadruped.Physics.from_xml_string(xml, common.ASSETS)
    task = quadruped.Move(desired_speed=0, random=random)
    return control.Environment(
        physics, task, time_limit, control_timestep=0.02, **(environment_kwargs or {})
    )


TASKS = by_formula(_load, stand, jump, roll, roll_fast)
