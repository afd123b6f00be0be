"""ball_in_cup: get the ball out of the cup, and whirl it round."""

from collections.abc import Mapping

from dm_control.rl import control
from dm_control.suite import ball_in_cup, base

from dmc2gym.batched import length
from dmc2gym.community.formulas import (
    Named,
    Random,
    Value,
    at_least,
    by_formula,
    gentle_ramp,
)

_CHANCE_OF_ANY_START = 0.1  # the other episodes start with the ball in the cup
_PLANE = ["x", "z"]
_BALL_JOINTS = ["ball_x", "ball_z"]


class MostlyInCup(ball_in_cup.BallInCup):
    """The stock task, with a reset of its own."""

    def initialize_episode(self, physics: ball_in_cup.Physics) -> None:
        may_start_anywhere = self.random.uniform() < _CHANCE_OF_ANY_START
        # The ball's joints slide from where it is now, so these are their positions in the cup.
        cup_x, cup_z = physics.ball_to_target().tolist()
        half_size = float(physics.named.model.site_size["target"].max())
        ball_radius = float(physics.named.model.geom_size["ball", 0])
        reach = half_size - ball_radius + 1e-6  # with room for rounding
        while True:
            x = self.random.uniform(-0.2, 0.2)
            z = self.random.uniform(0.2, 0.5)
            if not may_start_anywhere and max(abs(x - cup_x), abs(z - cup_z)) > reach:
                continue  # most draws miss the cup, which takes no physics to see
            physics.named.data.qpos[_BALL_JOINTS] = x, z
            physics.after_reset()
            if physics.data.ncon == 0 and (may_start_anywhere or physics.in_target()):
                break
        base.Task.initialize_episode(self, physics)


def spin(named: Named) -> Value:
    to_target = named.data.site_xpos["target", _PLANE] - named.data.xpos["ball", _PLANE]
    room = named.model.site_size["target", [0, 2]] - named.model.geom_size["ball", 0]
    is_outside = abs(to_target) >= room
    far = gentle_ramp(length(to_target), at_least(0.5), margin=0.25)
    fast = gentle_ramp(length(named.data.qvel[_BALL_JOINTS]), at_least(6), margin=3)
    return (is_outside[0] | is_outside[1]) * (far + 2 * fast) / 3


def _load(
    time_limit: float = 20,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    physics = ball_in_cup.Physics.from_xml_string(*ball_in_cup.get_model_and_assets())
    task = MostlyInCup(random=random)
    return control.Environment(
        physics, task, time_limit, control_timestep=0.02, **(environment_kwargs or {})
    )


TASKS = by_formula(_load, spin)
