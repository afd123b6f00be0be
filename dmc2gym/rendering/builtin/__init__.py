"""The renderer that needs no OpenGL: Python gathers MuJoCo's scene, and `native/` draws it."""
