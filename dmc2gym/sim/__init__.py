"""The three simulators, behind the one interface in `simulator.py`.

`single.py` runs one dm_control environment that the user may reach into. `batch.py` runs many envs
on MuJoCo's threads through the task's batched form. `serial.py` runs many, one after another,
through the task's own methods. The first and the last are built on `live_env.py`.
"""
