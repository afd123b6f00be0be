"""What differs between the releases of MuJoCo, found by trying where that can be."""

import functools

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import geometry, native_mujoco
from dmc2gym.host.libraries import MjData, MjModel, mujoco

_SLEEP = getattr(mujoco.mjtEnableBit, "mjENBL_SLEEP", 0)
_CONSTRAINTS = ("efc_", "island_", "dof_island")  # how their fields' names begin

# The level at which a message in MuJoCo's log is an error. Older releases have no such log.
ERROR_LEVEL = int(mujoco.mjtLogLevel.mjLOG_ERROR) if hasattr(mujoco, "mjtLogLevel") else 0

# The field of a model that holds every texture's bytes, and those that say how to read them.
TEXELS = "tex_data" if hasattr(MjModel, "tex_data") else "tex_rgb"
_FORMATS = ("tex_type", "tex_colorspace", "tex_width", "tex_height", "tex_nchannel", "tex_adr")
TEXTURE_FORMATS = tuple(name for name in _FORMATS if hasattr(MjModel, name))
# What a <texture> element must say for OpenGL to take its bytes as they are.
LINEAR_TEXTURE = 'colorspace="linear"' if hasattr(MjModel, "tex_colorspace") else ""

# From MuJoCo 3.12 a 2D texture starts in a plane's corner, and wraps around a solid. Before, it was
# projected along the geom's z axis, from its centre. Only a picture would show this.
TEXTURE_FROM_CORNER = [int(part) for part in mujoco.mj_versionString().split(".")[:2]] >= [3, 12]

# From MuJoCo 3.2 to 3.10 a scene's geom names its material, which alone has the texture's fields.
TEXTURES_BY_MATERIAL = not hasattr(mujoco.MjvGeom, "texid")
# The column of `mat_texid` that holds the texture that is drawn.
RGB_ROLE = int(mujoco.mjtTextureRole.mjTEXROLE_RGB) if hasattr(mujoco, "mjtTextureRole") else 0

# Fields of a scene's structs, with what stands in for each where a release lacks it.
SCENE_FIELD_STAND_INS = {
    "type": "directional",  # of a light; the two kinds that shine have the same numbers in both
    "projection": "orthographic",
    "texid": "matid",  # see TEXTURES_BY_MATERIAL
}
# Where a release has neither, the value that gives its pictures.
SCENE_FIELD_DEFAULTS = {
    "castshadow": 1,
    "projection": 0,
    "distortion": 0,
    "texuniform": 0,
    "texrepeat": 0,
}


def copy_data(to: MjData, model: MjModel, source: MjData) -> None:
    """`mj_copyData`, which Python has only from MuJoCo 3.5."""
    if hasattr(mujoco, "mj_copyData"):
        mujoco.mj_copyData(to, model, source)
        return
    if (to.nbuffer, to.narena) != (source.nbuffer, source.narena):
        raise mujoco.FatalError("mj_copyData: dest and src data buffers have different size")
    native_mujoco.call("mj_copyData", to, model, source)
    # The earliest releases make room for the contacts and the constraints, but don't copy them.
    _copy_arrays(to.contact, source.contact, prefixes=("",))
    _copy_arrays(to, source, _CONSTRAINTS)


def _copy_arrays(to: object, source: object, prefixes: tuple[str, ...]) -> None:
    for name in dir(source):
        if name.startswith(prefixes) and isinstance(values := getattr(source, name), np.ndarray):
            getattr(to, name)[:] = values


def has_bookkeeping(model: MjModel) -> bool:
    """Whether a step may depend on more of `MjData` than its state, or on every sensor reading."""
    may_sleep = model.opt.enableflags & int(_SLEEP)
    return bool(model.nplugin or model.nflex or getattr(model, "nhistory", 0) or may_sleep)


@functools.cache
def forward_writes_warm_start() -> bool:
    """If so, each `mj_forward` of a reset leaves its mark on the last bits of the episode."""
    model = _ball()
    data = MjData(model)
    mujoco.mj_forward(model, data)
    return bool(data.qacc_warmstart.any())


def forward_keeping_state(model: MjModel, data: MjData) -> None:
    """`mj_forward`, after which the episode goes on as it would have without."""
    warm_start = data.qacc_warmstart.copy()
    mujoco.mj_forward(model, data)
    data.qacc_warmstart[:] = warm_start


def set_const(model: MjModel, data: MjData) -> None:
    """`mj_setConst`, with all that it derives from MuJoCo 3.17 on."""
    if not _set_const_derives_bounds():
        geometry.drop_stale_shortcuts(model)
        geometry.refit_bounds(model)
    mujoco.mj_setConst(model, data)
    if getattr(model, "ngravcomp", None) == 0 and model.body_gravcomp.any():
        raise mujoco.FatalError("this release ignores gravcomp in a model compiled without any")


@functools.cache
def _set_const_derives_bounds() -> bool:
    model = _ball()
    model.geom_size[:] = 2
    mujoco.mj_setConst(model, MjData(model))
    return bool(model.geom_rbound[0] == 2)


def _ball() -> MjModel:
    xml = '<mujoco><worldbody><body><freejoint/><geom size="1"/></body></worldbody></mujoco>'
    return MjModel.from_xml_string(xml)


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


def texels(model: MjModel) -> Array:
    """The live bytes of all its textures, end to end."""
    return getattr(model, TEXELS)


def texture_channels(model: MjModel, texture: int) -> int:
    return int(model.tex_nchannel[texture]) if hasattr(model, "tex_nchannel") else 3


def is_srgb(model: MjModel, texture: int) -> bool:
    if not hasattr(model, "tex_colorspace"):
        return False
    return bool(model.tex_colorspace[texture] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB.value)


def is_orthographic(model: MjModel, camera: int) -> bool:
    """Of the model's camera of that index, or of the free camera for -1."""
    if camera < 0:
        return bool(getattr(model.vis.global_, "orthographic", False))
    if hasattr(model, "cam_projection"):
        return model.cam_projection[camera] == mujoco.mjtProjection.mjPROJ_ORTHOGRAPHIC.value
    return hasattr(model, "cam_orthographic") and bool(model.cam_orthographic[camera])
