"""Variations that are replaced in mid-run, while the episodes under way keep theirs."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.engine.varying.varier import Varier
from dmc2gym.options.config import Config
from dmc2gym.rendering.scenery import Scenery
from dmc2gym.sim.simulator import Simulator, shape_error
from dmc2gym.variations import option, streams
from dmc2gym.variations.variation import Variation

AS_MADE = ""  # in place of the text of the variations that the envs were made with
_SAVED = "variations"  # the bytes of a snapshot with each env's present and next text


def is_in(arrays: dict[str, Array]) -> bool:
    """Whether a snapshot is of envs whose variations have been set."""
    return f"bytes/{_SAVED}" in arrays


class Succession:
    """Stands in for a `Varier`. It has one for each list of variations that some env needs.

    A list is known by its text, which is its JSON form. So a snapshot holds all that it takes to
    make that list again.

    Args:
        config: That with which the envs were made.
        simulator: Has the envs.
        first: The varier that they have had until now, if any.

    Attributes:
        variers: By text.
        present: For each env, the text of its episode's variations.
        upcoming: Likewise for its next episode.
    """

    def __init__(self, config: Config, simulator: Simulator, first: Varier | None) -> None:
        self._config = config
        self._simulator = simulator
        self._row_numbers = np.arange(simulator.num_envs)
        self.variers = {AS_MADE: first or Varier(config, simulator)}
        self.present = np.full(simulator.num_envs, AS_MADE, object)
        self.upcoming = self.present.copy()
        self._in_use = [AS_MADE]
        if first is None:  # nothing has followed their seeds, but for the task's own generators
            for row, state in enumerate(simulator.read("random", ALL_ROWS)):
                self.seed(row, state.tobytes())

    @property
    def moves(self) -> bool:
        return any(self.variers[text].moves for text in self._in_use)

    @property
    def first(self) -> Varier | None:
        """What the envs would have, had none been set."""
        return self.variers[AS_MADE] if self._config.variations else None

    def in_use(self) -> list[Varier]:
        """Those of the episodes under way."""
        return [self.variers[text] for text in self._in_use]

    def prepare_to_set(self, variations: tuple[Variation, ...]) -> Callable[[Rows], None]:
        """Refuse variations that don't suit the envs. Else return what gives them to some."""
        text = json.dumps(option.to_stored(variations), sort_keys=True)
        varier = self.variers.get(text) or self._make(variations)

        def give(rows: Rows) -> None:
            self.variers[text] = varier
            self.upcoming[rows] = text
            self._drop_unused()

        return give

    def upcoming_variations(self) -> list[tuple[Variation, ...]]:
        return [self.variers[text].variations for text in self.upcoming]

    def split(self, rows: Rows) -> Iterator[tuple[Varier, Rows]]:
        """`rows`, by the variers of their episodes."""
        if len(self._in_use) == 1:
            yield self.variers[self._in_use[0]], rows
            return
        numbers = self._row_numbers[rows]
        texts = self.present[rows]
        for text in dict.fromkeys(texts):
            yield self.variers[text], numbers[texts == text]

    def text_of(self, row: int) -> str:
        """Of the variations of an env's episode. It is empty for those that it was made with."""
        return str(self.present[row])

    def scenery(self) -> Scenery | None:
        """That of the first env."""
        return self.variers[self.present[0]].scenery()

    def seed(self, row: int, seed: int | bytes | None) -> None:
        self.variers[self.present[row]].seed(row, seed)

    def take_back(self, rows: Rows) -> None:
        for varier, own_rows in self.split(rows):
            varier.take_back(own_rows)

    def keep_as_unvaried(self, field_names: Iterable[str], rows: Rows = ALL_ROWS) -> None:
        names = list(field_names)
        for varier, own_rows in self.split(rows):
            varier.keep_as_unvaried(names, own_rows)

    def reset(self, rows: Rows, reset_task: Callable[[Rows], None]) -> None:
        self._move_on(self._row_numbers[rows])
        for varier, own_rows in self.split(rows):
            varier.reset(own_rows, reset_task)

    def step(self, rows: Rows) -> None:
        if self.moves:
            for varier, own_rows in self.split(rows):
                varier.step(own_rows)

    def values(self) -> dict[str, Array]:
        """Of another's variations, an env has its own model's fields, and zeros for their state."""
        joined: dict[str, Array] = {}
        for varier, rows in self.split(ALL_ROWS):
            for name, values in varier.values().items():
                if joined.setdefault(name, values).shape != values.shape:
                    raise shape_error(name)
                joined[name][rows] = values[rows]
        return joined

    def unvaried_looks(self, row: int) -> dict[str, Array]:
        return self.variers[self.present[row]].unvaried_looks(row)

    def save(self) -> dict[str, Array]:
        pairs = list(zip(self.present, self.upcoming, strict=True))
        rows = {pair: snapshot.from_bytes(_SAVED, json.dumps(pair).encode()) for pair in set(pairs)}
        arrays = snapshot.join_rows([rows[pair] for pair in pairs])
        for text in sorted({*self.present, *self.upcoming}):
            own = snapshot.section(self.variers[text].save(), "variations")
            arrays |= {f"{_section_of(text)}/{name}": rows for name, rows in own.items()}
        return arrays

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        """Only for a snapshot that `is_in`."""
        present, upcoming = _texts_in(arrays)
        variers = {
            text: self.variers.get(text) or self._make(option.parse(text, self._config.domain_name))
            for text in {*present, *upcoming}
        }
        loads = []
        for text, varier in variers.items():
            own = snapshot.section(arrays, _section_of(text))
            loads.append(varier.prepare_to_load(snapshot.as_section("variations", own)))

        def take_up() -> None:
            for load in loads:
                load()
            self.variers |= variers
            self.present[:], self.upcoming[:] = present, upcoming
            self._drop_unused()

        return take_up

    def _make(self, variations: tuple[Variation, ...]) -> Varier:
        return Varier(dataclasses.replace(self._config, variations=variations), self._simulator)

    def _move_on(self, envs: Array) -> None:
        """Hand envs that are about to reset to the variers of their next episodes."""
        envs = envs[self.present[envs] != self.upcoming[envs]]
        if not len(envs):
            return
        try:
            for old, new in set(zip(self.present[envs], self.upcoming[envs], strict=True)):
                moving = envs[(self.present[envs] == old) & (self.upcoming[envs] == new)]
                self.variers[old].hand_over(moving, self.variers[new])
                self.present[moving] = new
        finally:
            self._drop_unused()

    def _drop_unused(self) -> None:
        """The first is kept, for a snapshot from before any was set."""
        self._in_use = sorted(set(self.present))
        needed = {AS_MADE, *self._in_use, *self.upcoming}
        self.variers = {text: each for text, each in self.variers.items() if text in needed}


def _section_of(text: str) -> str:
    return f"variations/{streams.key_of(text):016x}"


def _texts_in(arrays: dict[str, Array]) -> tuple[Sequence[str], Sequence[str]]:
    try:
        present, upcoming = zip(*map(json.loads, snapshot.to_bytes(arrays, _SAVED)), strict=True)
        if all(isinstance(text, str) for text in (*present, *upcoming)):
            return present, upcoming
    except (TypeError, ValueError):
        pass
    raise ValueError("This snapshot's variations are damaged. Use another copy.")
