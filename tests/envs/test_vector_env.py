import itertools
import os

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import dmc2gym
from benchmarks.report import CORE
from tests.support import assert_same, for_tasks, run_python


def pair(domain, task, mode, **options):
    ours = dmc2gym.make_vec(domain, task, 4, autoreset_mode=mode, **options)
    makers = [lambda: dmc2gym.make(domain, task, api="gymnasium", **options)] * 4
    return ours, SyncVectorEnv(makers, autoreset_mode=mode)


def compare(ours, theirs, steps):
    """Run both, with a partial reset early on so that episodes end at different steps."""

    def reset(seed=None, mask=None):
        options = [{} if mask is None else {"reset_mask": mask.copy()} for _ in range(2)]
        assert_same(
            ours.reset(seed=seed, options=options[0]), theirs.reset(seed=seed, options=options[1])
        )

    assert ours.single_observation_space == theirs.single_observation_space
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.metadata["autoreset_mode"] is ours.autoreset_mode is theirs.autoreset_mode
    reset(seed=20)
    ours.action_space.seed(0)
    ends = 0
    for step in range(steps):
        actions = ours.action_space.sample()
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        ends += result[3].sum()
        if step == 1:
            reset(seed=[None, 5, 6, None], mask=np.array([False, True, False, True]))
        elif ours.autoreset_mode is AutoresetMode.DISABLED and result[3].any():
            reset(mask=result[3])
    assert ends >= 4


@for_tasks(CORE)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_against_sync_vector_env(domain, task, mode):
    compare(*pair(domain, task, mode, frame_skip=3, episode_length=14), steps=20)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"obs_type": "dict"},
        {"obs_type": "pixels", "channels_first": False},
        {"obs_type": "pixels+state"},
    ],
)
def test_other_observations_against_sync_vector_env(mode, options):
    sizes = {"frame_stack": 2, "episode_length": 3, "height": 24, "width": 32}
    compare(*pair("reacher", "easy", mode, **sizes, **options), steps=6)


def test_without_autoreset_an_ended_env_must_be_reset():
    envs = dmc2gym.make_vec("cartpole", "balance", 2, autoreset_mode="Disabled", episode_length=1)
    with pytest.raises(ValueError, match=r"not started. Call reset\(\)"):
        envs.step(np.zeros((2, 1)))
    with pytest.raises(ValueError, match="on all envs first"):
        envs.reset(options={"reset_mask": [True, False]})
    envs.reset()
    envs.step(np.zeros((2, 1)))
    envs.reset(options={"reset_mask": [True, False]})
    with pytest.raises(ValueError, match=r"envs \[1\] is over. Call reset\(\)"):
        envs.step(np.zeros((2, 1)))


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"seed": [1, 2, 3]}, ValueError, "3 entries; give one for each of 2"),
        ({"seed": [1, -2]}, ValueError, "got -2"),
        ({"seed": -1}, ValueError, "at least 0"),
        ({"options": {"reset_mask": np.array([1, 0])}}, TypeError, "True or False"),
        ({"options": {"reset_mask": [True]}}, ValueError, r"give shape \(2,\)"),
        ({"options": {"reset_mask": [False, False]}}, ValueError, "no env"),
    ],
)
def test_a_bad_reset_changes_nothing(keywords, error, words):
    envs, twin = (dmc2gym.make_vec("cartpole", "balance", 2, seed=0) for _ in range(2))
    envs.reset()
    twin.reset()
    with pytest.raises(error, match=words):
        envs.reset(**keywords)
    assert_same(envs.step(np.ones((2, 1))), twin.step(np.ones((2, 1))))
    assert_same(envs.reset(), twin.reset())


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"num_envs": 65_537}, ValueError, "num_envs must be an integer from 1 to 65536"),
        ({"num_envs": 0}, ValueError, "num_envs"),
        ({"num_threads": 0}, ValueError, "num_threads"),
        ({"autoreset_mode": "next"}, ValueError, "autoreset_mode 'next'"),
        ({"render_mode": "human"}, ValueError, "single env"),
        ({"task_kwargs": {"random": np.random.RandomState(0)}}, TypeError, "integer seed"),
        (
            {"num_envs": 65_536, "from_pixels": True, "height": 4096, "width": 4096},
            ValueError,
            "GiB. Lower num_envs",
        ),
    ],
)
def test_bad_batches(keywords, error, words):
    with pytest.raises(error, match=words):
        dmc2gym.make_vec("cartpole", "balance", **keywords)


@pytest.mark.slow
def test_requests_that_exceed_a_memory_cap_are_refused_and_others_run():
    result = run_python("""
        import resource, dmc2gym
        dmc2gym.make("cheetah-run")
        resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30,) * 2)
        huge = {"from_pixels": True, "height": 4096, "width": 4096, "frame_stack": 100}
        for make in (
            lambda: dmc2gym.make_vec("cheetah-run", num_envs=65_536, from_pixels=True),
            lambda: dmc2gym.make_pool("quadruped-escape", num_envs=65_536),
            lambda: dmc2gym.make("cheetah-run", **huge),
            lambda: dmc2gym.DMC2GymEnv({"domain_name": "cheetah-run", **huge}),
        ):
            try:
                make()
            except ValueError as error:
                print(error)
        assert dmc2gym.make_vec("cheetah-run", num_envs=400, num_threads=2).reset()[0].any()
    """)
    assert result.stdout.count("this process can have 4.0 GiB") == 4


def test_gymnasium_make_vec_gives_the_batched_engine():
    envs = gymnasium.make_vec("dmc2gym/cheetah-run-v0", 3, frame_skip=4, num_threads=1)
    direct = dmc2gym.make_vec("cheetah", "run", 3, frame_skip=4)
    assert type(envs) is type(direct) and envs.spec.max_episode_steps == 250
    for each in (envs, gymnasium.make_vec(direct.spec), gymnasium.make_vec(envs.spec)):
        assert_same(each.reset(seed=2), direct.reset(seed=2))
        assert_same(each.step(np.ones((3, 6))), direct.step(np.ones((3, 6))))
    short = gymnasium.make_vec("dmc2gym/cheetah-run-v0", 2, frame_skip=4, max_episode_steps=1)
    short.reset()
    assert short.step(np.ones((2, 6)))[3].all()


def test_gymnasiums_vector_wrappers_see_the_episodes():
    envs = dmc2gym.make_vec("cartpole", "balance", 2, episode_length=5)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    infos = [envs.step(np.zeros((2, 1)))[4] for _ in range(11)]
    assert [info["episode"]["l"].tolist() for info in infos if "episode" in info] == [[5, 5]] * 2


def test_results_share_no_memory():
    envs = dmc2gym.make_vec("cartpole", "balance", 2, episode_length=2, autoreset_mode="same_step")

    def arrays(value):
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list | tuple) or value.dtype == object:
            return [array for part in value for array in arrays(part)]
        return [value]

    found = arrays([envs.reset(), *(envs.step(np.ones((2, 1))) for _ in range(3))])
    assert not any(np.shares_memory(*both) for both in itertools.combinations(found, 2))


@pytest.mark.program("taskset")
def test_threads_follow_the_affinity_and_end_with_close():
    run_python(
        """
        import os, dmc2gym
        assert dmc2gym.make_vec("cartpole", "balance", 8).num_threads == 1
        before = len(os.listdir("/proc/self/task"))
        envs = dmc2gym.make_vec("cartpole", "balance", 8, num_threads=4)
        envs.reset()
        assert len(os.listdir("/proc/self/task")) == before + 3
        envs.close()
        assert len(os.listdir("/proc/self/task")) == before
        """,
        prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))],
    )
