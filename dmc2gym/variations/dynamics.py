"""Domain randomisation of the physics."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.variations import arguments, fields
from dmc2gym.variations.variation import Variation
from dmc2gym.variations.varied_envs import VariedEnvs

Factors: TypeAlias = float | Sequence[float]  # one factor, or the least and the greatest
_Range: TypeAlias = tuple[float, float]

_ABOVE_ZERO = ("body_mass", "body_inertia", "geom_size")
# The ends of the names of the fields whose sign may change.
_SIGNED = (
    *("gravity", "wind", "magnetic", "gravcomp", "gear", "prm"),
    *("pos", "quat", "axis", "dir", "qpos0", "qpos_spring"),
)


class Dynamics(Variation):
    """Multiplies fields of the model by factors, which are drawn uniformly at each reset.

    Each element, such as a body or a geom, gets a factor of its own for all its numbers. A body's
    inertia is scaled with its mass, and `mj_setConst` then derives MuJoCo's constants anew.

    Args:
        **factors: Each names a floating-point field of `MjModel` or `MjOption`, such as
            `body_mass`, `geom_friction`, `dof_damping`, `actuator_gear` or `gravity`. Its value is
            a range `(low, high)`, one fixed factor, or a dict of those by the elements' names.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Dynamics

        dynamics = Dynamics(body_mass=(0.5, 2.0), geom_friction={"floor": (0.7, 1.3)}, gravity=0.5)
        envs = dmc2gym.make_vec("walker-walk", num_envs=4, variations=dynamics)
        envs.reset(seed=0)
        assert envs.variation_values()["body_mass"].shape == (4, 8)
        ```
    """

    def __init__(self, **factors: Factors | Mapping[str, Factors]) -> None:
        if not factors:
            raise TypeError("Dynamics needs a field to vary, such as body_mass=(0.5, 2.0).")
        # In order of name, so that the draws don't depend on how the arguments were ordered.
        self.factors = {field: _checked(field, factors[field]) for field in sorted(factors)}

    def parameters(self) -> dict[str, object]:
        """Give the arguments that make this variation again.

        Returns:
            The ranges, by field.
        """
        return dict(self.factors)

    def prepare(self, envs: VariedEnvs) -> None:
        """Refuse a field that no factor can change.

        Args:
            envs: A trial env.
        """
        for field, ranges in self.factors.items():
            values = envs[field]
            if values.dtype.kind != "f":
                raise ValueError(f"{field} holds integers, which can't be scaled. Leave it out.")
            parts = {field: values}
            if isinstance(ranges, dict):
                parts = {
                    f"{field} of {name!r}": values[:, fields.rows_of(envs.model, field, name)]
                    for name in ranges
                }
            for label, part in parts.items():
                if not part.any():
                    raise ValueError(
                        f"{label} is zero in this model, so no factor changes it. Leave it out, or "
                        "assign values to it in a Variation of your own."
                    )

    def reset(self, envs: VariedEnvs) -> None:
        """Draw the factors and apply them.

        Args:
            envs: Those that start an episode.
        """
        for field, ranges in self.factors.items():
            factors = _draw(envs, field, ranges)
            _scale(envs[field], factors)
            if field == "body_mass":  # as if the body's density had changed
                _scale(envs["body_inertia"], factors)


def _draw(envs: VariedEnvs, field: str, ranges: _Range | dict[str, _Range]) -> Array:
    """A factor for each env and element. An option, such as gravity, counts as one element."""
    if not isinstance(ranges, dict):
        return envs.uniform(*ranges, () if fields.is_option(field) else envs[field].shape[1:2])
    factors = np.ones(envs[field].shape[:2])
    for name, (low, high) in ranges.items():
        factors[:, fields.rows_of(envs.model, field, name)] = envs.uniform(low, high, (1,))
    return factors


def _scale(values: Array, factors: Array) -> None:
    values *= factors.reshape(factors.shape + (1,) * (values.ndim - factors.ndim))


def _checked(field: str, given: object) -> _Range | dict[str, _Range]:
    if not isinstance(given, Mapping):
        return _checked_range(field, field, given)
    if not given or not all(isinstance(name, str) for name in given):
        raise TypeError(f"The keys of {field} must be the names of elements, got {given!r}.")
    return {
        name: _checked_range(field, f"{field}[{name!r}]", given[name]) for name in sorted(given)
    }


def _checked_range(field: str, label: str, given: object) -> _Range:
    ends = arguments.ends(label, given, "factors")
    low, high = (arguments.number(f"A factor of {label}", end) for end in ends)
    arguments.check_order(label, low, high)
    if field in _ABOVE_ZERO and low <= 0:
        raise ValueError(
            f"A factor of {low} would make {label} zero or negative. Give factors above 0, such as "
            "(0.5, 2.0)."
        )
    if low < 0 and not field.endswith(_SIGNED):
        raise ValueError(f"A factor of {low} would make {label} negative. Give factors from 0 up.")
    return low, high
