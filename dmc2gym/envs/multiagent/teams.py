"""From the `agents` option to each agent's actuators."""

from collections.abc import Iterable, Mapping, Set

from dmc2gym.common import checks
from dmc2gym.common.errors import unknown_name
from dmc2gym.envs.multiagent import anatomy
from dmc2gym.host.libraries import MjModel


def divide(model: MjModel, agents: object) -> dict[str, list[int]]:
    """Give each of a model's actuators to exactly one agent.

    Args:
        model: The compiled model.
        agents: The option as the user gave it: "joints", "limbs", or a mapping from each agent's
            name to the names of its actuators.

    Returns:
        The ids of each agent's actuators, in the order of its action.
    """
    actuator_names = anatomy.actuator_names(model)
    if isinstance(agents, Mapping):
        return _from_mapping(agents, actuator_names)
    if not isinstance(agents, str):
        raise TypeError(
            "agents must be 'joints', 'limbs' or a mapping from each agent's name to the names of "
            f"its actuators, got {agents!r}."
        )
    if checks.choice("agents", agents, ("joints", "limbs")) == "limbs":
        return anatomy.limbs(model)
    return {name: [actuator] for actuator, name in enumerate(actuator_names)}


def _from_mapping(
    agents: Mapping[object, object], actuator_names: list[str]
) -> dict[str, list[int]]:
    owners: dict[str, str] = {}  # each actuator's agent
    team: dict[str, list[int]] = {}
    for agent, given in agents.items():
        if not isinstance(agent, str) or agent == "__all__":  # RLlib's key for the whole team
            raise TypeError(f"An agent's name must be a string but not '__all__', got {agent!r}.")
        team[agent] = []
        for name in _as_list(agent, given):
            if not isinstance(name, str) or name not in actuator_names:
                raise ValueError(unknown_name("actuator", name, actuator_names))
            if name in owners:
                raise ValueError(
                    f"The actuator {name!r} is given twice, to {owners[name]!r} and to {agent!r}. "
                    "Give it once."
                )
            owners[name] = agent
            team[agent].append(actuator_names.index(name))

    left_out = [name for name in actuator_names if name not in owners]
    if left_out:
        raise ValueError(f"No agent has the actuators {left_out}. Give each of them to an agent.")
    return team


def _as_list(agent: str, given: object) -> list[object]:
    """What the user gave an agent, which may be one name or several."""
    if isinstance(given, Set):
        raise TypeError(f"Give {agent!r} a list of actuators, since its order is the action's.")
    if type(given) is str or not isinstance(given, Iterable):
        return [given]
    names = list(given)
    if not names:
        raise ValueError(f"The agent {agent!r} has no actuator. Give it one, or leave it out.")
    return names
