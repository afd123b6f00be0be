"""`dmc2gym rollout`."""

from pathlib import Path

import click

from dmc2gym.cli import env_flags, flags, output
from dmc2gym.experiment import evaluate
from dmc2gym.experiment.policies import Policy
from dmc2gym.options.keywords import RunOptions


@click.command("rollout")
@click.argument("task", type=flags.task)
@flags.policy
@click.option("--episodes", default=1, help="How many to play.")
@flags.seed
@click.option(
    "--video", type=flags.path_type, metavar="DIR", help="Write each episode to an mp4 here."
)
@env_flags.add
@flags.as_json
def command(
    task: str,
    policy: Policy,
    episodes: int,
    seed: int,
    video: Path | None,
    options: RunOptions,
    as_json: bool,
) -> None:
    """Play episodes of TASK, such as walker-walk, and record them."""
    env_flags.refuse_unused(task, options, used=() if video is None else ("camera_id", "renderer"))
    result = evaluate(policy, task, episodes=episodes, seed=seed, video_folder=video, **options)
    played = [
        {
            "episode_seed": int(result.seeds[number]),
            "steps": int(result.lengths[number]),
            "return": float(result.returns[number]),
            "video": None if video is None else str(result.videos[number]),
        }
        for number in range(episodes)
    ]
    if as_json:
        output.show_json(played)
        return
    for number, episode in enumerate(played):
        recorded = f", video {episode['video']}" if episode["video"] else ""
        output.show(f"Episode {number}: return {episode['return']:.1f}{recorded}")
