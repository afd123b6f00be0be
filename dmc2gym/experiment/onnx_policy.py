"""An ONNX file as a policy."""

import hashlib
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmc2gym.common import arrays, extras
from dmc2gym.common.arrays import Array, Observation

_NUMPY_TYPES = {
    "tensor(float)": "float32",
    "tensor(double)": "float64",
    "tensor(float16)": "float16",
    **{f"tensor(int{bits})": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"tensor(uint{bits})": f"uint{bits}" for bits in (8, 16, 32, 64)},
    "tensor(bool)": "bool",
}
# A tensor names its external file in a protobuf entry: the key "location", and then a string with
# its length in one or two bytes. ONNX Runtime has no call that lists them.
_EXTERNAL_FILE = re.compile(rb"\x0a\x08location\x12([\x00-\x7f]|[\x80-\xff][\x00-\x7f])")
_PROBABILITY_OUTPUT = "action_probability"


class _Input(NamedTuple):
    """An input of the model, as ONNX Runtime describes it."""

    name: str
    shape: list[int | str | None]  # a free axis has a name or None
    onnx_type: str

    def takes_one_row_of(self, batch: Array) -> bool:
        if batch.ndim != len(self.shape):
            return False
        sizes = zip(self.shape, (1, *batch.shape[1:]), strict=True)
        return all(wanted == size for wanted, size in sizes if isinstance(wanted, int))


class OnnxPolicy:
    """Runs a model whose first output is the actions.

    It pickles as the bytes of its files, so Ray's workers need no copy of them.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FileNotFoundError(
                f"There is no file {path}. A policy is an ONNX file, 'random', or a function."
            )
        self._path = path
        self._files = _read_with_weights(path)
        self._load_model()

    def __getstate__(self) -> tuple[Path, dict[str, bytes]]:
        return self._path, self._files

    def __setstate__(self, state: tuple[Path, dict[str, bytes]]) -> None:
        self._path, self._files = state
        self._load_model()

    def __str__(self) -> str:
        """The policy's name in a dataset. It follows the model's contents, wherever they lie."""
        digest = hashlib.sha256(b"".join(self._files.values())).hexdigest()
        return f"onnx:{digest[:16]}"

    def __call__(self, obs: Observation) -> tuple[Array, Array | None]:
        """A batch of actions, and their probabilities if the model gives them."""
        batches = {each.name: self._batch_for(each, obs) for each in self._inputs}
        # One row at a time, since a matrix product rounds differently at each batch size.
        outputs_by_row = []
        for row in range(arrays.length(obs)):
            inputs = {name: batch[[row]] for name, batch in batches.items()}
            outputs_by_row.append(self._run(inputs))

        actions = np.concatenate([outputs[0] for outputs in outputs_by_row])
        if len(self._output_names) == 1:
            return actions, None
        probabilities = np.concatenate([outputs[1] for outputs in outputs_by_row])
        return actions, probabilities.ravel()

    def _run(self, inputs: dict[str, Array]) -> list[Array]:
        try:
            return self._session.run(self._output_names, inputs)
        except Exception as error:  # onnxruntime's errors share no base class
            raise ValueError(f"{self._path} fails on the env's observations: {error}") from error

    def _batch_for(self, model_input: _Input, obs: Observation) -> Array:
        """The part of the observations that goes to this input, in the input's type."""
        batch = obs.get(model_input.name) if isinstance(obs, dict) else obs
        if batch is None or not model_input.takes_one_row_of(batch):
            shapes = {key or "one": leaf.shape[1:] for key, leaf in arrays.leaves(obs).items()}
            raise ValueError(
                f"{self._path} takes {model_input.name!r} of shape {model_input.shape}, but the "
                f"env's observations are {shapes}. Use the task and options that it was trained "
                "on, and export it with a first axis that is 1 or free."
            )
        dtype = _NUMPY_TYPES.get(model_input.onnx_type)
        if dtype is None or not (np.dtype(dtype).kind == "f" or np.can_cast(batch.dtype, dtype)):
            raise ValueError(
                f"{self._path} takes {model_input.name!r} as {model_input.onnx_type}, which the "
                f"env's {batch.dtype} observations can't be cast to without loss. Export it with "
                "an input of floats."
            )
        return batch.astype(dtype, copy=False)

    def _load_model(self) -> None:
        with extras.needs("onnx", "An ONNX policy"):
            import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # more would spin against the physics' threads
        # The model finds its weights by their file's name, so all have to be in a folder.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, contents in self._files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(contents)
            try:
                self._session = onnxruntime.InferenceSession(
                    Path(folder, self._path.name), settings, providers=["CPUExecutionProvider"]
                )
            except Exception as error:  # onnxruntime's errors share no base class
                reason = str(error).replace(folder, str(self._path.parent))
                raise ValueError(f"{self._path} is not a usable ONNX model: {reason}") from error

        self._inputs = [
            _Input(each.name, each.shape, each.type) for each in self._session.get_inputs()
        ]
        action_output, *other_outputs = (each.name for each in self._session.get_outputs())
        self._output_names = [action_output]
        if _PROBABILITY_OUTPUT in other_outputs:
            self._output_names.append(_PROBABILITY_OUTPUT)


def _read_with_weights(path: Path) -> dict[str, bytes]:
    """The model's file and those of its external weights, by their paths from its folder."""
    model = path.read_bytes()
    # PyTorch's usual file comes first, used or not, since stored datasets have a digest of it.
    names = dict.fromkeys([f"{path.name}.data", *_external_files(model)])
    contents = {path.name: model}
    for name in names:
        is_inside_folder = not Path(name).is_absolute() and ".." not in Path(name).parts
        if is_inside_folder and (path.parent / name).is_file():  # ONNX Runtime reports the others
            contents[name] = (path.parent / name).read_bytes()
    return contents


def _external_files(model: bytes) -> list[str]:
    names = []
    for entry in _EXTERNAL_FILE.finditer(model):
        length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(entry[1]))
        names.append(model[entry.end() : entry.end() + length].decode(errors="replace"))
    return names
