"""Videos and pictures behind the agent."""

import math
import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from dmc2gym.common import checks
from dmc2gym.common.files import PathLike
from dmc2gym.variations import arguments, fields
from dmc2gym.variations.footage import davis, decoding, finding, generated
from dmc2gym.variations.footage.videos import Video
from dmc2gym.variations.variation import Variation
from dmc2gym.variations.varied_envs import VariedEnvs

Place: TypeAlias = Literal["sky", "screen"]
Play: TypeAlias = Literal["bounce", "loop", "joined"]

_LARGEST_SKY = 800  # pixels along a face, as in the suite
_USUAL_FOVY = 45.0  # degrees
_UNSEEN = 1e-6  # an alpha that shows nothing, but that rays still hit


class Background(Variation):
    """Shows footage behind the agent. Each episode draws a video, uniformly.

    The footage is decoded once in a process, at the size that the observations need, and all envs
    share it.

    Args:
        source: A video, a folder of videos, a folder of frames, a folder of such folders (DAVIS),
            a glob, or a list of those. "noise", "shapes" and "color" are generated, without files.
        dynamic: Whether the video plays. If not, an episode shows one of its frames.
        place: "sky" puts it on each face of the skybox, so that it turns with the camera. "screen"
            fixes it to the frame.
        floor: The floor's opacity. 0 or False removes it.
        play: "bounce" starts anywhere, in either direction, and turns at the ends. "loop" starts
            at the first frame. "joined" starts anywhere, and loops over all videos end to end.
        period: The control steps from one frame to the next, or None for one an agent step.
        split: "train" or "val" keeps that part of DAVIS 2017. Other footage has only "train".
        videos: How many to use, from the first in order of name, or their names. All by default.
        max_frames: How many frames to read in all, from the first. All by default.
        gray: Whether to take the colour out.
        size: The side of a decoded frame in pixels, instead of what the observations need.
        memory_limit: The MiB that the decoded frames may take. More is an error.
        checksum: That of the files, which datasets store. Other files are then refused.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Background

        shapes = Background("shapes", dynamic=True, place="screen", floor=False)
        env = dmc2gym.make("cheetah-run", from_pixels=True, variations=shapes)
        obs = env.reset()
        assert env.variation_values()["background_video"] in range(16)
        ```
    """

    visual = True

    def __init__(
        self,
        source: PathLike | Sequence[PathLike],
        *,
        dynamic: bool = False,
        place: Place = "sky",
        floor: float = 1.0,
        play: Play = "bounce",
        period: int | None = 1,
        split: davis.Split | None = None,
        videos: int | Sequence[str] | None = None,
        max_frames: int | None = None,
        gray: bool = False,
        size: int | None = None,
        memory_limit: int = decoding.DEFAULT_LIMIT,
        checksum: int | None = None,
    ) -> None:
        self.source = _checked_source(source)
        self.dynamic = checks.flag("dynamic", dynamic)
        self.place = checks.choice("place", place, get_args(Place))
        self.floor = arguments.fraction("floor", int(floor) if isinstance(floor, bool) else floor)
        self.play = checks.choice("play", play, get_args(Play))
        self.period = arguments.count_or_none("period", period)
        self.split = None if split is None else checks.choice("split", split, get_args(davis.Split))
        self.videos = _checked_videos(videos)
        self.max_frames = arguments.count_or_none("max_frames", max_frames)
        self.gray = checks.flag("gray", gray)
        self.size = None if size is None else checks.side("size", size)
        self.memory_limit = checks.integer("memory_limit", memory_limit, 1)
        self.checksum = None if checksum is None else checks.integer("checksum", checksum, 0)
        if generated.is_kind(self.source) and (split or isinstance(self.videos, list)):
            raise ValueError(f"{source!r} is generated, so it has no splits or named videos.")
        if generated.is_kind(self.source) and videos is not None:
            checks.integer("videos", videos, 1, generated.MAX_VIDEOS)

    def prepare(self, envs: VariedEnvs) -> None:
        """Decode the footage, unless this process has it already.

        Args:
            envs: A trial env.
        """
        request = decoding.Request(*self._size(envs), self.gray, self.max_frames)
        self._footage = decoding.decode(self._find_videos(), request, self.memory_limit)

    def reset(self, envs: VariedEnvs) -> None:
        """Draw a video, and a frame to start at.

        Args:
            envs: Those that start an episode.
        """
        footage = self._footage
        if self.play == "joined":
            video, frame = footage.locate(envs.integers(len(footage.frames)))
        else:
            video = envs.integers(len(footage.lengths))
            frame = envs.integers(footage.lengths[video])
        if self.play == "loop" and self.dynamic:
            frame[:] = 0
        envs.state["background_video"] = video
        envs.state["background_frame"] = frame
        envs.state["_direction"] = 2 * envs.integers(2) - 1
        envs.show(self.place, footage.frames, footage.starts[video] + frame)
        if self.floor < 1:
            _fade_floor(envs, self.floor)

    def step(self, envs: VariedEnvs) -> None:
        """Go to the next frame.

        Args:
            envs: Those that have stepped.
        """
        footage = self._footage
        video = envs.state["background_video"]
        frame = envs.state["background_frame"]
        length = footage.lengths[video]
        if self.source == "noise":  # which would else repeat in a pattern that can be learnt
            frame = envs.integers(length)
        elif self.play == "joined":
            video, frame = footage.locate((footage.starts[video] + frame + 1) % len(footage.frames))
        elif self.play == "loop":
            frame = (frame + 1) % length
        else:
            direction = envs.state["_direction"]
            direction[frame == 0] = 1
            direction[frame == length - 1] = -1
            frame = np.maximum(frame + direction, 0)  # a video may have a single frame
        envs.state["background_video"] = video
        envs.state["background_frame"] = frame
        envs.show(self.place, footage.frames, footage.starts[video] + frame)

    def _find_videos(self) -> Sequence[Video]:
        if generated.is_kind(self.source):
            count = self.videos if isinstance(self.videos, int) else None
            return generated.videos(str(self.source), count)
        videos = finding.find(self.source, self.split, self.videos)
        if self.checksum is not None and self.checksum != finding.checksum(videos):
            raise ValueError(
                f"The footage at {self.source} has changed since these options were stored: files "
                "were added, removed or edited. Put the old files back."
            )
        return videos

    def _size(self, envs: VariedEnvs) -> tuple[int, int]:
        if self.source == "color":
            return 1, 1
        if self.size is not None:
            return self.size, self.size
        if self.place == "screen":
            return envs.frame_size
        # A face of the sky spans 90 degrees, of which a camera usually sees 45.
        side = math.ceil(envs.frame_size[0] / math.tan(math.radians(_USUAL_FOVY / 2)))
        side += -side % 16  # a side that halves exactly makes its mipmaps much sooner
        return min(side, _LARGEST_SKY), min(side, _LARGEST_SKY)


def footage_checksum(background: Background) -> int | None:
    """What to store as its `checksum`."""
    if background.checksum is not None or generated.is_kind(background.source):
        return background.checksum
    return finding.checksum(finding.find(background.source, background.split, background.videos))


def _fade_floor(envs: VariedEnvs, alpha: float) -> None:
    from dmc2gym.host.libraries import mujoco  # on use, since `import dmc2gym` loads no MuJoCo

    model = envs.model
    if mujoco.mjtSensor.mjSENS_RANGEFINDER.value in model.sensor_type:
        alpha = max(alpha, _UNSEEN)  # they would look through a floor whose alpha is 0
    grid = fields.number_of(model, "material", "grid")
    if grid is not None:  # the suite's floor. Its other planes are walls.
        envs["mat_rgba"][:, grid, 3] = alpha
        return
    planes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value)
    materials = model.geom_matid[planes]
    if (materials >= 0).any():
        envs["mat_rgba"][:, materials[materials >= 0], 3] = alpha
    if (materials < 0).any():
        envs["geom_rgba"][:, planes[materials < 0], 3] = alpha


def _checked_source(source: PathLike | Sequence[PathLike]) -> str | list[str]:
    """Paths become absolute, so that other processes and later runs find the same files."""
    if generated.is_kind(source):
        return str(source)
    paths: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not paths or not all(path and isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError(
            f"A background's source must be a path, a glob, a list of those, or one of "
            f"{', '.join(map(repr, generated.KINDS))}, got {source!r}."
        )
    absolute = [finding.absolute(path) for path in paths]
    return absolute if isinstance(source, list | tuple) else absolute[0]


def _checked_videos(videos: object) -> int | list[str] | None:
    if isinstance(videos, list | tuple) and videos and all(isinstance(v, str) for v in videos):
        return list(videos)
    if isinstance(videos, str | list | tuple):
        raise TypeError(f"videos must be a count or a list of names, got {videos!r}.")
    return arguments.count_or_none("videos", videos)
