"""TorchRL: an `EnvBase` over the batched engine."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.spaces import Box
from typing_extensions import Unpack

from dmc2gym.common import extras
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.integrations.pending_seeds import PendingSeeds
from dmc2gym.options.keywords import BatchOptions
from dmc2gym.options.mix import Tasks
from dmc2gym.tasks.sizes import InfoSpec

with extras.needs("torchrl", "The TorchRL adapter"):
    import torch
    from tensordict import TensorDict, TensorDictBase
    from torchrl.data import Bounded, Categorical, Composite, TensorSpec, Unbounded
    from torchrl.envs import EnvBase

    from dmc2gym.integrations import devices

if TYPE_CHECKING:
    from dmc2gym.envs.vector_env import BatchedEnv

__all__ = ["make_vec"]

_DONE_KEYS = ("done", "terminated", "truncated")


def make_vec(
    domain_name: Tasks,
    task_name: str | None = None,
    num_envs: int | None = None,
    *,
    device: torch.device | str | int = "cpu",
    **options: Unpack[BatchOptions],
) -> "BatchEnv":
    """Make a batch of envs as a TorchRL `EnvBase` of batch size `[num_envs]`.

    A state is under the key "observation", and frames are under "pixels". A dict observation keeps
    its keys, and a form's infos are under "info". The reward and the done flags have shape
    `(num_envs, 1)`.

    Args:
        domain_name: Such as "walker", the whole name "walker-walk", or a list of whole names.
        task_name: Such as "walk", unless `domain_name` has it.
        num_envs: How many envs take each step together; one for each task by default.
        device: Where the results are. The physics runs on the CPU in any case.
        **options: Those of `dmc2gym.make_vec`, except `autoreset_mode`.

    Returns:
        The `EnvBase`. Its `batch` is the env underneath, for `set_dynamics` and `RecordVideo`.

    Example:
        ```python
        from dmc2gym.integrations import torchrl

        envs = torchrl.make_vec("cartpole", "balance", num_envs=4)
        rollout = envs.rollout(10)
        assert rollout["observation"].shape == (4, 10, 5)
        envs.close()
        ```
    """
    device = devices.find_device(device)
    # TorchRL itself resets the envs whose episodes have ended.
    with devices.frames_stay_on(device):
        envs = SelectiveEnvs(domain_name, task_name, num_envs, options)
    return BatchEnv(envs, device)


class BatchEnv(EnvBase):
    """What `make_vec` returns. TorchRL's `EnvBase` documents the methods.

    Attributes:
        batch: The Gymnasium vector env underneath.
    """

    def __init__(self, envs: SelectiveEnvs, device: torch.device) -> None:
        batch = envs.batch
        num_envs = batch.num_envs
        super().__init__(batch_size=[num_envs], device=device)
        self.batch: BatchedEnv = batch
        self._envs = envs
        self._sender = devices.make_sender(engine_of(batch), device)
        self._seeds = PendingSeeds(num_envs)

        space = batch.single_observation_space
        self._key = "pixels" if space.dtype == np.uint8 else "observation"  # if it is no dict
        boxes = getattr(space, "spaces", {self._key: space})
        observation_specs = {key: _spec(box, num_envs) for key, box in boxes.items()}
        if infos := engine_of(batch).sizes.infos:
            info_specs = {name: _info_spec(info, num_envs) for name, info in infos.items()}
            observation_specs["info"] = Composite(info_specs, shape=[num_envs])
        self.observation_spec = Composite(observation_specs, shape=[num_envs])
        self.action_spec = _spec(batch.single_action_space, num_envs)
        self.reward_spec = Unbounded((num_envs, 1), dtype=torch.float32)
        done_specs = {key: Categorical(2, (num_envs, 1), dtype=torch.bool) for key in _DONE_KEYS}
        self.done_spec = Composite(done_specs, shape=[num_envs])

    def close(self, *, raise_if_closed: bool = True) -> None:
        """Finish any videos, and free the simulator."""
        self.batch.close()
        super().close(raise_if_closed=raise_if_closed)

    def _set_seed(self, seed: int | None) -> None:
        self._seeds.set(seed)

    def _reset(self, tensordict: TensorDictBase | None = None, **options: object) -> TensorDict:
        mask = self._read_flags(tensordict, "_reset", default=True)
        if mask.any():
            options = {name: devices.to_host(value) for name, value in options.items()}
            options["reset_mask"] = mask
            with self._frames_stay():
                obs, _ = self.batch.reset(seed=self._seeds.by_env, options=options)
            self._seeds.mark_used(np.flatnonzero(mask).tolist())
        else:
            obs = self._current_obs()
        flags = {key: self._read_flags(tensordict, key) & ~mask for key in _DONE_KEYS}
        return self._to_tensordict(obs, flags)

    def _step(self, tensordict: TensorDictBase) -> TensorDict:
        actions = tensordict["action"].cpu()
        mask = self._read_flags(tensordict, "_step", default=True)
        if mask.all():
            with self._frames_stay():
                obs, reward, terminated, truncated, _ = self.batch.step(actions)
        else:
            # An env that sits the step out keeps its observation and its flags, and earns nothing.
            reward = np.zeros(len(mask))
            terminated = self._read_flags(tensordict, "terminated")
            truncated = self._read_flags(tensordict, "truncated")
            if mask.any():
                ids = np.flatnonzero(mask)
                with self._frames_stay():
                    outcome = self._envs.step(actions[ids.tolist()], ids)
                reward[ids] = outcome.reward
                terminated[ids] = outcome.terminated
                truncated[ids] = outcome.truncated
            obs = self._current_obs()
        columns = {
            "done": terminated | truncated,
            "terminated": terminated,
            "truncated": truncated,
            "reward": reward.astype(np.float32),
        }
        return self._to_tensordict(obs, columns)

    def _read_flags(
        self, tensordict: TensorDictBase | None, key: str, default: bool = False
    ) -> Array:
        """A new array with a bool for each env. "_reset" and "_step" choose the envs to act on."""
        flags = None if tensordict is None else tensordict.get(key, None)
        if flags is None:
            return np.full(self.batch.num_envs, default)
        return flags.reshape(self.batch.num_envs).cpu().numpy().astype(bool)

    def _current_obs(self) -> Observation:
        engine = engine_of(self.batch)
        engine.check_started(ALL_ROWS)
        with self._frames_stay():
            return engine.observations.read(ALL_ROWS)

    def _frames_stay(self) -> AbstractContextManager[None]:
        return devices.frames_stay_on(self._sender.device)

    def _to_tensordict(self, obs: Observation, columns: dict[str, Array]) -> TensorDict:
        """Each of `columns` has one value for each env, and gets the shape `(num_envs, 1)`."""
        tensors: dict[str | tuple[str, str], torch.Tensor]
        tensors = {key: self._sender.send(values[:, None]) for key, values in columns.items()}
        sent_obs = self._sender.observations(obs)
        parts = sent_obs if isinstance(sent_obs, dict) else {self._key: sent_obs}
        tensors.update(parts.items())
        for name, values in self._envs.infos().items():
            values = values.astype(np.float32) if values.dtype.kind == "f" else values
            tensors["info", name] = self._sender.send(values)
        return TensorDict(tensors, self.batch_size, self.device)


def _info_spec(info: InfoSpec, num_envs: int) -> TensorSpec:
    shape = (num_envs, *info.shape)
    if info.dtype == "bool":
        return Categorical(2, shape, dtype=torch.bool)
    return Unbounded(shape, dtype=torch.int64 if info.dtype == "int64" else torch.float32)


def _spec(box: Box, num_envs: int) -> TensorSpec:
    """The spec of a batch of values from `box`."""
    shape = (num_envs, *box.shape)
    dtype = getattr(torch, box.low.dtype.name)
    if not box.is_bounded():
        return Unbounded(shape, dtype=dtype)
    low = torch.from_numpy(box.low).expand(shape)
    high = torch.from_numpy(box.high).expand(shape)
    return Bounded(low, high, shape, dtype=dtype)
