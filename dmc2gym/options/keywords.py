"""The types of the options, as the makers' signatures show them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import DTypeLike

from dmc2gym.options.presets import Preset
from dmc2gym.variations import benchmarks, forks, option

CameraIds: TypeAlias = int | str | Sequence[int | str]  # numbers or names
RendererName: TypeAlias = Literal["auto", "builtin", "cuda", "gl"]
ArrayMode: TypeAlias = Literal["rgb_array", "depth_array", "segmentation_array"]
RenderMode: TypeAlias = Literal[ArrayMode, "human"]
OnDivergence: TypeAlias = Literal["raise", "truncate"]


class KeywordOptions(forks.ForkOptions, total=False):
    """The options that every maker takes by keyword alone."""

    preset: Preset | None
    obs_type: str
    dtype: DTypeLike
    frame_stack: int
    normalize_actions: bool
    renderer: RendererName
    render_mode: RenderMode | None
    on_divergence: OnDivergence
    variations: option.Variations
    backgrounds: benchmarks.Source | None


# A `**options` type may not repeat a function's named parameters. So each maker below has the
# options that its signature leaves out.


class MakeOptions(KeywordOptions, total=False):
    """The options that `make` doesn't name."""

    task_kwargs: Mapping[str, Any] | None


class _EpisodeLimits(TypedDict, total=False):
    episode_length: int | None
    time_limit: float | None


class WrapperOptions(KeywordOptions, _EpisodeLimits, total=False):
    """The options that `DMCWrapper` doesn't name."""

    seed: int | None


class UnseededOptions(MakeOptions, _EpisodeLimits, total=False):
    """Every option but `seed`."""

    visualize_reward: bool
    from_pixels: bool | None
    height: int | None
    width: int | None
    camera_id: CameraIds | None
    frame_skip: int | None
    channels_first: bool | None
    environment_kwargs: Mapping[str, Any] | None


class Options(UnseededOptions, total=False):
    """Every option of an env."""

    seed: int | None


class BatchOptions(Options, total=False):
    """Every option of a batch of envs."""

    num_threads: int | None
    num_workers: int | None


class RunOptions(UnseededOptions, total=False):
    """The options of a batch whose episodes are seeded one by one, as in `evaluate`."""

    num_threads: int | None
