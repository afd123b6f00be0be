"""A mix against one batch for each of its tasks, through random sequences of calls."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

import dmc2gym
from dmc2gym.common import arrays
from dmc2gym.variations import Colors, Delay, Dynamics, Noise
from tests.support import assert_same
from tests.tasks import written

NUM_ENVS = 7
ODDS = {"step": 0.7, "reset": 0.06, "save": 0.06, "restore": 0.06, "vary": 0.06, "copy": 0.06}
CHANGES = [Dynamics(body_mass=(0.5, 2)), Noise(0.2, 0.2), Colors(0.3, dynamic=True), None, Delay(1)]
PIXELS = {"obs_type": "pixels+state", "height": 12, "width": 10, "renderer": "builtin"}
SCENARIOS = {
    "states": {"frame_stack": 2, "autoreset_mode": "same_step"},
    "pixels": {"frame_skip": 2, **PIXELS},
    "disturbed": {"variations": [Delay(1, (0, 2)), Noise(0.1, 0.1)], "autoreset_mode": "same_step"},
}


def assert_holds(padded, own, frames=1):
    """`padded` has zeros beyond `own`, in each of its frames."""
    if isinstance(own, dict):
        for key, values in own.items():
            assert_holds(padded[key], values, frames)
    elif own.dtype == object:
        for whole, part in zip(padded, own, strict=True):
            assert (whole is None) == (part is None)
            if part is not None:
                assert_holds(arrays.stack([whole]), arrays.stack([part]), frames)
    elif own.ndim == 2:
        by_frame, own = padded.reshape(len(own), frames, -1), own.reshape(len(own), frames, -1)
        assert_same(by_frame[..., : own.shape[2]], own)
        assert not by_frame[..., own.shape[2] :].any()
    else:
        assert_same(padded, own)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_mix_does_what_its_tasks_do_apart(scenario):
    tasks = ["cartpole-swingup", written.commanded(), "reacher-easy"]
    options = {"time_limit": 0.12, **SCENARIOS[scenario]}
    frames = options.get("frame_stack", 1)
    mix = dmc2gym.make_vec(tasks, num_envs=NUM_ENVS, num_threads=2, **options)
    rows = [np.flatnonzero(mix.task_ids == task_id) for task_id in range(3)]
    apart = [
        dmc2gym.make_vec(task, None, len(own), **options)
        for task, own in zip(tasks, rows, strict=True)
    ]
    pairs = list(zip(apart, rows, strict=True))
    mix.reset(seed=0)
    for envs, own in pairs:
        envs.reset(seed=own)
    saved = [envs.snapshot() for envs in (mix, *apart)]

    changes = itertools.cycle(CHANGES)
    random = np.random.default_rng(0)
    for call in random.choice(list(ODDS), 60, p=list(ODDS.values())):
        mask = random.permutation(NUM_ENVS) < 3
        if call == "step":
            actions = random.uniform(-1.2, 1.2, (NUM_ENVS, 6))
            obs, *outcome, info = mix.step(actions)
            for envs, own in pairs:
                own_obs, *own_outcome, own_info = envs.step(
                    actions[own, : envs.action_space.shape[1]]
                )
                assert_holds(arrays.take(obs, own), own_obs, frames)
                assert_same([each[own] for each in outcome], own_outcome)
                assert_same_infos(info, own, own_info, frames)
        elif call == "reset":
            mix.reset(options={"reset_mask": mask})
            for envs, own in pairs:
                if mask[own].any():
                    envs.reset(options={"reset_mask": mask[own]})
        elif call == "save":
            mix.snapshot().save("mix.npz")
            saved = [dmc2gym.Snapshot.load("mix.npz"), *(envs.snapshot() for envs in apart)]
        elif call == "restore":
            mask |= random.random() < 0.5
            mix.restore(saved[0], mask)
            for (envs, own), snapshot in zip(pairs, saved[1:], strict=True):
                if mask[own].any():
                    envs.restore(snapshot, mask[own])
        elif call == "vary":
            variations = next(changes)
            for envs in (mix, *apart):
                envs.set_attr("variations", variations)
        elif call == "copy":
            mix = pickle.loads(pickle.dumps(mix))
    assert_same(mix.read("speed")[rows[1]], apart[1].read("speed"))


def assert_same_infos(of_mix, rows, own, frames):
    """What only other tasks give is marked as absent."""
    for name, values in of_mix.items():
        if name == "final_info" and name in own:
            assert_same_infos(values, rows, own[name], frames)
        elif name in own:
            assert_holds(values[rows], own[name], frames if name == "final_obs" else 1)
        elif name.startswith("_"):
            assert not values[rows].any()
    assert own.keys() <= of_mix.keys()


def test_a_stored_snapshot_of_a_mix_opens():
    snapshot = dmc2gym.Snapshot.load(Path(__file__).parents[1] / "fixtures/snapshot-3-mixed.npz")
    envs = dmc2gym.make_vec(["pendulum-swingup", "reacher-easy"], num_envs=3)
    obs = envs.restore(snapshot)
    fresh = dmc2gym.make_vec(["pendulum-swingup", "reacher-easy"], num_envs=3)
    np.testing.assert_allclose(obs, fresh.reset(seed=0)[0], atol=1e-6)
    np.testing.assert_allclose(envs.reset()[0], fresh.reset()[0], atol=1e-6)
