"""Tasks as users write them. Each keeps what differs between its envs in another place."""

import types

import numpy as np
from dm_control.rl import control
from dm_control.suite import common, reacher


class Chase(reacher.Reacher):
    """Its reset writes the model and its own attributes, and its steps draw numbers."""

    def initialize_episode(self, physics):
        self.steps = 0
        super().initialize_episode(physics)
        physics.model.dof_damping[:] = self.random.uniform(0.01, 0.05)
        self.bonus = self.random.uniform()

    def after_step(self, physics):
        self.steps += 1
        physics.named.model.geom_pos["target", "x"] += self.random.uniform(-0.01, 0.01)

    def get_reward(self, physics):
        return self.bonus * self.steps - physics.finger_to_target_dist()

    def get_termination(self, physics):
        return 0.0 if self.steps > 4 + 8 * self.bonus else None


class Paint(reacher.Reacher):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        physics.model.tex_data[:] = self.random.randint(256)


def _physics(xml=None):
    return reacher.Physics.from_xml_string(xml or common.read_model("reacher.xml"), common.ASSETS)


def chase(random=None, environment_kwargs=None):
    return control.Environment(_physics(), Chase(0.05, random), **environment_kwargs or {})


def paint(random=None):
    return control.Environment(_physics(), Paint(0.05, random))


def geared(random=None):
    """Loading draws a number into the model."""
    random = np.random.RandomState(random)
    physics = _physics()
    physics.model.actuator_gear[:, 0] *= random.uniform(0.5, 2)
    return control.Environment(physics, Chase(0.05, random))


def tilted(random=None):
    """Loading draws a number into the model, from a generator of its own."""
    physics = _physics()
    physics.model.opt.gravity[0] = np.random.RandomState(random).uniform(-1, 1)
    return control.Environment(physics, Chase(0.05, random))


def thick(random=None):
    """Loading draws a number into the XML."""
    random = np.random.RandomState(random)
    xml = common.read_model("reacher.xml").decode()
    thicker = xml.replace('size=".01"', f'size="{random.uniform(0.01, 0.02)}"')
    assert thicker != xml
    return control.Environment(_physics(thicker), Chase(0.05, random))


def small_target(random=None):
    """A stock task class, with another parameter."""
    return control.Environment(_physics(), reacher.Reacher(0.03, random))


DOMAIN = types.SimpleNamespace(
    SUITE={task.__name__: task for task in (chase, paint, geared, tilted, thick, small_target)}
)
