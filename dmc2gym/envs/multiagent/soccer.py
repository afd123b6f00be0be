"""dm_control's soccer, with an agent for each player.

The engine runs it as one task with all the players' actions and observations. The game is zero-sum,
so the home team's reward tells everyone's.
"""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from typing import Any

import dm_env
import numpy as np

from dmc2gym.host import libraries  # noqa: F401 - first, so that dm_control comes without OpenGL

# isort: split
from dm_control import composer
from dm_control.locomotion import soccer

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.engine.single import SingleEngine
from dmc2gym.envs.multiagent.env import Role, TeamEnv
from dmc2gym.envs.multiagent.views import PlayerViews
from dmc2gym.options.config import Config
from dmc2gym.rendering import choice, physics_render
from dmc2gym.tasks import loaders

_MAX_TEAM_SIZE = 11
_SET_BY_OPTIONS = ("team_size", "time_limit", "random_state")  # of `soccer.load`'s arguments


def make(team_size: int, options: Mapping[str, Any]) -> TeamEnv:
    """`make_multiagent("locomotion/soccer", team_size=team_size, **options)`."""
    team_size = checks.integer("team_size", team_size, 1, _MAX_TEAM_SIZE)
    config = Config.for_task("locomotion/", "soccer", **{"episode_length": None, **options})
    if config.environment_kwargs or config.visualize_reward:
        raise ValueError("Soccer takes no environment_kwargs or visualize_reward. Leave them out.")
    if len(config.cameras) > 1:
        raise ValueError("Soccer's players observe their own cameras. camera_id is render's one.")

    arguments = _load_arguments(config.task_kwargs)
    if "episode_length" in options or math.isfinite(config.time_limit):
        arguments["time_limit"] = config.time_limit  # else dm_control's own holds
    match = soccer.load(team_size, **arguments)
    match.__class__ = SoccerMatch
    match.set_renderer("gl" if choice.wants_gl(config.renderer) else config.renderer)
    length = min(loaders.take_time_limit(match), config.episode_length or math.inf)

    engine_config = dataclasses.replace(
        config,
        obs_type="dict",
        episode_length=None if math.isinf(length) else int(length),
        time_limit=math.inf,
        task_kwargs={},
    )
    engine = SingleEngine(engine_config, match)
    roles = {}
    cameras = {}
    first_entry = 0
    for name, player in match.players().items():
        actuators = [actuator.name for actuator in player.walker.actuators]
        entries = list(range(first_entry, first_entry + len(actuators)))
        first_entry += len(actuators)
        roles[name] = Role(entries, actuators, is_opponent=player.team is soccer.Team.AWAY)
        cameras[name] = player.walker.egocentric_camera.full_identifier
    return TeamEnv(engine, roles, PlayerViews(engine, config, cameras))


def _load_arguments(task_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    arguments = dict(task_kwargs)
    random = arguments.pop("random", None)  # a `RandomState`; a number has become the seed
    known = [key for key in inspect.signature(soccer.load).parameters if key not in _SET_BY_OPTIONS]
    for key in arguments:
        if key not in known:
            raise TypeError(unknown_name("task_kwargs key", key, known))
    walker_type = arguments.get("walker_type", soccer.WalkerType.BOXHEAD)
    if not isinstance(walker_type, soccer.WalkerType):
        by_name = {each.name.lower(): each for each in soccer.WalkerType}
        arguments["walker_type"] = by_name[checks.choice("walker_type", walker_type, list(by_name))]
    return arguments | {"random_state": random}


class SoccerMatch(composer.Environment):
    """Composer's, with one action, one dict of observations and the home team's reward."""

    def players(self) -> dict[str, soccer.Player]:
        """By dm_control's names: "home0", "home1", ..., "away0", ..."""
        return {player.walker.mjcf_model.model: player for player in self.task.players}

    def set_renderer(self, renderer: str) -> None:
        """For `physics.render`."""
        self._renderer = renderer
        physics_render.attach(self.physics, renderer)

    def action_spec(self) -> dm_env.specs.BoundedArray:
        specs = super().action_spec()
        low = np.concatenate([np.broadcast_to(spec.minimum, spec.shape) for spec in specs])
        high = np.concatenate([np.broadcast_to(spec.maximum, spec.shape) for spec in specs])
        return dm_env.specs.BoundedArray(low.shape, float, low, high)

    def observation_spec(self) -> dict[str, dm_env.specs.Array]:
        return self._as_one(super().observation_spec())

    def reset(self) -> dm_env.TimeStep:
        time_step = super().reset()
        self.set_renderer(self._renderer)  # since each episode has a new physics
        return time_step._replace(observation=self._as_one(time_step.observation))

    def step(self, action: Array) -> dm_env.TimeStep:
        time_step = super().step(action.reshape(len(self.task.players), -1))
        observation = self._as_one(time_step.observation)
        return time_step._replace(reward=time_step.reward[0], observation=observation)

    def _as_one(self, of_each_player: list[Mapping[str, Any]]) -> dict[str, Any]:
        return {
            f"{name}/{key}": value
            for name, own in zip(self.players(), of_each_player, strict=True)
            for key, value in own.items()
        }
