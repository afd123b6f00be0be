"""finger: spin a hinged body, or turn its tip to a target."""

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import first_entry, sensor_entries
from dmc2gym.tasks.form import Form


class _Finger(Form):
    """What all the tasks observe."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._joint_angles = sensor_entries(model, "proximal", "distal")
        self._velocities = sensor_entries(
            model, "proximal_velocity", "distal_velocity", "hinge_velocity"
        )
        self._touch = sensor_entries(model, "touchtop", "touchbottom")
        self._tip = _xz_entries(model, "tip")  # of the spinner, not of the finger
        self._hinge = _xz_entries(model, "spinner")

    def observe(self, fields: Fields) -> list[Value]:
        sensors = fields.sensordata
        return [
            sensors[self._joint_angles],  # position: of the finger's joints
            sensors[self._tip] - sensors[self._hinge],  # position: of the spinner's tip
            sensors[self._velocities],  # velocity
            np.log1p(sensors[self._touch]),  # touch
        ]


class Spin(_Finger):
    """The task spin."""

    reset_writes = ("dof_damping", "site_rgba")  # it loosens the hinge and hides the target

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        super().__init__(task, model)
        self._goal_spin = suite.finger._SPIN_VELOCITY
        self._spin = first_entry(model, "hinge_velocity")

    def reward(self, fields: Fields) -> Value:
        """1 while the spinner turns fast enough in its hinge's negative direction, and else 0."""
        return maths.indicator(fields.sensordata[self._spin] <= -self._goal_spin)


class Turn(_Finger):
    """The tasks turn_easy and turn_hard, which differ in the size of the target."""

    reset_writes = ("site_pos", "site_size")  # of the target

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        super().__init__(task, model)
        self._target = _xz_entries(model, "target")
        self._target_site = model.site("target").id

    def observe(self, fields: Fields) -> list[Value]:
        return [
            *super().observe(fields),
            fields.sensordata[self._target] - fields.sensordata[self._hinge],  # target_position
            self._gap(fields)[None],  # dist_to_target
        ]

    def reward(self, fields: Fields) -> Value:
        """1 with the spinner's tip inside the target, and else 0."""
        return maths.indicator(self._gap(fields) <= 0)

    def _gap(self, fields: Fields) -> Value:
        """From the spinner's tip to the target's surface. It is negative inside."""
        distance = maths.length(fields.sensordata[self._target] - fields.sensordata[self._tip])
        return distance - fields.site_size[self._target_site, 0]


def _xz_entries(model: MjModel, position_sensor: str) -> slice:
    """Where the x and z of a position sensor lie in `sensordata`."""
    start = first_entry(model, position_sensor)
    return slice(start, start + 3, 2)
