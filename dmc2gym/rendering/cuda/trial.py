"""Small scenes that between them use every part of the shading. A GPU must draw them rightly."""

from collections.abc import Iterator

from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering.view import View

_MODEL = """
<mujoco>
  <statistic extent="3" center="0 0 0"/>
  <visual><map zfar="4"/></visual>
  <asset>
    <texture type="skybox" builtin="checker" rgb1=".2 .3 .8" rgb2="0 .5 0" width="32"/>
    <texture name="flat" type="2d" builtin="checker" rgb1=".9 .2 .1" rgb2=".1 .5 .9"
      width="37" height="53"/>
    <texture name="cube" type="cube" builtin="checker" rgb1=".9 .7 .1" rgb2=".2 .6 .3" width="32"/>
    <material name="mirror" texture="flat" texuniform="true" reflectance=".4"/>
    <material name="flat" texture="flat" texrepeat="3 2" shininess=".13"/>
    <material name="cube" texture="cube"/>
  </asset>
  <worldbody>
    <camera pos="0 -2.4 1.3" xyaxes="1 0 0 0 1 3" fovy="65"/>
    <light pos="1 -1 4" dir="-.2 .2 -1" attenuation="1 .05 .01"/>
    <light directional="true" pos="0 0 3" dir=".5 .2 -1" diffuse=".3 .3 .3"/>
    <geom type="plane" size="0 0 .5" material="mirror"/>
    <geom type="box" size=".3 .2 .3" pos="-1.2 .5 .4" euler="0 10 30" material="flat"/>
    <geom type="cylinder" size=".25 .3" pos="-.4 .6 .5" euler="30 0 0" material="flat"/>
    <geom type="capsule" size=".15 .3" pos=".4 .5 .6" euler="0 40 0" material="cube"/>
    <geom type="ellipsoid" size=".3 .2 .4" pos="1.2 .4 .5" material="flat"/>
    <geom type="capsule" size=".1 .3" pos="-.6 -.5 .3" euler="0 70 0" material="flat"/>
    <geom type="sphere" size=".3" pos=".5 -.5 .4" rgba="1 .2 1 .5"/>
  </worldbody>
</mujoco>"""


def shots() -> Iterator[tuple[MjModel, MjData, View]]:
    """No two have the same view."""
    model = mujoco.MjModel.from_xml_string(_MODEL)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    view = View(height=61, width=83, camera=0)
    yield model, data, view
    yield model, data, view._replace(mode="depth_array")
    yield model, data, view._replace(mode="segmentation_array")
    model.vis.quality.offsamples = 0
    yield model, data, view._replace(planar=True)
