"""An ONNX file as a policy."""

import hashlib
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
}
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

    It pickles as the file's bytes, so Ray's workers need no copy of the file.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FileNotFoundError(
                f"There is no file {path}. A policy is an ONNX file, 'random', or a function."
            )
        weights = path.with_name(f"{path.name}.data")  # where PyTorch's exporter may put them
        self._path = path
        self._files = {file.name: file.read_bytes() for file in (path, weights) if file.exists()}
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
            outputs_by_row.append(self._session.run(self._output_names, inputs))

        actions = np.concatenate([outputs[0] for outputs in outputs_by_row])
        if len(self._output_names) == 1:
            return actions, None
        probabilities = np.concatenate([outputs[1] for outputs in outputs_by_row])
        return actions, probabilities.ravel()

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
        dtype = _NUMPY_TYPES.get(model_input.onnx_type, batch.dtype)
        return batch.astype(dtype, copy=False)

    def _load_model(self) -> None:
        with extras.needs("onnx", "An ONNX policy"):
            import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # more would spin against the physics' threads
        # The model finds its weights by their file's name, so both have to be in a folder.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, contents in self._files.items():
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
