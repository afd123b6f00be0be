"""Reading a folder of other people's episodes, each an .npz file.

ExORL, URLB and DrQ-v2 name theirs `<prefix>_<number>_<steps>.npz`. DreamerV2 and V-D4RL name theirs
`<time>-<id>-<length>.npz`, where the length is now that of the steps and now that of the rows.

The files say nothing of their env. The user gives the task, and its options follow from the arrays.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine.actions import ActionMap
from dmc2gym.experiment.datasets import manifest
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.entries import Entry
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.npz_file import EpisodeFile
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.options.config import Config

if TYPE_CHECKING:
    from dmc2gym.sim.motion.bodies import Body

MAX_FRAME_SKIP = 64

_EXORL_NAME = re.compile(r".*_(?P<number>\d+)_(?P<steps>[1-9]\d*)\.npz")
_DREAMER_NAME = re.compile(r".+-\w+-\d+\.npz")
_SUBFOLDERS = ("buffer", "64px")  # ExORL's and V-D4RL's
_MAX_PUBLISHED_FRAME_SKIP = 8
_COLOURS = 3
_MAZE = "exorl/point_mass_maze"


class NpzContents(Contents):
    """The files have no checksums, so each episode is checked against `task` as it is read.

    Attributes:
        has_states: Whether the files have the physics' states, which only ExORL's do.
    """

    def __init__(self, folder: Path, task: tuple[str, str]) -> None:
        paths = episode_paths(folder)
        is_dreamers = all(_DREAMER_NAME.fullmatch(path.name) for path in paths)
        if is_dreamers:
            found = [Entry(n, EpisodeFile(path).steps, None, path) for n, path in enumerate(paths)]
        else:
            found = [_entry_by_name(path) for path in paths]
        longest = max(entry.length for entry in found)
        first_file = EpisodeFile(found[0].path)
        self.has_states = "physics" in first_file.headers

        options = _observation_options(first_file)
        layout = Layout.of_config(Config.for_batch(*task, options | {"episode_length": longest}))
        reader = _Reader(found, first_file, layout)
        first_episode = reader.read(found[0])
        frame_skip = None
        if self.has_states:
            frame_skip = _measure_frame_skip(first_episode, _body_of(layout.config), MAX_FRAME_SKIP)
        frame_skip = frame_skip or _frame_skip_by_length(task, longest)
        if frame_skip > 1:
            options |= {"frame_skip": frame_skip, "episode_length": longest * frame_skip}
            layout = Layout.of_config(Config.for_batch(*task, options))

        storage, policy_name = ("dreamer", "Dreamer") if is_dreamers else ("exorl", "ExORL")
        described = manifest.describe(storage, layout, seed=0, policy_name=policy_name, run=None)
        described["id"] = None
        described["versions"] = {}
        super().__init__(folder, described, reader)

    def read_unchecked(self, number: int) -> Episode:
        """The reader names each fault itself, and not all are damage."""
        return self._reader.read(self.entries[number])

    def check_frame_skips(self, episodes: Sequence[Episode], body: "Body") -> None:
        """Refuse an episode that held its actions for another time than the first did."""
        frame_skip = self.manifest["options"]["frame_skip"]
        for episode in episodes:
            if _measure_frame_skip(episode, body, frame_skip + 1) == frame_skip:
                continue  # which is the usual case, and quick to learn
            if _measure_frame_skip(episode, body, MAX_FRAME_SKIP) not in (frame_skip, None):
                raise ValueError(
                    f"{self.entries[episode.number].path} has another action repeat than the first "
                    f"episode, whose is {frame_skip}. Give each buffer its own folder."
                )


class _Reader:
    """A `Reader`. The files name no seeds, so each episode gets one from its number."""

    def __init__(self, found: list[Entry], first_file: EpisodeFile, layout: Layout) -> None:
        self._found = found
        self._config = layout.config
        self._seeds = EpisodeSeeds(0)
        self._info_keys = first_file.info_keys
        self._observation_key = first_file.observation_key
        self._observation_type = layout.observation_space.dtype
        self._row_shapes = {
            self._observation_key: layout.observation_space.shape,
            "action": layout.action_space.shape,
            **({"physics": (layout.state_size,)} if "physics" in first_file.headers else {}),
        }

    def find(self) -> list[Entry]:
        return self._found

    def read(self, entry: Entry) -> Episode:
        file = EpisodeFile(entry.path)
        self._check_headers(file, entry)
        stored = file.read()
        observations = stored[self._observation_key].astype(self._observation_type, copy=False)
        states = stored["physics"].astype(np.float64) if "physics" in self._row_shapes else None
        episode = Episode(
            number=entry.number,
            seed=self._seeds[entry.number],
            observations=observations,
            actions=stored["action"][1:].astype(np.float32, copy=False),
            rewards=self._rewards(stored, entry.path)[1:],
            terminated=_is_terminated(stored, entry.path),
            diverged=False,
            action_probabilities=None,
            states=states,
            infos={key: stored[key] for key in self._info_keys},
        )
        numbers = {"observation": observations, "action": episode.actions, "physics": states}
        for key, values in (numbers | {"reward": episode.rewards}).items():
            if values is not None and not np.isfinite(values).all():
                raise ValueError(f"{entry.path} has NaN or infinity in its {key}. Move it out.")
        return episode

    def _check_headers(self, file: EpisodeFile, entry: Entry) -> None:
        if missing := sorted({*self._row_shapes, *self._info_keys} - file.headers.keys()):
            raise ValueError(
                f"{entry.path} has no {', '.join(missing)}, which the first episode has. Give each "
                "buffer its own folder."
            )
        for key, shape in self._row_shapes.items():
            if file.row_shape(key) != shape:
                raise ValueError(
                    f"{entry.path} is not of {self._config.name}: its {key} has shape "
                    f"{file.row_shape(key)}, not {shape}. Give the task that the files were "
                    "collected on."
                )
        if self._config.has_pixels and file.headers[self._observation_key].dtype != np.uint8:
            raise ValueError(f"The frames in {entry.path} are not bytes. Store them as uint8.")
        if file.steps != entry.length:
            raise ValueError(
                f"{entry.path} has {file.steps} steps, and its name says {entry.length}. Rename it."
            )

    def _rewards(self, stored: dict[str, Array], path: Path) -> Array:
        columns = stored["reward"].reshape(len(stored["reward"]), -1).astype(np.float64)
        if columns.shape[1] == 1:
            return columns[:, 0]
        if self._config.domain_name != _MAZE or "physics" not in stored:
            raise ValueError(
                f"{path} has {columns.shape[1]} rewards for each step, and doesn't say which is "
                f"that of {self._config.name}. Store that column alone."
            )
        # The maze's files have a column for each room's goal, which pays only within that room.
        x, y = stored["physics"][:, :2].T
        goal = self._config.task_name
        is_in_room = ((x < 0) == ("left" in goal)) & ((y > 0) == ("top" in goal))
        return np.where(is_in_room, columns.max(axis=1), 0.0)


def episode_paths(folder: Path) -> list[Path]:
    """Those in `folder`, or in the folder within it where their authors keep them."""
    places = [folder, *(folder / name for name in _SUBFOLDERS)]
    paths = [path for place in places for path in place.glob("*.npz")]
    return sorted(path for path in paths if not path.name.startswith("."))


def _entry_by_name(path: Path) -> Entry:
    name = _EXORL_NAME.fullmatch(path.name)
    if name is None:
        raise ValueError(
            f"{path} is not named as an episode. Either all files are named as ExORL's, such as "
            "episode_000007_1000.npz, or all as V-D4RL's, such as 20220101T120000-3f2a-501.npz. "
            "Move the others out."
        )
    return Entry(int(name["number"]), int(name["steps"]), checksum=None, path=path)


def _observation_options(file: EpisodeFile) -> dict[str, object]:
    shape = file.row_shape(file.observation_key)
    if len(shape) != 3:
        return {}
    channels_first = file.observation_key == "observation"  # as DrQ-v2 has it, and not Dreamer
    channels, height, width = shape if channels_first else (shape[2], *shape[:2])
    return {
        "preset": "drqv2",  # for its camera, which is Dreamer's too
        "frame_skip": 1,
        "frame_stack": max(1, channels // _COLOURS),
        "channels_first": channels_first,
        "height": height,
        "width": width,
    }


def _is_terminated(stored: dict[str, Array], path: Path) -> bool:
    num_rows = len(stored["action"])

    def flags(key: str) -> Array:
        return stored.get(key, np.zeros(num_rows)).reshape(num_rows, -1)[:, 0] != 0

    if "is_terminal" in stored or "discount" not in stored:
        is_terminal = flags("is_terminal")
    else:
        is_terminal = ~flags("discount")
    if (is_terminal | flags("is_last"))[1:-1].any() or flags("is_first")[1:].any():
        raise ValueError(f"{path} holds more than one episode. Store each in its own file.")
    return bool(is_terminal[-1])


def _body_of(config: Config) -> "Body":
    from dmc2gym.sim.motion.bodies import Body  # on use, since it loads MuJoCo

    return Body(config)


def _measure_frame_skip(episode: Episode, body: "Body", most: int) -> int | None:
    assert episode.states is not None
    controls = ActionMap(body.config, body.sizes).to_controls(episode.actions, (len(episode),))
    return body.frame_skip_of(episode.states, controls, most)


def _frame_skip_by_length(task: tuple[str, str], steps: int) -> int:
    """Their authors play episodes of the task's own length, so 500 steps of 1000 are of 2 each."""
    own_length = Config.for_batch(*task, {}).episode_length or steps
    frame_skip, remainder = divmod(own_length, steps)
    return frame_skip if not remainder and frame_skip <= _MAX_PUBLISHED_FRAME_SKIP else 1
