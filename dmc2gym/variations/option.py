"""The `variations` option: from all that a user may give to a tuple of variations, and to JSON."""

import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, cast

from dmc2gym.common import checks
from dmc2gym.common.errors import unknown_name
from dmc2gym.variations import benchmarks, disturbances, forks
from dmc2gym.variations.background import Background, footage_checksum
from dmc2gym.variations.camera import Camera
from dmc2gym.variations.colors import Colors
from dmc2gym.variations.disturbances import Delay, Noise, Pushes
from dmc2gym.variations.dynamics import Dynamics
from dmc2gym.variations.lights import Lights
from dmc2gym.variations.palette import Palette
from dmc2gym.variations.variation import Variation, moves, plain

_One: TypeAlias = Variation | str | Mapping[str, object]
Variations: TypeAlias = _One | Sequence[_One] | None

NAMES = ("variations", "backgrounds", *forks.ForkOptions.__annotations__)

_MAX_VARIATIONS = 256
_BUILT_IN = {
    kind.__name__: kind
    for kind in (Background, Camera, Colors, Delay, Dynamics, Lights, Noise, Palette, Pushes)
}


def merge(options: dict[str, Any], domain_name: str) -> None:
    """Replace the options in `NAMES` by one tuple, "variations"."""
    given = {name: options.pop(name) for name in NAMES if name in options}
    backgrounds = given.get("backgrounds")
    if backgrounds is not None and "variations" not in given:
        raise TypeError(
            "backgrounds is the footage of a benchmark. Name one, such as variations='video_hard', "
            "or give variations=Background(...)."
        )
    options["variations"] = (
        *parse(given.get("variations"), domain_name, backgrounds),
        *forks.variations_of(cast(forks.ForkOptions, given), domain_name),
    )
    checks.integer("the number of variations", len(options["variations"]), 0, _MAX_VARIATIONS)
    disturbances.check_none_is_repeated(options["variations"])


def parse(
    given: object, domain_name: str, backgrounds: benchmarks.Source | None = None
) -> tuple[Variation, ...]:
    """Check the option. This reads no footage and imports nothing."""
    if given is None:
        return ()
    if isinstance(given, list | tuple):
        return tuple(each for item in given for each in parse(item, domain_name, backgrounds))
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        return parse(_load_json(given), domain_name, backgrounds)
    if isinstance(given, str):
        if given not in benchmarks.NAMES:
            raise ValueError(unknown_name("benchmark", given, benchmarks.NAMES))
        return tuple(benchmarks.variations_of(given, domain_name, backgrounds))
    return (_checked(_from_json(given) if isinstance(given, Mapping) else given),)


def to_stored(variations: Sequence[Variation]) -> list[object]:
    """The JSON form, with the checksum of any footage."""
    forms = []
    for variation in variations:
        form = _to_json(variation)
        if isinstance(variation, Background) and "checksum" in variation.parameters():
            form |= {"checksum": footage_checksum(variation)}
        try:
            forms.append(json.loads(json.dumps(form, allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"{variation!r} can't be stored: its arguments must be plain values ({error})."
            ) from error
    return forms


def comparable(forms: object) -> object:
    """A result of `to_stored`, or None, made equal for variations that draw the same."""
    return [_without_place(form) for form in forms] if isinstance(forms, list) else forms


def only_footage_differs(first: object, second: object) -> bool:
    """Of two results of `comparable`."""

    def without_checksums(forms: object) -> object:
        return [form | {"checksum": None} for form in forms] if isinstance(forms, list) else forms

    return first != second and without_checksums(first) == without_checksums(second)


def for_spec(variations: Sequence[Variation]) -> list[object]:
    """Ours in JSON form, so that Gymnasium can store a spec. A user's stay as they are."""
    return [_to_json(each) if type(each) in _BUILT_IN.values() else each for each in variations]


def identity(variation: Variation) -> str:
    """The same for variations that draw the same, wherever their footage lies."""
    try:
        form = _to_json(variation)
    except TypeError:
        return type_name(type(variation))
    if isinstance(variation, Background) and (checksum := footage_checksum(variation)) is not None:
        form = _without_place(form | {"checksum": checksum})
    return json.dumps(form, sort_keys=True, default=lambda value: type(value).__name__)


def type_name(kind: type[Variation]) -> str:
    """It has no module, so that a class in a script is found again when the script is imported."""
    if _BUILT_IN.get(kind.__name__, kind) is kind:
        return kind.__name__
    return f"{kind.__module__}.{kind.__name__}"


def _without_place(form: dict[str, object]) -> dict[str, object]:
    """Footage is known by its checksum, wherever it lies."""
    if form.get("checksum") is None:
        return form
    return form | {"source": None, "memory_limit": None}


def _to_json(variation: Variation) -> dict[str, object]:
    parameters = {name: plain(value) for name, value in variation.parameters().items()}
    if "type" in parameters:
        raise TypeError(f"{variation!r} can't be stored with an argument called type. Rename it.")
    return {"type": type_name(type(variation)), **parameters}


def _from_json(form: Mapping[str, object]) -> Variation:
    parameters = dict(form)
    name = parameters.pop("type", None)
    if not isinstance(name, str):
        raise ValueError(
            f'A variation in JSON names its class, as in {{"type": "Colors", "scale": 0.2}}, got '
            f"{form!r}."
        )
    # Only classes that the program has defined by now. Of two of one name, the later counts.
    kinds = {type_name(kind): kind for kind in _subclasses(Variation)}
    if name not in kinds:
        raise ValueError(
            f"{unknown_name('variation', name, kinds)} If it is your own, define or import its "
            "class first."
        )
    try:
        inspect.signature(kinds[name]).bind(**parameters)
    except TypeError as error:
        raise TypeError(f"The JSON form of {name} doesn't fit its arguments: {error}.") from error
    return kinds[name](**parameters)


def _subclasses(base: type[Variation]) -> Iterator[type[Variation]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _subclasses(kind)


def _load_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"variations={text[:200]!r} is not valid JSON: {error}.") from error


def _checked(given: object) -> Variation:
    if isinstance(given, type) and issubclass(given, Variation):
        raise TypeError(f"variations takes objects, not classes. Give {given.__name__}(...).")
    if not isinstance(given, Variation):
        raise TypeError(
            "variations must be a Variation, a benchmark's name, their JSON form, or a list of "
            f"those, got {given!r}."
        )
    if moves(given) and not given.visual:
        raise TypeError(
            f"{type(given).__name__} has a step method, which only a visual variation may have. "
            "Set visual = True, or change the physics in reset alone."
        )
    if given.period is not None and (not isinstance(given.period, int) or given.period < 1):
        raise ValueError(
            f"The period of {type(given).__name__} must be a number of control steps or None, got "
            f"{given.period!r}."
        )
    return given
