"""lqr: bring a chain of masses on springs to rest, at a quadratic cost."""

from typing import Any
from xml.etree import ElementTree

import numpy as np

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import BatchedTask, Fields, Value


class LQRLevel(BatchedTask):
    reset_writes = ("dof_damping", "jnt_stiffness")  # by `redraw_model`

    def __init__(self, task: Any, model: Any) -> None:
        self._control_cost, self._rest_norm = task.control_cost_coef, task._TERMINAL_TOL

    def observe(self, s: Fields) -> list[Value]:
        return [s.qpos, s.qvel]

    def reward(self, s: Fields) -> Value:
        cost = maths.total(s.qpos * s.qpos) + self._control_cost * maths.total(s.ctrl * s.ctrl)
        return 1 - cost / 2

    def terminated(self, s: Fields) -> Value:
        return np.sqrt(maths.total(s.qpos * s.qpos + s.qvel * s.qvel)) < self._rest_norm

    @staticmethod
    def redraw_model(model: Any, random: np.random.RandomState) -> None:
        """Give `model` the springs that dm_control would draw while loading the task."""
        xml, _ = suite.lqr.get_model_and_assets(model.njnt, model.nu, random)
        for element in ElementTree.fromstring(xml).iterfind("worldbody//joint"):
            joint = model.joint(element.attrib["name"])
            model.jnt_stiffness[joint.id] = float(element.attrib["stiffness"])
            model.dof_damping[joint.dofadr[0]] = float(element.attrib["damping"])
