"""TorchRL: an `EnvBase` over the batched engine."""

from typing import Any

import numpy as np

from dmc2gym.common import checks, extras
from dmc2gym.common.arrays import Observation
from dmc2gym.envs import factory

with extras.needs("torchrl", "The TorchRL adapter"):
    import torch
    from tensordict import TensorDict
    from torchrl.data import Bounded, Categorical, Composite, Unbounded
    from torchrl.envs import EnvBase

__all__ = ["make_vec"]

_DONE_KEYS = ("done", "terminated", "truncated")


def make_vec(
    domain_name: str, task_name: str | None = None, num_envs: int = 1, **options: Any
) -> EnvBase:
    """Make an env of batch size `[num_envs]`, with the arguments of `dmc2gym.make_vec`.

    A state is under the key "observation", frames are under "pixels", and a dict observation
    keeps its keys. Its attribute `batch` is the vector env underneath, for `set_dynamics` and
    `RecordVideo`.
    """
    return _BatchEnv(factory.make_vec_for("disabled", domain_name, task_name, num_envs, options))


class _BatchEnv(EnvBase):
    def __init__(self, batch: Any) -> None:
        count = batch.num_envs
        super().__init__(batch_size=[count], device="cpu")
        self.batch = batch
        self._next_seed: int | None = None
        space = batch.single_observation_space
        self._key = "pixels" if space.dtype == np.uint8 else "observation"
        boxes = getattr(space, "spaces", {self._key: space})
        specs = {key: _spec(box, count) for key, box in boxes.items()}
        self.observation_spec = Composite(specs, shape=[count])
        self.action_spec = _spec(batch.single_action_space, count)
        self.reward_spec = Unbounded((count, 1), dtype=torch.float32)
        flags = {key: Categorical(2, (count, 1), dtype=torch.bool) for key in _DONE_KEYS}
        self.done_spec = Composite(flags, shape=[count])

    def _set_seed(self, seed: int | None) -> None:
        self._next_seed = checks.row_seeds(seed, self.batch.num_envs)[0]

    def _reset(self, tensordict: Any = None, **kwargs: Any) -> TensorDict:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        options = None if mask is None else {"reset_mask": mask.reshape(-1).cpu().numpy()}
        obs, _ = self.batch.reset(seed=self._next_seed, options=options)
        self._next_seed = None
        return self._tensors(obs, dict.fromkeys(_DONE_KEYS, np.zeros(self.batch.num_envs, bool)))

    def _step(self, tensordict: Any) -> TensorDict:
        obs, reward, terminated, truncated, _ = self.batch.step(tensordict["action"].cpu())
        flags = dict(zip(_DONE_KEYS, (terminated | truncated, terminated, truncated), strict=True))
        return self._tensors(obs, flags | {"reward": reward.astype(np.float32)})

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.batch.close()
        super().close(raise_if_closed=raise_if_closed)

    def _tensors(self, obs: Observation, columns: dict[str, Any]) -> TensorDict:
        tensors = {key: torch.tensor(values[:, None]) for key, values in columns.items()}
        for key, values in (obs if isinstance(obs, dict) else {self._key: obs}).items():
            tensors[key] = torch.from_numpy(values)
        return TensorDict(tensors, self.batch_size, self.device)


def _spec(box: Any, count: int) -> Any:
    shape, dtype = (count, *box.shape), getattr(torch, box.dtype.name)
    if not box.is_bounded():
        return Unbounded(shape, dtype=dtype)
    low, high = (torch.from_numpy(bound).expand(shape) for bound in (box.low, box.high))
    return Bounded(low, high, shape, dtype=dtype)
