"""DI-engine: `type="dmc2gym", import_names=["dmc2gym.integrations.ding"]`."""

import contextlib
import copy
from collections.abc import Mapping
from typing import Any

from easydict import EasyDict

from dmc2gym.common import extras
from dmc2gym.envs.lazy import env as lazy

with extras.needs("ding", "The DI-engine adapter"):
    from ding.envs import BaseEnv, BaseEnvTimestep
    from ding.utils import ENV_REGISTRY

# DI-engine's own env claims the same name, and fails to import if the name is taken by then.
with contextlib.suppress(ImportError):
    import dizoo.dmc2gym.envs  # noqa: F401

__all__ = ["DMC2GymEnv"]


class DMC2GymEnv(lazy.DMC2GymEnv, BaseEnv):
    """`dmc2gym.DMC2GymEnv` as a `BaseEnv`, registered under the name "dmc2gym"."""

    @classmethod
    def default_config(cls) -> EasyDict:
        """What DI-engine merges under a config. Options stay out, or they'd override presets."""
        return EasyDict(cfg_type=f"{cls.__name__}Dict")

    @staticmethod
    def create_collector_env_cfg(cfg: Mapping[str, Any]) -> list[EasyDict]:
        """A cfg for each collector env. As elsewhere in DI-engine, only evaluators record."""
        return _copies({**cfg, "replay_path": None}, cfg["collector_env_num"])

    @staticmethod
    def create_evaluator_env_cfg(cfg: Mapping[str, Any]) -> list[EasyDict]:
        """A cfg for each evaluator env."""
        return _copies(cfg, cfg["evaluator_env_num"])

    def step(self, action: Any) -> BaseEnvTimestep:
        """Take a step, and return DI-engine's own named tuple."""
        return BaseEnvTimestep(*super().step(action))


def _copies(cfg: Mapping[str, Any], count: int) -> list[EasyDict]:
    return [EasyDict(copy.deepcopy(dict(cfg))) for _ in range(count)]


ENV_REGISTRY.register("dmc2gym", DMC2GymEnv, force_overwrite=True)
