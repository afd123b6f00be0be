"""PyTorch: a vector env with tensors in and out, on any device."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self, Unpack

from dmc2gym.common import arrays, extras, gymnasium_vector
from dmc2gym.common.arrays import Array, Observation, Seeds
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs import factory
from dmc2gym.options.keywords import BatchOptions
from dmc2gym.options.mix import Tasks
from dmc2gym.snapshot import Snapshot

with extras.needs("torch", "The PyTorch env"):
    import torch

    from dmc2gym.integrations import devices

if TYPE_CHECKING:
    from dmc2gym.envs.vector_env import BatchedEnv

__all__ = ["make_vec"]

# Every env has these two infos, so Gymnasium's masks for them would only cost time.
_NEEDLESS_MASKS = ("_discount", "_diverged")
_NUM_USUAL_INFOS = 4  # those two, with their masks
_REWARD_TYPE = np.dtype(np.float32)


def make_vec(
    domain_name: Tasks,
    task_name: str | None = None,
    num_envs: int | None = None,
    *,
    device: torch.device | str | int = "cpu",
    **options: Unpack[BatchOptions],
) -> "TensorEnv":
    """Make a batch of envs that takes and gives tensors. Its episodes are `dmc2gym.make_vec`'s.

    Args:
        domain_name: Such as "walker", the whole name "walker-walk", or a list of whole names.
        task_name: Such as "walk", unless `domain_name` has it.
        num_envs: How many envs take each step together; one for each task by default.
        device: Where the results are. The physics runs on the CPU in any case. With
            `renderer="cuda"`, a GPU draws its own frames, and they never visit the host.
        **options: Those of `dmc2gym.make_vec`, except `autoreset_mode`.

    Returns:
        A Gymnasium vector env, which resets an env in the step that ends its episode.

    Example:
        ```python
        import torch
        from dmc2gym.integrations.torch import make_vec

        with make_vec("walker-walk", num_envs=4, preset="drqv2", device="cpu") as envs:
            obs, info = envs.reset(seed=0)
            obs, rewards, terminated, truncated, info = envs.step(torch.zeros(4, 6))
        assert obs.shape == (4, 9, 84, 84) and rewards.dtype == torch.float32
        ```
    """
    gymnasium_vector.require("The PyTorch env")
    device = devices.find_device(device)
    with devices.frames_stay_on(device):
        batch = factory.make_vec_for("same_step", domain_name, task_name, num_envs, options)
    return TensorEnv(batch, devices.make_sender(engine_of(batch), device))


class TensorEnv(gymnasium_vector.VectorWrapper):
    """What `make_vec` returns. Each result is a new tensor, which no later call overwrites.

    Attributes:
        batch: The vector env underneath, which works with arrays.
        device: Where the results are.
        sender: What puts them there.
        task_ids: That of `batch`, as a tensor there.
        observation_mask: Likewise.
        action_mask: Likewise.
    """

    def __init__(self, batch: "BatchedEnv", sender: devices.Sender) -> None:
        super().__init__(batch)
        self.batch = batch
        self.device = sender.device
        self.sender = sender
        self.task_ids = sender.send(batch.task_ids.copy())
        self.observation_mask = sender.send(batch.observation_mask.copy())
        self.action_mask = sender.send(batch.action_mask.copy())

    def reset(
        self, *, seed: Seeds | torch.Tensor = None, options: dict[str, Any] | None = None
    ) -> tuple[devices.TensorObservation, dict[str, Any]]:
        """Start new episodes.

        Args:
            seed: One number, which gives env `i` the seed `seed + i`, or a seed for each env.
            options: As for `dmc2gym.make_vec`'s envs. Their values may be tensors.

        Returns:
            The observations, of shape `(num_envs, ...)`, and the infos.
        """
        if isinstance(seed, torch.Tensor):
            seed = seed.tolist()
        if options is not None:
            options = {name: devices.to_host(value) for name, value in options.items()}
        with devices.frames_stay_on(self.device):
            obs, info = self.batch.reset(seed=seed, options=options)
        return self.sender.observations(obs), self._send_info(info)

    def step(
        self, actions: torch.Tensor | ArrayLike
    ) -> tuple[devices.TensorObservation, torch.Tensor, torch.Tensor, torch.Tensor, dict[str, Any]]:
        """Step every env, and reset those whose episodes end.

        Args:
            actions: Of shape `(num_envs, *single_action_space.shape)`, on any device.

        Returns:
            `(obs, rewards, terminated, truncated, info)`. The rewards are float32. If any episode
                has ended, `info["final_obs"]` is `obs` with that episode's last observation in
                its row, and `info["final_info"]` has that episode's last infos.
        """
        sender = self.sender
        send = sender.send
        obs, rewards, terminated, truncated, info = sender.step(self.batch, actions)
        sent_obs = sender.observations(obs)
        if len(info) == _NUM_USUAL_INFOS:  # spelt out, since a small batch would feel a loop
            sent_info = {"discount": send(info["discount"]), "diverged": send(info["diverged"])}
        else:
            final_obs = info.pop("final_obs", None)
            sent_info = self._send_info(info)
            if final_obs is not None:
                ended_rows = np.flatnonzero(terminated | truncated)
                last_obs = arrays.stack(final_obs[ended_rows])
                sent_info["final_obs"] = self._with_rows(sent_obs, ended_rows, last_obs)
        sent_rewards = send(rewards.astype(_REWARD_TYPE))
        return sent_obs, sent_rewards, send(terminated), send(truncated), sent_info

    def snapshot(self) -> Snapshot:
        """Capture each episode.

        Returns:
            The snapshot that `batch` gives.
        """
        return self.batch.snapshot()

    def restore(
        self, snapshot: Snapshot, mask: torch.Tensor | ArrayLike | None = None
    ) -> devices.TensorObservation:
        """Go on from a snapshot.

        Args:
            snapshot: Of this task, and of as many envs or of one.
            mask: A bool for each env, which says whether it is restored. By default all are.

        Returns:
            The observations of all envs.
        """
        with devices.frames_stay_on(self.device):
            return self.sender.observations(self.batch.restore(snapshot, devices.to_host(mask)))

    def read(self, name: str) -> torch.Tensor:
        """Copy an array out of every env.

        Args:
            name: As for `batch.read`, such as "xpos".

        Returns:
            A tensor on the device, with the env first, in the dtype that MuJoCo or the task has.
        """
        return self.sender.send(self.batch.read(name))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """As `batch.get_attr`. `read` gives numbers as a tensor.

        Args:
            name: Such as one that `set_attr` takes.

        Returns:
            A value for each env.
        """
        return self.batch.get_attr(name)

    def set_attr(self, name: str, values: object) -> None:
        """Set a value of each env's task, or other variations.

        Args:
            name: As for `batch.set_attr`.
            values: Likewise, or a tensor on any device.
        """
        self.batch.set_attr(name, devices.to_host(values))

    def set_state(
        self, states: torch.Tensor | ArrayLike, mask: torch.Tensor | ArrayLike | None = None
    ) -> devices.TensorObservation:
        """Put envs into other states, as `batch.set_state` does.

        Args:
            states: Of shape `(num_envs, state_size)`, on any device.
            mask: A bool for each env, which says whether it takes its row. By default all do.

        Returns:
            The observations of all envs.
        """
        with devices.frames_stay_on(self.device):
            obs = self.batch.set_state(devices.to_host(states), devices.to_host(mask))
            return self.sender.observations(obs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send_info(self, info: dict[str, Any]) -> dict[str, Any]:
        sent = {}
        for name, values in info.items():
            if name not in _NEEDLESS_MASKS:
                is_nested = isinstance(values, dict)
                sent[name] = self._send_info(values) if is_nested else self.sender.send(values)
        return sent

    def _with_rows(
        self, obs: devices.TensorObservation, rows: Array, values: Observation
    ) -> devices.TensorObservation:
        """A copy of `obs` that has `values` in `rows`."""
        tensors = arrays.leaves(obs)
        copies = {
            key: self.sender.with_rows(tensors[key], rows, self.sender.send_part(key, part))
            for key, part in arrays.leaves(values).items()
        }
        return arrays.from_leaves(copies)
