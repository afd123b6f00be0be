"""finger: spin a hinged body, or turn its tip to a target."""

from typing import Any

import numpy as np

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import BatchedTask, Fields, Value, first_entry, sensor_entries


class _Finger(BatchedTask):
    def __init__(self, task: Any, model: Any) -> None:
        self._angles = sensor_entries(model, "proximal", "distal")
        self._velocities = sensor_entries(
            model, "proximal_velocity", "distal_velocity", "hinge_velocity"
        )
        self._touch = sensor_entries(model, "touchtop", "touchbottom")
        self._tip, self._hub = _in_plane(model, "tip"), _in_plane(model, "spinner")

    def observe(self, s: Fields) -> list[Value]:
        sensors = s.sensordata
        tip = sensors[self._tip] - sensors[self._hub]
        touch = np.log1p(sensors[self._touch])
        return [sensors[self._angles], tip, sensors[self._velocities], touch]


class Spin(_Finger):
    reset_writes = ("dof_damping", "site_rgba")

    def __init__(self, task: Any, model: Any) -> None:
        super().__init__(task, model)
        self._spin = first_entry(model, "hinge_velocity")
        self._goal_spin = suite.finger._SPIN_VELOCITY

    def reward(self, s: Fields) -> Value:
        return maths.indicator(s.sensordata[self._spin] <= -self._goal_spin)


class Turn(_Finger):
    reset_writes = ("site_pos", "site_size")

    def __init__(self, task: Any, model: Any) -> None:
        super().__init__(task, model)
        self._target, self._target_site = _in_plane(model, "target"), model.site("target").id

    def observe(self, s: Fields) -> list[Value]:
        target = s.sensordata[self._target] - s.sensordata[self._hub]
        return [*super().observe(s), target, self._gap(s)[None]]

    def reward(self, s: Fields) -> Value:
        return maths.indicator(self._gap(s) <= 0)

    def _gap(self, s: Fields) -> Value:
        distance = maths.length(s.sensordata[self._target] - s.sensordata[self._tip])
        return distance - s.site_size[self._target_site, 0]


def _in_plane(model: Any, position_sensor: str) -> slice:
    """The x and z entries of a position sensor."""
    start = first_entry(model, position_sensor)
    return slice(start, start + 3, 2)
