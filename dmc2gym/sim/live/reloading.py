"""Seeding a task that draws as it loads: it is loaded again, and keeps what the user has edited."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment
from dmc2gym.sim.live import attributes, composer_seeding
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.model.model_edits import ModelEdits


class UsersEdits:
    """Follows `env`, which was just loaded. What changes outside `by_task` is the user's edit.

    Until `watch` is called the user can't reach the environment, and nothing is compared.
    """

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._parts = (env.task, type(env.task), type(env.physics))
        self._is_composer = composer_seeding.is_composer(env)  # which compiles in each reset
        self._model = ModelEdits(env.physics.model.ptr)
        self._loaded = {name: self._field(name) for name in self._model.small_names}
        self._is_watching = False
        self._seen_fields: dict[str, Array] = {}  # those that weren't as they were loaded
        self._seen_attributes: dict[str, attributes.Content] = {}
        self._seen_source: object = None
        self._edited: dict[str, Array] = {}  # masks, by names such as "body_mass" and "task.goal"
        self._has_other_source = False

    def follow_copy(self) -> None:
        """Call this after unpickling."""
        self._model.follow(self._env.physics.model.ptr)
        self._seen_source = self._source()

    def __getstate__(self) -> dict[str, object]:
        self._notice(is_users=True)
        return vars(self) | {"_seen_source": None}

    def watch(self) -> None:
        if not self._is_watching:
            self._is_watching = True
            self._notice(is_users=False)

    @contextlib.contextmanager
    def by_task(self, is_step: bool = False) -> Iterator[None]:
        self._notice(is_users=True, is_step=is_step)
        try:
            yield
        finally:
            self._notice(is_users=False, is_step=is_step)

    def save(self) -> dict[str, Array]:
        self._notice(is_users=True)
        return snapshot.as_section(
            "edited", {key: mask[None] for key, mask in self._edited.items()}
        )

    def load(self, arrays: dict[str, Array]) -> None:
        for name, masks in snapshot.section(arrays, "edited").items():
            if masks[0].shape == (self._loaded[name].shape if name in self._loaded else ()):
                self._mark(name, masks[0].astype(bool), is_users=True)

    def move_in(self, fresh: Environment, assets: list[str]) -> Callable[["UsersEdits"], None]:
        """Give the environment the contents of `fresh`. Return what then makes the edits again.

        The user may hold the environment, its task or its physics, so they stay the same objects.
        `assets` are the large fields that were edited.
        """
        self._notice(is_users=True)
        env = self._env
        if self._has_other_source or env.task is not self._parts[0]:
            raise _cant_keep("the model or the task that was put in its place")
        present = {name: self._field(name) for name in self._edited.keys() & self._loaded.keys()}
        # A variation counts as an edit too, until it is taken back.
        masks = {
            name: self._edited[name] & (present[name] != self._loaded[name]) for name in present
        }
        present |= {name: self._field(name) for name in assets}
        masks |= {name: np.ones(present[name].shape, bool) for name in assets}
        masks = {name: mask for name, mask in masks.items() if mask.any()}
        for name, mask in masks.items():
            if model_fields.read(fresh.physics.model.ptr, name).shape != mask.shape:
                raise _cant_keep(f"the edit to {name}, which now has another shape")
        values = {name: each for name, each in attributes.read(env).items() if name in self._edited}
        self._share_contents(fresh)

        def edit_again(successor: UsersEdits) -> None:
            model = env.physics.model.ptr
            for name, mask in masks.items():
                merged = np.where(mask, present[name], model_fields.read(model, name))
                model_fields.write(model, name, merged)
            attributes.write(env, values)
            successor._edited = dict.fromkeys(values, np.array(True))
            successor._edited |= {name: masks[name] for name in masks.keys() - set(assets)}

        return edit_again

    def _share_contents(self, fresh: Environment) -> None:
        """The old object and the new get one `__dict__`, since the task may refer to the new."""
        task, task_class, physics_class = self._parts
        if type(fresh.task) is task_class:
            task.__dict__ = vars(fresh.task)
            fresh._task = task
        if type(fresh.physics) is physics_class and not self._is_composer:
            self._env.physics.__dict__ = vars(fresh.physics)
            fresh._physics = self._env.physics
        self._env.__dict__ = vars(fresh)

    def _notice(self, is_users: bool, is_step: bool = False) -> None:
        """Put all that has changed since the last call down to the user, or to the task."""
        if not self._is_watching:
            return
        if not is_step:  # since it takes long
            source = self._source()
            self._has_other_source |= is_users and source != self._seen_source
            self._seen_source = source

        is_own_model = self._env.physics.model.ptr is self._model.model and not self._is_composer
        fields = {name: self._field(name) for name in self._model.edited() if is_own_model}
        for name in fields.keys() | self._seen_fields.keys():
            loaded = self._loaded[name]
            self._mark(
                name, fields.get(name, loaded) != self._seen_fields.get(name, loaded), is_users
            )
        self._seen_fields = fields

        contents = attributes.contents(self._env)
        for name, content in contents.items():
            self._mark(name, np.array(content != self._seen_attributes.get(name)), is_users)
        self._seen_attributes = contents

    def _mark(self, name: str, changed: Array, is_users: bool) -> None:
        if changed.any() and (is_users or name in self._edited):
            before = self._edited.get(name, np.zeros_like(changed))
            self._edited[name] = np.asarray(before | changed if is_users else before & ~changed)
            if not self._edited[name].any():
                del self._edited[name]

    def _field(self, name: str) -> Array:
        return model_fields.read(self._model.model, name).copy()

    def _source(self) -> object:
        """What the next episode's model comes from."""
        if self._is_composer:
            return self._env.task.root_entity.mjcf_model.to_xml_string()
        return self._env.physics.model.ptr


def _cant_keep(what: str) -> ValueError:
    return ValueError(
        f"This task draws as it loads, so a new seed loads it again, and that would lose {what}. "
        "Make the change in the task's own function, or reset without a seed."
    )
