"""The base of classic Gym wrappers, which lend out the attributes of what they wrap."""

from typing import Any

from typing_extensions import Self


class Forwarding:
    _forward_to = "env"  # the attribute that holds the wrapped object

    def __getattr__(self, name: str) -> Any:
        # An object that is being copied or unpickled has nothing to forward to yet.
        if name == self._forward_to or name.startswith("__"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(getattr(self, self._forward_to), name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
