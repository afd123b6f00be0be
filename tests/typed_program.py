"""A user's program, which `scripts/check_installs.sh` type-checks against the installed wheel.

Each line with an ignore comment is a mistake. Strict mypy fails if it does not see one there.
"""

from typing import assert_type

import gymnasium
import numpy as np
from numpy.typing import NDArray

import dmc2gym
from dmc2gym.wrappers import RecordVideo


def policy(obs: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.tanh(obs[..., :6])


def sound_program() -> None:
    classic = dmc2gym.make("walker", "walk", frame_skip=2, frame_stack=3)
    obs, reward, done, _ = classic.step(policy(classic.reset()))
    assert_type((reward, done), tuple[float, bool])
    assert_type(classic.snapshot(), dmc2gym.Snapshot)

    modern = gymnasium.wrappers.TimeLimit(dmc2gym.make("walker-walk", api="gymnasium"), 10)
    RecordVideo(modern, "video").reset(seed=0)

    envs = dmc2gym.make_vec("walker", "walk", num_envs=8, preset="drqv2")
    obs, _ = envs.reset(seed=0)
    envs.step(policy(obs))
    assert_type(envs.is_batched, bool)

    with dmc2gym.make_pool("walker", "walk", 8, batch_size=4, obs_type="dict") as pool:
        obs, _, _, _, info = pool.recv()
        pool.send(policy(obs["orientations"]), info["env_id"])

    assert_type(dmc2gym.evaluate(policy, "walker", "walk", frame_skip=2).mean, float)


def mistakes() -> None:
    dmc2gym.make("walker", "walk", frameskip=2)  # type: ignore[call-overload]
    dmc2gym.make("walker", "walk", renderer="pixel")  # type: ignore[call-overload]
    dmc2gym.make_vec("walker", "walk", frame_stak=3)  # type: ignore[call-arg]
    dmc2gym.make_pool("walker", "walk", height="84")  # type: ignore[arg-type]
    dmc2gym.make_multiagent("walker", "walk", presett="drq")  # type: ignore[call-arg]
    dmc2gym.evaluate(policy, "walker", "walk", frameskip=2)  # type: ignore[call-overload]
    dmc2gym.make_vec("walker", "walk").recv()  # type: ignore[attr-defined]
    _, _, _, _, _ = dmc2gym.make("walker", "walk").step([0.0])  # type: ignore[misc]
    _, _, _, _ = dmc2gym.make("walker-walk", api="gymnasium").step([0.0])  # type: ignore[misc]
