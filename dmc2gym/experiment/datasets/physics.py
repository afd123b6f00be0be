"""An episode's physics: the way to it in a batch of envs, and its reset values as text."""

import json

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs

VARIATIONS = "variations"  # the reset value with their JSON form


def read_states(envs: SelectiveEnvs, rows: Rows) -> Array:
    """Of shape `(len(rows), state_size)`. A row is NaN if its model has grown or shrunk."""
    return envs.simulator.read("state", rows)


def read_reset_values(envs: SelectiveEnvs, rows: Array) -> list[dict[str, Array]]:
    """Without what visual variations drew, so that the episodes can be shown under others."""
    all_values = envs.simulator.read_own(rows)
    varier = engine_of(envs.batch).varier
    if varier is not None:
        for row, values in zip(rows.tolist(), all_values, strict=True):
            unvaried = snapshot.as_section("model", varier.unvaried_looks(row))
            values |= {key: unvaried[key] for key in unvaried.keys() & values.keys()}
    return all_values


def read_variations(envs: SelectiveEnvs, row: int) -> dict[str, Array]:
    """The reset value with an episode's variations, if they aren't those of the options."""
    varier = engine_of(envs.batch).varier
    text = None if varier is None else varier.text_of(row)
    return {VARIATIONS: np.array(text)} if text else {}


def to_json(reset_values: dict[str, Array] | None) -> str:
    """JSON keeps every bit of a float, and other tools can read it."""
    if reset_values is None:
        return json.dumps(None)
    return json.dumps({key: value.tolist() for key, value in reset_values.items()}, sort_keys=True)


def from_json(text: str) -> dict[str, Array] | None:
    stored = json.loads(text)
    return None if stored is None else {key: np.array(value) for key, value in stored.items()}
