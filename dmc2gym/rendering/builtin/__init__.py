"""The renderer that needs no OpenGL: Python gathers MuJoCo's scene, and `native/` draws it."""

FIX = (
    "install a C++17 compiler (on Debian or Ubuntu: apt-get install g++ python3-dev) and reinstall "
    "dmc2gym (in a clone: pip install --force-reinstall --no-deps .)"
)
