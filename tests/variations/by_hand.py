"""Plain dm_control, with delays, noise and pushes applied by hand."""

import numpy as np

from dmc2gym.common import draws
from tests.support import flat


def _key(key, *branches):
    key = np.array([key], np.uint64)
    for number in branches:
        key = draws.branch(key, number)
    return key


def _normals(key, count):
    return draws.normal(draws.branch(key, np.arange(count)))


class ByHand:
    """One episode of `reference`, with the draws that row `row` of `env` has just made.

    It keeps every command and observation of the episode, and looks back in those lists.
    """

    def __init__(self, reference, env, row=0, *, noise=(0, 0), pushes=(), picture=None):
        """`pushes` has the name of a body and a range of forces for each."""
        self.reference = reference
        saved = env._engine.disturbances
        self.action_delay = saved.action_delays[row]
        self.observation_delay = saved.observation_delays[row]
        self.noise_key = saved.noise_keys[row]
        self.pushes = list(zip(pushes, saved.push_keys[row], saved.push_periods[row], strict=True))
        self.action_noise, self.observation_noise = noise
        self.picture = picture
        self.sent, self.states, self.pictures = [], [], []
        self._keep(reference.reset())

    def step(self, control, frame_skip=1):
        """Return the summed reward."""
        reward = 0.0
        for _ in range(frame_skip):
            reward += self._take_control_step(control)
            if self.time_step.last():
                break
        return reward

    def state(self):
        return self.states[max(len(self.sent) - self.observation_delay, 0)]

    def frame(self):
        return self.pictures[max(len(self.sent) - self.observation_delay, 0)]

    def _take_control_step(self, control):
        number = len(self.sent) + 1
        spec = self.reference.action_spec()
        if self.action_noise:
            noise = _normals(_key(self.noise_key, 0, number), len(control))
            control = np.clip(control + self.action_noise * noise, spec.minimum, spec.maximum)
        self.sent.append(control)
        has_arrived = number > self.action_delay
        applied = self.sent[-1 - self.action_delay] if has_arrived else np.zeros(spec.shape)

        forces = self.reference.physics.named.data.xfrc_applied
        for (body, (least, greatest)), key, every in self.pushes:
            if number % every == 0:
                x, y = direction = _normals(_key(key, number), 2)
                strength = least + (greatest - least) * draws.uniform(_key(key, number, 2))
                forces[body][:2] += direction * (strength / np.sqrt(x * x + y * y))
        self._keep(self.reference.step(applied))
        forces[:] = 0
        return self.time_step.reward

    def _keep(self, time_step):
        self.time_step = time_step
        state = flat(time_step)
        if self.observation_noise:
            noise = _normals(_key(self.noise_key, 1, len(self.sent)), len(state))
            state = state + self.observation_noise * noise
        self.states.append(state)
        if self.picture is not None:
            self.pictures.append(self.picture(self.reference.physics))
