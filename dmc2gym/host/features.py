"""What differs between the releases of MuJoCo, found by trying where that can be."""

import functools

from dmc2gym.host import native_mujoco
from dmc2gym.host.libraries import MjData, MjModel, mujoco

_SLEEP = getattr(mujoco.mjtEnableBit, "mjENBL_SLEEP", 0)

# The level at which a message in MuJoCo's log is an error. Older releases have no such log.
ERROR_LEVEL = int(mujoco.mjtLogLevel.mjLOG_ERROR) if hasattr(mujoco, "mjtLogLevel") else 0


def can_copy_data() -> bool:
    """Whether Python can copy one `MjData` into another."""
    return hasattr(mujoco, "mj_copyData")


def has_bookkeeping(model: MjModel) -> bool:
    """Whether a step may depend on more of `MjData` than its state, or on every sensor reading."""
    may_sleep = model.opt.enableflags & int(_SLEEP)
    return bool(model.nplugin or model.nflex or getattr(model, "nhistory", 0) or may_sleep)


@functools.cache
def forward_writes_warm_start() -> bool:
    """If so, each `mj_forward` of a reset leaves its mark on the last bits of the episode."""
    xml = '<mujoco><worldbody><body><freejoint/><geom size="1"/></body></worldbody></mujoco>'
    model = MjModel.from_xml_string(xml)
    data = MjData(model)
    mujoco.mj_forward(model, data)
    return bool(data.qacc_warmstart.any())


def posing_function(model: MjModel) -> str:
    """The name of the function that computes from a state all that it takes to draw it."""
    # MuJoCo draws a tendon red while it is at its limit, which only the constraints tell.
    needs_all = model.tendon_limited.any() or not hasattr(mujoco, "mj_fwdKinematics")
    return "mj_fwdPosition" if needs_all else "mj_fwdKinematics"


def message_handlers() -> dict[str, str]:
    """The functions by which a thread catches MuJoCo's errors, by their names in our C++."""
    if native_mujoco.has_symbol("_mjPRIVATE_setTlsLogHandler"):
        return {
            "swap_log_handler": "_mjPRIVATE_setTlsLogHandler",
            "global_log_handler": "_mjPRIVATE_getGlobalLogHandler",
        }
    return {
        "set_error_handler": "_mjPRIVATE__set_tls_error_fn",
        "error_handler": "_mjPRIVATE__get_tls_error_fn",
    }
