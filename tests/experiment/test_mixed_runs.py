"""The loop, its evaluation and reports on a list of tasks."""

import dataclasses

import numpy as np
import pytest

import dmc2gym
from dmc2gym.experiment import Evaluating, Logging, Loop, LoopConfig, Recording, plot, report
from tests.support import assert_same, decode, flat, oracle
from tests.tasks import written

TASKS = ["cartpole-balance", "reacher-easy"]
OPTIONS = {"episode_length": 8, "preset": "planet", "obs_type": "state", "dtype": "float64"}
CONFIG = LoopConfig(TASKS, total_steps=80, num_envs=3, options=OPTIONS)  # frame skips 8, 4 and 8


def policy(obs):
    """It gives a task the same action with padding as without."""
    return np.tanh(obs[:, :2])


class Agent:
    def __init__(self):
        self.transitions = []
        self.batch_sizes = set()

    def act(self, obs):
        self.batch_sizes.add(len(obs))
        return policy(obs)

    def observe(self, transition):
        self.transitions.append(transition)
        return {"loss": 0.5}


def finish(loop):
    with loop:
        while not loop.step():
            pass
    return loop


def alone(task, **options):
    size = 1 + TASKS.index(task)
    return dmc2gym.evaluate(lambda obs: policy(obs)[:, :size], task, **options, **OPTIONS)


def test_the_loop_counts_each_tasks_steps_and_reports_by_task():
    agent = Agent()
    with Loop(CONFIG, agent) as loop:
        first_seeds = [loop._core.seeds[number] for number in range(3)]
        loop.step()
        assert loop.state.env_steps == 20
        assert "episode_return/reacher-easy" not in loop.state.metrics
        loop.step()
    for row, task_id in enumerate([0, 1, 0]):
        expected = flat(oracle(*TASKS[task_id].split("-"), first_seeds[row]).reset())
        assert_same(agent.transitions[0].obs[row], np.pad(expected, (0, 6 - len(expected))))
    first, second = (each.reward for each in agent.transitions)
    metrics = loop.state.metrics
    assert metrics["episode_return/cartpole-balance"] == second[[0, 2]].mean()
    assert metrics["episode_return/reacher-easy"] == first[1] + second[1]
    assert metrics["episode_length/reacher-easy"] == 2


def test_a_checkpoint_goes_on_alike_and_knows_its_tasks():
    whole, resumed = Agent(), Agent()
    loop = Loop(CONFIG, whole)
    loop.step()
    loop.save("mix.npz")
    finish(loop)
    loop = Loop(CONFIG, resumed)
    loop.load("mix.npz")
    finish(loop)
    assert_same(resumed.transitions, whole.transitions[1:])
    with pytest.raises(ValueError, match="of a run with tasks="):
        Loop(dataclasses.replace(CONFIG, domain_name=TASKS[::-1]), Agent()).load("mix.npz")


@pytest.mark.parametrize("batch_size", [None, 5])
def test_each_task_is_evaluated_on_the_episodes_that_it_has_alone(batch_size):
    results = dmc2gym.evaluate(policy, TASKS, episodes=3, seed=4, batch_size=batch_size, **OPTIONS)
    assert list(results) == [(task, 4) for task in TASKS]
    for (task, _), result in results.items():
        assert_same(
            dataclasses.astuple(result), dataclasses.astuple(alone(task, episodes=3, seed=4))
        )


@pytest.mark.slow
def test_logs_and_reports_are_by_task():
    agent = Agent()
    sets = {"heavy": {"variations": dmc2gym.variations.Dynamics(body_mass=(2, 3))}}
    evaluating = Evaluating(
        Loop(CONFIG, agent), agent.act, every=80, episodes=3, option_sets=sets, video_folder="films"
    )
    latest = finish(Logging(evaluating, "run")).state.latest
    assert agent.batch_sizes == {3}
    means = {task: alone(task, episodes=3).mean for task in TASKS}
    assert {task: latest[f"eval_mean/{task}"] for task in TASKS} == means
    assert latest["eval_mean"] == pytest.approx(np.mean(list(means.values())))
    assert latest["eval_low"] <= latest["eval_mean"] <= latest["eval_high"]
    assert latest["eval_heavy_mean/cartpole-balance"] != means["cartpole-balance"]

    cartpole, reacher = evaluating.evaluation.videos
    assert cartpole.name.startswith(TASKS[0]) and reacher.name.startswith(TASKS[1])
    assert [len(decode(path)[1]) for path in (cartpole, reacher)] == [2, 3]

    figure = plot("run", "curve.png", metric="eval_mean/reacher-easy")
    assert len(figure.axes[0].collections) == 1  # its interval
    page = report({"ours": "run"}, "paper", metric="loss").read_text()
    assert all(task in page for task in TASKS) and "several tasks at once" in page
    page = report({"ours": "run"}, "paper").read_text()
    rows = [line.strip("| ").split(" | ") for line in page.splitlines()]
    scores = {row[0]: float(row[2]) for row in rows if row[0] in TASKS}
    assert scores == pytest.approx(means, abs=0.05) and max(means.values()) > 5


def test_a_task_with_infos_is_evaluated_beside_one_without():
    tasks = [written.commanded(), TASKS[0]]
    options = {"episode_length": 2}
    agent = Agent()
    agent.act = lambda obs: np.zeros((2, 6))
    loop = Loop(LoopConfig(tasks, total_steps=2, num_envs=2, options=options), agent)
    evaluation = finish(Evaluating(loop, agent.act, every=2, episodes=1)).evaluation
    assert len(evaluation.returns) == 2 and not evaluation.infos
    results = dmc2gym.evaluate(agent.act, tasks, episodes=1, **options)
    assert ["x" in result.infos for result in results.values()] == [True, False]


def test_what_has_no_meaning_is_refused():
    with pytest.raises(ValueError, match="one for each task"):
        LoopConfig(TASKS, total_steps=10)
    with pytest.raises(ValueError, match="one for each task"):
        dmc2gym.evaluate("random", TASKS, batch_size=1)
    with pytest.raises(ValueError, match="episodes of one task"):
        Recording(Loop(CONFIG, Agent()), "replay")
    with pytest.raises(TypeError, match="collect_all"):
        dmc2gym.experiment.collect("random", TASKS, path="replay", episodes=1)
