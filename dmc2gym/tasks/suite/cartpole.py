"""cartpole: swing up or balance a chain of poles on a cart."""

from dmc2gym.host.libraries import DmControlTask, MjModel
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import MAT_XZ, MAT_ZZ
from dmc2gym.tasks.form import Form

_POLES = slice(2, None)  # the bodies after the world and the cart
_POLE_HINGES = slice(1, None)  # the joints after the cart's slider
_CART_MOTOR = slice(0, 1)
_COSINE_THEN_SINE = slice(MAT_ZZ, None, MAT_XZ - MAT_ZZ)  # [MAT_ZZ, MAT_XZ], without a copy


class Balance(Form):
    """The tasks balance and swingup, their sparse forms, two_poles and three_poles."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._sparse = task._sparse
        self._cart_range = task._CART_RANGE
        self._cosine_range = task._ANGLE_COSINE_RANGE
        self._cart = int(model.joint("slider").qposadr[0])

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos[self._cart, None],  # position: of the cart
            maths.flatten(fields.xmat[_POLES, _COSINE_THEN_SINE]),  # position: each pole's tilt
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """For upright, slow poles on a centred cart that uses little force."""
        cart_position = fields.qpos[self._cart]
        cosines = fields.xmat[_POLES, MAT_ZZ]

        if self._sparse:  # 1 while the cart and every pole are within their ranges, and else 0
            leftmost, rightmost = self._cart_range
            lowest, highest = self._cosine_range
            in_range = (leftmost <= cart_position) & (cart_position <= rightmost)
            for pole in range(len(cosines)):  # indexing is faster than iterating over an array
                cosine = cosines[pole]
                in_range &= (lowest <= cosine) & (cosine <= highest)
            return maths.indicator(in_range)

        upright = (1 + maths.mean(cosines)) / 2
        centred = (1 + maths.gaussian(abs(cart_position), margin=2)) / 2
        fastest_spin = maths.largest(abs(fields.qvel[_POLE_HINGES]))
        slow = (1 + maths.gaussian(fastest_spin, margin=5)) / 2
        return upright * centred * slow * maths.small_control(fields.ctrl[_CART_MOTOR])
