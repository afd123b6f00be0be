"""When each env's variations are drawn, moved and taken back."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import checks, draws, seeds
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.engine.disturbing.room import check_can_disturb
from dmc2gym.engine.varying import backdrop
from dmc2gym.engine.varying.gallery import Gallery
from dmc2gym.engine.varying.layer import Layer, Member
from dmc2gym.engine.varying.table import Table
from dmc2gym.host.libraries import mujoco
from dmc2gym.options.config import Config
from dmc2gym.rendering.scenery import Scenery
from dmc2gym.sim.simulator import Simulator
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.variations import option, streams
from dmc2gym.variations.variation import Variation, moves

IDENTITY = "variations/identity"  # the array by which a snapshot says what its variations were

_MAX_MOVES = 10_000  # in an agent step; each is a call of Python


class Varier:
    """Applies the variations of `config` around each reset, and after each step.

    An episode's draws follow from its env's seed and its number since that seed, and never touch
    the task's own generator.
    """

    def __init__(self, config: Config, simulator: Simulator) -> None:
        _check_sees_no_own_camera(config, simulator.sizes)
        check_can_disturb(config, simulator.sizes, simulator.num_envs)
        num_envs = simulator.num_envs
        self._config = config
        self._draws_physics_first = not simulator.rebuilds_models
        self._gallery = Gallery(num_envs)
        self._members = _members(config, num_envs)
        self._moving = [member for member in self._members if moves(member.given)]
        cameras = _camera_numbers(config, simulator.sizes)

        def layer(visual: bool) -> Layer:
            members = [each for each in self._members if bool(each.given.visual) == visual]
            return Layer(members, simulator, self._gallery, cameras, (config.height, config.width))

        self._physical = layer(visual=False)
        self._visual = layer(visual=True)
        self._row_numbers = np.arange(num_envs)
        self._counters = Table(num_envs)
        self._counters.reserve(
            dict.fromkeys(("next_key", "key", "control_steps"), np.zeros(1, np.uint64))
        )
        generator = config.task_kwargs.get("random")  # which the user may give in place of a seed
        state = seeds.state_of(generator) if isinstance(generator, np.random.RandomState) else None
        for row, seed in enumerate(checks.row_seeds(config.seed, num_envs)):
            self._counters.arrays["next_key"][row] = streams.key_of(state or seed)
        self._num_moves = self._count_moves(simulator.sizes)
        self._is_prepared = False
        self._prepare()
        if config.has_pixels and self._gallery.has_backdrop:
            backdrop.check_shows(config, simulator.scene(0)[0], self._visual.trial_values, cameras)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_is_prepared": False}

    @property
    def moves(self) -> bool:
        """Whether it has work to do in each step."""
        return bool(self._moving)

    @property
    def variations(self) -> tuple[Variation, ...]:
        return self._config.variations

    @property
    def has_scenery(self) -> bool:
        self._prepare()
        return bool(self._gallery.table.arrays)

    def split(self, rows: Rows) -> Iterator[tuple["Varier", Rows]]:
        """As `Succession.split`."""
        yield self, rows

    def text_of(self, row: int) -> str:
        """As `Succession.text_of`."""
        return ""

    def scenery(self) -> Scenery | None:
        """For the renderer, which then follows every reset and step."""
        self._prepare()
        return self._gallery.scenery()

    def seed(self, row: int, seed: int | bytes | None) -> None:
        self._counters.arrays["next_key"][row] = streams.key_of(seed)

    def take_back(self, rows: Rows) -> None:
        """Make the models unvaried again."""
        self._visual.undo(rows)
        self._physical.undo(rows)

    def hand_over(self, rows: Rows, successor: "Varier") -> None:
        """Leave envs that are about to reset to other variations, which go on with their keys."""
        self._prepare()
        next_keys = self._counters.arrays["next_key"]
        successor._counters.arrays["next_key"][rows] = next_keys[rows]
        self._visual.release(rows)
        self._physical.release(rows)

    def keep_as_unvaried(self, field_names: Iterable[str], rows: Rows = ALL_ROWS) -> None:
        """Be told that these fields were just written, so that later draws start from them."""
        names = {name.removeprefix("opt.") for name in field_names}
        for layer in (self._visual, self._physical):
            layer.keep_as_unvaried(names, rows)

    def reset(self, rows: Rows, reset_task: Callable[[Rows], None]) -> None:
        """Start episodes by `reset_task`, under new draws."""
        self._prepare()
        counters = self._counters.arrays
        keys = np.array(counters["next_key"][rows])
        counters["key"][rows] = keys
        counters["next_key"][rows] = draws.branch(keys, 1)
        counters["control_steps"][rows] = 0
        keys = draws.branch(keys, 0)

        self.take_back(rows)
        if self._draws_physics_first:
            self._draw_physics(rows, keys)
            reset_task(rows)
        else:
            reset_task(rows)
            self._draw_physics(rows, keys)
        self._check_none_overwritten(rows)
        self._visual.draw(rows, keys)

    def step(self, rows: Rows) -> None:
        """Follow an agent step."""
        if not self._moving:
            return
        self._prepare()
        counters = self._counters.arrays
        self._visual.begin_moving(rows)
        for steps_left in reversed(range(self._num_moves)):
            counters["control_steps"][rows] += np.uint64(1)
            elapsed = counters["control_steps"][rows]
            # Branches 0 and 1 are the reset's and the next episode's.
            keys = draws.branch(counters["key"][rows], elapsed + np.uint64(1))
            for member in self._moving:
                period = member.given.period
                is_last = steps_left < (period or 1)
                if period == 1 or (period is None and is_last):
                    self._visual.move(member, rows, keys, is_last)
                elif period is not None and (is_due := elapsed % period == 0).any():
                    due_rows = self._row_numbers[rows][is_due]
                    self._visual.move(member, due_rows, keys[is_due], is_last)
        self._visual.write_moved()

    def values(self) -> dict[str, Array]:
        """Each env's varied fields, and what the variations tell of their state."""
        values = self._physical.values(ALL_ROWS) | self._visual.values(ALL_ROWS)
        for member in self._members:
            for name, array in member.state.arrays.items():
                if not name.startswith("_"):
                    values[f"{member.name}.{name}" if name in values else name] = array.copy()
        return values

    def drawn(self, rows: Rows) -> list[tuple[Variation, dict[str, Array]]]:
        """Each variation, with the state that it keeps for `rows`."""
        return [(member.given, member.state.take(rows)) for member in self._members]

    def unvaried_looks(self, row: int) -> dict[str, Array]:
        """The fields that visual variations write, as the task's reset left them in one env."""
        return {name: array[row].copy() for name, array in self._visual.unvaried.arrays.items()}

    def save(self) -> dict[str, Array]:
        self._visual.write_moved()
        arrays = {IDENTITY: np.full(len(self._row_numbers), self._identity, np.uint64)}
        for section, table in self._tables().items():
            arrays |= snapshot.as_section(section, table.arrays)
        return arrays

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        """What it returns must run before the simulator takes up its part."""
        self._prepare()
        if IDENTITY not in arrays or (arrays[IDENTITY] != np.uint64(self._identity)).any():
            taken = "with other variations or footage" if IDENTITY in arrays else "without any"
            raise ValueError(
                f"This env has variations, and the snapshot was taken {taken}. Restore it into an "
                "env that has the same."
            )
        for section, table in self._tables().items():
            table.check(arrays, section)
        self._gallery.check(snapshot.section(arrays, "variations/pictures"))

        def take_up() -> None:
            self._visual.write_moved()
            for section, table in self._tables().items():
                table.load(snapshot.section(arrays, section))

        return take_up

    @functools.cached_property
    def _identity(self) -> int:
        """Found on demand, since it reads all footage."""
        return streams.key_of("\n".join(map(option.identity, self._config.variations)))

    def _tables(self) -> dict[str, Table]:
        tables = {
            "counters": self._counters,
            "pictures": self._gallery.table,
            "physics_before": self._physical.unvaried,
            "physics": self._physical.varied,
            "looks_before": self._visual.unvaried,
            "looks": self._visual.varied,
            **{f"state/{member.name}": member.state for member in self._members},
        }
        return {f"variations/{name}": table for name, table in tables.items()}

    def _prepare(self) -> None:
        if not self._is_prepared:
            self._physical.prepare()
            self._visual.prepare()
            self._is_prepared = True

    def _draw_physics(self, rows: Rows, keys: Array) -> None:
        try:
            self._physical.draw(rows, keys)
        except mujoco.FatalError as error:
            raise RuntimeError(f"MuJoCo refuses what the variations drew: {error}") from error

    def _check_none_overwritten(self, rows: Rows) -> None:
        for name, elements in self._physical.overwritten(rows).items():
            raise ValueError(
                f"The reset of {self._config.name} sets {name} of {', '.join(elements)} itself, or "
                "MuJoCo derives it, so it would not vary. Leave that out: Dynamics also takes a "
                "dict of the other elements by name."
            )

    def _count_moves(self, sizes: Sizes) -> int:
        """The control steps of an agent step, as far as an episode has room for them."""
        frame_skip = self._config.frame_skip
        count = min(frame_skip, self._config.control_steps(sizes.control_timestep) or frame_skip)
        if self._moving and count > _MAX_MOVES:
            raise ValueError(
                f"With moving variations, frame_skip is at most {_MAX_MOVES}, got {frame_skip}."
            )
        return count


def _check_sees_no_own_camera(config: Config, sizes: Sizes) -> None:
    """A task takes its own pictures within its reset and its step, before the looks are varied."""
    images = sizes.images
    if images and config.has_state and any(each.visual for each in config.variations):
        raise ValueError(
            f"{config.name} takes the picture {images[0]!r} itself, which visual variations can't "
            "reach. Give obs_type='pixels', with that camera as camera_id."
        )


def _members(config: Config, num_envs: int) -> list[Member]:
    members = []
    counts = collections.Counter[str]()
    for variation in config.variations:
        kind = option.type_name(type(variation))
        counts[kind] += 1
        name = kind if counts[kind] == 1 else f"{kind} {counts[kind]}"
        members.append(Member(name, variation, num_envs))
    return members


def _camera_numbers(config: Config, sizes: Sizes) -> tuple[int, ...]:
    """A model without cameras has only the free one."""
    return tuple(map(sizes.camera_index, config.cameras)) if sizes.cameras else (-1,)
