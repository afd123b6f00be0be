"""What is public is listed here, so that it grows only on purpose. Nothing may leave the list."""

import inspect

import pytest

import dmc2gym

PUBLIC = {
    dmc2gym: "DMC2GymEnv Snapshot evaluate experiment from_dm_env list_tasks make make_multiagent "
    "make_pool make_vec wrappers",
    dmc2gym.wrappers: "DMCWrapper RecordVideo _flatten_obs",
    dmc2gym.experiment: "Dataset Episode Evaluating Evaluation Logging Loop LoopConfig LoopState "
    "Recording Transition collect collect_all evaluate evaluate_all plot",
}


@pytest.mark.parametrize("module", PUBLIC, ids=lambda module: module.__name__)
def test_a_module_shows_its_public_names_alone(module):
    shown = [name for name in dir(module) if not name.startswith("__")]
    assert shown == sorted(module.__all__) == PUBLIC[module].split()


def test_every_public_name_has_a_docstring():
    things = [getattr(module, name) for module in PUBLIC for name in module.__all__]
    task = ("cartpole", "balance")
    for make in (dmc2gym.make, dmc2gym.make_vec, dmc2gym.make_pool, dmc2gym.make_multiagent):
        things.append(type(make(*task)))
    things.append(type(dmc2gym.make(*task, api="gymnasium")))

    lacking = [thing for thing in things if not thing.__doc__]
    for kind in filter(inspect.isclass, things):
        ours = [base for base in kind.__mro__ if base.__module__.startswith("dmc2gym")]
        members = {name: each for base in reversed(ours) for name, each in vars(base).items()}
        lacking += [
            f"{kind.__name__}.{name}"
            for name, member in members.items()
            if not name.startswith("_")
            and (inspect.isroutine(member) or isinstance(member, property))
            and not getattr(kind, name).__doc__
        ]
    assert not lacking, " ".join(map(str, lacking))
