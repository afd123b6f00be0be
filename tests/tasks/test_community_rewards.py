"""The collections' rewards, written a second time with dm_control's own `tolerance`.

A shipped task is written once, so `check_task` can't see a slip in it.
"""

from math import inf

import numpy as np
import pytest
from dm_control.suite import fish
from dm_control.utils.rewards import tolerance
from numpy.linalg import norm

import dmc2gym
from dmc2gym.tasks import registry


def gauss(x, low, high, margin):
    return tolerance(x, (low, high), margin)


def linear(x, low, margin, high=inf):
    return tolerance(x, (low, high), margin, "linear", 0)


def half(x, low, margin):
    return tolerance(x, (low, inf), margin, "linear", 0.5)


def heights(physics, *bodies):
    return physics.named.data.xpos[list(bodies), "z"]


def speed_and_spin(physics):
    data = physics.named.data
    return data.sensordata["torso_subtreelinvel"][0], data.subtree_angmom["torso", 1]


def cheetah(physics):
    speed, spin = speed_and_spin(physics)
    torso, back, front = heights(physics, "torso", "bfoot", "ffoot")

    def stand(foot):
        return (5 * gauss((torso + foot) / 2, 1.2, inf, 0.6) + linear(speed, -0.5, 0.5, 0.5)) / 6

    def up(foot):
        return (3 * gauss(foot, 1.2, inf, 0.6) + 2 * gauss(torso, 1.2, inf, 0.6)) / 5

    feet_down = linear((front + back) / 2, -inf, 0.25, 0.25)
    return {
        "tdmpc2/run_backwards": linear(-speed, 8, 8),
        "tdmpc2/stand_front": stand(back),
        "tdmpc2/stand_back": stand(front),
        "tdmpc2/jump": (stand(back) + stand(front)) / 2,
        "tdmpc2/run_front": up(back) * (5 * linear(speed, 6, 6) + 1) / 6,
        "tdmpc2/run_back": up(front) * (5 * linear(speed, 6, 6) + 1) / 6,
        "tdmpc2/lie_down": (3 * linear(torso, -inf, 0.25, 0.25) + feet_down) / 4,
        "tdmpc2/legs_up": (5 * gauss(torso, -inf, 0.25, 0.125) + up(back)) / 6,
        "tdmpc2/flip": (2 * linear(spin, 8, 8) + linear(speed, 10, 10)) / 3,
        "tdmpc2/flip_backwards": (2 * linear(-spin, 8, 8) + linear(-speed, 8, 8)) / 3,
        "exorl/run_backward": linear(-speed, 10, 10),
        "exorl/flip": linear(spin, 5, 5),
        "exorl/flip_backward": linear(-spin, 5, 5),
    }


def walker(physics):
    speed, spin = speed_and_spin(physics)
    torso, left, right = heights(physics, "torso", "left_foot", "right_foot")
    thighs = heights(physics, "left_thigh", "right_thigh").mean()
    inverted = (1 - physics.torso_upright()) / 2
    stand = (3 * gauss(torso, 1.2, inf, 0.6) + 1 - inverted) / 4
    raised = gauss((left + right) / 2, 1.1, inf, 0.55)
    headstand = (3 * raised + 2 * gauss(thighs, 1, inf, 0.5)) / 5
    low_torso, low_thighs = (gauss(each, -inf, 0.08, 0.04) for each in (torso, thighs))
    one_leg_up = gauss(left, -inf, 0.08, 0.5) + gauss(right, 1, inf, 0.5)
    return {
        "tdmpc2/walk_backwards": stand * (5 * half(-speed, 1, 0.5) + 1) / 6,
        "tdmpc2/run_backwards": stand * (5 * half(-speed, 8, 4) + 1) / 6,
        "tdmpc2/arabesque": (3 * gauss(torso, 1, inf, 0.5) + one_leg_up + inverted) / 6,
        "tdmpc2/lie_down": (3 * low_torso + low_thighs + inverted) / 5,
        "tdmpc2/legs_up": (3 * low_torso + 2 * raised + low_thighs + inverted) / 7,
        "tdmpc2/headstand": headstand,
        "tdmpc2/flip": headstand * (5 * half(speed, 6, 3) + 1) / 6,
        "tdmpc2/backflip": headstand * (5 * half(-speed, 6, 3) + 1) / 6,
        "exorl/flip": stand * (5 * linear(spin, 5, 5) + 1) / 6,
    }


def hopper(physics):
    speed, spin = speed_and_spin(physics)
    standing = 0.6 <= physics.height() <= 2
    return {
        "tdmpc2/hop_backwards": standing * half(-speed, 1, 0.5),
        "tdmpc2/flip": linear(spin, 5, 2.5),
        "tdmpc2/flip_backwards": linear(-spin, 5, 2.5),
        "exorl/hop_backward": standing * half(-speed, 2, 1),
        "exorl/flip": standing * linear(spin, 5, 5),
        "exorl/flip_backward": standing * linear(-spin, 5, 5),
    }


def reacher(physics):
    radii = {"three_easy": 0.05, "four_easy": 0.05, "three_hard": 0.015, "four_hard": 0.015}
    distance = physics.finger_to_target_dist()
    return {f"tdmpc2/{task}": float(distance <= radius + 0.01) for task, radius in radii.items()}


def pendulum(physics):
    return {"tdmpc2/spin": half(abs(physics.data.qvel[0]), 9, 4.5)}


def ball_in_cup(physics):
    away = half(norm(physics.ball_to_target()), 0.5, 0.25)
    fast = half(norm(physics.named.data.qvel[["ball_x", "ball_z"]]), 6, 3)
    return {"tdmpc2/spin": (1 - physics.in_target()) * (away + 2 * fast) / 3}


def obstacles(physics):
    is_near = (abs(abs(physics.named.data.geom_xpos["torso", :2]) - 0.15) < 0.06).any()
    return {"tdmpc2/obstacles": (1 - is_near) * fish.Swim().get_reward(physics)}


def quadruped(physics):
    sensors = physics.named.data.sensordata
    upright = linear(physics.torso_upright(), 1, 2)
    return {
        "exorl/stand": upright,
        "exorl/jump": upright * half(sensors["center_of_mass"][2], 1, 1),
        "exorl/roll": upright * half(norm(sensors["velocimeter"]), 0.5, 0.5),
        "exorl/roll_fast": upright * half(norm(sensors["velocimeter"]), 5, 5),
    }


def maze(physics):
    effort = (tolerance(physics.control(), (0, 0), 1, "quadratic", 0).mean() + 4) / 5
    mass = physics.named.data.geom_xpos["pointmass"]
    return {
        f"exorl/reach_{row}_{column}": effort * gauss(norm(mass - (x, y, 0.01)), 0, 0.015, 0.015)
        for row, y in [("top", 0.15), ("bottom", -0.15)]
        for column, x in [("left", -0.15), ("right", 0.15)]
    }


FORMULAS = {"fish": obstacles, "point_mass_maze": maze} | {
    each.__name__: each
    for each in (ball_in_cup, cheetah, hopper, pendulum, quadruped, reacher, walker)
}
SPREADS = {"ball_in_cup": 0.15, "fish": 0.15, "point_mass_maze": 0.15}  # of positions


@pytest.mark.parametrize(
    "pair", dmc2gym.list_tasks("tdmpc2") + dmc2gym.list_tasks("exorl"), ids="-".join
)
def test_a_reward_on_scattered_states(pair):
    collection, domain = pair[0].split("/")
    env = registry.find(*pair).load({"random": 0}, {}, False)
    physics, random = env.physics, np.random.default_rng(0)
    env.reset()
    ours, expected = [], []
    for _ in range(40):
        physics.data.qpos = random.normal(0, SPREADS.get(domain, 0.8), physics.model.nq)
        physics.data.qvel = random.normal(0, random.uniform(0, 6), physics.model.nv)
        physics.data.ctrl = random.uniform(-1, 1, physics.model.nu)
        physics.forward()
        if domain == "reacher":  # else the target would hardly ever be met
            geoms = physics.named.data.geom_xpos
            geoms["target"] = geoms["finger"] + random.normal(0, 0.03, 3)
        if domain == "point_mass_maze":
            geoms = physics.named.data.geom_xpos
            geoms["pointmass"] = geoms["target"] + random.normal(0, 0.015, 3)
        ours.append(env.task.get_reward(physics))
        expected.append(FORMULAS[domain](physics)[f"{collection}/{pair[1]}"])
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-12)
    assert np.ptp(expected) > 0.01
