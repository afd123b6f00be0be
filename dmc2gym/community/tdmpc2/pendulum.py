"""pendulum: spin fast, either way round."""

from collections.abc import Mapping

from dm_control.rl import control
from dm_control.suite import pendulum

from dmc2gym.community.formulas import (
    Named,
    Random,
    Value,
    at_least,
    by_formula,
    gentle_ramp,
)

_GOAL_SPEED = 9  # radians a second


def spin(named: Named) -> Value:
    speed = abs(named.data.qvel["hinge"][0])
    return gentle_ramp(speed, at_least(_GOAL_SPEED), margin=_GOAL_SPEED / 2)


def _load(
    time_limit: float = 20,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
    task = pendulum.SwingUp(random=random)
    return control.Environment(physics, task, time_limit, **(environment_kwargs or {}))


TASKS = by_formula(_load, spin)
