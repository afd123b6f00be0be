"""cartpole: swing up or balance a chain of poles on a cart."""

from typing import Any

from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import MAT_XZ, MAT_ZZ, BatchedTask, Fields, Value

_POLES = slice(2, None)  # the bodies after the world and the cart
_COSINE_THEN_SINE = slice(MAT_ZZ, None, MAT_XZ - MAT_ZZ)


class Balance(BatchedTask):
    def __init__(self, task: Any, model: Any) -> None:
        self._sparse = task._sparse
        self._cart_range, self._cosine_range = task._CART_RANGE, task._ANGLE_COSINE_RANGE
        self._cart = int(model.joint("slider").qposadr[0])

    def observe(self, s: Fields) -> list[Value]:
        angles = maths.flatten(s.xmat[_POLES, _COSINE_THEN_SINE])
        return [s.qpos[self._cart, None], angles, s.qvel]

    def reward(self, s: Fields) -> Value:
        cart, cosines = s.qpos[self._cart], s.xmat[_POLES, MAT_ZZ]
        if self._sparse:
            inside = (self._cart_range[0] <= cart) & (cart <= self._cart_range[1])
            for pole in range(len(cosines)):
                cosine = cosines[pole]
                inside &= (self._cosine_range[0] <= cosine) & (cosine <= self._cosine_range[1])
            return maths.indicator(inside)
        fastest = maths.largest(abs(s.qvel[1:]))
        upright = (1 + maths.mean(cosines)) / 2
        centred = (1 + maths.gaussian(abs(cart), margin=2)) / 2
        slow = (1 + maths.gaussian(fastest, margin=5)) / 2
        return upright * centred * slow * maths.small_control(s.ctrl[:1])
