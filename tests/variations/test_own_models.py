"""A user's model, which has none of the suite's materials, textures or cameras."""

import numpy as np
import pytest
from dm_control import mujoco
from dm_control.rl import control
from dm_control.suite import base

import dmc2gym
from dmc2gym.variations import Background, Camera, Colors, Lights, Variation
from tests.variations.support import color_of, write_folders

XML = """
<mujoco>
  <worldbody>
    <geom type="plane" size="9 9 1" rgba=".5 .2 .2 1"/>
    <body pos="0 0 1">
      <joint name="lift" type="slide"/>
      <geom size=".1" rgba="0 1 0 1"/>
      <site name="down" zaxis="0 0 -1"/>
    </body>
  </worldbody>
  <actuator><motor joint="lift" ctrlrange="-1 1"/></actuator>
  <sensor><rangefinder site="down"/></sensor>
</mujoco>
"""
FRAMES = {"obs_type": "pixels+state", "camera_id": -1, "channels_first": False}


class Hover(base.Task):
    def get_observation(self, physics):
        return {"height": physics.data.sensordata.copy()}

    def get_reward(self, physics):
        return 0.0


def make(variations, xml=XML, **options):
    env = control.Environment(mujoco.Physics.from_xml_string(xml), Hover())
    return dmc2gym.from_dm_env(env, variations=variations, **options)


def test_without_materials_the_geoms_are_recoloured():
    env = make(Colors(0.1))
    stock = env.physics.model.geom_rgba.copy()
    env.reset(seed=0)
    change = np.abs(env.physics.model.geom_rgba - stock)
    assert 0 < change[:, :3].min() < change.max() <= 0.1 and not change[:, 3].any()


def test_beside_materials_the_other_geoms_are_recoloured_on_request():
    xml = XML.replace('rgba="0 1 0 1"', 'material="paint"')
    xml = xml.replace("<worldbody>", '<asset><material name="paint"/></asset><worldbody>')
    for geoms in (False, True):
        env = make(Colors(0.1, geoms=geoms), xml)
        stock = env.physics.model.geom_rgba.copy()
        env.reset(seed=0)
        assert (env.physics.model.geom_rgba != stock).any(axis=1).tolist() == [geoms, False]


def test_a_removed_floor_is_not_seen_but_is_still_sensed():
    env = make(Background(write_folders("clips", "a", 1), place="screen", floor=False), **FRAMES)
    env.reset(seed=0)
    obs = env.step([0])[0]
    assert np.abs(obs["pixels"][-1, 0] - color_of(0, 0)).max() <= 1
    assert obs["state"] == pytest.approx([1], abs=0.01)


class Shows(Variation):
    visual = True

    def __init__(self, place="screen", chosen=0, dtype=np.uint8):
        self.arguments = (place, np.zeros((1, 2, 2, 3), dtype), chosen)

    def reset(self, envs):
        envs.show(*self.arguments)


@pytest.mark.parametrize(
    ("variations", "error", "words"),
    [
        (Background("color"), ValueError, "no skybox.*place='screen'"),
        (Camera(), ValueError, "model's own cameras"),
        (Lights(), ValueError, "no lights"),
        ("color_easy", ValueError, r"this model lacks. Use variations=Colors"),
        (Shows(place="grid"), ValueError, "Unknown place 'grid'"),
        (Shows(dtype=float), TypeError, "uint8 array"),
        (Shows(chosen=1), ValueError, "has 1 pictures"),
    ],
)
def test_what_the_model_has_no_place_for_is_refused(variations, error, words):
    with pytest.raises(error, match=words):
        make(variations).reset()
