"""The training loop, as its user holds it."""

from typing import TYPE_CHECKING

from typing_extensions import Self

from dmc2gym.common.files import PathLike
from dmc2gym.experiment.loop import stages
from dmc2gym.experiment.loop.agent import Agent, check_agent
from dmc2gym.experiment.loop.checkpoints import Checkpointer
from dmc2gym.experiment.loop.core import LoopCore
from dmc2gym.experiment.loop.state import LoopConfig, LoopState

if TYPE_CHECKING:
    from dmc2gym.envs.vector_env import BatchedEnv  # it loads MuJoCo


class Loop:
    """Runs an agent on a batch of envs, one `step()` at a time.

    You write the `while` loop, so schedules and checkpoints are plain code. Wrap it in
    `Evaluating`, `Recording` and `Logging` for more, and use it in a `with` block to close it.

    Args:
        config: The task, its options, and the run's length and seed.
        agent: Any object with two methods. `act(obs)` takes observations of shape
            `(num_envs, *obs_shape)`, and returns actions of shape `(num_envs, action_size)`, or
            `(actions, probabilities)`. `observe(transition)` takes a `Transition`, and returns
            None or a dict of metrics to log.

    Attributes:
        state: Where the run stands. It is the same object throughout the run.

    Example:
        ```python
        import numpy as np
        from dmc2gym.experiment import Loop, LoopConfig


        class Agent:
            def act(self, obs):
                return np.random.uniform(-1, 1, (len(obs), 1))

            def observe(self, transition):
                return {"reward": transition.reward.mean()}  # learn here


        config = LoopConfig("cartpole-balance", total_steps=400, num_envs=4)
        with Loop(config, Agent()) as loop:
            while not loop.step():
                if loop.state.env_steps == 200:
                    loop.save("halfway.npz", b"the agent's weights")

        with Loop(config, Agent()) as resumed:
            assert resumed.load("halfway.npz") == b"the agent's weights"
            assert resumed.state.env_steps == 200
        ```
    """

    state: LoopState

    def __init__(self, config: LoopConfig, agent: Agent) -> None:
        if not isinstance(config, LoopConfig):
            raise TypeError(f"config must be a LoopConfig, got {config!r}.")
        check_agent(agent)
        self._core = LoopCore(config, agent)
        self._checkpointer = Checkpointer(self._core)
        self.state = self._core.state

    @property
    def config(self) -> LoopConfig:
        """What the loop runs."""
        return self._core.config

    @config.setter
    def config(self, config: LoopConfig) -> None:
        self._core.config = config

    @property
    def envs(self) -> "BatchedEnv":
        """The vector env, to read, steer or wrap in `RecordVideo` between steps. Don't step it.

        `state.obs` follows at the next step. An env that you reset or restore begins a new episode
        under the number of the one that it drops.
        """
        return self._core.users_envs

    @envs.setter
    def envs(self, envs: "BatchedEnv") -> None:
        self._core.users_envs = envs

    def step(self) -> bool:
        """Take one step in every env, and let the agent observe it.

        An env whose episode ends is reset within the same step. If an exception, such as Ctrl-C,
        left the last step unfinished, that is finished first.

        Returns:
            Whether the run is finished.

        Raises:
            ValueError: The last step was interrupted where it can't be taken up again. The message
                says what to do.
        """
        core = self._core
        with core.lock:
            try:
                if core.stage != stages.BETWEEN_STEPS:
                    self._finish_interrupted_step()
                if not core.has_all_steps:
                    if core.engine.closed:  # a call at every step would show in a cheap one
                        core.check_open()
                    self._take_step()
                    core.stage = stages.BETWEEN_STEPS
            except BaseException:
                core.was_interrupted = core.stage != stages.BETWEEN_STEPS
                # What the wrappers know of their files may be stale, so they will read them anew.
                # Till then, a loop that lives on in a traceback keeps no other run out.
                for wrapper in self._checkpointer.parts.values():
                    wrapper._release_files()
                raise
            return core.has_all_steps

    @property
    def finished(self) -> bool:
        """Whether the run has taken its `total_steps`. A further `step` then does nothing."""
        return self._core.has_all_steps and not self._core.was_interrupted

    def save(self, path: PathLike, agent_state: bytes = b"") -> None:
        """Write a checkpoint of the envs, the state, all wrappers and the agent.

        Args:
            path: The file. One that is already there is replaced whole, or not at all.
            agent_state: All that the agent needs to go on, its generators included. It goes into
                the same file, so that the two can never be out of step.

        Raises:
            ValueError: The last step was interrupted, or the loop is closed.
        """
        if not isinstance(agent_state, bytes):
            raise TypeError(
                f"agent_state must be bytes, such as pickle.dumps(...), got {type(agent_state)}."
            )
        with self._core.lock:
            self._checkpointer.save(path, agent_state)

    def load(self, path: PathLike) -> bytes:
        """Go on from a checkpoint. Call this before the first step.

        Args:
            path: A file from `save`. Its run's config may differ from this loop's only in
                `total_steps` and `num_threads`.

        Returns:
            The `agent_state` that was given to `save`.

        Raises:
            ValueError: The file is damaged or of another run, or this loop has already stepped.
        """
        with self._core.lock:
            return self._checkpointer.load(path)

    def close(self) -> None:
        """Free the envs."""
        with self._core.lock:
            self._core.envs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _finish_interrupted_step(self) -> None:
        core = self._core
        core.check_can_go_on()
        core.was_interrupted = False
        self._take_step()
        core.stage = stages.BETWEEN_STEPS

    def _take_step(self) -> None:
        """Wrappers add their own work around this."""
        self._core.step()
