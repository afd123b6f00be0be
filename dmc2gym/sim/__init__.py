"""The simulators: one env on a live dm_control `Physics`, or many on `mujoco.batch`."""
