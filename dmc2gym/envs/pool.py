"""Envs that simulate in the background while the learner computes."""

import copy
import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array, Seeds
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.common.gymnasium_vector import AutoresetMode
from dmc2gym.engine.batch import BatchEngine, Results
from dmc2gym.engine.mixed.engine import make_engine
from dmc2gym.engine.spec import env_spec
from dmc2gym.engine.worker import Worker
from dmc2gym.envs.batch_base import BatchBase
from dmc2gym.options.config import Config
from dmc2gym.snapshot import POOL_PLACE, Snapshot, check_type

_WITH_LEARNER = -1  # the place in the queue of an env that waits for its action


class Pool(BatchBase[None]):
    """Many envs behind `recv` and `send`, from `dmc2gym.make_pool`.

    Episodes restart as in Gymnasium's next-step autoreset: after an env's last step, its next
    action is ignored, and it comes back with a first observation and a reward of 0.

    A snapshot first finishes the steps that were sent, and keeps each env's place in the queue.
    After restoring a pool's snapshot, the envs that had been received wait for `send` again, and
    `recv` delivers the rest. After restoring any other, `recv` delivers all. Under a mask, that
    holds for the restored envs, and the others stay where they are.

    Threads take turns at a pool, but any may close it at once.

    Attributes:
        num_envs: How many envs there are.
        batch_size: How many of them `recv` delivers at once.
        num_threads: How many threads simulate them.
        single_observation_space: The space of one env's observations.
        single_action_space: The space of one env's actions.

    Example:
        ```python
        import dmc2gym
        import numpy as np

        with dmc2gym.make_pool("cartpole", "swingup", num_envs=8, batch_size=4) as pool:
            pool.reset(seed=0)
            for _ in range(10):
                obs, rewards, terminated, truncated, info = pool.recv()
                pool.send(np.tanh(obs[:, :1]), info["env_id"])
        ```
    """

    def __init__(
        self,
        config: Config,
        num_envs: int,
        batch_size: int,
        num_threads: int | None,
        num_workers: int | None = None,
    ) -> None:
        engine = make_engine(config, num_envs, num_threads, AutoresetMode.NEXT_STEP, num_workers)
        self._open(engine, batch_size)

    def _open(self, engine: BatchEngine, batch_size: int) -> None:
        self._start(engine)
        self.batch_size = batch_size
        self.spec = env_spec(engine.config, engine.max_episode_steps)
        self._started = False
        self._worker = Worker(engine, batch_size)
        weakref.finalize(self, self._worker.stop)

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> None:
        """Start new episodes in all envs, whose first observations `recv` then delivers.

        Results that were not yet received are dropped.

        Args:
            seed: One number, which gives env `i` the seed `seed + i`, or a list with a seed for
                each env. None lets an env go on with its random stream.
            options: Values of the task, as for `set_attr`, such as `{"speed": speeds}`. They are
                set after its reset, and before the first observation.
        """
        with self._engine.lock:
            seeds = checks.row_seeds(seed, self.num_envs)
            self._check_usable()
            values = self._reset_values(options)
            self._started = False
            self._worker.restart(seeds, values)
            self._started = True

    def recv(self) -> Results:
        """Wait for `batch_size` envs. They come back in the order in which they were sent.

        Returns:
            `(obs, rewards, terminated, truncated, infos)`, each with `batch_size` rows.
                `infos["env_id"]` says which envs they are.
        """
        with self._engine.lock:
            self._check_started()
            under_way = self._worker.count_under_way()
            if under_way < self.batch_size:
                raise ValueError(
                    f"recv() would wait for ever: it needs {self.batch_size} envs, and only "
                    f"{under_way} are under way. Call send() for the envs that you have received, "
                    "or reset() if an interrupt has cost you their ids."
                )
            rows = self._worker.wait_for(self.batch_size)
            results = self._engine.results(self._worker.as_rows(rows))
            results[-1]["env_id"] = rows
            self._worker.mark_received(self.batch_size)
            return results

    def send(self, actions: ArrayLike, env_id: ArrayLike) -> None:
        """Give some envs their actions, and return at once.

        Args:
            actions: Of shape `(len(env_id), *single_action_space.shape)`.
            env_id: Any of the envs that have been received, in any order.
        """
        with self._engine.lock:
            self._check_started()
            rows = self._check_env_id(env_id)
            controls = self._engine.to_controls(actions, rows)
            self._worker.submit(rows, controls)

    def close(self) -> None:
        """Stop the threads, dropping any work that is under way. Closing again does nothing."""
        self._worker.stop()

    def __getstate__(self) -> tuple[BatchEngine, int, dict[str, Any]]:
        return self._engine, self.batch_size, self._save_own_state()

    def __setstate__(self, state: tuple[BatchEngine, int, dict[str, Any]]) -> None:
        engine, batch_size, own_arrays = state
        self._open(engine, batch_size)
        self._resume(own_arrays)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # two threads can't serve one engine

    def __repr__(self) -> str:
        return f"Pool({self.spec.id}, num_envs={self.num_envs}, batch_size={self.batch_size})"

    def _save_own_state(self) -> dict[str, Array]:
        self._wait_until_idle()
        self._worker.raise_any_failure()
        ready = self._worker.under_way()
        places = np.full(self.num_envs, _WITH_LEARNER)
        places[ready] = np.arange(len(ready))
        return {POOL_PLACE: places}

    def _own_state_after(self, snapshot: Snapshot, mask: Array) -> dict[str, Array]:
        """The other envs keep their places, and those that `recv` is to deliver follow them."""
        saved = np.arange(self.num_envs)
        if len(check_type(snapshot)) == self.num_envs:
            saved = snapshot._arrays.get(POOL_PLACE, saved)
        restored = np.where(saved == _WITH_LEARNER, _WITH_LEARNER, self.num_envs + saved)
        return {POOL_PLACE: np.where(mask, restored, self._save_own_state()[POOL_PLACE])}

    def _abort(self) -> None:
        self._started = False
        super()._abort()

    def _resume(self, arrays: dict[str, Array]) -> None:
        places = arrays.get(POOL_PLACE, np.arange(self.num_envs))
        in_order = np.argsort(places, kind="stable")
        self._worker.resume(ready=in_order[places[in_order] != _WITH_LEARNER])
        self._started = bool(self._engine.clock.started.all())

    def _wait_until_idle(self) -> None:
        self._check_usable()
        self._worker.wait_until_idle()

    def _check_usable(self) -> None:
        self._engine.check_open()
        self._worker.check_process()

    def _check_started(self) -> None:
        self._check_usable()
        if not self._started:
            raise ResetNeededError.because_episode()

    def _check_env_id(self, env_id: ArrayLike) -> Array:
        rows = checks.env_ids(env_id, self.num_envs)
        is_under_way = np.zeros(self.num_envs, bool)
        is_under_way[self._worker.under_way()] = True
        early = rows[is_under_way[rows]]
        if early.size:
            raise ValueError(
                f"env_id {early[0]} is not waiting for an action. Send once for each time that "
                "recv() returns it."
            )
        return rows
