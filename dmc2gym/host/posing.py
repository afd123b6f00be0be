"""How much MuJoCo has to compute from a state before that can be drawn."""

from dmc2gym.host.libraries import MjModel


def function_for(model: MjModel) -> str:
    """The name of the MuJoCo function that computes it."""
    # MuJoCo draws a tendon red while it is at its limit, which only the constraints tell.
    return "mj_fwdPosition" if model.tendon_limited.any() else "mj_fwdKinematics"
