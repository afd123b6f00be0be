"""The Gymnasium API over one env."""

import dataclasses
from typing import Any, Self

import gymnasium
from gymnasium.envs.registration import EnvSpec

from dmc2gym.common import checks
from dmc2gym.common.arrays import ONLY_ROW, Observation
from dmc2gym.engine import snapshots, spaces
from dmc2gym.engine.single import SingleEngine
from dmc2gym.engine.spec import env_spec
from dmc2gym.options.config import RENDER_MODES, Config
from dmc2gym.snapshot import Snapshot


class GymnasiumEnv(gymnasium.Env[Any, Any]):
    """A suite task as a `gymnasium.Env`. It takes the options of `dmc2gym.make`."""

    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012 - each instance gets its own

    def __init__(self, domain_name: str, task_name: str | None = None, **options: Any) -> None:
        config = Config.from_options(domain_name, task_name, **options)
        self._start(SingleEngine(config))
        self.spec = env_spec(config, self._engine.max_episode_steps)

    @classmethod
    def _over(cls, env: Any, config: Config) -> Self:
        """Over the user's own dm_control environment, which no spec could make again."""
        wrapper = cls.__new__(cls)
        wrapper._start(SingleEngine(config, env))
        wrapper.spec = None
        return wrapper

    def _start(self, engine: SingleEngine) -> None:
        self._engine, config = engine, engine.config
        self.observation_space = spaces.observation_space(config, engine.info)
        self.action_space = spaces.action_space(config, engine.info)
        self.metadata, self.render_mode = engine.metadata(), config.render_mode
        super().reset(seed=config.seed)

    @property
    def spec(self) -> EnvSpec | None:
        """What `gymnasium.make` needs to make this env again."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # gymnasium.make assigns a spec without a length, expecting a TimeLimit wrapper to add it.
        # Ours also has the options in types that JSON can store.
        own = env_spec(self._engine.config, self._engine.max_episode_steps)
        self._spec = spec and dataclasses.replace(
            spec, max_episode_steps=own.max_episode_steps, kwargs=own.kwargs
        )

    @property
    def physics(self) -> Any:
        """dm_control's live `Physics`."""
        return self._engine.simulator.env.physics

    @property
    def task(self) -> Any:
        """dm_control's live `Task`."""
        return self._engine.simulator.env.task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode. Without a `seed`, it goes on with the last seed's stream."""
        seed = checks.seed(seed)
        self._engine.reset(ONLY_ROW, [seed])
        super().reset(seed=seed)
        return self._engine.observations.read(ONLY_ROW), self._engine.single_info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Repeat `action` for `frame_skip` control steps, and sum their rewards."""
        engine = self._engine
        engine.step(engine.actions.to_controls(action), ONLY_ROW)
        return (
            engine.observations.read(ONLY_ROW),
            engine.reward.item(),
            engine.terminated.item(),
            engine.truncated.item(),
            engine.single_info(),
        )

    def render(self) -> Any:
        """Draw the scene in the `render_mode` that the env was made with."""
        return self._engine.picture(self.render_mode) if self._engine.can_render() else None

    def snapshot(self) -> Snapshot:
        """Capture the episode, the task's generator, and every edit to the model."""
        return snapshots.take(self._engine)

    def restore(self, snapshot: Snapshot) -> Observation:
        """Go on from a snapshot of one env of this task. Return the observation there."""
        self._engine.restore(snapshots.read(self._engine, snapshot))
        return self._engine.observations.read(ONLY_ROW)

    def close(self) -> None:
        """Finish any video and free the renderer."""
        self._engine.close()
