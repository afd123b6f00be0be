"""What every env class has in common. It loads no simulator, since `DMC2GymEnv` must not."""

from typing import TYPE_CHECKING, Generic, TypeVar

import gymnasium

from dmc2gym.common.arrays import ALL_ROWS, Array
from dmc2gym.snapshot import Snapshot, across_releases, contents

if TYPE_CHECKING:
    from dmc2gym.engine.engine import Engine

Restored = TypeVar("Restored")  # what `restore` returns


class BaseEnv(Generic[Restored]):
    """An env translates between its API and its engine. Its own state joins the engine's."""

    _engine: "Engine"

    def snapshot(self) -> Snapshot:
        """Capture each episode, with the task's generator and every edit to the model.

        Returns:
            A snapshot with a row for each env, which `restore` takes and `save` writes to a file.

        Example:
            ```python
            import dmc2gym

            env = dmc2gym.make("cartpole", "swingup")
            env.reset()
            start = env.snapshot()
            _, reward, _, _ = env.step([1.0])

            env.restore(start)
            assert env.step([1.0])[1] == reward
            ```
        """
        with self._engine.lock:
            own_arrays = self._save_own_state()
            return Snapshot(self._engine.config.name, self._engine.save() | own_arrays)

    def restore(self, snapshot: Snapshot) -> Restored:
        """Go on from a snapshot, bit for bit as the env that it was taken of.

        Args:
            snapshot: Of this task, and of as many envs. One of a single env goes into every env.

        Returns:
            The observation there, as `reset` gives it but without infos. A pool returns None, and
            its `recv` delivers the observations.

        Raises:
            ValueError: The snapshot doesn't fit. The env is then unchanged.
        """
        engine = self._engine_for(snapshot)
        with engine.lock:
            engine.check_open()
            arrays = contents(snapshot, engine.config.name, engine.num_envs)
            self._wait_until_idle()
            with across_releases(snapshot):
                take_up = engine.prepare_to_load(arrays)
            try:
                take_up()
                restored = self._resume(arrays)
            except BaseException:
                self._abort()
                raise
            engine.announce_restore()
            return restored

    def variation_values(self) -> dict[str, Array]:
        """Tell what the env's `variations` drew for the present episode, or have moved to since.

        Returns:
            New arrays by model field, such as "body_mass" or "gravity", with a leading axis in a
                batch. What is no field has a name of its own, such as "background_video".

        Example:
            ```python
            import dmc2gym
            from dmc2gym.variations import Dynamics

            env = dmc2gym.make("pendulum", "swingup", variations=Dynamics(gravity=(0.5, 1.5)))
            env.reset()
            assert (env.variation_values()["gravity"] == env.physics.model.opt.gravity).all()
            ```
        """
        engine = self._engine
        with engine.lock:
            self._wait_until_idle()
            return engine.variation_values()

    def close(self) -> None:
        """Finish any video, and free the renderer and the threads. Closing again does nothing."""
        with self._engine.lock:
            self._engine.close()

    def _save_own_state(self) -> dict[str, Array]:
        """The arrays that this class adds to a snapshot. It is called before the engine saves."""
        return {}

    def _engine_for(self, snapshot: Snapshot) -> "Engine":
        """The engine to restore it into."""
        return self._engine

    def _wait_until_idle(self) -> None:
        """Return once nothing is being simulated in the background."""

    def _abort(self) -> None:
        """An exception has left this class's own state out of step with the engine's."""
        self._engine.clock.abort(ALL_ROWS)

    def _resume(self, arrays: dict[str, Array]) -> Restored:
        """Take up this class's own arrays, if the snapshot has them, and observe."""
        raise NotImplementedError

    def _lend_engine(self) -> "Engine":
        return self._engine

    def _can_render(self, render_mode: str | None) -> bool:
        """If there is no mode, warn, as Gymnasium's envs do."""
        if render_mode is None:
            gymnasium.logger.warn(
                "render() needs a render_mode, such as 'rgb_array', given to make."
            )
        return render_mode is not None


def engine_of(env: object) -> "Engine":
    """The engine under an env and its wrappers. This is the one way to it from outside."""
    inner = getattr(env, "unwrapped", env)
    if not isinstance(inner, BaseEnv):
        raise TypeError(
            f"This takes an env from dmc2gym.make, make_vec or gymnasium.make, got {env!r}. "
            "In an AsyncVectorEnv, wrap each env."
        )
    return inner._lend_engine()
