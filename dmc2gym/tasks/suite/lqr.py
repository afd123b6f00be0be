"""lqr: bring a chain of masses on springs to rest, at a quadratic cost."""

from xml.etree import ElementTree

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form


class LQRLevel(Form):
    """The tasks lqr_2_1 and lqr_6_2, named for their numbers of masses and of actuators."""

    reset_writes = ("dof_damping", "jnt_stiffness")  # the springs, which `redraw_model` writes

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._norm_at_rest = task._TERMINAL_TOL

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos,  # position
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """1, less the costs of displacement and of effort. It has no lower bound."""
        position_cost = maths.total(fields.qpos * fields.qpos)
        control_cost = fields._control_cost_coef * maths.total(fields.ctrl * fields.ctrl)
        return 1 - (position_cost + control_cost) / 2

    def terminated(self, fields: Fields) -> Value:
        """Once all the masses are at rest at their origins."""
        squares = fields.qpos * fields.qpos + fields.qvel * fields.qvel
        return np.sqrt(maths.total(squares)) < self._norm_at_rest

    @staticmethod
    def redraw_model(model: MjModel, random: np.random.RandomState) -> None:
        """Give `model` the springs that dm_control would draw while loading the task."""
        # dm_control draws them as it writes the XML. Reading them from there spares compiling it.
        xml, _ = suite.lqr.get_model_and_assets(model.njnt, model.nu, random)
        for element in ElementTree.fromstring(xml).iterfind("worldbody//joint"):
            joint = model.joint(element.attrib["name"])
            model.jnt_stiffness[joint.id] = float(element.attrib["stiffness"])
            model.dof_damping[joint.dofadr[0]] = float(element.attrib["damping"])
