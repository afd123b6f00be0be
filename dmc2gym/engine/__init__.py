"""The rules of an episode, each written once for every kind of env.

`engine.py` ties together the actions, the clock, the cameras and the observations. `single.py` and
`batch.py` add what one env and many envs need besides.
"""
