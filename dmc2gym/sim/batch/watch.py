"""The resets of a batch whose task is a user's, and may write anything at any time."""

from collections.abc import Callable

import numpy as np

from dmc2gym.host.libraries import Environment
from dmc2gym.sim.batch.state import BatchState
from dmc2gym.sim.forms import write_watch
from dmc2gym.sim.forms.write_watch import WriteWatch
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.task import Task


class BatchWatch:
    """Gives each env its own copy of a model field or an attribute, as soon as one is written."""

    def __init__(self, task: Task, env: Environment, form: Form) -> None:
        self._task = task
        self._env = env
        self._form = form
        self._watch = WriteWatch(env)

    def run(self, reset: Callable[[], object], state: BatchState) -> None:
        """Run one env's `reset`, and make room in `state` for all that it wrote."""
        form = self._form
        writes = self._watch.run(reset, form.reset_writes)
        if obstacle := write_watch.find_obstacle(writes, form):
            raise RuntimeError(
                f"{self._task.name} can't go on as a batch: {obstacle}. Its first resets didn't do "
                "so. Change that, or register the task without a batched form."
            )
        for name in writes.attributes:
            state.attributes.add(name, np.shape(getattr(self._env.task, name)))
        for name, before in writes.fields.items():
            values = state.models.values(name)  # if the user has set them
            if values is None:
                values = np.broadcast_to(before, (len(state.randoms), *before.shape))
            state.set_model_fields({name: values}, set_const=False)
            form.reset_writes += (name,)
