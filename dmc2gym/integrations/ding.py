"""DI-engine: `type="dmc2gym", import_names=["dmc2gym.integrations.ding"]`."""

import contextlib
import copy
from collections.abc import Mapping
from typing import Any

from easydict import EasyDict
from numpy.typing import ArrayLike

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
    """`dmc2gym.DMC2GymEnv` as DI-engine's `BaseEnv`, registered under the name "dmc2gym".

    It takes the same `cfg` and has the same methods. DI-engine's env managers usually make it.

    Example:
        ```python
        from dmc2gym.integrations.ding import DMC2GymEnv

        env = DMC2GymEnv({"domain_name": "cartpole", "task_name": "balance"})
        env.reset()
        timestep = env.step(env.random_action())
        assert timestep.reward.shape == (1,)
        env.close()
        ```
    """

    @classmethod
    def default_config(cls) -> EasyDict:
        """The defaults that DI-engine merges under a user's config.

        Returns:
            A config with no env options, since those would override a `preset`.
        """
        return EasyDict(cfg_type=f"{cls.__name__}Dict")

    @staticmethod
    def create_collector_env_cfg(cfg: Mapping[str, Any]) -> list[EasyDict]:
        """Make a cfg for each collector env.

        Args:
            cfg: The env's part of the main config, with `collector_env_num`.

        Returns:
            That many copies, with no `replay_path`, since in DI-engine only evaluators record.
        """
        without_videos = {**cfg, "replay_path": None}
        return _copies(without_videos, cfg["collector_env_num"])

    @staticmethod
    def create_evaluator_env_cfg(cfg: Mapping[str, Any]) -> list[EasyDict]:
        """Make a cfg for each evaluator env.

        Args:
            cfg: The env's part of the main config, with `evaluator_env_num`.

        Returns:
            That many copies.
        """
        return _copies(cfg, cfg["evaluator_env_num"])

    def step(self, action: ArrayLike) -> BaseEnvTimestep:
        """Take a step.

        Args:
            action: Shape `(action_size,)`.

        Returns:
            DI-engine's named tuple of `obs`, `reward` of shape `(1,)`, `done` and `info`.
        """
        return BaseEnvTimestep(*super().step(action))


def _copies(cfg: Mapping[str, Any], count: int) -> list[EasyDict]:
    return [EasyDict(copy.deepcopy(dict(cfg))) for _ in range(count)]


# From here on the name means our env, even if DI-engine's own has taken it above.
ENV_REGISTRY.register("dmc2gym", DMC2GymEnv, force_overwrite=True)
