"""How Gymnasium's registry names an env and makes it again."""

import dataclasses

from gymnasium.envs.registration import EnvSpec

from dmc2gym.options.config import Config

# Stored Minari datasets name these, so they have to stay importable.
ENTRY_POINT = "dmc2gym.envs.gymnasium_env:GymnasiumEnv"
VECTOR_ENTRY_POINT = "dmc2gym.envs.vector_env:from_registry"


def env_id(domain_name: str, task_name: str) -> str:
    return f"dmc2gym/{domain_name}-{task_name}-v0"


def env_spec(config: Config, max_episode_steps: int | None) -> EnvSpec:
    defaults = dataclasses.asdict(Config("", ""))
    return EnvSpec(
        id=env_id(config.domain_name, config.task_name),
        entry_point=ENTRY_POINT,
        vector_entry_point=VECTOR_ENTRY_POINT,
        max_episode_steps=max_episode_steps,
        order_enforce=False,
        disable_env_checker=True,
        kwargs={name: value for name, value in vars(config).items() if value != defaults[name]},
    )
