"""Variations that are drawn at one moment of a reset, with the means to take them back."""

import copy
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from dmc2gym.common import draws
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.engine.varying.gallery import Gallery
from dmc2gym.engine.varying.table import Table
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim.simulator import Arrival, Simulator
from dmc2gym.variations import fields, streams
from dmc2gym.variations.variation import Variation, moves
from dmc2gym.variations.varied_envs import Stage, VariedEnvs

_TRIAL_ROW = slice(0, 1)


class Member:
    """One variation of a list.

    Attributes:
        name: Its class's, with a number if an earlier one has the same.
        prepared: The copy that these envs use.
        state: What it keeps for each env.
    """

    def __init__(self, name: str, variation: Variation, num_envs: int) -> None:
        self.name = name
        self.given = variation
        self.prepared = variation
        self.state = Table(num_envs)
        self._salt = streams.key_of(name)  # so that its draws don't depend on the others

    def __getstate__(self) -> dict[str, Any]:
        """A prepared variation may hold footage."""
        return vars(self) | {"prepared": self.given}

    def call(
        self,
        method: Callable[[VariedEnvs], None],
        stage: Stage,
        keys: Array,
        state: dict[str, Array],
    ) -> VariedEnvs:
        envs = VariedEnvs(stage, draws.branch(keys, self._salt), state)
        method(envs)
        for name, values in envs.state.items():
            if not isinstance(values, np.ndarray) or values.shape[:1] != keys.shape:
                raise TypeError(
                    f"state[{name!r}] of {self.name} must be an array with a row for each env."
                )
        return envs


class Layer:
    """Either the visual variations, or the others.

    Attributes:
        unvaried: The fields that they write, as they found them.
        varied: The same fields, as they left them.
        trial_values: The same fields of one env, as `prepare` drew them.
    """

    def __init__(
        self,
        members: list[Member],
        simulator: Simulator,
        gallery: Gallery,
        cameras: tuple[int, ...],
        frame_size: tuple[int, int],
    ) -> None:
        self.members = members
        self.unvaried = Table(simulator.num_envs)
        self.varied = Table(simulator.num_envs)
        self.trial_values: dict[str, Array] = {}
        self._is_visual = any(member.given.visual for member in members)
        self._simulator = simulator
        self._gallery = gallery
        self._cameras = cameras
        self._frame_size = frame_size
        # What has moved, but not yet in the models. An interrupt may leave some for later.
        self._unwritten_fields: set[str] = set()
        self._unwritten_rows: Rows = ALL_ROWS

    def prepare(self) -> None:
        """Try each variation out, so that a mistake shows now. No env changes."""
        values: dict[str, Array] = {}

        def field(name: str) -> Array:
            if name not in values:
                values[name] = self._without_variation(name, _TRIAL_ROW)
            return values[name]

        stage = self._stage(_TRIAL_ROW, field, has_data=self._is_visual)
        keys = np.zeros(1, np.uint64)
        for member in self.members:
            variation = member.prepared = copy.copy(member.given)
            member.call(variation.prepare, stage, keys, {})
            envs = member.call(variation.reset, stage, keys, {})
            if envs._showings and not self._is_visual:
                raise TypeError(f"{member.name} shows pictures, so it needs visual = True.")
            self._gallery.claim(member.name, envs._showings, stage.model)
            if moves(variation):
                member.call(variation.step, stage._replace(data=_no_data), keys, envs.state)
            member.state.reserve(envs.state)
        self.unvaried.reserve(values)
        self.varied.reserve(values)
        self.trial_values = {name: rows[0] for name, rows in values.items()}

    def undo(self, rows: Rows, set_const: bool = False) -> None:
        """Put back the values that are still as they were left."""
        self.write_moved()
        unvaried = {name: self._without_variation(name, rows) for name in self.varied.arrays}
        self._write(unvaried, rows, set_const)

    def release(self, rows: Rows) -> None:
        """`undo`, where no draw of this layer will follow, and derive the constants again."""
        self.undo(rows, set_const=not self._is_visual)
        for table in (self.unvaried, self.varied, *(member.state for member in self.members)):
            for array in table.arrays.values():
                array[rows] = 0

    def keep_as_unvaried(self, names: set[str], rows: Rows) -> None:
        """Leave nothing of these fields for `undo` to take back."""
        present = {name: self._read(name, rows) for name in names & self.varied.arrays.keys()}
        self.unvaried.put(rows, present)
        self.varied.put(rows, present)

    def draw(self, rows: Rows, keys: Array) -> None:
        """Vary `rows`, which have been undone."""
        unvaried: dict[str, Array] = {}
        varied: dict[str, Array] = {}

        def field(name: str) -> Array:
            if name not in varied:
                unvaried[name] = self._read(name, rows)
                varied[name] = unvaried[name].copy()
            return varied[name]

        for name in self.varied.arrays:
            field(name)
        stage = self._stage(rows, field, has_data=self._is_visual)
        for member in self.members:
            envs = member.call(member.prepared.reset, stage, keys, {})
            member.state.put(rows, envs.state)
            self._gallery.show(member.name, envs._showings, rows)
        for name, values in varied.items():
            if not np.isfinite(values).all():
                raise ValueError(f"A variation has drawn NaN or infinity for {name}.")
        self.unvaried.put(rows, unvaried)
        self.varied.put(rows, varied)
        self._write(varied, rows, set_const=not self._is_visual)

    def begin_moving(self, rows: Rows) -> None:
        """Let some of `rows` `move`, until `write_moved`."""
        self.write_moved()
        self._unwritten_rows = rows

    def move(self, member: Member, rows: Rows, keys: Array, will_be_seen: bool) -> None:
        """Call one variation's `step`."""
        moved: dict[str, Array] = {}

        def field(name: str) -> Array:
            if name not in self.varied.arrays:
                raise ValueError(f"The step of {member.name} uses {name}, so its reset must too.")
            if name not in moved:
                self._unwritten_fields.add(name)
                moved[name] = self.varied.arrays[name][rows]
            return moved[name]

        stage = self._stage(rows, field, has_data=False)._replace(will_be_seen=will_be_seen)
        envs = member.call(member.prepared.step, stage, keys, member.state.take(rows))
        member.state.put(rows, envs.state)
        self._gallery.show(member.name, envs._showings, rows)
        self.varied.put(rows, moved)

    def write_moved(self) -> None:
        rows = self._unwritten_rows
        self._write({name: self.varied.arrays[name][rows] for name in self._unwritten_fields}, rows)
        self._unwritten_fields.clear()

    def values(self, rows: Rows) -> dict[str, Array]:
        """The fields that they write, as the models have them now."""
        return {name: self._read(name, rows) for name in self.varied.arrays}

    def overwritten(self, rows: Rows) -> dict[str, list[str]]:
        """By field, the elements whose varied values something else has replaced."""
        found = {}
        for name, present in self.values(rows).items():
            varied = self.varied.arrays[name][rows]
            is_lost = (present != varied) & (varied != self.unvaried.arrays[name][rows])
            if is_lost.any():
                elements = np.unique(np.nonzero(is_lost[..., None])[1]).tolist()
                found[name] = fields.describe(self._example(rows), name, elements)
        return found

    def _without_variation(self, name: str, rows: Rows) -> Array:
        """A value that the task or the user has written since the draw counts as unvaried."""
        present = self._read(name, rows)
        varied = self.varied.arrays.get(name)
        if varied is None or varied.shape[1:] != present.shape[1:]:
            return present
        return np.where(present == varied[rows], self.unvaried.arrays[name][rows], present)

    def _read(self, name: str, rows: Rows) -> Array:
        full_name = fields.full_name(name)
        if self._is_visual and not fields.is_visual(name):
            raise ValueError(
                f"A visual variation can't write {name}, which may change the physics. Set "
                "visual = False, or only read it, from envs.model."
            )
        return self._simulator.read(f"model/{full_name}", rows)

    def _write(self, values: dict[str, Array], rows: Rows, set_const: bool = False) -> None:
        if values:
            by_key = {f"model/{fields.full_name(name)}": each for name, each in values.items()}
            # Where a reset builds the model, the episode has begun before its physics is varied.
            has_begun = set_const and self._simulator.rebuilds_models
            self._simulator.write(
                by_key, rows, Arrival.AS_BY_A_STEP if has_begun else None, set_const
            )

    def _example(self, rows: Rows) -> MjModel:
        """Good for the names and sizes of `rows`."""
        return self._simulator.model_of(int(np.arange(self._simulator.num_envs)[rows][0]))

    def _stage(self, rows: Rows, field: Callable[[str], Array], has_data: bool) -> Stage:
        def data(name: str) -> Array:
            return self._simulator.read(f"data/{name}", rows)

        model = self._example(rows)
        return Stage(model, self._cameras, self._frame_size, field, data if has_data else _no_data)


def _no_data(name: str) -> NoReturn:
    raise ValueError(f"envs.data({name!r}) works only in the reset of a visual variation.")
