"""Reading a DI-engine `cfg`."""

import dataclasses
import difflib
from collections.abc import Mapping
from typing import Any, TypeAlias

from numpy.typing import ArrayLike
from typing_extensions import Self

from dmc2gym.common import checks
from dmc2gym.options.config import OPTION_NAMES, Config

Cfg: TypeAlias = Mapping[str, Any]
# A mean or a standard deviation. For dict observations there may be one for each key.
Statistic: TypeAlias = ArrayLike | Mapping[str, ArrayLike]

# The keys that `DMC2GymEnv` reads, beside the options of `dmc2gym.make`.
_OWN_KEYS = (
    "action_repeat",
    "warp_frame",
    "resize",
    "scale",
    "clip_rewards",
    "norm_obs",
    "norm_reward",
    "replay_path",
)
# The keys that DI-engine's trainers keep in the same cfg.
_TRAINER_KEYS = (
    "env_id",
    "collector_env_num",
    "evaluator_env_num",
    "n_evaluator_episode",
    "stop_value",
    "use_act_scale",
    "manager",
    "type",
    "import_names",
)
_DEFAULT_WARPED_SIDE = 84  # pixels
_DEFAULT_REWARD_DISCOUNT = 0.99


@dataclasses.dataclass(frozen=True)
class Settings:
    """A checked cfg: how `DMC2GymEnv` makes its inner env, and what it does to the results.

    Attributes:
        config: The inner env's options. Its `frame_skip` includes the cfg's `action_repeat`.
        frame_stack: How many observations to stack. The inner env stacks none, since each has to
            be warped and normalised first.
        resize: The side of a warped frame, or None if frames aren't warped.
        scale: Whether pixels are divided by 255.
        clip_rewards: Whether each reward is replaced by its sign.
        norm_obs: Whether observations are standardised.
        statistics: The mean and the deviation to standardise by, or None for each episode's own.
        reward_discount: That of the return by which rewards are normalised, or None if they aren't.
    """

    config: Config
    frame_stack: int
    resize: int | None
    scale: bool
    clip_rewards: bool
    norm_obs: bool
    statistics: tuple[Statistic, Statistic] | None
    reward_discount: float | None

    @classmethod
    def from_cfg(cls, cfg: Cfg) -> Self:
        """Check `cfg`, and refuse keys that look misspelt."""
        if "domain_name" not in cfg:
            raise ValueError(
                "cfg has no 'domain_name'. Give it and 'task_name', such as "
                "{'domain_name': 'cartpole', 'task_name': 'balance'}."
            )
        _check_spelling(cfg)

        options = {key: cfg[key] for key in OPTION_NAMES if key in cfg}
        config = Config.from_options(**options)
        action_repeat = checks.integer("action_repeat", cfg.get("action_repeat") or 1, 1)
        frame_skip = config.frame_skip * action_repeat
        warp = checks.flag("warp_frame", cfg.get("warp_frame", False))
        settings = cls(
            config=dataclasses.replace(config, frame_skip=frame_skip, frame_stack=1),
            frame_stack=config.frame_stack,
            resize=checks.side("resize", cfg.get("resize", _DEFAULT_WARPED_SIDE)) if warp else None,
            scale=checks.flag("scale", cfg.get("scale", False)),
            clip_rewards=checks.flag("clip_rewards", cfg.get("clip_rewards", False)),
            norm_obs=_uses_norm(cfg, "norm_obs"),
            statistics=_statistics(cfg),
            reward_discount=_reward_discount(cfg),
        )

        if (warp or settings.scale) and not config.has_pixels:
            key = "warp_frame" if warp else "scale"
            raise ValueError(f"{key}=True needs pixels. Set from_pixels=True, or turn it off.")
        # DI-engine's default cfg has the usual side, whether or not it warps.
        if not warp and cfg.get("resize") not in (None, _DEFAULT_WARPED_SIDE, config.height):
            raise ValueError("resize needs warp_frame=True. Or give height and width instead.")
        if warp and (len(config.pictures) > 1 or len(config.cameras) > 1):
            raise ValueError(
                "warp_frame=True takes one camera's pixels and no other picture. Turn it off, and "
                "give height and width."
            )
        return settings


def _uses_norm(cfg: Cfg, key: str) -> bool:
    """Whether the section `key`, which is "norm_obs" or "norm_reward", is there and turned on."""
    section = cfg.get(key) or {}
    if not isinstance(section, Mapping):
        raise TypeError(f"{key} must be a dict such as {{'use_norm': True}}, got {section!r}.")
    return checks.flag(f"{key}.use_norm", section.get("use_norm", False))


def _statistics(cfg: Cfg) -> tuple[Statistic, Statistic] | None:
    if not _uses_norm(cfg, "norm_obs"):
        return None
    section = cfg["norm_obs"]
    if ("mean" in section) != ("std" in section):
        raise ValueError("norm_obs has only one of 'mean' and 'std'. Give both, or neither.")
    if "mean" not in section:
        return None
    return section["mean"], section["std"]


def _reward_discount(cfg: Cfg) -> float | None:
    if not _uses_norm(cfg, "norm_reward"):
        return None
    discount = cfg["norm_reward"].get("reward_discount", _DEFAULT_REWARD_DISCOUNT)
    if not isinstance(discount, int | float) or not 0 <= discount <= 1:
        raise ValueError(f"norm_reward.reward_discount must be from 0 to 1, got {discount!r}.")
    return float(discount)


def _check_spelling(cfg: Cfg) -> None:
    """A cfg is shared with the trainer, so an unknown key is an error only if it is nearly ours."""
    known_keys = (*OPTION_NAMES, *_OWN_KEYS, *_TRAINER_KEYS)
    for key in cfg:
        matches = difflib.get_close_matches(str(key), known_keys, n=1, cutoff=0.8)
        if key not in known_keys and matches and matches[0] not in _TRAINER_KEYS:
            raise ValueError(f"cfg key {key!r} would be ignored. Did you mean {matches[0]!r}?")
