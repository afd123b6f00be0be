"""`dmc2gym.make`. The env classes are imported on use, since they load MuJoCo."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from typing_extensions import Unpack

from dmc2gym.common import checks
from dmc2gym.options.config import DEFAULT_LENGTH, Config
from dmc2gym.options.keywords import CameraIds, MakeOptions, Options

if TYPE_CHECKING:
    from dmc2gym.envs.classic_env import ClassicEnv
    from dmc2gym.envs.gymnasium_env import GymnasiumEnv


@overload
def make(
    domain_name: str,
    task_name: str | None = ...,
    seed: int | None = ...,
    visualize_reward: bool = ...,
    from_pixels: bool | None = ...,
    height: int | None = ...,
    width: int | None = ...,
    camera_id: CameraIds | None = ...,
    frame_skip: int | None = ...,
    episode_length: int | None = ...,
    environment_kwargs: Mapping[str, Any] | None = ...,
    time_limit: float | None = ...,
    channels_first: bool | None = ...,
    *,
    api: Literal["classic"] = ...,
    **options: Unpack[MakeOptions],
) -> "ClassicEnv": ...


@overload
def make(
    domain_name: str,
    task_name: str | None = ...,
    seed: int | None = ...,
    visualize_reward: bool = ...,
    from_pixels: bool | None = ...,
    height: int | None = ...,
    width: int | None = ...,
    camera_id: CameraIds | None = ...,
    frame_skip: int | None = ...,
    episode_length: int | None = ...,
    environment_kwargs: Mapping[str, Any] | None = ...,
    time_limit: float | None = ...,
    channels_first: bool | None = ...,
    *,
    api: Literal["gymnasium"],
    **options: Unpack[MakeOptions],
) -> "GymnasiumEnv": ...


def make(
    domain_name: str,
    task_name: str | None = None,
    seed: int | None = 1,
    visualize_reward: bool = False,
    from_pixels: bool | None = None,
    height: int | None = None,
    width: int | None = None,
    camera_id: CameraIds | None = None,
    frame_skip: int | None = None,
    episode_length: int | None = DEFAULT_LENGTH,
    environment_kwargs: Mapping[str, Any] | None = None,
    time_limit: float | None = None,
    channels_first: bool | None = None,
    *,
    api: Literal["classic", "gymnasium"] = "classic",
    **options: Unpack[MakeOptions],
) -> "ClassicEnv | GymnasiumEnv":
    """Make one env of a task.

    An option that is left at None takes its value from `preset`, or else its default.

    Args:
        domain_name: The body, such as "walker", or the whole name, such as "walker-walk". A
            collection comes first, as in "tdmpc2/walker-flip". So does a module to import for its
            tasks, as in "my.module:walker-jump".
        task_name: What the body has to do, such as "walk".
        seed: Seeds the first episode if `reset` gets no seed. None draws entropy.
        visualize_reward: Whether to colour the body by its reward.
        from_pixels: Whether to observe uint8 frames instead of a state vector.
        height: Of a frame, in pixels; 84 by default.
        width: Of a frame, in pixels; 84 by default.
        camera_id: A camera's number or name, or -1 for the free camera; 0 by default. With a list,
            the cameras' frames are joined along the channel axis.
        frame_skip: For how many control steps an action is repeated; 1 by default.
        episode_length: In control steps, before `frame_skip`. None never ends. The default is the
            task's own length; in the classic env that of a suite task is always 1000.
        environment_kwargs: Passed to dm_control's `Environment`.
        time_limit: In simulated seconds. With an `episode_length`, the shorter limit applies.
        channels_first: Whether frames are `(3, height, width)`, the default, or
            `(height, width, 3)`.
        api: "classic" for the old Gym API, or "gymnasium".
        **options: `preset`, `obs_type`, `dtype`, `frame_stack`, `normalize_actions`, `renderer`,
            `render_mode`, `on_divergence`, `task_kwargs`, `variations` and `backgrounds`, as on the
            manual's page of options.

    Returns:
        An env whose `step` gives `(obs, reward, done, info)`, or with `api="gymnasium"` a
            `gymnasium.Env`.

    Example:
        ```python
        import dmc2gym

        env = dmc2gym.make("cheetah", "run", from_pixels=True, frame_skip=4)
        obs = env.reset()
        obs, reward, done, info = env.step(env.action_space.sample())
        assert obs.shape == (3, 84, 84)
        ```
    """
    checks.choice("api", api, ("classic", "gymnasium"))
    all_options: Options = {
        "seed": seed,
        "visualize_reward": visualize_reward,
        "from_pixels": from_pixels,
        "height": height,
        "width": width,
        "camera_id": camera_id,
        "frame_skip": frame_skip,
        "episode_length": episode_length,
        "environment_kwargs": environment_kwargs,
        "time_limit": time_limit,
        "channels_first": channels_first,
        **options,
    }
    if api == "gymnasium":
        from dmc2gym.envs.gymnasium_env import GymnasiumEnv

        return GymnasiumEnv(domain_name, task_name, **all_options)
    from dmc2gym.envs.classic_env import ClassicEnv

    return ClassicEnv(Config.for_classic(domain_name, task_name, **all_options))
