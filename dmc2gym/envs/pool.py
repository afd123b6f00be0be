"""The producer-consumer face: envs simulate in the background while the learner computes."""

import weakref
from typing import Any, Self

import numpy as np
from gymnasium.vector import AutoresetMode

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.engine import snapshots, spaces
from dmc2gym.engine.batch import BatchEngine, Results
from dmc2gym.engine.spec import env_spec
from dmc2gym.engine.worker import Worker
from dmc2gym.envs.dynamics import VariableDynamics
from dmc2gym.options.config import Config
from dmc2gym.snapshot import Snapshot

_WITH_LEARNER = -1


class Pool(VariableDynamics):
    """What `dmc2gym.make_pool` returns. Use it from one thread; any thread may close it.

    Episodes restart as in Gymnasium's next-step autoreset: after an env's last step, its next
    action is ignored, and it comes back with a first observation and a reward of 0.
    """

    def __init__(
        self, config: Config, num_envs: int, batch_size: int, num_threads: int | None
    ) -> None:
        self.autoreset_mode = AutoresetMode.NEXT_STEP
        engine = self._engine = BatchEngine(config, num_envs, num_threads, self.autoreset_mode)
        self.num_envs, self.batch_size = num_envs, batch_size
        self.num_threads = engine.simulator.num_threads
        self.single_observation_space = spaces.observation_space(config, engine.info)
        self.single_action_space = spaces.action_space(config, engine.info)
        self.spec = env_spec(config, engine.max_episode_steps)
        self._started = False
        self._with_learner = np.zeros(num_envs, bool)
        self._worker = Worker(engine, batch_size)
        self._stop = weakref.finalize(self, self._worker.stop)

    def reset(self, *, seed: Any = None) -> None:
        """Start new episodes in all envs, whose first observations `recv` then delivers.

        `seed` is as in a vector env. Results that were not yet received are dropped.
        """
        seeds = checks.row_seeds(seed, self.num_envs)
        self._check_usable()
        self._worker.restart(seeds)
        self._with_learner[:], self._started = False, True

    def recv(self) -> Results:
        """Wait for `batch_size` envs; return their `(obs, reward, terminated, truncated, info)`.

        `info["env_id"]` says which they are. Envs come back in the order in which they were sent.
        """
        self._check_started()
        due = self.num_envs - int(np.count_nonzero(self._with_learner))
        if due < self.batch_size:
            raise ValueError(
                f"recv() would wait for ever: it needs {self.batch_size} envs, and only {due} are "
                "under way. Call send() for the envs that you have received."
            )
        rows = self._worker.collect(self.batch_size)
        self._with_learner[rows] = True
        results = self._engine.results(rows)
        results[-1]["env_id"] = rows
        return results

    def send(self, actions: Any, env_id: Any) -> None:
        """Give `actions[k]` to env `env_id[k]`, and return at once.

        Any of the envs that have been received may be answered, in any order and grouping.
        """
        self._check_started()
        rows = self._check_env_id(env_id)
        controls = self._engine.actions.to_controls(actions, rows.shape)
        self._with_learner[rows] = False
        self._worker.submit(rows, controls)

    def snapshot(self) -> Snapshot:
        """Finish the steps that were sent, then capture every env and its place in the queue."""
        self._check_usable()
        ready, places = self._worker.ready_rows(), np.full(self.num_envs, _WITH_LEARNER)
        places[ready] = np.arange(len(ready))
        return snapshots.take(self._engine, {"pool_place": places})

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from a snapshot of as many envs, or put one env's into all.

        After a pool's snapshot, the envs that had been received wait for `send` again, and `recv`
        delivers the rest. After any other, `recv` delivers all.
        """
        self._check_usable()
        arrays = snapshots.read(self._engine, snapshot)
        self._worker.wait_until_idle()
        snapshots.restore(self._engine, arrays)
        places = np.arange(self.num_envs)
        if len(snapshot) == self.num_envs:
            places = arrays.get("pool_place", places)
        self._with_learner[:] = places == _WITH_LEARNER
        self._started = bool(self._engine.started.all())
        in_order = np.argsort(places, kind="stable")
        self._worker.resume(ready=in_order[~self._with_learner[in_order]])

    def __getstate__(self) -> tuple[Any, ...]:
        return (
            self._engine.config,
            self.num_envs,
            self.batch_size,
            self.num_threads,
            self.snapshot(),
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Pool.__init__(self, *state[:-1])
        self.restore(state[-1])

    def close(self) -> None:
        """Stop the threads, dropping any work that is under way."""
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Pool({self.spec.id}, num_envs={self.num_envs}, batch_size={self.batch_size})"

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

    def _check_env_id(self, env_id: Any) -> Array:
        rows = checks.env_ids(env_id, self.num_envs)
        early = rows[~self._with_learner[rows]]
        if early.size:
            raise ValueError(
                f"env_id {early[0]} is not waiting for an action. Send once for each time that "
                "recv() returns it."
            )
        return rows
