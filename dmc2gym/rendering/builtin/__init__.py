"""The renderer that needs no OpenGL.

Python copies MuJoCo's scene (`converter`), and the C++ extension `_kernel` draws it. The
extension's source is in `native/`, where python/module.cpp says how a frame is drawn.

This file imports nothing, so that `FIX` can be read where the extension is missing.
"""

# What to tell a user whose install has no `_kernel`.
FIX = (
    "install a C++17 compiler (on Debian or Ubuntu: apt-get install g++ python3-dev) and reinstall "
    "dmc2gym (in a clone: pip install --force-reinstall --no-deps .)"
)
