import dataclasses
from pathlib import Path

import numpy as np
import pytest

from dmc2gym.experiment import Dataset, Evaluating, Logging, Loop, Recording
from tests.experiment.support import (
    CONFIG,
    SHORT,
    Learner,
    assert_same_datasets,
    run,
)
from tests.support import assert_same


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


def test_dynamics_that_were_set_just_before_a_checkpoint_reach_the_dataset():
    agent = Learner()
    with Recording(Loop(CONFIG, agent), "data") as loop:
        run(loop, until=12)
        loop.envs.set_dynamics(dof_damping=np.ones((3, 2)))
        loop.save("checkpoint")
    with Recording(Loop(CONFIG, agent), "data") as loop:
        loop.load("checkpoint")
        run(loop, until=30)
    assert Dataset("data")[0].reset_values["step/2/model/dof_damping"].tolist() == [1, 1]
    Dataset("data").verify()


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


def test_a_resumed_run_refuses_another_runs_log():
    with Logging(Loop(CONFIG, Learner()), "first") as loop:
        run(loop, until=30)
        loop.save("new/checkpoint")
    run(Logging(Loop(dataclasses.replace(CONFIG, seed=1), Learner()), "second"))
    before = Path("second/log.csv").read_text()
    loop = Logging(Loop(CONFIG, Learner()), "second")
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


def test_two_wrappers_of_one_kind_each_resume_their_own():
    def start():
        agent = Learner()
        inner = Recording(Loop(CONFIG, agent), "inner")
        return Recording(inner, "outer"), agent

    loop, agent = start()
    with loop:
        run(loop, until=42)
        loop.save("checkpoint.npz", agent.to_bytes())
    with np.load("checkpoint.npz") as saved:
        assert {"recording/actions", "recording1/actions"} <= set(saved.files)

    loop, agent = start()
    agent.load_bytes(loop.load("checkpoint.npz"))
    run(loop)
    assert len(Dataset("inner")) == 9
    assert_same_datasets(Dataset("outer"), Dataset("inner"))


def test_a_wrapper_added_after_further_steps_takes_nothing_from_the_checkpoint():
    with Recording(Loop(CONFIG, Learner()), "first") as loop:
        run(loop, until=12)
        loop.save("checkpoint")
    loop = Loop(CONFIG, Learner())
    loop.load("checkpoint")
    loop.step()  # so the recorded halves of the first episodes now lack a step
    run(Recording(loop, "second"))
    assert [episode.number for episode in Dataset("second")] == list(range(3, 9))


def test_a_resumed_run_tells_tensorboard_to_drop_only_the_steps_after_the_checkpoint():
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
    from tensorboard.compat.proto.event_pb2 import SessionLog

    with Logging(Loop(CONFIG, Learner()), "logs") as loop:
        run(loop, until=30)
        loop.save("checkpoint")
    with Logging(Loop(CONFIG, Learner()), "logs", tensorboard=True) as loop:
        loop.load("checkpoint")
        loop.step()
    (path,) = Path("logs").glob("events.*")
    events = EventFileLoader(str(path)).Load()
    assert [event.step for event in events if event.session_log.status == SessionLog.START] == [31]
