"""From the `agents` option to each agent's actuators."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from dmc2gym.common import checks
from dmc2gym.common.errors import unknown_name
from dmc2gym.envs.multiagent import anatomy


def divide(model: Any, agents: object) -> dict[str, list[int]]:
    names = anatomy.actuator_names(model)
    if isinstance(agents, Mapping):
        return _from_mapping(agents, names)
    if not isinstance(agents, str):
        raise TypeError(
            "agents must be 'joints', 'limbs' or a mapping from each agent's name to the names of "
            f"its actuators, got {agents!r}."
        )
    if checks.choice("agents", agents, ("joints", "limbs")) == "limbs":
        return anatomy.limbs(model)
    return {name: [index] for index, name in enumerate(names)}


def _from_mapping(agents: Mapping[Any, Any], names: list[str]) -> dict[str, list[int]]:
    owners: dict[str, str] = {}
    team: dict[str, list[int]] = {}
    for agent, given in agents.items():
        if not isinstance(agent, str) or agent == "__all__":
            raise TypeError(f"An agent's name must be a string but not '__all__', got {agent!r}.")
        if isinstance(given, Set):
            raise TypeError(f"Give {agent!r} a list of actuators, since its order is the action's.")
        actuators = (
            list(given) if isinstance(given, Iterable) and type(given) is not str else [given]
        )
        if not actuators:
            raise ValueError(f"The agent {agent!r} has no actuator. Give it one, or leave it out.")
        for name in actuators:
            if name not in names:
                raise ValueError(unknown_name("actuator", name, names))
            if name in owners:
                raise ValueError(
                    f"The actuator {name!r} is given twice, to {owners[name]!r} and to {agent!r}. "
                    "Give it once."
                )
            owners[name] = agent
        team[agent] = [names.index(name) for name in actuators]
    if left_out := [name for name in names if name not in owners]:
        raise ValueError(f"No agent has the actuators {left_out}. Give each of them to an agent.")
    return team
