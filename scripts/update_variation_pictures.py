"""Draw the pictures of docs/variations.md: a row of episodes for each variation."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import dmc2gym
from dmc2gym.variations import Background, Camera, Colors, Dynamics, Lights
from dmc2gym.variations.footage import generated

FOLDER = Path(__file__).parents[1] / "docs/images/variations"
FRAMES = {"from_pixels": True, "channels_first": False, "height": 128, "width": 128}
EPISODES = 6
ROWS = {
    "colors": ("walker-walk", Colors(0.3)),
    "lights": ("walker-walk", Lights(0.7)),
    "camera": ("walker-walk", Camera(0.3)),
    "sky": ("cheetah-run", Background("shapes")),
    "screen": ("cheetah-run", Background("shapes", place="screen", floor=False)),
    "noise": ("finger-spin", Background("noise", place="screen", floor=0.5)),
    "dynamics": ("finger-spin", Dynamics(geom_size={"proximal": (0.4, 2), "distal": (0.4, 2)})),
    "color_hard": ("walker-walk", "color_hard"),
    "video_easy": ("walker-walk", "video_easy"),
    "video_hard": ("walker-walk", "video_hard"),
    "distracting_hard": ("cartpole-swingup", "distracting_hard"),
}


def write_stand_in_footage(folder: str) -> None:
    """The benchmarks' own footage isn't ours to show."""
    for number, video in enumerate(generated.videos("shapes", 12)):
        Path(folder, str(number)).mkdir()
        Image.fromarray(next(video.frames(256, 256))).save(Path(folder, str(number), "0.png"))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as footage:
        write_stand_in_footage(footage)
        for name, (task, variations) in ROWS.items():
            options = {"variations": variations, "backgrounds": footage, **FRAMES}
            envs = dmc2gym.make_vec(task, num_envs=EPISODES, **options)
            frames, _ = envs.reset(seed=0)
            envs.close()
            Image.fromarray(np.hstack(frames)).save(FOLDER / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    main()
