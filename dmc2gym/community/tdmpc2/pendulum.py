"""pendulum: spin fast, either way round."""

from collections.abc import Mapping

from dm_control.rl import control
from dm_control.suite import pendulum

from dmc2gym.community.formulas import (
    BatchedFormula,
    FormulaReward,
    Named,
    Random,
    Value,
    at_least,
    gentle_ramp,
)

_GOAL_SPEED = 9  # radians a second


class Spin(FormulaReward, pendulum.SwingUp):
    """The stock reset and observation."""


def _reward(named: Named) -> Value:
    speed = abs(named.data.qvel["hinge"][0])
    return gentle_ramp(speed, at_least(_GOAL_SPEED), margin=_GOAL_SPEED / 2)


def spin(
    time_limit: float = 20,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
    task = Spin(_reward, random=random)
    return control.Environment(physics, task, time_limit, **(environment_kwargs or {}))


BATCHED = BatchedFormula
TASKS = {"spin": spin}
