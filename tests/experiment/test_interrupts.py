"""After an exception at any moment, a run goes on rightly or says what it needs."""

import concurrent.futures
import itertools
import sys
from pathlib import Path

import numpy as np
import pytest

from dmc2gym.experiment import Dataset, Evaluating, Logging, Loop, LoopConfig, Recording, collect
from tests.experiment.support import CONFIG, Learner, logged, reach, run
from tests.support import assert_same

TINY = LoopConfig("pendulum-swingup", total_steps=4, options={"episode_length": 2})


class Steady:
    def act(self, obs):
        return np.full((len(obs), 1), 0.5)

    def observe(self, transition):
        return {"angle": transition.next_obs[0, 0]}


def is_interrupted(call, moment):
    """Raise Ctrl-C as `call` enters its `moment`th function of ours, if it has so many."""
    moments = itertools.count()

    def press(frame, event, argument):
        is_ours = frame.f_globals["__name__"].startswith(("dmc2gym.experiment", "dmc2gym.common.f"))
        is_generator = frame.f_code.co_name == "<genexpr>"  # which may be running for its clean-up
        if event == "call" and is_ours and not is_generator and next(moments) == moment:
            raise KeyboardInterrupt

    sys.setprofile(press)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def results(folder):
    episodes = [vars(episode) for episode in Dataset(f"{folder}/data")]
    return episodes, Path(folder, "log.csv").read_text()


@pytest.mark.slow
def test_a_loop_goes_on_exactly_or_says_why_not():
    def start(folder):
        return Logging(Recording(Loop(TINY, Steady()), f"{folder}/data"), folder)

    run(start("clean"))
    outcomes = set()
    for moment in itertools.count(step=7):
        with start(str(moment)) as loop:
            if not is_interrupted(lambda: run(loop), moment):
                break
            try:
                run(loop)
            except ValueError as error:
                assert "was interrupted" in str(error)
                outcomes.add("refused")
                continue
        assert_same(results(str(moment)), results("clean"))
        outcomes.add("went on")
    assert outcomes == {"refused", "went on"}


@pytest.mark.slow
def test_an_interrupted_overwrite_leaves_a_whole_dataset_that_is_free_to_use():
    def collect_from(seed):
        options = {"episodes": 1, "episode_length": 2, "overwrite": True}
        return collect("random", "pendulum-swingup", path="data", seed=seed, **options)

    expected = {seed: vars(collect_from(seed)[0]) for seed in (1, 0)}
    for moment in itertools.count(step=19):
        was_interrupted = is_interrupted(lambda: collect_from(1), moment)
        dataset = Dataset("data")
        assert_same([vars(episode) for episode in dataset], [expected[dataset.seed]])
        if not was_interrupted:
            break
    assert dataset.seed == 1 and moment > 0


def test_an_interrupted_last_evaluation_is_made_up_for():
    interrupts = [KeyboardInterrupt]

    def policy(obs):
        if interrupts:
            raise interrupts.pop()
        return reach(obs)

    loop = Logging(Evaluating(Loop(CONFIG, Learner()), policy, every=1000, episodes=1), "run")
    with pytest.raises(KeyboardInterrupt):
        run(loop)
    assert not loop.finished
    assert loop.step()
    assert [steps for steps, _ in logged("run", "eval_mean")] == [102]


def test_a_bad_action_changes_nothing_and_an_interrupted_observe_is_reported_once():
    agent = Steady()
    loop = Loop(TINY, agent)
    agent.act = lambda obs: [[np.nan]]
    with pytest.raises(ValueError, match="finite"):
        loop.step()
    del agent.act

    agent.observe = lambda transition: 1 / 0
    with pytest.raises(ZeroDivisionError):
        loop.step()
    del agent.observe
    with pytest.raises(ValueError, match="observe was interrupted"):
        loop.step()
    loop.step()
    assert loop.state.env_steps == 2


def test_two_threads_take_turns():
    with Recording(Loop(CONFIG, Learner()), "data") as loop:
        with concurrent.futures.ThreadPoolExecutor(2) as threads:
            list(threads.map(run, [loop, loop]))
        assert loop.state.env_steps == 102
    assert len(Dataset("data")) == 9
    Dataset("data").verify()
