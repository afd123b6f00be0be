"""Pictures of a simulator's envs.

`view` says what to draw and what a renderer offers, and `choice` picks one: `builtin`, a ray tracer
on the CPU; `cuda`, the same on a GPU; or `gl`, MuJoCo's own. All start from MuJoCo's list of things
to draw (`scene`), and keep what they have built for each model (`model_cache`). `scenery` gives
each env pictures of its own. `physics_render` puts a renderer behind dm_control's `physics.render`,
`any_physics` does so for a whole process, and `deferred_contexts` keeps dm_control from starting
OpenGL meanwhile. `window` shows a single env on the desktop.
"""
