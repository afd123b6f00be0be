"""A task's observation and reward, written once for any number of envs.

Most of dm_control's step is Python that looks up names. A `BatchedTask` is only arithmetic on
MuJoCo's arrays, which is recorded once and then runs as native code.

Shapes in this module and in `maths` are those of a single env. A batch adds one axis, at the end.
So code that indexes from the front serves both.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from dmc2gym.host.libraries import DmControlTask, MjModel

# A NumPy scalar or array, with one more axis at its end in a batch. It is `Any` because NumPy's
# annotations have no type that can be indexed and also stands for a scalar.
Value: TypeAlias = Any


class Fields:
    """What a `BatchedTask` reads. Its arrays are read-only, and `x -= y` on one gives a new array.

    | | a single env | a batch |
    |---|---|---|
    | `fields.qvel`, or any array of `MjData` or `MjModel` | `(nv,)` | `(nv, num_envs)` |
    | `fields.named.data.xpos["torso"]`, as in `physics.named` | `(3,)` | `(3, num_envs)` |
    | `fields.named.model.geom_size["target", 0]` | a scalar | `(num_envs,)` |
    | `fields.goal`, a number that the task keeps as `self.goal` | a scalar | `(num_envs,)` |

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
    """A dm_control task's observation and reward, for any number of envs.

    Give a subclass to `register_task`. The model and the reset stay those of the dm_control task.
    If that derives from a stock task, override here just what it overrides there: the other
    methods, and `super()`, are the stock task's.

    The methods see the shapes of one env, or those with one more axis at the end. So:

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

    # The form of the stock class that the task derives from. The simulator sets it.
    _inherited: "BatchedTask | None" = None

    def __init__(self, task: "DmControlTask", model: "MjModel") -> None:
        """Read the task's constant parameters. By default there are none.

        Args:
            task: The dm_control task that this one stands in for.
            model: Its compiled model, which is `physics.model.ptr`, for ids and sizes.
        """

    def observe(self, fields: Fields) -> list[Value]:
        """Compute the observation.

        Args:
            fields: The present state.

        Returns:
            Pieces of shape `(n,)`. Joined, they are the values of the task's `get_observation`,
            flattened and in order. To make a piece of a scalar, index it with `None`.
        """
        return self._stock_form("observe").observe(fields)

    def reward(self, fields: Fields) -> Value:
        """Compute the reward of the control step that has just been taken.

        Args:
            fields: The state after the step. `fields.ctrl` holds the controls that led to it.

        Returns:
            A scalar, equal to the task's `get_reward`.
        """
        return self._stock_form("reward").reward(fields)

    def terminated(self, fields: Fields) -> Value | None:
        """Say whether the episode ends here with a discount of 0. A time limit doesn't count.

        Args:
            fields: The state after the step.

        Returns:
            A boolean scalar, true where the task's `get_termination` gives 0. None if the task has
            no terminal state.
        """
        return None if self._inherited is None else self._inherited.terminated(fields)

    def _stock_form(self, method: str) -> "BatchedTask":
        if self._inherited is None:
            raise NotImplementedError(
                f"{type(self).__name__} has to define {method}, since its task derives from no "
                "stock task."
            )
        return self._inherited
