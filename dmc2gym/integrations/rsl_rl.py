"""rsl_rl: a `VecEnv` over the PyTorch env."""

import statistics
from typing import TYPE_CHECKING, Any

import numpy as np
from typing_extensions import Self, Unpack

from dmc2gym.common import extras
from dmc2gym.common.arrays import ALL_ROWS, Seeds
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import BatchOptions
from dmc2gym.options.mix import Tasks

with extras.needs("rsl-rl", "The rsl_rl adapter"):
    import torch
    from rsl_rl.env import VecEnv
    from tensordict import TensorDict

    from dmc2gym.integrations import devices
    from dmc2gym.integrations import torch as tensor_envs

if TYPE_CHECKING:
    from dmc2gym.envs.vector_env import BatchedEnv

__all__ = ["make_vec"]

_ENDLESS = 2**31 - 1  # agent steps; rsl_rl needs a number


def make_vec(
    domain_name: Tasks,
    task_name: str | None = None,
    num_envs: int | None = None,
    *,
    device: torch.device | str | int = "cpu",
    **options: Unpack[BatchOptions],
) -> "BatchVecEnv":
    """Make a batch of envs as rsl_rl's `VecEnv`, with their first episodes started.

    Observations are float32 groups. "policy", for the actor, is the picture if one is observed and
    else the state. "critic" is the whole state, if that is observed. Any further picture, and each
    key of a dict observation, is a group under its own name. Colours run from 0 to 1.

    Args:
        domain_name: Such as "walker", the whole name "walker-walk", or a list of whole names.
        task_name: Such as "walk", unless `domain_name` has it.
        num_envs: How many envs take each step together; one for each task by default.
        device: Where the results are.
        **options: Those of `dmc2gym.make_vec`, except `autoreset_mode`.

    Returns:
        The `VecEnv`. Its `batch` is the env underneath, for `set_dynamics` and `RecordVideo`.

    Example:
        ```python
        from dmc2gym.integrations import rsl_rl

        env = rsl_rl.make_vec("cartpole-balance", num_envs=4, obs_type="pixels+state", seed=0)
        groups = env.get_observations()
        assert groups["policy"].shape == (4, 3, 84, 84) and groups["critic"].shape == (4, 5)
        env.close()
        ```
    """
    envs = tensor_envs.make_vec(domain_name, task_name, num_envs, device=device, **options)
    arguments = {"domain_name": domain_name, "task_name": task_name, "num_envs": num_envs}
    try:
        return BatchVecEnv(envs, arguments | dict(options))
    except BaseException:
        envs.close()
        raise


class BatchVecEnv(VecEnv):
    """What `make_vec` returns. rsl_rl's `VecEnv` documents the methods and the attributes.

    Attributes:
        batch: The Gymnasium vector env underneath.
        episode_length_buf: The agent steps that each episode has taken. If you assign or edit it,
            the next step takes it up, and the episodes time out by it.
        step_dt: The simulated seconds of an agent step; in a mix, their mean over the envs.
    """

    def __init__(self, envs: tensor_envs.TensorEnv, cfg: dict[str, object]) -> None:
        engine = envs.batch._engine
        _check_options(engine.config)
        if len({part.max_episode_steps for part, _ in engine.parts}) > 1:
            raise ValueError(
                "rsl_rl has one max_episode_length for all envs, and these tasks differ in theirs. "
                "Give frame_skip and episode_length."
            )
        own_engines = [engine.parts[task_id][0] for task_id in envs.batch.task_ids]
        self._frame_skips = np.array([each.config.frame_skip for each in own_engines])
        self._envs = envs
        self._engine = engine
        self.batch: BatchedEnv = envs.batch
        self.cfg = cfg
        self.device = envs.device
        self.num_envs = envs.num_envs
        self.num_actions = envs.batch.single_action_space.shape[0]
        self.max_episode_length = engine.max_episode_steps or _ENDLESS
        self.step_dt = statistics.mean(
            each.sizes.control_timestep * each.config.frame_skip for each in own_engines
        )
        self.reset()

    @property
    def unwrapped(self) -> Self:
        """Where rsl_rl's extension for curiosity looks for `step_dt`."""
        return self

    def reset(self, seed: Seeds = None) -> tuple[TensorDict, dict[str, Any]]:
        """Start a new episode in every env, and return the observations and the infos."""
        obs, info = self._envs.reset(seed=seed)
        self._show_episode_lengths()
        return self._as_groups(obs), info

    def get_observations(self) -> TensorDict:
        """What the envs observe now."""
        with self._engine.lock, devices.frames_stay_on(self._envs.device):
            self._engine.check_started(ALL_ROWS)
            obs = self._engine.observations.read(ALL_ROWS)
        return self._as_groups(self._envs.sender.observations(obs))

    def step(
        self, actions: torch.Tensor
    ) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        """Step every env, and return the observations, rewards, dones and extras.

        The extras are the PyTorch env's infos and "time_outs". Its "final_obs" is in groups.
        """
        self._take_up_episode_lengths()
        obs, rewards, terminated, truncated, info = self._envs.step(actions)
        self._show_episode_lengths()
        info["time_outs"] = truncated
        if "final_obs" in info:
            info["final_obs"] = self._as_groups(info["final_obs"])
        return self._as_groups(obs), rewards, terminated | truncated, info

    def close(self) -> None:
        """Finish any videos, and free the simulator."""
        self._envs.close()

    def _as_groups(self, obs: devices.TensorObservation) -> TensorDict:
        config = self._engine.config
        parts = dict(obs) if isinstance(obs, dict) else {config.obs_type: obs}
        pictures = {kind: parts.pop(kind).float() for kind in config.pictures}
        vectors = {key: values.flatten(1).float() for key, values in parts.items()}

        groups = {}
        if vectors:
            is_flat = "state" in config.obs_type
            state = vectors.pop("state") if is_flat else torch.hstack(list(vectors.values()))
            groups = {"policy": state, "critic": state}
        if "pixels" in pictures:
            groups["policy"] = pictures.pop("pixels").div_(255)
        elif pictures:
            groups["policy"] = pictures.pop(config.pictures[0])
        return TensorDict(vectors | pictures | groups, [self.num_envs], self.device)

    def _show_episode_lengths(self) -> None:
        self._shown_lengths = self._engine.clock.steps // self._frame_skips
        self.episode_length_buf = self._envs.sender.send(self._shown_lengths.copy())

    def _take_up_episode_lengths(self) -> None:
        """The runner assigns them at random, so that the episodes don't all end at once."""
        lengths = np.asarray(devices.to_host(self.episode_length_buf))
        if np.array_equal(lengths, self._shown_lengths):
            return
        is_valid = (lengths >= 0) & (lengths < self.max_episode_length) & (lengths % 1 == 0)
        if lengths.shape != (self.num_envs,) or not is_valid.all():
            raise ValueError(
                f"episode_length_buf must have a whole number for each of {self.num_envs} envs, "
                f"from 0 to {self.max_episode_length - 1}; got {self.episode_length_buf}."
            )
        control_steps = lengths.astype(np.int64) * self._frame_skips
        with self._engine.lock:
            clock = self._engine.clock
            clock.load(clock.save() | {"control_steps": control_steps})


def _check_options(config: Config) -> None:
    if config.pictures and not config.channels_first:
        raise ValueError("rsl_rl's networks take channels first. Give channels_first=True.")
    if config.dtype == "float64":
        raise ValueError("rsl_rl's networks take float32. Leave out dtype='float64'.")
