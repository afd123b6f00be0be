"""dm_control's `Physics.step`, without its Python overhead."""

from dmc2gym.host.libraries import MjData, MjModel, Physics, mujoco

RK4 = mujoco.mjtIntegrator.mjINT_RK4.value  # the one integrator whose step has no two halves


class Stepper:
    """Good until the model of `physics` is reloaded, which gives it other `data`."""

    def __init__(self, physics: Physics) -> None:
        self.wrapped_data = physics.data
        self._model = physics.model.ptr
        self._data = physics.data.ptr
        self._warning_counts = self._data.warning.number
        self._no_warnings = bytes(self._warning_counts.nbytes)

    def step(self, substeps: int) -> bool:
        """Take `substeps` physics steps, and return whether they diverged."""
        counts = self._warning_counts
        if counts.tobytes() == self._no_warnings:
            take_substeps(self._model, self._data, substeps)
            return counts.tobytes() != self._no_warnings

        # When it blows up, MuJoCo clears the counts, so a new warning shows only if all were 0.
        earlier = counts.copy()
        counts[:] = 0
        has_diverged = self.step(substeps)
        counts += earlier
        return has_diverged


def take_substeps(model: MjModel, data: MjData, substeps: int) -> None:
    """dm_control keeps the first half of a step computed, so that observations are current."""
    if model.opt.integrator == RK4:
        mujoco.mj_step(model, data, substeps)
    else:
        mujoco.mj_step2(model, data)
        if substeps > 1:
            mujoco.mj_step(model, data, substeps - 1)
    mujoco.mj_step1(model, data)


def compute_everything(model: MjModel, data: MjData) -> None:
    """All that follows from the state, with what MuJoCo computes only on demand."""
    mujoco.mj_forward(model, data)
    mujoco.mj_subtreeVel(model, data)
    mujoco.mj_rnePostConstraint(model, data)
