"""Made-up numbers on which two ways to compute a form can be compared, far from any rollout."""

import zlib

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form

NUM_ENVS = 37  # a batch size that few axes of a model have, so a mixed-up axis shows

_SCATTER = np.geomspace(0.01, 10, NUM_ENVS)
_EDGE_CASES = (0.0, -0.0, 1.0, -1.0, 0.5, np.inf, -np.inf, np.nan)
_ENVS_WITH_EDGE_CASES = 8


def scattered(example: Fields, with_edge_cases: bool = False) -> Fields:
    """A batch whose doubles lie ever further from those of `example`. It is always the same."""

    def look_up(name: str) -> Array:
        value = np.asarray(getattr(example, name))
        values = np.repeat(value[..., None], NUM_ENVS, axis=-1)
        if values.dtype != np.float64:
            return values
        random = np.random.default_rng(zlib.crc32(name.encode()))
        values += _SCATTER * random.standard_normal(values.shape)
        if with_edge_cases:
            first = values[..., :_ENVS_WITH_EDGE_CASES]
            is_replaced = random.random(first.shape) < 0.5
            first[is_replaced] = random.choice(_EDGE_CASES, is_replaced.sum())
        return values

    return Fields(look_up)


def one_env(batch: Fields, row: int) -> Fields:
    return Fields(lambda name: getattr(batch, name)[..., row][()])


def results(form: Form, fields: Fields) -> Array:
    """The reward, the termination, the observation, the infos and the next own state, in a row."""
    with np.errstate(all="ignore"):
        reward = np.asarray(form.reward(fields), np.float64)
        terminated: Value = form.terminated(fields)
        ends = np.zeros_like(reward) if terminated is None else np.asarray(terminated)
        rest = [*form.observe(fields), *form.infos(fields), *form.next_state(fields).values()]
        return np.concatenate([reward[None], ends[None], *rest])


def result_name(form: Form, fields: Fields, index: int) -> str:
    """An entry of `results`, in words."""
    with np.errstate(all="ignore"):
        observation_size = sum(map(len, form.observe(fields)))
        info_size = sum(map(len, form.infos(fields)))
    observation = [f"observation's entry {entry}" for entry in range(observation_size)]
    names = ["reward", "termination", *observation, *["info"] * info_size]
    return names[index] if index < len(names) else "update"
