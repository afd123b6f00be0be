"""Putting our loaders in the place of dm_control's."""

from types import ModuleType

from typing_extensions import Self

from dmc2gym.host.libraries import suite
from dmc2gym.suite.environment import load


class Patch:
    """What `patch` returns. Leaving its `with` block calls `undo`."""

    def __init__(self, replacements: dict[tuple[ModuleType, str], object]) -> None:
        self._originals = {place: getattr(*place) for place in replacements}
        for (module, name), replacement in replacements.items():
            setattr(module, name, replacement)

    def undo(self) -> None:
        """Put dm_control's loaders back. Envs that were loaded meanwhile stay ours."""
        for (module, name), original in self._originals.items():
            setattr(module, name, original)
        self._originals = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch() -> Patch:
    """Make `dm_control.suite.load` and `dm_control.manipulation.load` ours, in this process.

    It reaches code that has imported them already, and code that does so later.

    Returns:
        An object whose `undo()`, or the end of whose `with` block, puts dm_control's back.

    Example:
        ```python
        import dmc2gym.suite

        with dmc2gym.suite.patch():
            from dm_control import suite

            env = suite.load("cheetah", "run")
        assert env.physics.render(64, 64, camera_id=0).shape == (64, 64, 3)
        ```
    """
    # On use, since Composer is slow to import.
    from dm_control import manipulation

    from dmc2gym.suite import composer

    return Patch(
        {
            (suite, "load"): load,
            (manipulation, "load"): composer.load_manipulation,
            # A program may hold dm_control's own two functions, which look these up at each call.
            (suite, "build_environment"): load,
            (manipulation, "_composer"): composer.stand_in("auto"),
        }
    )
