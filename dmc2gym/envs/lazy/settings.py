"""Reading a DI-engine `cfg`."""

import dataclasses
import difflib
import warnings
from collections.abc import Mapping
from typing import Any, Self

from dmc2gym.common import checks
from dmc2gym.options.config import OPTION_NAMES, Config

_OWN_KEYS = (
    *("action_repeat", "warp_frame", "resize", "scale", "clip_rewards"),
    *("norm_obs", "norm_reward", "replay_path"),
)
_TRAINER_KEYS = (
    *("env_id", "collector_env_num", "evaluator_env_num", "n_evaluator_episode", "stop_value"),
    *("use_act_scale", "manager", "type", "import_names"),
)
_DEFAULT_REWARD_DISCOUNT = 0.99


@dataclasses.dataclass(frozen=True)
class Settings:
    """The inner env's `config`, and what `DMC2GymEnv` does to its results."""

    config: Config
    frame_stack: int
    resize: int | None  # the side of a warped frame
    scale: bool
    clip_rewards: bool
    norm_obs: bool
    statistics: tuple[Any, Any] | None  # the mean and std that freeze norm_obs
    reward_discount: float | None  # of the return that normalises rewards, if they are normalised

    @classmethod
    def from_cfg(cls, cfg: Mapping[str, Any]) -> Self:
        if "domain_name" not in cfg:
            raise ValueError(
                "cfg has no 'domain_name'. Give it and 'task_name', such as "
                "{'domain_name': 'cartpole', 'task_name': 'balance'}."
            )
        _warn_of_misspellings(cfg)
        config = Config.from_options(**{key: cfg[key] for key in OPTION_NAMES if key in cfg})
        repeat = checks.integer("action_repeat", cfg.get("action_repeat") or 1, 1)
        warp = checks.flag("warp_frame", cfg.get("warp_frame", False))
        settings = cls(
            dataclasses.replace(config, frame_skip=config.frame_skip * repeat, frame_stack=1),
            frame_stack=config.frame_stack,
            resize=checks.side("resize", cfg.get("resize", 84)) if warp else None,
            scale=checks.flag("scale", cfg.get("scale", False)),
            clip_rewards=checks.flag("clip_rewards", cfg.get("clip_rewards", False)),
            norm_obs=_uses_norm(cfg, "norm_obs"),
            statistics=_statistics(cfg["norm_obs"]) if _uses_norm(cfg, "norm_obs") else None,
            reward_discount=_reward_discount(cfg) if _uses_norm(cfg, "norm_reward") else None,
        )
        if (warp or settings.scale) and not config.has_pixels:
            key = "warp_frame" if warp else "scale"
            raise ValueError(f"{key}=True needs pixels. Set from_pixels=True, or turn it off.")
        return settings


def _uses_norm(cfg: Mapping[str, Any], key: str) -> bool:
    value = cfg.get(key) or {}
    if not isinstance(value, Mapping):
        raise TypeError(f"{key} must be a dict such as {{'use_norm': True}}, got {value!r}.")
    return checks.flag(f"{key}.use_norm", value.get("use_norm", False))


def _statistics(norm_obs: Mapping[str, Any]) -> tuple[Any, Any] | None:
    if ("mean" in norm_obs) != ("std" in norm_obs):
        raise ValueError("norm_obs has only one of 'mean' and 'std'. Give both, or neither.")
    return (norm_obs["mean"], norm_obs["std"]) if "mean" in norm_obs else None


def _reward_discount(cfg: Mapping[str, Any]) -> float:
    discount = cfg["norm_reward"].get("reward_discount", _DEFAULT_REWARD_DISCOUNT)
    if not isinstance(discount, int | float) or not 0 <= discount <= 1:
        raise ValueError(f"norm_reward.reward_discount must be from 0 to 1, got {discount!r}.")
    return float(discount)


def _warn_of_misspellings(cfg: Mapping[str, Any]) -> None:
    """A cfg is shared with the trainer, so an unknown key is no error."""
    known = (*OPTION_NAMES, *_OWN_KEYS, *_TRAINER_KEYS)
    for key in cfg:
        matches = [] if key in known else difflib.get_close_matches(str(key), known, 1, cutoff=0.8)
        if matches:
            warnings.warn(f"cfg key {key!r} is ignored. Did you mean {matches[0]!r}?", stacklevel=4)
