"""The makers beside `make`. The env classes are imported on use, since they load MuJoCo."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from typing_extensions import Unpack

from dmc2gym.common import checks, gymnasium_vector
from dmc2gym.common.gymnasium_vector import AutoresetMode
from dmc2gym.options import mix
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import Options
from dmc2gym.options.mix import Tasks
from dmc2gym.tasks import loaders, names
from dmc2gym.tasks.sizes import Sizes

if TYPE_CHECKING:
    from dmc2gym.envs.gymnasium_env import GymnasiumEnv
    from dmc2gym.envs.multiagent.env import TeamEnv
    from dmc2gym.envs.pool import Pool
    from dmc2gym.envs.vector_env import BatchedEnv
    from dmc2gym.host.libraries import Environment


def make_vec(
    domain_name: Tasks,
    task_name: str | None = None,
    num_envs: int | None = None,
    *,
    num_threads: int | None = None,
    num_workers: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Unpack[Options],
) -> "BatchedEnv":
    """Make many envs of a task, or of several, as one Gymnasium `VectorEnv` on all cores.

    Env `i` of a batch that is seeded `s` runs the episodes of a single env seeded `s + i`.

    Args:
        domain_name: The body, such as "walker", or the whole name, such as "walker-walk". With a
            list of tasks, env `i` runs `tasks[i % len(tasks)]`, and states and actions are padded.
        task_name: What the body has to do, such as "walk".
        num_envs: Up to 65,536; one for each task by default.
        num_threads: The CPUs that the process may use, by default. It never changes a result.
        num_workers: Processes for a task off the fast path, which else runs in this one.
        autoreset_mode: "next_step", "same_step" or "disabled", or Gymnasium's `AutoresetMode`.
        **options: Those of `make`.

    Returns:
        A vector env whose actions, observations and rewards have `num_envs` rows.

    Example:
        ```python
        import dmc2gym

        envs = dmc2gym.make_vec("walker", "walk", num_envs=16, frame_skip=2)
        obs, info = envs.reset(seed=0)
        obs, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
        assert obs.shape == (16, 24)
        ```
    """
    gymnasium_vector.require("make_vec")
    config = mix.for_batch(domain_name, task_name, options)
    from dmc2gym.envs.vector_env import BatchedEnv

    return BatchedEnv(config, num_envs, num_threads, autoreset_mode, num_workers)


def make_vec_for(
    autoreset_mode: str,
    domain_name: Tasks,
    task_name: str | None,
    num_envs: int | None,
    options: Mapping[str, Any],
) -> "BatchedEnv":
    """`make_vec` with a user's options, for code of ours that relies on one autoreset mode."""
    if "autoreset_mode" in options:
        raise TypeError(
            "autoreset_mode can't be chosen here, where resets are seen to. Leave it out."
        )
    env_options = dict(options)
    num_threads = env_options.pop("num_threads", None)
    num_workers = env_options.pop("num_workers", None)
    config = mix.for_batch(domain_name, task_name, env_options)
    from dmc2gym.envs.vector_env import BatchedEnv

    return BatchedEnv(config, num_envs, num_threads, autoreset_mode, num_workers)


def make_pool(
    domain_name: Tasks,
    task_name: str | None = None,
    num_envs: int | None = None,
    batch_size: int | None = None,
    *,
    num_threads: int | None = None,
    num_workers: int | None = None,
    **options: Unpack[Options],
) -> "Pool":
    """Make many envs of a task, or of several, that simulate while the policy computes.

    Each env runs the episodes that it would in `make_vec`.

    Args:
        domain_name: The body, such as "walker", or the whole name, such as "walker-walk". With a
            list of tasks, env `i` runs `tasks[i % len(tasks)]`, and states and actions are padded.
        task_name: What the body has to do, such as "walk".
        num_envs: Up to 65,536; one for each task by default.
        batch_size: How many envs the learner takes at a time; all by default.
        num_threads: The CPUs that the process may use, by default. It never changes a result.
        num_workers: Processes for a task off the fast path, which else runs in this one.
        **options: Those of `make`.

    Returns:
        A pool, from which the learner takes envs with `recv`, and which it answers with `send`.

    Example:
        ```python
        import dmc2gym
        import numpy as np

        with dmc2gym.make_pool("cheetah", "run", num_envs=8, batch_size=4) as pool:
            pool.reset(seed=0)
            obs, rewards, terminated, truncated, info = pool.recv()
            pool.send(np.zeros((4, 6)), info["env_id"])
        ```
    """
    config = mix.for_batch(domain_name, task_name, options)
    num_envs = mix.check_num_envs(config, num_envs)
    batch_size = num_envs if batch_size is None else batch_size
    batch_size = checks.integer("batch_size (at most num_envs)", batch_size, 1, num_envs)
    from dmc2gym.envs.pool import Pool

    return Pool(config, num_envs, batch_size, num_threads, num_workers)


def make_multiagent(
    domain_name: str,
    task_name: str | None = None,
    agents: str | Mapping[str, Sequence[str]] = "joints",
    *,
    local_depth: int | None = None,
    team_size: int | None = None,
    **options: Unpack[Options],
) -> "TeamEnv":
    """Divide a body among cooperating agents, or play soccer. It needs the `multiagent` extra.

    Args:
        domain_name: The body, such as "walker", or the whole name, such as "walker-walk" or
            "locomotion/soccer".
        task_name: What the body has to do, such as "walk".
        agents: "joints" for an agent on each actuator, "limbs" for one on each unbranched stretch
            of the body, or a mapping from each agent's name to the names of its actuators.
        local_depth: None gives each agent the whole observation. A number gives it the positions
            and velocities of its own joints, and of those on bodies up to that many links away.
        team_size: Soccer's players on each side, from 1 to 11; 2 by default.
        **options: Those of `make`.

    Returns:
        A PettingZoo `ParallelEnv`, in which each agent gets the task's reward, or its team's.

    Example:
        ```python
        import dmc2gym

        env = dmc2gym.make_multiagent("walker", "walk", agents="limbs")
        observations, infos = env.reset(seed=0)
        actions = {agent: env.action_space(agent).sample() for agent in env.agents}
        observations, rewards, terminated, truncated, infos = env.step(actions)
        ```
    """
    if names.is_spelt(("locomotion/", "soccer"), f"{domain_name}{task_name or ''}"):
        if agents != "joints" or local_depth is not None:
            raise ValueError(
                "Soccer has an agent for each player. Leave out agents and local_depth."
            )
        from dmc2gym.envs.multiagent import soccer

        return soccer.make(2 if team_size is None else team_size, options)

    config = Config.from_options(domain_name, task_name, **options)
    if team_size is not None:
        raise ValueError(f"team_size is for locomotion/soccer. Divide {config.name} with agents.")
    if local_depth is not None:
        local_depth = checks.integer("local_depth", local_depth, 0)
        if config.obs_type != "state":
            raise ValueError(
                f"local_depth gives views of the joints, not of obs_type={config.obs_type!r}. "
                "Give only one of them."
            )
    from dmc2gym.envs.multiagent.env import divide_body

    return divide_body(config, agents, local_depth)


def from_dm_env(env: "Environment", **options: Unpack[Options]) -> "GymnasiumEnv":
    """Put the Gymnasium API over a dm_control environment that you have built.

    Its own time limit stays in force; `episode_length` and `time_limit` can only shorten it.

    Args:
        env: A task of your own, or one from `dm_control.manipulation` or `locomotion`.
        **options: Those of `make`, but for `task_kwargs` and `environment_kwargs`. `dtype` is
            "auto" by default, so that the images of a dict stay uint8.

    Returns:
        A `gymnasium.Env`, whose `reset(seed=s)` reseeds the generator of `env`.

    Example:
        ```python
        import dmc2gym
        from dm_control import suite

        env = dmc2gym.from_dm_env(suite.load("pendulum", "swingup"), obs_type="dict")
        obs, info = env.reset(seed=0)
        assert list(obs) == ["orientation", "velocity"]
        ```
    """
    needed = ("physics", "task", "action_spec", "control_timestep")
    if not all(hasattr(env, name) for name in needed):
        raise TypeError(
            f"from_dm_env takes a dm_control environment, got {env!r}. For a task's name use make."
        )
    for name in ("task_kwargs", "environment_kwargs", "domain_name", "task_name"):
        if name in options:
            raise TypeError(f"{name} has no meaning here: the environment is already built.")
    env = loaders.without_engine(env)
    options = {"episode_length": None, "dtype": "auto", **options}
    config = Config.for_task("custom", type(env.task).__name__, **options)
    is_sized = options.get("height") or options.get("width")
    if is_sized and not (config.pictures or config.render_mode) and Sizes.measure(env).images:
        raise ValueError(
            "height and width can't reach a camera of an environment that is already built. Size "
            "it there, or give obs_type='pixels'."
        )
    if config.visualize_reward:
        loaders.colour_by_reward(env)
    own_limit = getattr(env, "_step_limit", math.inf)
    if own_limit < (config.episode_length or math.inf):
        config = dataclasses.replace(config, episode_length=math.ceil(own_limit))
    from dmc2gym.envs.gymnasium_env import GymnasiumEnv

    return GymnasiumEnv._over(env, config)
