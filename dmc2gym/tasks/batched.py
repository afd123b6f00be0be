"""A task's observation and reward, written once for any number of envs.

Most of dm_control's step is Python that looks up names. A `BatchedTask` is only arithmetic on
MuJoCo's arrays, which is recorded once and then runs as native code.

Shapes in this module and in `maths` are those of a single env. A batch adds one axis, at the end.
So code that indexes from the front serves both.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from dmc2gym.host.libraries import DmControlTask, MjModel, Physics

# A NumPy scalar or array, with one more axis at its end in a batch. It is `Any` because NumPy's
# annotations have no type that can be indexed and also stands for a scalar.
Value: TypeAlias = Any


class Draws(Protocol):
    """The `random` of `BatchedTask.update`. The arguments are those of NumPy's `RandomState`."""

    def uniform(self, low: Value = 0.0, high: Value = 1.0, size: Value = None) -> Value: ...

    def normal(self, loc: Value = 0.0, scale: Value = 1.0, size: Value = None) -> Value: ...

    def randint(self, low: Value, high: Value = None, size: Value = None) -> Value: ...


class Fields:
    """What a `BatchedTask` reads. Its arrays are read-only, and `x -= y` on one gives a new array.

    | | a single env | a batch |
    |---|---|---|
    | `fields.qvel`, or any array of `MjData` or `MjModel` | `(nv,)` | `(nv, num_envs)` |
    | `fields.named.data.xpos["torso"]`, as in `physics.named` | `(3,)` | `(3, num_envs)` |
    | `fields.named.model.geom_size["target", 0]` | a scalar | `(num_envs,)` |
    | `fields.goal`, from the form's `reset` or the task's `self.goal` | a scalar | `(num_envs,)` |
    | `fields.touching("left_foot", "floor")` | a truth value | `(num_envs,)` |

    `touching` says whether MuJoCo lists a contact between two geoms. Each argument is a name or a
    list of names, and without the second any geom counts.

    Example:
        ```python
        from dmc2gym.batched import BatchedTask, Fields


        class Tall(BatchedTask):
            def reward(self, fields: Fields):
                return fields.named.data.xpos["torso", "z"]
        ```
    """

    def __init__(self, look_up: Callable[[str], Value]) -> None:
        self._look_up = look_up

    def __getattr__(self, name: str) -> Value:
        if name.startswith("__"):  # `copy` and NumPy probe objects for such names
            raise AttributeError(name)
        value = self._look_up(name)
        if isinstance(value, np.ndarray):  # a scalar is no live view, and would go stale
            setattr(self, name, value)  # from now on, Python finds it without calling this method
        return value


class BatchedTask:
    """A task's observation and reward, for any number of envs.

    Give a subclass to `register_task`. With `base`, it is the task's only definition: what it
    doesn't override, and `super()`, are the base's. With a loader, it repeats the methods that the
    loader's task overrides, and has no `reset`, `update` or `info`.

    All methods but `reset` see the shapes of one env, or those with one more axis at the end:

    - Index from the front, and reduce with the functions of `dmc2gym.batched`. `x[-1]` is fine,
      but `x[..., 0]` picks an env, and `x.sum()` adds up all the envs.
    - Branch on the task's parameters, but never on a value from `fields`. Use `np.where` for that.
    - Keep only constants on `self`, such as ids. Read from `fields` the model's numbers, and all
      that a reset sets. Globals and closures may change at any time.

    Example:
        ```python
        import numpy as np

        from dmc2gym.batched import BatchedTask, tolerance


        class CrouchedRun(BatchedTask):
            def observe(self, fields):
                return [*super().observe(fields), fields.named.data.xpos["left_foot"]]

            def reward(self, fields):
                data = fields.named.data
                low = tolerance(data.xpos["torso", "z"], (0, 0.8), margin=0.4)
                fast = tolerance(data.sensordata["torso_subtreelinvel"][0], (3, np.inf), margin=3)
                return low * fast
        ```
    """

    # What `super()` stands for: the form of the base, or of a stock class. The simulator sets it.
    _inherited: "BatchedTask | None" = None

    def __init__(self, task: "DmControlTask", model: "MjModel") -> None:
        """Read the task's constant parameters. By default there are none.

        Args:
            task: The dm_control task that this one stands in for.
            model: Its compiled model, which is `physics.model.ptr`, for ids and sizes.
        """

    def reset(self, physics: "Physics", random: np.random.RandomState) -> Mapping[str, Value]:
        """Start one env's episode, in plain Python, after the base's reset.

        Args:
            physics: dm_control's. Its state and its model may be written.
            random: The env's generator.

        Returns:
            The env's own state: numbers and arrays by name, with the same shapes at each reset.
            `fields` offers them as floats, and truth values as such.
        """
        return {}

    def update(self, fields: Fields, random: Draws) -> Mapping[str, Value]:
        """Move the own state on, after a control step's reward and before its observation.

        Args:
            fields: The state after the step.
            random: Has NumPy's `uniform`, `normal` and `randint`, and follows from the env's seed.
                `size` is the shape for one env.

        Returns:
            The entries that change.
        """
        return {} if self._inherited is None else self._inherited.update(fields, random)

    def observe(self, fields: Fields) -> Value:
        """Compute the observation.

        Args:
            fields: The present state.

        Returns:
            A list of pieces of shape `(n,)`; to make one of a scalar, index it with `None`. Or a
            dict of values of any shape, whose keys `obs_type="dict"` then has. With `base`,
            `super().observe(fields)` unpacks as either, with `*` or `**`.
        """
        return self._stock_form("observe").observe(fields)

    def reward(self, fields: Fields) -> Value:
        """Compute the reward of the control step that has just been taken.

        Args:
            fields: The state after the step. `fields.ctrl` holds the controls that led to it.

        Returns:
            A scalar.
        """
        return self._stock_form("reward").reward(fields)

    def terminated(self, fields: Fields) -> Value | None:
        """Say whether the episode ends here with a discount of 0. A time limit doesn't count.

        Args:
            fields: The state after the step.

        Returns:
            A truth value. None if the task has no terminal state.
        """
        return None if self._inherited is None else self._inherited.terminated(fields)

    def info(self, fields: Fields) -> Mapping[str, Value]:
        """Compute what joins the info of each step and each reset.

        Args:
            fields: The state that the observation shows.

        Returns:
            Numbers, truth values and arrays by name.
        """
        return {} if self._inherited is None else self._inherited.info(fields)

    def _stock_form(self, method: str) -> "BatchedTask":
        if self._inherited is None:
            raise NotImplementedError(
                f"{type(self).__name__} has to define {method}, since its task derives from no "
                "stock task."
            )
        return self._inherited
