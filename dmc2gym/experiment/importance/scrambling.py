"""The named features of an observation, and a policy that sees one of them scrambled."""

import math
from typing import NamedTuple

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment.policies import PolicyFunction, PolicyOutput


class Feature(NamedTuple):
    """Some entries along the first axis of one of an observation's arrays."""

    key: str
    entries: Array | slice


def features_of(envs: SelectiveEnvs) -> dict[str, Feature]:
    """A flat state is divided by dm_control's names. Each feature spans the frame stack."""
    config = envs.config
    sizes = engine_of(envs.batch).sizes
    features = {}
    for key in arrays.leaves(envs.batch.single_observation_space):
        name = key or config.obs_type
        if name != "state" or config.has_dict:
            features[name] = Feature(key, slice(None))
            continue
        entries = np.arange(config.frame_stack * sizes.observation_size)
        ends = np.cumsum([math.prod(shape) for shape in sizes.observations.values()])
        parts = np.split(entries.reshape(config.frame_stack, -1), ends[:-1], axis=1)
        for part_name, part in zip(sizes.observations, parts, strict=True):
            features[part_name] = Feature(key, part.ravel())
    return features


class Scrambled:
    """At each step, `feature` comes from a random observation of `pool`."""

    def __init__(
        self, act: PolicyFunction, feature: Feature, pool: Observation, seeds: list[int]
    ) -> None:
        self._act = act
        self._feature = feature
        self._values = arrays.leaves(pool)[feature.key][:, feature.entries]
        # The 2 sets these streams apart from the tasks' and the random policy's.
        self._generators = [np.random.default_rng([seed, 2]) for seed in seeds]

    def __call__(self, obs: Observation) -> PolicyOutput:
        donors = [random.integers(len(self._values)) for random in self._generators]
        arrays.leaves(obs)[self._feature.key][:, self._feature.entries] = self._values[donors]
        return self._act(obs)
