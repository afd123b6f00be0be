"""RLlib: the multi-agent env. For a single agent, RLlib takes our Gymnasium ids as they are."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from dmc2gym.common import checks, extras
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs.factory import make_multiagent

with extras.needs("rllib", "The RLlib adapter"):
    from ray.rllib.env import multi_agent_env

__all__ = ["MultiAgentEnv"]

_COUNT_ATTRIBUTE = "_dmc2gym_envs_made"

# Each is a dict by agent.
Observations: TypeAlias = dict[str, Observation]
Rewards: TypeAlias = dict[str, float]
Flags: TypeAlias = dict[str, bool]
Infos: TypeAlias = dict[str, dict[str, Any]]


class MultiAgentEnv(multi_agent_env.MultiAgentEnv):
    """The env of `dmc2gym.make_multiagent`, with RLlib's API.

    Give this class to `AlgorithmConfig.environment`, and `config` as its `env_config`.

    Args:
        config: The arguments of `make_multiagent`. A `seed` is varied for each runner and env.

    Attributes:
        parallel_env: The PettingZoo env underneath.

    Example:
        ```python
        from dmc2gym.integrations.rllib import MultiAgentEnv

        env = MultiAgentEnv({"domain_name": "walker", "task_name": "walk", "agents": "limbs"})
        obs, infos = env.reset(seed=0)
        actions = {agent: env.action_spaces[agent].sample() for agent in env.agents}
        obs, rewards, terminated, truncated, infos = env.step(actions)
        assert not terminated["__all__"]
        env.close()
        ```
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        arguments = dict(config)
        if arguments.get("seed") is not None:
            arguments["seed"] = _own_seed(config)
        env = make_multiagent(**arguments)
        self.parallel_env = env
        self.possible_agents = list(env.possible_agents)
        self.agents = list(env.possible_agents)
        self.observation_spaces = env.observation_spaces
        self.action_spaces = env.action_spaces
        self.metadata = env.metadata
        self.render_mode = env.render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start an episode.

        Args:
            seed: Reseeds the task. With None, it goes on with its stream.
            options: As for the env underneath.

        Returns:
            The observations and the infos, each as a dict by agent.
        """
        return self.parallel_env.reset(seed=seed, options=options)

    def step(
        self, action_dict: Mapping[str, ArrayLike]
    ) -> tuple[Observations, Rewards, Flags, Flags, Infos]:
        """Take every agent's action at once. All end together.

        The dicts of terminations and truncations also have RLlib's key "__all__".

        Args:
            action_dict: Each agent's action, with an entry for each of its actuators.

        Returns:
            The observations, rewards, terminations, truncations and infos, each as a dict by agent.
        """
        obs, rewards, terminated, truncated, infos = self.parallel_env.step(action_dict)
        terminated["__all__"] = all(terminated.values())
        truncated["__all__"] = all(truncated.values())
        return obs, rewards, terminated, truncated, infos

    def state(self) -> Array:
        """Observe the whole task, for a central critic.

        Returns:
            The task's state observation, of shape `(observation_size,)`, whatever the agents see.
        """
        return self.parallel_env.state()

    def render(self) -> Array | None:
        """Draw the scene in the `render_mode` of the config.

        Returns:
            The frame, of shape `(height, width, 3)` for "rgb_array", or None if the mode has none.
        """
        return self.parallel_env.render()

    def close(self) -> None:
        """Free the simulator."""
        self.parallel_env.close()


def _own_seed(config: Mapping[str, Any]) -> int:
    """All runners and envs get one config, and must not all play the same episodes."""
    seed = checks.given_seed(config["seed"])
    if not hasattr(config, "worker_index"):  # a plain dict, and not RLlib's `EnvContext`
        return seed
    # A runner makes all its envs from one context, and leaves its `vector_index` at 0.
    envs_made = vars(config).get(_COUNT_ATTRIBUTE, 0)
    vars(config)[_COUNT_ATTRIBUTE] = envs_made + 1
    env_index = getattr(config, "vector_index", 0) + envs_made
    own_seed = seed + config.worker_index * checks.MAX_ENVS + env_index
    # A 32-bit seed stays one, which keeps the episodes that it has always given.
    return own_seed % (checks.MAX_SEED + 1) if seed <= checks.MAX_SEED else own_seed
