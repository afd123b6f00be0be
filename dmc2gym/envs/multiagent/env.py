"""PettingZoo's parallel API over one env."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from dmc2gym.common import checks, extras
from dmc2gym.common.arrays import ALL_ROWS, Array, UserObservation
from dmc2gym.engine import actions as action_rules
from dmc2gym.engine import spaces
from dmc2gym.engine.base_env import BaseEnv
from dmc2gym.engine.single import SingleEngine
from dmc2gym.engine.spaces import Space
from dmc2gym.envs.multiagent import anatomy, teams
from dmc2gym.envs.multiagent.views import JointViews, Views
from dmc2gym.host.libraries import Physics
from dmc2gym.options.config import Config

with extras.needs("multiagent", "make_multiagent"):
    from pettingzoo import ParallelEnv

Observations: TypeAlias = dict[str, UserObservation]  # by agent, as are the infos
Infos: TypeAlias = dict[str, dict[str, Any]]

_PROBE = {"options": 1}  # with which PettingZoo's own tests check that `reset` has that argument


class Role(NamedTuple):
    """An agent's part in a task."""

    entries: list[int]  # of the task's action
    actuators: list[str]  # their names
    is_opponent: bool = False  # if so, it earns the negative of the task's reward


def divide_body(config: Config, agents: object, local_depth: int | None) -> "TeamEnv":
    """`make_multiagent` for a task with one body."""
    engine = SingleEngine(config)
    engine.sizes.require_continuous_actions()
    model, _ = engine.simulator.scene(0)
    team = teams.divide(model, agents)
    names = anatomy.actuator_names(model)
    roles = {agent: Role(own, [names[i] for i in own]) for agent, own in team.items()}
    if local_depth is None:
        return TeamEnv(engine, roles, Views(engine, list(team)))
    return TeamEnv(engine, roles, JointViews(engine, team, local_depth))


class TeamEnv(BaseEnv[Observations], ParallelEnv):
    """A task under several agents, as a PettingZoo `ParallelEnv`, from `make_multiagent`.

    Attributes:
        possible_agents: The agents' names.
        agents: The same during an episode, and empty outside one.
        actuators: The names of each agent's actuators, in the order of its action.
        is_cooperative: Whether all agents get the same reward.
        state_space: The space of `state()`.

    Example:
        ```python
        import dmc2gym

        env = dmc2gym.make_multiagent("reacher", "easy", agents="joints")
        observations, infos = env.reset(seed=0)
        observations, rewards, _, _, _ = env.step({"shoulder": [1.0], "wrist": [-1.0]})
        assert rewards["shoulder"] == rewards["wrist"]
        ```
    """

    _engine: SingleEngine

    def __init__(self, engine: SingleEngine, roles: dict[str, Role], views: Views) -> None:
        config = engine.config
        self._engine = engine
        self._roles = roles
        self._views = views
        self.actuators = {agent: role.actuators for agent, role in roles.items()}
        self.is_cooperative = not any(role.is_opponent for role in roles.values())
        self.possible_agents = list(roles)
        self.agents: list[str] = []
        self.render_mode = config.render_mode
        self.metadata = engine.metadata() | {"name": config.name, "is_parallelizable": True}

        self.state_space = spaces.unbounded_box((engine.sizes.observation_size,), config.float_type)
        whole = spaces.action_space(config, engine.sizes)
        self.action_spaces = {
            agent: Box(
                whole.low[role.entries], whole.high[role.entries], dtype=whole.low.dtype.type
            )
            for agent, role in roles.items()
        }
        self.observation_spaces = views.spaces

    @property
    def max_cycles(self) -> int | None:
        """An episode's length after `frame_skip`. Assigning it changes the running episode too."""
        return self._engine.max_episode_steps

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        control_steps = checks.integer("max_cycles", steps, 1) * self._engine.config.frame_skip
        with self._engine.lock:
            self._engine.clock.set_length(control_steps)
            self._list_agents()

    @property
    def physics(self) -> Physics:
        """dm_control's live `Physics`. Edits to it act as they do in dm_control."""
        return self._engine.simulator.env.physics

    def observation_space(self, agent: str) -> Space:
        """The space of what an agent observes.

        Args:
            agent: One of `possible_agents`.

        Returns:
            The task's observation space, or with `local_depth` a box for its joints.
        """
        return self.observation_spaces[checks.choice("agent", agent, self.possible_agents)]

    def action_space(self, agent: str) -> Box:
        """The space of an agent's actions.

        Args:
            agent: One of `possible_agents`.

        Returns:
            A box with an entry for each of its actuators.
        """
        return self.action_spaces[checks.choice("agent", agent, self.possible_agents)]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start an episode.

        Args:
            seed: Restarts the task's random stream. Without one, the stream goes on.
            options: Part of PettingZoo's API. This env has none, and refuses any.

        Returns:
            The observations and the infos, by agent.
        """
        if options and options != _PROBE:
            raise ValueError(f"This env's reset has no options, got {list(options)}.")
        with self._engine.lock:
            checks.seed(seed)
            try:
                self._engine.reset_one(seed)
                self._views.restart()
            except BaseException:
                self._abort()
                raise
            return self._observe(), self._infos(discount=1.0, diverged=False)

    def step(
        self, actions: Mapping[str, ArrayLike]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Take every agent's action at once.

        Args:
            actions: For each agent, an action of shape `action_space(agent).shape`.

        Returns:
            `(observations, rewards, terminated, truncated, infos)`, each by agent. All end
                together.
        """
        with self._engine.lock:
            self._engine.check_running(ALL_ROWS)
            action = self._join(actions)
            try:
                _, reward, terminated, truncated, discount, diverged = self._engine.step_one(action)
                if not diverged:
                    self._views.push()
            except BaseException:
                if not self._engine.clock.diverged.item():  # which has ended the episode properly
                    self._abort()
                self._list_agents()
                raise
            return (
                self._observe(),
                self._rewards(reward),
                dict.fromkeys(self._roles, terminated),
                dict.fromkeys(self._roles, truncated),
                self._infos(discount, diverged),
            )

    def state(self) -> Array:
        """The task's whole state observation, whatever the agents observe.

        Returns:
            One unstacked vector, of shape `state_space.shape`.
        """
        with self._engine.lock:
            self._engine.check_started(ALL_ROWS)
            return self._engine.state()

    def render(self) -> Array | None:
        """Draw the scene in the `render_mode` that the env was made with.

        Returns:
            An array whose first axes are `(height, width)`, or None for a window.
        """
        with self._engine.lock:
            mode = self.render_mode
            return self._engine.picture(mode) if self._can_render(mode) else None

    def _save_own_state(self) -> dict[str, Array]:
        return self._views.save()

    def _resume(self, arrays: dict[str, Array]) -> Observations:
        self._views.load(arrays)
        return self._observe()

    def _join(self, actions: Mapping[str, ArrayLike]) -> Array:
        """The task's whole action."""
        if not isinstance(actions, Mapping):
            raise TypeError(f"step takes a dict of actions by agent, got {actions!r}.")
        if actions.keys() != self._roles.keys():
            raise ValueError(
                f"step got actions for {list(actions)}; give one for each of {list(self._roles)}."
            )
        whole = np.empty(self._engine.actions.size)
        for agent, role in self._roles.items():
            name = f"actions[{agent!r}]"
            values = action_rules.as_array(actions[agent], (len(role.entries),), name)
            action_rules.check_finite(values, name)
            whole[role.entries] = values
        return whole

    def _rewards(self, reward: float) -> dict[str, float]:
        opponents_reward = 0.0 - reward  # which is never -0.0
        return {
            agent: opponents_reward if role.is_opponent else reward
            for agent, role in self._roles.items()
        }

    def _list_agents(self) -> None:
        self.agents = list(self._roles) if self._engine.clock.is_running() else []

    def _observe(self) -> Observations:
        self._list_agents()
        return {agent: self._views.read(agent) for agent in self._roles}

    def _infos(self, discount: float, diverged: bool) -> Infos:
        outcome = {"discount": discount, "diverged": diverged}
        return {agent: outcome | self._engine.task_infos_one() for agent in self._roles}
