"""Any order of calls, with any options, against dm_control as the model."""

import copy

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dmc2gym
from tests.support import assert_close, assert_same, flat, oracle

SEEDS = st.integers(0, 2**32 - 1)
STEP = st.tuples(st.just("step"), st.floats(-2, 2))
CALLS = st.one_of(
    *[STEP] * 3,
    st.tuples(st.just("reset"), st.none() | SEEDS),
    st.tuples(st.just("seed"), SEEDS),
    st.tuples(st.sampled_from(["snapshot", "restore", "render", "copy"]), st.none()),
)
OPTIONS = st.fixed_dictionaries(
    {
        "frame_skip": st.integers(1, 4),
        "frame_stack": st.integers(1, 3),
        "episode_length": st.integers(1, 12),
        "visualize_reward": st.booleans(),
    }
)


class Model:
    """The rules in their plainest form, over a dm_control environment."""

    def __init__(self, task, seed, options):
        self.env, self.options = oracle(*task, seed), options
        self.frames, self.steps_left = None, 0

    def reset(self):
        self.frames = [flat(self.env.reset())] * self.options["frame_stack"]
        self.steps_left = self.options["episode_length"]

    def step(self, action):
        repeats = min(self.options["frame_skip"], self.steps_left)
        time_steps = [self.env.step(np.clip(action, -1, 1)) for _ in range(repeats)]
        self.frames, self.steps_left = (
            [*self.frames[1:], flat(time_steps[-1])],
            self.steps_left - repeats,
        )
        return sum(time_step.reward for time_step in time_steps)


@settings(
    max_examples=20,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
@given(
    task=st.sampled_from([("reacher", "easy"), ("finger", "turn_easy"), ("hopper", "stand")]),
    seed=SEEDS,
    options=OPTIONS,
    calls=st.lists(CALLS, min_size=20, max_size=40),
)
@pytest.mark.slow
def test_a_sequence_of_calls(task, seed, options, calls):
    env, model = dmc2gym.make(*task, seed, dtype="float64", **options), Model(task, seed, options)
    saved = None
    for call, argument in [("reset", None), *calls]:
        obs = None
        if call == "step":
            action = np.full(env.action_space.shape, argument)
            if not model.steps_left:
                with pytest.raises(ValueError, match="Call reset"):
                    env.step(action)
                continue
            obs, reward, done, _ = env.step(action)
            assert_close(reward, model.step(action))
            assert done == (model.steps_left == 0)
        elif call in ("seed", "reset"):
            if argument is not None:
                model.env.task.random.seed(argument)
            if call == "seed":
                env.seed(argument)
            else:
                obs = env.reset(seed=argument)
                model.reset()
        elif call == "snapshot":
            saved = env.snapshot(), copy.deepcopy(model), env.render(height=12, width=12)
        elif call == "restore" and saved:
            obs, model = env.restore(saved[0]), copy.deepcopy(saved[1])
            assert_same(env.render(height=12, width=12), saved[2])
        elif call == "render":
            env.render(height=12, width=12)
        elif call == "copy":
            env = copy.deepcopy(env)
        if obs is not None:
            assert_close(obs, np.concatenate(model.frames))
        assert_same(env.physics.get_state(), model.env.physics.get_state())
