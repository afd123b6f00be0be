"""`dmc2gym rollout`."""

from pathlib import Path
from typing import Any

import click

from dmc2gym.cli import options as flags
from dmc2gym.cli import output
from dmc2gym.experiment import evaluate


@click.command("rollout")
@click.argument("task", type=flags.task)
@flags.policy
@click.option("--episodes", default=1, help="How many to play.")
@flags.seed
@click.option(
    "--video", type=flags.folder, metavar="DIR", help="Write each episode to an mp4 here."
)
@flags.env
@flags.as_json
def command(
    task: str,
    policy: Any,
    episodes: int,
    seed: int,
    video: Path | None,
    options: dict[str, Any],
    as_json: bool,
) -> None:
    """Play episodes of TASK, such as walker-walk, and record them."""
    result = evaluate(policy, task, None, episodes, seed, video_folder=video, **options)
    videos = [None if video is None else str(result.videos[n]) for n in range(episodes)]
    columns = (result.seeds.tolist(), result.lengths.tolist(), result.returns.tolist(), videos)
    played = [
        dict(zip(("episode_seed", "steps", "return", "video"), row, strict=True))
        for row in zip(*columns, strict=True)
    ]
    if as_json:
        output.show_json(played)
        return
    for number, each in enumerate(played):
        recorded = f", video {each['video']}" if each["video"] else ""
        output.show(f"Episode {number}: return {each['return']:.1f}{recorded}")
