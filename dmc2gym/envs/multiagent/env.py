"""PettingZoo's parallel API over one env."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import gymnasium
import numpy as np

from dmc2gym.common import checks, extras
from dmc2gym.common.arrays import ONLY_ROW, Array, Observation, Rows
from dmc2gym.engine import actions as action_rules
from dmc2gym.engine import snapshots, spaces
from dmc2gym.engine.history import History
from dmc2gym.engine.single import SingleEngine
from dmc2gym.envs.multiagent import anatomy, teams
from dmc2gym.options.config import Config
from dmc2gym.snapshot import Snapshot

with extras.needs("multiagent", "make_multiagent"):
    from pettingzoo import ParallelEnv

ByAgent: TypeAlias = dict[str, Any]

_SAVED_JOINTS = "frames/joints"


class TeamEnv(ParallelEnv):
    """What `dmc2gym.make_multiagent` returns.

    Attributes:
        actuators: The names of each agent's actuators, in the order of its action.
        max_cycles: An episode's length after `frame_skip`.
        state_space: The space of `state()`.
    """

    def __init__(self, config: Config, agents: object, local_depth: int | None) -> None:
        engine = self._engine = SingleEngine(config)
        model = self.physics.model.ptr
        self._team = teams.divide(model, agents)
        names = anatomy.actuator_names(model)
        self.actuators = {agent: [names[i] for i in own] for agent, own in self._team.items()}
        self.possible_agents = list(self._team)
        self.agents: list[str] = []
        self.max_cycles, self.render_mode = engine.max_episode_steps, config.render_mode
        self.metadata = engine.metadata() | {"name": config.name, "is_parallelizable": True}

        def unbounded(size: int) -> Any:
            return spaces.unbounded_box((size,), config.dtype, gymnasium.spaces)

        self.state_space = unbounded(engine.info.observation_size)
        whole = spaces.action_space(config, engine.info)
        self.action_spaces = {
            agent: gymnasium.spaces.Box(whole.low[own], whole.high[own], dtype=whole.dtype)
            for agent, own in self._team.items()
        }
        self._joints = History(1, config.frame_stack, (model.nq + model.nv,), config.dtype)
        self._views: dict[str, Array] = {}
        self.observation_spaces = {}
        for agent, own in self._team.items():
            space = spaces.observation_space(config, engine.info)
            if local_depth is not None:
                self._views[agent] = anatomy.local_entries(model, own, local_depth)
                space = unbounded(config.frame_stack * len(self._views[agent]))
            self.observation_spaces[agent] = space

    @property
    def physics(self) -> Any:
        """dm_control's live `Physics`."""
        return self._engine.simulator.env.physics

    def observation_space(self, agent: str) -> Any:
        """The space of what `agent` observes."""
        return self.observation_spaces[checks.choice("agent", agent, self.possible_agents)]

    def action_space(self, agent: str) -> Any:
        """A box with an entry for each of `agent`'s actuators."""
        return self.action_spaces[checks.choice("agent", agent, self.possible_agents)]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        """Start an episode. Return the observations and infos by agent."""
        self._engine.reset(ONLY_ROW, [checks.seed(seed)])
        self._record_joints(History.restart)
        return self._observe(), self._for_all(self._engine.single_info())

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """Take every agent's action at once. All get the task's reward, and all end together."""
        engine = self._engine
        engine.check_running(ONLY_ROW)
        try:
            engine.step(engine.actions.to_controls(self._join(actions)), ONLY_ROW)
        finally:
            self._list_agents()
        if not engine.diverged.item():
            self._record_joints(History.push)
        outcome = engine.reward.item(), engine.terminated.item(), engine.truncated.item()
        return self._observe(), *map(self._for_all, (*outcome, engine.single_info()))

    def state(self) -> Array:
        """The task's whole state observation, unstacked, whatever the agents observe."""
        self._engine.check_started(ONLY_ROW)
        return self._engine.simulator.observe(ONLY_ROW).astype(self._engine.config.dtype)

    def render(self) -> Any:
        """Draw the scene in the `render_mode` that the env was made with."""
        return self._engine.picture(self.render_mode) if self._engine.can_render() else None

    def snapshot(self) -> Snapshot:
        """Capture the episode, the task's generator, and every edit to the model."""
        own = {_SAVED_JOINTS: self._joints.frames.copy()} if self._views else {}
        return snapshots.take(self._engine, own)

    def restore(self, snapshot: Snapshot) -> ByAgent:
        """Go on from a snapshot of one env of this task. Return the observations there."""
        arrays = snapshots.read(self._engine, snapshot)
        self._engine.restore(arrays)
        self._record_joints(History.restart)
        saved, frames = arrays.get(_SAVED_JOINTS), self._joints.frames
        if saved is not None and (saved.shape, saved.dtype) == (frames.shape, frames.dtype):
            frames[:] = saved
        return self._observe()

    def close(self) -> None:
        """Finish any video and free the renderer."""
        self._engine.close()

    def _join(self, actions: Mapping[str, Any]) -> Array:
        if not isinstance(actions, Mapping):
            raise TypeError(f"step takes a dict of actions by agent, got {actions!r}.")
        if actions.keys() != self._team.keys():
            raise ValueError(
                f"step got actions for {list(actions)}; give one for each of {list(self._team)}."
            )
        joint = np.empty(self._engine.actions.size)
        for agent, own in self._team.items():
            name = f"actions[{agent!r}]"
            values = action_rules.as_array(actions[agent], (len(own),), name)
            action_rules.check_finite(values, name)
            joint[own] = values
        return joint

    def _record_joints(self, record: Callable[[History, Rows, Array], None]) -> None:
        if self._views:
            data = self.physics.data
            record(self._joints, ONLY_ROW, np.concatenate([data.qpos, data.qvel]))

    def _list_agents(self) -> None:
        self.agents = list(self._team) if self._engine.num_running else []

    def _observe(self) -> dict[str, Observation]:
        self._list_agents()
        if not self._views:
            return {agent: self._engine.observations.read(ONLY_ROW) for agent in self._team}
        frames = self._joints.frames[ONLY_ROW]
        return {agent: frames[:, entries].flatten() for agent, entries in self._views.items()}

    def _for_all(self, value: Any) -> ByAgent:
        return {agent: copy.copy(value) for agent in self._team}
