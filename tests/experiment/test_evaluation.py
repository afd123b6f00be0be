from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import dmc2gym
from dmc2gym.experiment import Evaluation, collect, evaluate_all
from tests.experiment.support import SHORT, TASK, collect_some, reach, write_linear_onnx
from tests.support import assert_close, assert_same, decode, flat, oracle

CARTPOLE = ("cartpole", "balance")
GAINS = np.array([[0.3], [0.0], [8.0], [0.6], [1.5]])


def balance(obs):
    return (obs * GAINS.T).sum(axis=1, keepdims=True)


def test_the_returns_are_dm_controls_on_the_seeds_given():
    result = dmc2gym.evaluate(balance, *CARTPOLE, 3, episode_length=30, dtype="float64")
    for seed, episode_return in zip(result.seeds.tolist(), result.returns, strict=True):
        reference = oracle(*CARTPOLE, seed)
        time_step = reference.reset()
        expected = 0.0
        for _ in range(30):
            time_step = reference.step(balance(flat(time_step)[None])[0].clip(-1, 1))
            expected += time_step.reward
        assert_close(episode_return, expected)
    assert result.lengths.tolist() == [30] * 3 and result.mean == result.returns.mean()


@pytest.mark.parametrize("policy", [balance, "random", "policy.onnx"])
def test_neither_batch_size_nor_episode_count_changes_an_episode(policy):
    write_linear_onnx("policy.onnx", GAINS)
    whole = dmc2gym.evaluate(policy, *CARTPOLE, episodes=5, **SHORT)
    in_parts = dmc2gym.evaluate(policy, *CARTPOLE, episodes=4, batch_size=3, num_threads=1, **SHORT)
    assert_same(in_parts.returns, whole.returns[:4])
    assert len(set(whole.returns)) == 5


def test_an_onnx_file_acts_as_the_function_that_it_holds():
    write_linear_onnx("policy.onnx", GAINS)
    options = {"episodes": 2, "frame_skip": 2}
    from_file = dmc2gym.evaluate("policy.onnx", *CARTPOLE, **options)
    expected = dmc2gym.evaluate(balance, *CARTPOLE, **options)
    assert from_file.returns == pytest.approx(expected.returns) and from_file.mean > 950
    with pytest.raises(ValueError, match=r"takes 'obs' of shape \[1, 5\]"):
        dmc2gym.evaluate("policy.onnx", *TASK)


def test_an_onnx_file_takes_a_dict_observations_keys_by_name():
    write_linear_onnx("policy.onnx", GAINS[3:], inputs=["velocity"])
    options = {"episodes": 2, "obs_type": "dict", **SHORT}
    expected = dmc2gym.evaluate(lambda obs: obs["velocity"] @ GAINS[3:], *CARTPOLE, **options)
    assert dmc2gym.evaluate("policy.onnx", *CARTPOLE, **options).mean == pytest.approx(
        expected.mean
    )


def test_an_onnx_files_probabilities_are_stored():
    write_linear_onnx("policy.onnx", GAINS / 100, with_probability=True)
    episode = collect("policy.onnx", *CARTPOLE, path="data", episodes=2, **SHORT)[1]
    assert episode.action_probabilities.tolist() == np.abs(episode.actions[:, 0]).tolist()


def test_a_tuple_of_two_actions_is_not_taken_for_actions_and_probabilities():
    options = {"episodes": 2, **SHORT}
    as_tuple = dmc2gym.evaluate(lambda obs: tuple(balance(obs)), *CARTPOLE, **options)
    assert_same(as_tuple.returns, dmc2gym.evaluate(balance, *CARTPOLE, **options).returns)


def test_evaluation_never_meets_trainings_seeds():
    seeds = []
    for run in (0, 1, 2**32 - 1):
        training = [episode.seed for episode in collect_some(path=f"data{run}", seed=run)]
        evaluation = dmc2gym.evaluate("random", *TASK, 3, run, **SHORT).seeds.tolist()
        assert max(training) < 2**31 <= min(evaluation)
        seeds += evaluation + training
    assert len(set(seeds)) == 18
    # Published results name only the seed, so these must never change.
    assert seeds[:2] == [3756845926, 3756845927]


def test_a_policy_may_keep_its_observations():
    seen = []

    def keep(obs):
        seen.append(obs)
        return reach(obs)

    observations = collect_some(keep, episodes=1)[0].observations
    assert_same(np.concatenate(seen), observations[:-1])


def test_episodes_that_end_early_stop_counting_and_keep_their_rows():
    class Stateful:
        def start_episodes(self, seeds):
            self.seeds = seeds
            self.batch_sizes = set()

        def act(self, obs):
            self.batch_sizes.add(len(obs))
            return -(obs[:, :1] + 3 * obs[:, 2:3]), None

    policy = Stateful()
    result = dmc2gym.evaluate(policy.act, "lqr", "lqr_2_1", 3, frame_skip=10, episode_length=40_000)
    assert policy.seeds == result.seeds.tolist() and policy.batch_sizes == {3}
    assert len(set(result.lengths)) > 1 and result.lengths.min() < 4000
    alone = dmc2gym.evaluate(
        policy.act, "lqr-lqr_2_1", episodes=1, frame_skip=10, episode_length=40_000
    )
    assert alone.returns[0] == result.returns[0]


def test_the_statistics_are_scipys():
    returns = np.random.default_rng(0).gamma(2, 100, 41)
    result = Evaluation(returns, np.ones(41), np.arange(41), np.zeros(41, bool), ())
    assert result.iqm == pytest.approx(stats.trim_mean(returns, 0.25))
    for interval, statistic in [
        (result.interval, np.mean),
        (result.iqm_interval, lambda values, axis: stats.trim_mean(values, 0.25, axis)),
    ]:
        expected = stats.bootstrap([returns], statistic, method="percentile", random_state=0)
        assert interval == pytest.approx(tuple(expected.confidence_interval), rel=0.02)


def test_videos_of_the_first_episodes():
    result = dmc2gym.evaluate(
        reach, *TASK, 4, batch_size=2, video_folder="video", num_videos=3, **SHORT
    )
    assert [len(decode(path)[1]) for path in result.videos] == [6] * 3


def test_many_tasks_and_seeds_with_a_policy_for_each_task():
    policies = {"cartpole-balance": balance, TASK: reach}
    results = evaluate_all(policies, [CARTPOLE, "Reacher-easy"], [0, 3], episodes=2, **SHORT)
    assert list(results) == [
        (name, s) for name in ("cartpole-balance", "reacher-easy") for s in (0, 3)
    ]
    alone = dmc2gym.evaluate(balance, *CARTPOLE, episodes=2, seed=3, **SHORT)
    assert_same(results["cartpole-balance", 3].returns, alone.returns)
    with pytest.raises(ValueError, match="no policy for walker-walk"):
        evaluate_all(policies, ["walker-walk"])
    with pytest.raises(TypeError, match="tasks must be a list"):
        evaluate_all(policies, "walker-walk")


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (3, {}, "must be a function"),
        ("missing.onnx", {}, "There is no file"),
        (__file__, {}, "not a usable ONNX model"),
        (lambda obs: obs[0, :2], {}, r"has shape \(2,\); give shape \(10, 2\)"),
        (lambda obs: (reach(obs), -np.ones(10)), {}, "not their logarithms"),
        (reach, {"episodes": 0}, "episodes must be"),
        (reach, {"episodes": 10**12}, "from 1 to 1000000"),
        (reach, {"seed": None}, "seed must be"),
        (reach, {"episode_length": None}, "would never end"),
        (reach, {"num_videos": 1}, "needs a video_folder"),
        (reach, {"video_folder": "video", "ray_workers": 2}, "Leave out ray_workers"),
    ],
)
def test_bad_requests(policy, options, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        dmc2gym.evaluate(policy, *TASK, **options)


def test_an_onnx_file_takes_its_external_weights_along_under_any_name():
    import onnx

    write_linear_onnx("policy.onnx", GAINS)
    location = f"weights/{'w' * 150}.bin"
    Path("moved/weights").mkdir(parents=True)
    external = {"save_as_external_data": True, "location": location, "size_threshold": 0}
    onnx.save(onnx.load("policy.onnx"), "moved/policy.onnx", **external)
    results = [
        dmc2gym.evaluate(path, *CARTPOLE, episodes=1, **SHORT).mean
        for path in ("policy.onnx", "moved/policy.onnx")
    ]
    assert results[0] == results[1]

    collect("moved/policy.onnx", *CARTPOLE, path="data", episodes=1, **SHORT)
    Path("moved", location).write_bytes(bytes(4 * len(GAINS)))
    with pytest.raises(FileExistsError, match="with policy 'onnx:"):
        collect("moved/policy.onnx", *CARTPOLE, path="data", episodes=1, **SHORT)


def test_an_onnx_input_that_would_round_the_observations_is_refused():
    import onnx

    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        policy (int32[N, 5] obs) => (float[N, 5] action) { action = Cast <to = 1> (obs) }""")
    onnx.save(model, "policy.onnx")
    with pytest.raises(ValueError, match=r"tensor\(int32\).*without loss"):
        dmc2gym.evaluate("policy.onnx", *CARTPOLE, episodes=1, **SHORT)
