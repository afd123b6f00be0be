"""humanoid_CMU: the humanoid's tasks, on the skeleton of the CMU motion-capture database."""

from dmc2gym.host.libraries import suite
from dmc2gym.tasks.entries import MAT_ZY
from dmc2gym.tasks.suite.humanoid import Humanoid


class HumanoidCMU(Humanoid):
    """The tasks stand, walk and run, with the humanoid's observation and reward."""

    _domain = suite.humanoid_CMU
    _torso_name = "thorax"
    _extremity_names = ("lhand", "lfoot", "rhand", "rfoot")
    _upright_entry = MAT_ZY  # this skeleton's spine runs along its y axis
