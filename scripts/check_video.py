"""Check that a folder holds one video, of a scene that moves. Takes it and the number of frames."""

import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np

(path,) = Path(sys.argv[1]).glob("*.mp4")
_, *data = imageio_ffmpeg.read_frames(str(path))
frames = np.array([np.frombuffer(each, np.uint8) for each in data], int)
if len(frames) != int(sys.argv[2]):
    sys.exit(f"{path} has {len(frames)} frames, not {sys.argv[2]}.")
if frames[0].std() < 10 or np.abs(frames[-1] - frames[0]).mean() < 1:
    sys.exit(f"{path} is blank or still.")
print(f"{path.name}: {len(frames)} frames")
