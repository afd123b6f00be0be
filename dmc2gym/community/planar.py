"""What both collections build on the cheetah, the hopper and the walker."""

from collections.abc import Mapping

from dm_control.rl import control
from dm_control.suite import cheetah, hopper, walker

from dmc2gym.batched import tolerance
from dmc2gym.community import models
from dmc2gym.community.formulas import Named, Random, Value, at_least

# A floor's half-length is in metres. A plane collides as if endless, so it shows only in pictures.


def load_cheetah(
    floor_half_length: float,
    /,
    time_limit: float = 10,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    model = models.with_floor("cheetah", "ground", floor_half_length)
    physics = models.compile_physics(cheetah.Physics, model)
    task = cheetah.Cheetah(random=random)
    return control.Environment(physics, task, time_limit, **(environment_kwargs or {}))


def load_hopper(
    floor_half_length: float,
    /,
    time_limit: float = 20,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    model = models.with_floor("hopper", "floor", floor_half_length)
    physics = models.compile_physics(hopper.Physics, model)
    task = hopper.Hopper(hopping=True, random=random)
    return control.Environment(
        physics, task, time_limit, control_timestep=0.02, **(environment_kwargs or {})
    )


def load_walker(
    floor_half_length: float,
    /,
    time_limit: float = 25,
    random: Random = None,
    environment_kwargs: Mapping[str, object] | None = None,
) -> control.Environment:
    model = models.with_floor("walker", "floor", floor_half_length)
    physics = models.compile_physics(walker.Physics, model)
    task = walker.PlanarWalker(move_speed=0, random=random)
    return control.Environment(
        physics, task, time_limit, control_timestep=0.025, **(environment_kwargs or {})
    )


def height(named: Named, body: str) -> Value:
    """In metres."""
    return named.data.xpos[body, "z"]


def speed(named: Named) -> Value:
    """Of the centre of mass, forwards, in metres a second."""
    return named.data.sensordata["torso_subtreelinvel"][0]


def spin(named: Named) -> Value:
    """The body's angular momentum, forwards. MuJoCo fills it in as it computes the speed."""
    return named.data.subtree_angmom["torso", "y"]


def hopper_standing(named: Named) -> Value:
    """1 with the torso well above the foot, and else 0."""
    centres = named.data.xipos
    return tolerance(centres["torso", "z"] - centres["foot", "z"], (0.6, 2))


def walker_standing(named: Named) -> Value:
    """The reward of the stock walker-stand."""
    tall = tolerance(height(named, "torso"), at_least(1.2), margin=0.6)
    upright = (1 + named.data.xmat["torso", "zz"]) / 2
    return (3 * tall + upright) / 4
