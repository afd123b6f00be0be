"""Following an engine's episodes into video files."""

import contextlib
import re
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine.engine import Engine
from dmc2gym.rendering.view import View
from dmc2gym.video.video_file import VideoFile


class Recorder:
    """Records the rows that `labels` names, and appends each finished file to `paths`."""

    def __init__(
        self,
        engine: Engine,
        labels: dict[int, str],
        folder: Path,
        view: View,
        episode_trigger: Callable[[int], bool] | None,
        paths: list[Path],
    ) -> None:
        self._engine = engine
        self._labels = labels
        self._folder = folder
        self._view = view
        self._episode_trigger = episode_trigger
        self._paths = paths
        self._episode_numbers = dict.fromkeys(labels, -1)
        # An episode gets its file at its first step, so a reset alone leaves none.
        self._first_frames: dict[int, Array] = {}
        self._files: dict[int, VideoFile] = {}

    def __getstate__(self) -> dict[str, Any]:
        """The videos under way stay with the original. A copy records from its next reset."""
        return vars(self) | {"_first_frames": {}, "_files": {}}

    def on_reset(self, rows: list[int]) -> None:
        chosen = []
        for row in filter(self._labels.__contains__, rows):
            self.finish(row)
            self._episode_numbers[row] += 1
            if self._episode_trigger is None or self._episode_trigger(self._episode_numbers[row]):
                chosen.append(row)
        self._first_frames.update(self._frames(chosen))

    def on_step(self, rows: list[int]) -> None:
        recording = [row for row in rows if row in self._files or row in self._first_frames]
        for row, frame in self._frames(recording).items():
            try:
                if row in self._first_frames:
                    self._begin_file(row)
                self._files[row].write(frame)
            except BaseException:  # a dead encoder, or Ctrl-C in the middle of a frame
                self.finish(row)
                raise
            if not self._engine.clock.is_running(row):
                self.finish(row)

    def finish(self, row: int) -> None:
        self._first_frames.pop(row, None)
        if row in self._files:
            video = self._files[row]
            try:
                video.finish()
            except OSError:  # after Ctrl-C it stays, so that a later call can complete it
                del self._files[row]
                raise
            if video.path not in self._paths[-1:]:
                self._paths.append(video.path)
            del self._files[row]

    def close(self) -> None:
        with contextlib.ExitStack() as all_even_if_one_fails:
            for row in reversed(self._labels):
                all_even_if_one_fails.callback(self.finish, row)

    def _frames(self, rows: list[int]) -> dict[int, Array]:
        if not rows:
            return {}
        frames = self._engine.cameras.render(np.array(rows), self._view)
        return dict(zip(rows, frames, strict=True))

    def _begin_file(self, row: int) -> None:
        own_engine = self._engine.part_of(row)
        task = re.sub(r"[^\w-]", "_", own_engine.config.name)
        episode = f"{self._labels[row]}episode{self._episode_numbers[row]:04d}"
        # The random part keeps envs and processes that share the folder apart.
        name = f"{task}-{time.strftime('%Y%m%d-%H%M%S')}-{episode}-{secrets.token_hex(4)}.mp4"
        first_frame = self._first_frames.pop(row)
        height, width, _ = first_frame.shape
        rate = own_engine.frames_per_second
        self._files[row] = VideoFile(self._folder / name, height, width, rate)
        self._files[row].write(first_frame)
