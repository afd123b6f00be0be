"""How Gymnasium's registry names an env and makes it again."""

import dataclasses
import math

from gymnasium.envs.registration import EnvSpec

from dmc2gym.options.config import Config
from dmc2gym.options.mix import MixedConfig
from dmc2gym.tasks import names, registry
from dmc2gym.variations import option

# Stored Minari datasets name these, so they have to stay importable.
ENTRY_POINT = "dmc2gym.envs.gymnasium_env:GymnasiumEnv"
VECTOR_ENTRY_POINT = "dmc2gym.envs.vector_env:from_registry"


class _EntryPoint(str):
    """Remembers a spec's limit, which Gymnasium leaves out of the spec of an env made from it."""

    max_episode_steps: int | None = None


def env_id(domain_name: str, task_name: str) -> str:
    return f"dmc2gym/{names.without_slash(names.join(domain_name, task_name))}-v0"


def env_spec(config: Config, max_episode_steps: int | None) -> EnvSpec:
    if isinstance(config, MixedConfig):
        options = {**config.given, "domain_name": config.tasks}
        spec = EnvSpec("dmc2gym/mix-v0", vector_entry_point=VECTOR_ENTRY_POINT, kwargs=options)
        spec.max_episode_steps = max_episode_steps
        return spec
    defaults = dataclasses.asdict(Config("", ""))
    defaults |= registry.default_options(config.domain_name, config.task_name)
    options = {name: value for name, value in vars(config).items() if value != defaults[name]}
    if config.known_sizes() is None or math.isfinite(config.time_limit):
        options["episode_length"] = config.episode_length  # the default may be another
    if config.variations:
        options["variations"] = option.for_spec(config.variations)
    spec = EnvSpec(
        id=env_id(config.domain_name, config.task_name),
        entry_point=ENTRY_POINT,
        vector_entry_point=VECTOR_ENTRY_POINT,
        max_episode_steps=max_episode_steps,
        order_enforce=False,
        disable_env_checker=True,
        kwargs=options,
    )
    return with_own_limit(spec, max_episode_steps)


def with_own_limit(spec: EnvSpec, max_episode_steps: int | None) -> EnvSpec:
    """`spec`, marked with the limit that its options give, for `check_old_limit`."""
    if not isinstance(spec.entry_point, str):
        return spec
    entry_point = _EntryPoint(spec.entry_point)
    entry_point.max_episode_steps = max_episode_steps
    return dataclasses.replace(spec, entry_point=entry_point)


def check_old_limit(spec: EnvSpec, max_episode_steps: int | None) -> None:
    """Gymnasium holds an env that it makes from a spec to that spec's limit, whatever the options.

    `spec` is the one that it assigns to the new env, whose options give `max_episode_steps`.
    """
    old_limit = getattr(spec.entry_point, "max_episode_steps", None)
    if old_limit is not None and old_limit < (max_episode_steps or old_limit + 1):
        raise ValueError(
            f"The options now give episodes of {max_episode_steps or 'endless'} steps, but "
            f"Gymnasium would end them at the old spec's {old_limit}. Make the env from the id "
            f"{spec.id!r}, with all its options."
        )
