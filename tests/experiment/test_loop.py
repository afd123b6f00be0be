import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

import dmc2gym
from dmc2gym.experiment import Dataset, Evaluating, Logging, Loop, LoopConfig, Recording, logs
from dmc2gym.experiment.seeds import EpisodeSeeds
from tests.experiment.support import SHORT, TASK, Learner, assert_same_datasets, reach
from tests.support import assert_same, decode

CONFIG = LoopConfig(*TASK, total_steps=100, num_envs=3, seed=7, options=SHORT)  # 17 steps of 6


def run(loop, until=None):
    while loop.state.env_steps != until and not loop.step():
        pass


def test_the_agent_sees_whole_episodes_and_no_filler():
    agent = Learner()
    loop = Loop(CONFIG, agent)
    assert [loop.step() for _ in range(18)] == [False] * 16 + [True] * 2
    state = loop.state
    assert (state.env_steps, state.agent_steps, state.episodes) == (102, 51, 9)

    single = dmc2gym.make(*TASK, api="gymnasium", **SHORT)
    for row in range(3):
        for step, transition in enumerate(agent.seen):
            if step % 5 == 0:
                obs, _ = single.reset(seed=EpisodeSeeds(7)[row + 3 * (step // 5)])
            seen = [field[row] for field in transition]
            assert_same(seen[0], obs)
            obs, reward, terminated, truncated, _ = single.step(seen[1])
            assert_same(seen[3], obs)
            assert (seen[2], seen[4], seen[5]) == (reward, terminated, truncated)
            assert truncated == (step % 5 == 4)


def test_metrics_are_of_one_step_and_latest_keeps_them():
    agent = Learner()
    loop = Loop(dataclasses.replace(CONFIG, domain_name="point_mass"), agent)
    run(loop, until=30)
    mean_return = sum(transition.reward for transition in agent.seen).mean()
    expected = {"episode_return": mean_return, "episode_length": 5}
    assert loop.state.metrics == expected | {"bias": agent.bias}
    loop.step()
    assert loop.state.metrics == {"bias": agent.bias}
    assert loop.state.latest == expected | {"bias": agent.bias}


def test_the_config_is_frozen_and_pickles():
    options = dict(SHORT)
    config = LoopConfig("Reacher-easy", total_steps=100, num_envs=3, seed=7, options=options)
    options["frame_skip"] = 9
    assert pickle.loads(pickle.dumps(config)) == CONFIG
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.seed = 1
    with pytest.raises(TypeError):
        config.options["frame_skip"] = 9
    with pytest.raises(TypeError, match="Did you mean 'frame_skip'"):
        dataclasses.replace(config, options={"frameskip": 2})
    with pytest.raises(TypeError, match="beside options"):
        dataclasses.replace(config, options={"seed": 2})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"obs_type": "pixels+state", "height": 8, "width": 8, "frame_stack": 2},
        {"environment_kwargs": {"legacy_step": False}},
    ],
    ids=["state", "pixels", "unbatched"],
)
def test_a_resumed_run_continues_bit_for_bit(options):
    def start(name):
        agent = Learner()
        loop = Loop(dataclasses.replace(CONFIG, options=SHORT | options), agent)
        loop = Recording(loop, f"{name}/data", overwrite=True)
        loop = Evaluating(loop, "random", every=60, episodes=2)
        return Logging(loop, name, overwrite=True), agent

    whole, whole_agent = start("whole")
    with whole:
        run(whole)

    broken, agent = start("broken")
    with broken:
        run(broken, until=42)  # in the middle of the second episodes
        broken.save("checkpoint", agent.to_bytes())
        run(broken, until=66)  # so the log and the dataset are ahead of the checkpoint

    resumed, agent = start("broken")
    with resumed:
        agent.load_bytes(resumed.load("checkpoint"))
        run(resumed)

    assert_same(agent.seen, whole_agent.seen[7:])
    assert_same(vars(resumed.state), vars(whole.state))
    assert Path("broken/log.csv").read_text() == Path("whole/log.csv").read_text()
    assert_same_datasets(Dataset("broken/data"), Dataset("whole/data"))
    assert len(Dataset("broken/data")) == 9
    Dataset("broken/data").verify([3, 8])


def test_a_checkpoint_of_another_run_is_refused_but_a_run_may_be_lengthened():
    loop = Loop(CONFIG, Learner())
    run(loop)
    loop.save("checkpoint")
    with pytest.raises(ValueError, match="already stepped"):
        loop.load("checkpoint")
    with pytest.raises(ValueError, match="with seed=7, not 8"):
        Loop(dataclasses.replace(CONFIG, seed=8), Learner()).load("checkpoint")
    longer = Loop(dataclasses.replace(CONFIG, total_steps=108), Learner())
    Path("cut").write_bytes(Path("checkpoint").read_bytes()[:-50])
    with pytest.raises(ValueError, match="not a checkpoint"):
        longer.load("cut")
    assert longer.load("checkpoint") == b"" and not longer.finished and longer.step()


def test_evaluations_come_at_each_multiple_and_at_the_end():
    loop = Evaluating(Loop(CONFIG, Learner()), "random", every=40, episodes=2, video_folder="video")
    loop = Logging(loop, "logs")
    run(loop)
    rows = [row for row in logs.read(Path("logs/log.csv")) if row.metric == "eval_mean"]
    expected = dmc2gym.evaluate("random", *TASK, episodes=2, **SHORT).mean
    assert rows == [(steps, "eval_mean", expected) for steps in (42, 84, 102)]
    assert [len(decode(path)[1]) for path in Path("video").iterdir()] == [6] * 3
    with pytest.raises(TypeError, match="Wrap Logging around Evaluating"):
        Evaluating(loop, reach, every=40)


def test_tensorboard_reads_what_the_csv_has():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run(Logging(Loop(CONFIG, Learner()), "logs", tensorboard=True))
    rows = [row for row in logs.read(Path("logs/log.csv")) if row.metric == "bias"]
    events = EventAccumulator("logs").Reload().Scalars("bias")
    assert [(event.step, event.value) for event in events] == [
        (row.env_steps, np.float32(row.value)) for row in rows
    ]
    assert len(events) == 17


@pytest.mark.parametrize("wrapper", [Logging, Recording])
def test_a_new_run_does_not_write_over_an_old_one_unasked(wrapper):
    def contents():
        return {path: path.read_bytes() for path in Path("out").iterdir()}

    run(wrapper(Loop(CONFIG, Learner()), "out"))
    before, second = contents(), wrapper(Loop(CONFIG, Learner()), "out")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        second.step()
    assert contents() == before and second.state.env_steps == 0
    run(
        wrapper(Loop(dataclasses.replace(CONFIG, total_steps=30), Learner()), "out", overwrite=True)
    )
    assert sum(map(len, contents().values())) < sum(map(len, before.values()))


def test_an_agent_that_scribbles_on_its_arrays_spoils_nothing():
    class Scribbler(Learner):
        def act(self, obs):
            obs[:] = 0
            return super().act(obs)

        def observe(self, transition):
            for field in transition:
                field[:] = 1

    run(Recording(Loop(CONFIG, Scribbler()), "data"))
    assert len(Dataset("data")) == 9
    Dataset("data").verify()


def test_recording_that_starts_late_leaves_out_the_episodes_under_way():
    loop = Loop(CONFIG, Learner())
    run(loop, until=12)
    run(Recording(loop, "data"))
    assert [episode.number for episode in Dataset("data")] == list(range(3, 9))
    Dataset("data").verify([0])


def test_recording_that_starts_late_is_no_resumed_run():
    def record_late(**options):
        loop = Loop(CONFIG, Learner())
        run(loop, until=60)
        run(Recording(loop, "data", **options))

    run(Recording(Loop(CONFIG, Learner()), "data"))
    with pytest.raises(FileExistsError):
        record_late()
    record_late(overwrite=True)
    assert len(Dataset("data")) == 3


def test_a_resumed_run_refuses_another_runs_log():
    with Logging(Loop(CONFIG, Learner()), "first") as loop:
        run(loop, until=30)
        loop.save("new/checkpoint")
    run(Logging(Loop(dataclasses.replace(CONFIG, seed=1), Learner()), "second"))
    before, loop = Path("second/log.csv").read_text(), Logging(Loop(CONFIG, Learner()), "second")
    loop.load("new/checkpoint")
    with pytest.raises(FileExistsError, match="another run's log"):
        loop.step()
    assert Path("second/log.csv").read_text() == before


def test_episodes_that_a_resumed_run_plays_differently_are_kept_too():
    inner = Loop(CONFIG, Learner())
    loop = Recording(inner, "data")
    run(loop, until=72)
    inner.save("checkpoint")  # any layer saves them all
    run(loop)
    for _ in range(2):  # with an agent that starts afresh, so alike both times
        inner = Loop(CONFIG, Learner())
        inner.load("checkpoint")
        run(Recording(inner, "data", overwrite=True))
    dataset = Dataset("data")
    assert [each.number for each in dataset] == [*range(9), *(2**32 + n for n in (6, 7, 8))]
    dataset.verify(-1)


def test_bad_agents_and_a_closed_loop():
    with pytest.raises(TypeError, match="needs act"):
        Loop(CONFIG, reach)
    agent = Learner()
    loop = Loop(CONFIG, agent)
    agent.observe = lambda transition: {"loss": [1, 2]}
    with pytest.raises(TypeError, match="'loss' must be one number"):
        loop.step()
    with pytest.raises(ValueError, match="was interrupted"):
        loop.save("checkpoint")
    agent.observe = lambda transition: 0.5
    with pytest.raises(TypeError, match="None or a dict"):
        loop.step()
    with pytest.raises(TypeError, match="must be bytes"):
        loop.save("checkpoint", {})
    loop.close()
    with pytest.raises(ValueError, match="loop is closed"):
        loop.step()
