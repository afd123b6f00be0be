"""Train on one, test on many."""

import runpy

import pytest

import dmc2gym
from dmc2gym.experiment import Evaluating, Logging, Loop, LoopConfig, evaluate_all
from dmc2gym.variations import Dynamics
from tests.experiment.support import SHORT, TASK, Learner, logged, reach, run
from tests.support import ROOT
from tests.variations.support import write_folders

WEAK = {"variations": Dynamics(actuator_gear=(0.1, 0.2))}
LONG = {"episode_length": 60, "frame_skip": 2}


def test_evaluate_all_plays_the_same_episodes_under_each_set():
    sets = {"clean": {}, "weak": WEAK, "video": {"variations": "video_easy"}}
    options = {"backgrounds": write_folders("clips"), **LONG}
    results = evaluate_all(reach, iter([TASK]), iter([3]), option_sets=sets, **options)
    returns = {key: result.returns.tolist() for key, result in results.items()}
    clean = dmc2gym.evaluate(reach, *TASK, seed=3, **LONG).returns.tolist()
    weak = dmc2gym.evaluate(reach, *TASK, seed=3, batch_size=6, **LONG, **WEAK).returns.tolist()
    assert clean != weak
    assert returns == {
        ("reacher-easy", 3, "clean"): clean,
        ("reacher-easy", 3, "weak"): weak,
        ("reacher-easy", 3, "video"): clean,
    }


def test_a_run_logs_its_return_under_each_set():
    config = LoopConfig(*TASK, total_steps=4, options=LONG | WEAK)
    sets = {"clean": {"variations": None}}
    evaluating = Evaluating(Loop(config, Learner()), reach, every=4, seed=3, option_sets=sets)
    with Logging(evaluating, "log") as loop:
        run(loop)
    clean = dmc2gym.evaluate(reach, *TASK, seed=3, **LONG).mean
    assert logged("log", "eval_clean_mean") == [(4, clean)]
    assert evaluating.evaluations["clean"].mean == clean != evaluating.evaluation.mean


@pytest.mark.slow
def test_the_example_learns_under_randomised_dynamics():
    example = runpy.run_path(str(ROOT / "examples/domain_randomization.py"))
    policy = example["train"](example["TRAINING"]["randomised"], seed=0)
    options = example["OPTIONS"] | example["TESTS"]["low_gravity"]
    assert dmc2gym.evaluate(policy, example["TASK"], **options).mean > 300


@pytest.mark.parametrize(
    ("sets", "error", "words"),
    [
        (["color_hard"], TypeError, "must be a dict"),
        ({"hard": "color_hard"}, TypeError, "must be a dict"),
        ({"../up": {}}, ValueError, "can't name a set"),
        ({"hard": {"variation": "color_hard"}}, TypeError, "Did you mean 'variations'"),
        (
            {"a": {}, "b": {"variations": "video_hard", "backgrounds": "gone"}},
            OSError,
            "no footage",
        ),
    ],
)
def test_a_bad_set_is_refused_before_anything_is_played(sets, error, words):
    def policy(obs):
        raise AssertionError

    with pytest.raises(error, match=words):
        evaluate_all(policy, [TASK], option_sets=sets)
    config = LoopConfig(*TASK, total_steps=4, options=SHORT)
    with Loop(config, Learner()) as loop, pytest.raises(error, match=words):
        Evaluating(loop, policy, every=4, option_sets=sets)
