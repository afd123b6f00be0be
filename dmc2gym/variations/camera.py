"""The Distracting Control Suite's camera distraction."""

import numpy as np

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.variations import arguments, geometry, mounts
from dmc2gym.variations.variation import Variation
from dmc2gym.variations.varied_envs import VariedEnvs

# These are multiplied by `scale`. Speeds are for one move.
_ANGLE = np.pi / 2  # of the azimuth, the polar angle and the roll, each way
_ZOOM_IN = 0.5  # a share of the stock radius
_ZOOM_OUT = 1.5
_TOP_SPEED = 0.4  # metres, at the usual radius
_SPEED_NOISE = 0.1
_TOP_ROLL_SPEED = np.pi / 50
_ROLL_NOISE = np.pi / 300

_USUAL_RADIUS = 4.0  # metres
_LEVEL = 1e-3  # the greatest slope of a level camera's horizontal axis
_STEEP = 0.99  # the vertical share of a view that has no horizon to keep level
_RADIUS, _AZIMUTH, _POLAR = range(3)
_X, _Z = 0, 2


class Camera(Variation):
    """Moves the camera around the scene and rolls it, while it keeps looking at the same point.

    Args:
        scale: The azimuth, the elevation and the roll are drawn uniformly within `scale` times 90
            degrees of their own values, and the distance from `1 - 0.5 * scale` to
            `1 + 1.5 * scale` times its own. A level camera never sinks below the horizontal.
        dynamic: Whether the camera then drifts within those limits.
        period: The control steps from one move to the next, or None for once an agent step.
        camera_id: The number or name of the camera; by default each that the env observes through.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Camera

        env = dmc2gym.make("finger-spin", from_pixels=True, variations=Camera(0.2, dynamic=True))
        obs = env.reset()
        assert set(env.variation_values()) == {"cam_pos", "cam_quat"}
        ```
    """

    visual = True

    def __init__(
        self,
        scale: float = 0.1,
        *,
        dynamic: bool = False,
        period: int | None = 1,
        camera_id: int | str | None = None,
    ) -> None:
        self.scale = arguments.fraction("scale", scale)
        self.dynamic = checks.flag("dynamic", dynamic)
        self.period = arguments.count_or_none("period", period)
        if not isinstance(camera_id, str | None):
            camera_id = checks.integer("camera_id", camera_id, 0)
        self.camera_id = camera_id

    def prepare(self, envs: VariedEnvs) -> None:
        """Find the cameras.

        Args:
            envs: A trial env.
        """
        names = [envs.model.camera(number).name for number in range(envs.model.ncam)]
        wanted = envs.cameras if self.camera_id is None else (self.camera_id,)
        self._orbits = []
        for camera in dict.fromkeys(wanted):
            if camera not in names and camera not in range(len(names)):
                raise ValueError(
                    f"Camera moves one of the model's own cameras, and {camera!r} is none of them. "
                    f"Give the name or number of one of {names} as camera_id."
                )
            number = names.index(camera) if isinstance(camera, str) else camera
            self._orbits.append(_Orbit(envs, number, self.scale, self.dynamic))

    def reset(self, envs: VariedEnvs) -> None:
        """Draw the pose and the velocity.

        Args:
            envs: Those that start an episode.
        """
        for orbit in self._orbits:
            orbit.start(envs)
        self.step(envs)

    def step(self, envs: VariedEnvs) -> None:
        """Let the velocity wander, and move by it.

        Args:
            envs: Those that have stepped.
        """
        for orbit in self._orbits:
            orbit.move(envs)
            if envs.will_be_seen:
                orbit.aim(envs)


def widest_half_angle(half_angle: float, scale: float) -> float:
    """About how far from its own axis a camera comes to see, under a `Camera` of `scale`."""
    return float(np.arctan(np.tan(half_angle) * (1 + _ZOOM_OUT * scale))) + _ANGLE * scale


class _Orbit:
    """The motion of one camera, about the origin of its position: the world's or its body's."""

    def __init__(self, envs: VariedEnvs, camera: int, scale: float, dynamic: bool) -> None:
        self._camera = camera
        self._scale = scale
        self._speed_scale = scale if dynamic else 0.0
        self._mode = int(envs.model.cam_mode[camera])
        self._tracks = self._mode in (mounts.TRACK, mounts.TRACKCOM)
        self._is_in_world = not self._tracks and envs.model.cam_bodyid[camera] == 0
        self._position_field = f"cam_{mounts.POSITION_FIELDS[self._mode]}"

    def start(self, envs: VariedEnvs) -> None:
        position = envs[self._position_field][:, self._camera].copy()
        stock = geometry.to_spherical(position)
        orientation = self._stock_orientation(envs)
        axes = geometry.to_matrix(orientation).reshape(-1, 3, 3)
        forward = -axes[:, :, _Z]  # a camera looks down its own z axis
        is_level = (abs(axes[:, _Z, _X]) < _LEVEL) & (abs(forward[:, _Z]) < _STEEP)
        is_level &= (axes[:, _Z, 1] > 0) & (self._tracks or self._is_in_world)
        low, high = self._limits(stock, is_level)

        heading = envs.normal(1, (3,))
        speed = envs.uniform(0, _TOP_SPEED * self._speed_scale, (1,))
        top_roll_speed = _TOP_ROLL_SPEED * self._speed_scale
        self._keep(
            envs,
            stock=stock,
            orientation=orientation,
            forward=forward,
            is_level=is_level,
            low=low,
            high=high,
            target=position + forward * self._distance_to_agent(envs, position),
            position=geometry.to_cartesian(envs.uniform(low, high, (3,))),
            velocity=speed * heading / geometry.length(heading),
            roll=envs.uniform(-_ANGLE * self._scale, _ANGLE * self._scale),
            roll_speed=envs.uniform(-top_roll_speed, top_roll_speed),
        )

    def move(self, envs: VariedEnvs) -> None:
        stock = self._kept(envs, "stock")
        noise = envs.normal(self._speed_scale, (4,))
        size = stock[:, [_RADIUS]] / _USUAL_RADIUS
        velocity = self._kept(envs, "velocity") + _SPEED_NOISE * size * noise[:, :3]
        velocity *= np.minimum(_TOP_SPEED * self._speed_scale * size / geometry.length(velocity), 1)

        old_position = self._kept(envs, "position")
        spherical = geometry.to_spherical(old_position + velocity)
        # The limits may lie across the azimuth's jump from pi to -pi.
        turns = np.rint((spherical[:, _AZIMUTH] - stock[:, _AZIMUTH]) / (2 * np.pi))
        spherical[:, _AZIMUTH] -= 2 * np.pi * turns
        spherical = spherical.clip(self._kept(envs, "low"), self._kept(envs, "high"))
        position = geometry.to_cartesian(spherical)

        top_roll_speed = _TOP_ROLL_SPEED * self._speed_scale
        roll_speed = self._kept(envs, "roll_speed") + _ROLL_NOISE * noise[:, 3]
        old_roll = self._kept(envs, "roll")
        roll = old_roll + roll_speed.clip(-top_roll_speed, top_roll_speed)
        roll = roll.clip(-_ANGLE * self._scale, _ANGLE * self._scale)

        # Each velocity becomes the move that was made, so the camera slides along its limits.
        self._keep(
            envs,
            position=position,
            velocity=position - old_position,
            roll=roll,
            roll_speed=roll - old_roll,
        )

    def aim(self, envs: VariedEnvs) -> None:
        position = self._kept(envs, "position")
        envs[self._position_field][:, self._camera] = position
        if self._mode in (mounts.TARGETBODY, mounts.TARGETBODYCOM):
            return  # MuJoCo aims it, and keeps it level

        view = self._kept(envs, "target") - position
        _, azimuth, polar = geometry.to_spherical(view).T
        orientation = geometry.compose(
            geometry.turn_about(_Z, azimuth - np.pi / 2), geometry.turn_about(_X, np.pi - polar)
        )
        is_level = self._kept(envs, "is_level")
        if not is_level.all():
            turn = geometry.shortest_turn(self._kept(envs, "forward"), view / geometry.length(view))
            turned = geometry.compose(turn, self._kept(envs, "orientation"))
            orientation = np.where(is_level[:, None], orientation, turned)
        rolled = geometry.compose(orientation, geometry.turn_about(_Z, self._kept(envs, "roll")))

        if self._tracks:
            envs["cam_mat0"][:, self._camera] = geometry.to_matrix(rolled)
        else:
            envs["cam_quat"][:, self._camera] = rolled

    def _stock_orientation(self, envs: VariedEnvs) -> Array:
        if self._tracks:
            return geometry.to_quaternion(envs["cam_mat0"][:, self._camera])
        return envs["cam_quat"][:, self._camera].copy()

    def _limits(self, stock: Array, is_level: Array) -> tuple[Array, Array]:
        """The least and the greatest spherical coordinates."""
        low = stock - _ANGLE * self._scale
        high = stock + _ANGLE * self._scale
        low[:, _RADIUS] = stock[:, _RADIUS] * (1 - _ZOOM_IN * self._scale)
        high[:, _RADIUS] = stock[:, _RADIUS] * (1 + _ZOOM_OUT * self._scale)
        # A level camera neither passes overhead nor sinks towards the floor.
        lowest_view = np.maximum(stock[is_level, _POLAR], np.pi / 2)
        low[is_level, _POLAR] = np.maximum(low[is_level, _POLAR], 0)
        high[is_level, _POLAR] = np.minimum(high[is_level, _POLAR], lowest_view)
        return low, high

    def _distance_to_agent(self, envs: VariedEnvs, position: Array) -> Array:
        if self._is_in_world:
            first_body = min(1, envs.model.nbody - 1)
            return geometry.length(position - envs.data("subtree_com")[:, first_body])
        if self._tracks:
            return geometry.length(position)
        return np.ones((len(envs), 1))  # one that rides on the agent looks a metre ahead

    def _keep(self, envs: VariedEnvs, **arrays: Array) -> None:
        envs.state.update({f"_{self._camera}_{name}": array for name, array in arrays.items()})

    def _kept(self, envs: VariedEnvs, name: str) -> Array:
        return envs.state[f"_{self._camera}_{name}"]
