"""RLlib: the multi-agent env. For a single agent, RLlib takes our Gymnasium ids as they are."""

from collections.abc import Mapping
from typing import Any

from dmc2gym.common import checks, extras
from dmc2gym.envs.factory import make_multiagent

with extras.needs("rllib", "The RLlib adapter"):
    from ray.rllib.env import multi_agent_env

__all__ = ["MultiAgentEnv"]


class MultiAgentEnv(multi_agent_env.MultiAgentEnv):
    """`dmc2gym.make_multiagent(**config)` with RLlib's API.

    Give the class to `AlgorithmConfig.environment`, and the arguments as its `env_config`. The
    PettingZoo env is `parallel_env`.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        options = dict(config)
        if options.get("seed") is not None:
            # All runners and envs get one config, and must not all play the same episodes.
            place = getattr(config, "worker_index", 0) * checks.MAX_ENVS
            place += getattr(config, "vector_index", 0)
            seed = checks.given_seed(options["seed"])
            options["seed"] = (seed + place) % (checks.MAX_SEED + 1)
        env = self.parallel_env = make_multiagent(**options)
        self.possible_agents, self.agents = list(env.possible_agents), list(env.possible_agents)
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self.metadata, self.render_mode = env.metadata, env.render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        """Start an episode. Return the observations and infos by agent."""
        return self.parallel_env.reset(seed=seed)

    def step(self, action_dict: Mapping[str, Any]) -> tuple[Any, ...]:
        """Take a step. The dicts of terminations and truncations also have the key "__all__"."""
        obs, rewards, terminated, truncated, infos = self.parallel_env.step(action_dict)
        for flags in (terminated, truncated):
            flags["__all__"] = all(flags.values())
        return obs, rewards, terminated, truncated, infos

    def state(self) -> Any:
        """The task's whole state observation, for a central critic."""
        return self.parallel_env.state()

    def render(self) -> Any:
        """Draw the scene in the `render_mode` of the config."""
        return self.parallel_env.render()

    def close(self) -> None:
        """Free the simulator."""
        self.parallel_env.close()
