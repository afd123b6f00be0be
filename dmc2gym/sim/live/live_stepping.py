"""dm_control's `Physics.step`, without its Python overhead."""

from dmc2gym.host.libraries import Physics, mujoco

RK4 = mujoco.mjtIntegrator.mjINT_RK4.value  # the one integrator whose step has no two halves


class Stepper:
    """Good until the model of `physics` is reloaded, which gives it other `data`."""

    def __init__(self, physics: Physics) -> None:
        self.wrapped_data = physics.data
        self._model = physics.model.ptr
        self._data = physics.data.ptr
        self._options = self._model.opt
        self._warning_counts = self._data.warning.number

    def step(self, substeps: int) -> bool:
        """Take `substeps` physics steps, and return whether they diverged."""
        model, data = self._model, self._data
        warnings_before = self._warning_counts.tobytes()
        # dm_control keeps the first half of a step computed, so that observations are current.
        if self._options.integrator == RK4:
            mujoco.mj_step(model, data, substeps)
        else:
            mujoco.mj_step2(model, data)
            if substeps > 1:
                mujoco.mj_step(model, data, substeps - 1)
        mujoco.mj_step1(model, data)
        return self._warning_counts.tobytes() != warnings_before
