"""An `MjData` as bytes, for when its state doesn't tell all. Only the same MuJoCo reads them."""

from dmc2gym.host.libraries import MjData, MjModel, mujoco, wrapper

_MODEL_MARK = b"<model>"  # MuJoCo writes its data with the model, which is too large to keep


def to_bytes(data: MjData) -> bytes:
    return data.__getstate__().replace(_bytes_of(data.model), _MODEL_MARK, 1)


def from_bytes(model: MjModel, saved: bytes) -> MjData:
    data = MjData.__new__(MjData)
    try:
        data.__setstate__(saved.replace(_MODEL_MARK, _bytes_of(model), 1))
    except (ValueError, RuntimeError, mujoco.FatalError) as error:
        raise ValueError(
            "This snapshot holds MuJoCo's data whole, in a form that this MuJoCo can't read. Use "
            f"the MuJoCo version that saved it ({error})."
        ) from error
    return data


def _bytes_of(model: MjModel) -> bytes:
    return wrapper.MjModel(model).to_bytes()
