"""TD-MPC2's 30 tasks in one batch, against the ways to run them without one.

python -m benchmarks.mixed

A turn is a tenth of an episode, so ten of them hold each env's reset once.
"""

import argparse

from benchmarks import turns
from benchmarks.report import describe_machine, table


def actions_of(num_envs, steps):
    import numpy as np

    return np.random.default_rng(0).uniform(-1, 1, (steps, num_envs, 6))


def one_batch(num_envs, steps, options):
    import dmc2gym

    envs = dmc2gym.make_vec(dmc2gym.list_tasks("mt30"), num_envs=num_envs, seed=0, **options)
    assert envs.is_batched
    actions = actions_of(num_envs, steps)
    envs.reset()
    return lambda: [envs.step(action) for action in actions]


def batch_for_each_task(num_envs, steps, options):
    import dmc2gym

    actions = actions_of(num_envs, steps)
    batches = []
    for task_id, task in enumerate(dmc2gym.list_tasks("mt30")):
        seeds = range(task_id, num_envs, 30)
        envs = dmc2gym.make_vec(*task, len(seeds), **options)
        envs.reset(seed=seeds)
        batches.append((envs, actions[:, task_id::30, : envs.action_space.shape[1]].copy()))
    return lambda: [envs.step(own[step]) for step in range(steps) for envs, own in batches]


def single_envs(num_envs, steps, options):
    import dmc2gym

    actions = actions_of(num_envs, steps)
    singles = []
    for seed, task in enumerate(dmc2gym.list_tasks("mt30")):
        env = dmc2gym.make(*task, seed=seed, api="gymnasium", **options)
        env.reset()
        singles.append((env, actions[:, seed, : env.action_space.shape[0]].copy()))

    def turn():
        for step in range(steps):
            for env, own in singles:
                if env.step(own[step])[3]:
                    env.reset()

    return turn


def dm_control_envs(num_envs, steps, options):
    """`Task.load` gives dm_control's own environment, also for the tasks that TD-MPC2 added."""
    import dmc2gym
    from dmc2gym.tasks import registry

    actions = actions_of(num_envs, steps)
    plain = []
    for seed, task in enumerate(dmc2gym.list_tasks("mt30")):
        env = registry.find(*task).load(
            task_kwargs={"random": seed}, environment_kwargs={}, visualize_reward=False
        )
        assert type(env).__module__ == "dm_control.rl.control"
        env.reset()
        plain.append((env, actions[:, seed, : env.action_spec().shape[0]].copy()))

    def turn():
        for step in range(steps):
            for env, own in plain:
                for _ in range(options["frame_skip"]):
                    has_ended = env.step(own[step]).last()
                if has_ended:
                    env.reset()

    return turn


PEERS = {  # by the number of envs
    30: {"a loop over dm_control's envs": dm_control_envs, "a loop over ours": single_envs},
    1024: {"a batch for each task": batch_for_each_task},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frame-skip", type=int, choices=[1, 2, 4], default=2)
    parser.add_argument("--turns", type=int, default=10)
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")
    builders = (actions_of, one_batch, batch_for_each_task, single_envs, dm_control_envs)
    steps = 100 // arguments.frame_skip
    options = {"frame_skip": arguments.frame_skip}

    rows = []
    with turns.Contender(*builders) as ours, turns.Contender(*builders) as peer:
        for num_envs, peers in PEERS.items():
            ours.build(one_batch, num_envs, steps, options)
            for name, builder in peers.items():
                peer.build(builder, num_envs, steps, options)
                theirs, own = map(sum, turns.race([peer, ours], arguments.turns, seconds=0))
                rate = arguments.turns * steps * num_envs / own
                rows.append([f"{num_envs} envs ÷ {name}", f"{theirs / own:.2f}", f"{rate:,.0f}"])
    print(table(["mt30 in one batch", "ratio", "its agent steps a second"], rows))


if __name__ == "__main__":
    main()
