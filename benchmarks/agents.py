"""Today's agents' own code, under `dmc2gym.suite.patch()` and on dm_control with software OpenGL.

python -m benchmarks.agents
"""

import argparse
import statistics

from benchmarks import turns
from benchmarks.report import CORE, describe_machine, median_ratio, table
from dmc2gym.host import gl_backend


def client(kind, task, is_ours, steps):
    """Runs in a process of its own. A turn is `steps` agent steps, with resets as they come."""
    import collections

    import numpy as np

    if is_ours:
        import dmc2gym

        dmc2gym.suite.patch()
    from dm_control import manipulation, suite
    from dm_control.suite.wrappers import action_scale, pixels

    random = np.random.default_rng(0)
    if kind == "shimmy":
        import gymnasium

        size = {"height": 84, "width": 84, "camera_id": 0}
        env_id = f"shimmy:dm_control/{'-'.join(task)}-v0"
        env = gymnasium.make(env_id, render_mode="rgb_array", render_kwargs=size)
        env.reset(seed=0)
        shape = env.action_space.shape

        def act(action):
            if any(env.step(action)[2:4]):
                env.reset()
            env.render()

    elif kind == "make":
        env = dmc2gym.make(*task, api="gymnasium", seed=0)
        env.reset()
        shape = env.action_space.shape

        def act(action):
            if env.step(action)[3]:
                env.reset()

    elif kind == "states":
        env = suite.load(*task, {"random": 0})
        shape = env.action_spec().shape

        def act(action):
            if env.step(action).last():
                env.reset()

    else:  # DrQ-v2: each action twice, then a frame, and a stack of three

        class Repeat:
            def __init__(self, env):
                self._env = env

            def step(self, action):
                time_step = self._env.step(action)
                return time_step if time_step.last() else self._env.step(action)

            def __getattr__(self, name):
                return getattr(self._env, name)

        is_duplo = kind == "duplo"
        env = manipulation.load(task, seed=0) if is_duplo else suite.load(*task, {"random": 0})
        env = action_scale.Wrapper(Repeat(env), minimum=-1.0, maximum=1.0)
        if not is_duplo:
            env = pixels.Wrapper(env, render_kwargs={"height": 84, "width": 84, "camera_id": 0})
        env.reset()
        shape = env.action_spec().shape
        frames = collections.deque(maxlen=3)

        def act(action):
            observation = env.step(action).observation
            frame = observation["front_close"][0] if is_duplo else observation["pixels"]
            frames.append(frame.transpose(2, 0, 1).copy())
            np.concatenate(frames)

    def turn():
        for action in random.uniform(-1, 1, (steps, *shape)).astype(np.float32):
            act(action)

    return turn


def race(contenders, first, second, turn_count):
    """Each entry is the arguments of `client`. Returns both rates, and their ratio."""
    for contender, arguments in zip(contenders, (first, second), strict=True):
        contender.build(client, *arguments)
    seconds = turns.race(contenders, turn_count, seconds=0)
    rates = [
        [each[-1] / turn for turn in own]
        for each, own in zip((first, second), seconds, strict=True)
    ]
    return *map(statistics.median, rates), median_ratio(*rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    print(describe_machine("gymnasium", "shimmy"), end="\n\n")

    variables = {"MUJOCO_GL": gl_backend.working_backend()}  # as these agents set it
    with (
        turns.Contender(client, variables=variables) as ours,
        turns.Contender(client, variables=variables) as theirs,
        turns.Contender(client, variables=variables) as also_ours,
    ):
        # Ours runs whole episodes, so that its resets count in full.
        races = {
            "DrQ-v2's protocol": [
                (theirs, ("drqv2", task, True, 500), ("drqv2", task, False, 6)) for task in CORE
            ],
            "Shimmy with `render()`": [
                (theirs, ("shimmy", task, True, 500), ("shimmy", task, False, 6)) for task in CORE
            ],
            "`reach_duplo_vision`": [
                (
                    theirs,
                    ("duplo", "reach_duplo_vision", True, 126),
                    ("duplo", "reach_duplo_vision", False, 10),
                )
            ],
            "States, against our own Gymnasium env": [
                (also_ours, ("states", task, True, 1000), ("make", task, True, 1000))
                for task in CORE
            ],
        }
        rows = []
        for title, entries in races.items():
            results = [race([ours, peer], *pair, arguments.turns) for peer, *pair in entries]
            own, peers, ratios = zip(*results, strict=True)
            means = [statistics.geometric_mean(each) for each in (own, peers, ratios)]
            rows.append([title, f"{means[0]:,.0f}", f"{means[1]:,.1f}", f"{means[2]:.2f}"])
            rows[-1].append(f"{min(ratios):.2f}")
    print(table(["", "steps/s", "the peer's", "ratio", "lowest"], rows))


if __name__ == "__main__":
    main()
