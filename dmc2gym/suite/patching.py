"""Putting our loaders and our renderer in the place of dm_control's."""

from collections.abc import Mapping

from typing_extensions import Self

from dmc2gym.host.libraries import suite
from dmc2gym.rendering import any_physics
from dmc2gym.suite.environment import load


class Patch:
    """What `patch` returns. Leaving its `with` block calls `undo`."""

    def __init__(self, replacements: Mapping[tuple[object, str], object]) -> None:
        self._originals = {place: getattr(*place) for place in replacements}
        for (owner, name), replacement in replacements.items():
            setattr(owner, name, replacement)

    def undo(self) -> None:
        """Put dm_control's own back. Envs that the two loaders gave meanwhile stay ours."""
        for (owner, name), original in self._originals.items():
            setattr(owner, name, original)
        self._originals = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch() -> Patch:
    """Put our renderer and our loaders under all of dm_control, in this process.

    Every `Physics` and `Camera` then draws with the built-in renderer, whoever made it, and
    `dm_control.suite.load` and `dm_control.manipulation.load` are ours. It reaches code that has
    imported them already, and code that does so later.

    Returns:
        An object whose `undo()`, or the end of whose `with` block, puts dm_control's back.

    Example:
        ```python
        import dmc2gym.suite

        with dmc2gym.suite.patch():
            from dm_control.suite import cheetah

            env = cheetah.run()
            assert env.physics.render(64, 64, camera_id=0).shape == (64, 64, 3)
        ```
    """
    # On use, since Composer is slow to import.
    from dm_control import manipulation

    from dmc2gym.suite import composer

    return Patch(
        {
            **any_physics.replacements(),
            (suite, "load"): load,
            (manipulation, "load"): composer.load_manipulation,
            # A program may hold dm_control's own two functions, which look these up at each call.
            (suite, "build_environment"): load,
            (manipulation, "_composer"): composer.stand_in("auto"),
        }
    )
