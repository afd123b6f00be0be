"""The functions that make envs. The faces are imported on use, since they load MuJoCo."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from dmc2gym.common import checks
from dmc2gym.options.config import Config

if TYPE_CHECKING:
    import gymnasium
    from gymnasium.vector import VectorEnv

    from dmc2gym.envs.multiagent.env import TeamEnv
    from dmc2gym.envs.pool import Pool


def make(
    domain_name: str,
    task_name: str | None = None,
    seed: int | None = 1,
    visualize_reward: bool = False,
    from_pixels: bool | None = None,
    height: int | None = None,
    width: int | None = None,
    camera_id: int | str | None = None,
    frame_skip: int | None = None,
    episode_length: int | None = 1000,
    environment_kwargs: Mapping[str, Any] | None = None,
    time_limit: float | None = None,
    channels_first: bool | None = None,
    *,
    api: str = "classic",
    **options: Any,
) -> Any:
    """Make one env of a suite task.

    By default it has the classic Gym API: `reset()` returns the observation, and `step(action)`
    returns `(obs, reward, done, info)`. With `api="gymnasium"` it is a `gymnasium.Env`.

    An option left at None takes its value from `preset`, or else its default: state observations,
    84 x 84 frames from camera 0 with channels first, and no frame skip. docs/options.md lists them
    all.
    """
    checks.choice("api", api, ("classic", "gymnasium"))
    options.update(
        seed=seed,
        visualize_reward=visualize_reward,
        from_pixels=from_pixels,
        height=height,
        width=width,
        camera_id=camera_id,
        frame_skip=frame_skip,
        episode_length=episode_length,
        environment_kwargs=environment_kwargs,
        time_limit=time_limit,
        channels_first=channels_first,
    )
    if api == "gymnasium":
        from dmc2gym.envs.gymnasium_env import GymnasiumEnv

        return GymnasiumEnv(domain_name, task_name, **options)
    from dmc2gym.envs.classic_env import ClassicEnv

    return ClassicEnv(Config.from_options(domain_name, task_name, **options))


def make_vec(
    domain_name: str,
    task_name: str | None = None,
    num_envs: int = 1,
    *,
    num_threads: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> "VectorEnv[Any, Any, Any]":
    """Make `num_envs` envs of a suite task as one Gymnasium `VectorEnv`, on native threads.

    Env `i` of a batch seeded `s` runs the episodes of a single env seeded `s + i`. `num_threads`
    defaults to the CPUs that the process may use, and never changes a result. `options` are those
    of `make`.
    """
    config = batch_config(domain_name, task_name, options)
    num_envs = checks.integer("num_envs", num_envs, 1, checks.MAX_ENVS)
    from dmc2gym.envs.vector_env import make_vector_env

    return make_vector_env(config, num_envs, num_threads, _autoreset_mode(autoreset_mode))


def make_vec_for(
    autoreset_mode: str,
    domain_name: str,
    task_name: str | None,
    num_envs: int,
    options: Mapping[str, Any],
) -> "VectorEnv[Any, Any, Any]":
    """`make_vec` with a user's options, for code of ours that relies on one autoreset mode."""
    if "autoreset_mode" in options:
        raise TypeError(
            "autoreset_mode can't be chosen here, where resets are seen to. Leave it out."
        )
    return make_vec(domain_name, task_name, num_envs, autoreset_mode=autoreset_mode, **options)


def make_pool(
    domain_name: str,
    task_name: str | None = None,
    num_envs: int = 1,
    batch_size: int | None = None,
    *,
    num_threads: int | None = None,
    **options: Any,
) -> "Pool":
    """Make `num_envs` envs that simulate in the background while the policy computes.

    The learner takes `batch_size` envs at a time (all, by default) with `recv`, and answers with
    `send`. Each env runs the episodes that it would in `make_vec`. `options` are those of `make`.
    """
    config = batch_config(domain_name, task_name, options)
    num_envs = checks.integer("num_envs", num_envs, 1, checks.MAX_ENVS)
    batch_size = num_envs if batch_size is None else batch_size
    batch_size = checks.integer("batch_size (at most num_envs)", batch_size, 1, num_envs)
    from dmc2gym.envs.pool import Pool

    return Pool(config, num_envs, batch_size, num_threads)


def make_multiagent(
    domain_name: str,
    task_name: str | None = None,
    agents: str | Mapping[str, Sequence[str]] = "joints",
    *,
    local_depth: int | None = None,
    **options: Any,
) -> "TeamEnv":
    """Divide a task's body among cooperating agents, as a PettingZoo `ParallelEnv`.

    Args:
        agents: "joints" for an agent on each actuator, "limbs" for one on each unbranched stretch
            of the body, or a mapping from each agent's name to the names of its actuators.
        local_depth: None gives each agent the whole observation. A number gives it the positions
            and velocities of its own joints, and of those on bodies up to that many links away.
        options: Those of `make`.
    """
    config = Config.from_options(domain_name, task_name, **options)
    if local_depth is not None:
        local_depth = checks.integer("local_depth", local_depth, 0)
        if config.obs_type != "state":
            raise ValueError(
                f"local_depth gives views of the joints, not of obs_type={config.obs_type!r}. "
                "Give only one of them."
            )
    from dmc2gym.envs.multiagent.env import TeamEnv

    return TeamEnv(config, agents, local_depth)


def from_dm_env(env: Any, **options: Any) -> "gymnasium.Env[Any, Any]":
    """Put the Gymnasium API over any dm_control environment, with the options of `make`.

    It may be a custom task, or one from `dm_control.manipulation` or `locomotion`. Its own time
    limit stays in force; `episode_length` and `time_limit` can only shorten it. `reset(seed=s)`
    reseeds its generator.
    """
    if not all(
        hasattr(env, name) for name in ("physics", "task", "action_spec", "control_timestep")
    ):
        raise TypeError(
            f"from_dm_env takes a dm_control environment, got {env!r}. For a task's name use make."
        )
    for name in ("task_kwargs", "environment_kwargs", "domain_name", "task_name"):
        if name in options:
            raise TypeError(f"{name} has no meaning here: the environment is already built.")
    options = {"episode_length": None} | options
    config = Config.for_task("custom", type(env.task).__name__, **options)
    if config.visualize_reward:
        if not hasattr(env.task, "visualize_reward"):
            raise ValueError("visualize_reward=True needs a task built on the suite's base.Task.")
        env.task.visualize_reward = True
    own_limit = getattr(env, "_step_limit", math.inf)
    if own_limit < (config.episode_length or math.inf):
        config = dataclasses.replace(config, episode_length=math.ceil(own_limit))
    from dmc2gym.envs.gymnasium_env import GymnasiumEnv

    return GymnasiumEnv._over(env, config)


def batch_config(domain_name: str, task_name: str | None, options: dict[str, Any]) -> Config:
    config = Config.from_options(domain_name, task_name, **{"on_divergence": "truncate"} | options)
    if config.render_mode == "human":
        raise ValueError("render_mode='human' shows a single env. For a batch use 'rgb_array'.")
    if "random" in config.task_kwargs:
        raise TypeError(
            "The envs of a batch can't share the RandomState in task_kwargs['random']. "
            "Give an integer seed."
        )
    return config


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    by_name = {name: each for each in AutoresetMode for name in (each.value, each.name.lower())}
    return by_name[checks.choice("autoreset_mode", mode, list(by_name))]
