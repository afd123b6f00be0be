"""What the machine offers: MuJoCo and dm_control, an OpenGL backend, CPUs and memory."""
