"""Small models that show one feature of the renderer each."""

import numpy as np
from dm_control import mujoco
from dm_control.rl import control
from dm_control.suite import base

import dmc2gym

ASSETS = """
<texture name="checks" type="2d" builtin="checker" rgb1=".9 .2 .1"
  rgb2=".1 .5 .9" width="37" height="53"/>
<texture name="cube" type="cube" builtin="checker" mark="cross" rgb1=".9 .7 .1"
  rgb2=".2 .6 .3" width="32" height="32"/>
<material name="checks" texture="checks" texrepeat="3 2"/>
<material name="cube" texture="cube"/>
<material name="mirror" texture="checks" reflectance=".5"/>
<material name="glowing" emission=".5" specular="1" shininess=".13"/>
<mesh name="wedge" vertex="0 0 0  .8 0 0  0 .8 0  0 0 .9  .8 .8 .2"/>
<hfield name="hills" nrow="3" ncol="4" size=".8 .6 .5 .1"
  elevation="0 1 0 .2  .5 .1 .9 0  1 0 .3 .6"/>
"""
CAMERA = 'pos="0 -3 2" xyaxes="1 0 0 0 1 2"'
LIGHT = '<light pos="1 -1 4" dir="-.2 .2 -1"/>'
FLOOR = '<geom type="plane" size="2 2 .1" material="mirror"/>'
PAINTED_FLOOR = '<geom type="plane" size="2 2 .1" material="paint"/>'
SKY = """<asset><texture name="sky" type="skybox" builtin="checker" rgb1=".2 .3 .8" rgb2="0 .5 0"
width="32" height="32"/></asset>"""
# These spare software OpenGL most of its time.
SMALL_BUFFERS = """<visual><quality shadowsize="1024"/>
<global offwidth="160" offheight="120"/></visual>"""
FISHEYE = f'{CAMERA} projection="fisheye"'


def paint(texture_attributes):
    """The `extra` XML that gives `PAINTED_FLOOR` its texture."""
    return f"""<asset><texture name="paint" type="2d" {texture_attributes}/>
    <material name="paint" texture="paint"/></asset>"""


class Still(base.Task):
    """A task with nothing to do."""

    def get_observation(self, physics):
        return {"position": physics.position()}

    def get_reward(self, physics):
        return np.float64(0)


def scene_xml(body, camera=CAMERA, extra=""):
    """A model that shows `body`. Its one joint, which an env needs, is far out of view."""
    return f"""
    <mujoco>{extra}<asset>{ASSETS}</asset>
      <worldbody><camera {camera}/>{body}
        <body pos="0 0 90"><joint name="j"/><geom size=".01"/></body>
      </worldbody>
      <statistic extent="3" center="0 0 0"/><actuator><motor joint="j"/></actuator>
    </mujoco>"""


def make_physics(body, camera=CAMERA, extra=""):
    return mujoco.Physics.from_xml_string(scene_xml(body, camera, extra))


def scene(body, camera=CAMERA, extra="", **options):
    """A Gymnasium env of `scene_xml` on the built-in renderer, ready to render."""
    physics = make_physics(body, camera, extra)
    options = {"renderer": "builtin", "render_mode": "rgb_array"} | options
    env = dmc2gym.from_dm_env(control.Environment(physics, Still()), **options)
    env.reset()
    return env
