"""An ONNX file as a policy."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from dmc2gym.common import arrays, extras
from dmc2gym.common.arrays import Array, Observation

_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
_PROBABILITY = "action_probability"


class OnnxPolicy:
    """Its first output is the actions. It holds the file's bytes, so workers need no copy of it."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FileNotFoundError(
                f"There is no file {path}. A policy is an ONNX file, 'random', or a function."
            )
        weights = path.with_name(f"{path.name}.data")  # where PyTorch's exporter may put them
        self._path = path
        self._files = {each.name: each.read_bytes() for each in (path, weights) if each.exists()}
        self._open()

    def __getstate__(self) -> tuple[Path, dict[str, bytes]]:
        return self._path, self._files

    def __setstate__(self, state: tuple[Path, dict[str, bytes]]) -> None:
        self._path, self._files = state
        self._open()

    def __str__(self) -> str:
        return f"onnx:{hashlib.sha256(b''.join(self._files.values())).hexdigest()[:16]}"

    def __call__(self, obs: Observation) -> tuple[Array, Array | None]:
        feeds = self._feeds(obs)
        # One row at a time, since a matrix product rounds differently at each batch size.
        rows = [
            self._session.run(self._outputs, {name: each[[row]] for name, each in feeds.items()})
            for row in range(arrays.length(obs))
        ]
        actions, *probability = map(np.concatenate, zip(*rows, strict=True))
        return actions, probability[0].ravel() if probability else None

    def _feeds(self, obs: Observation) -> dict[str, Array]:
        feeds = {}
        for name, shape, kind in self._inputs:
            values: Any = obs.get(name) if isinstance(obs, dict) else obs
            sizes = np.shape(values)
            if len(sizes) != len(shape) or any(
                isinstance(wanted, int) and wanted != size
                for wanted, size in zip(shape, (1, *sizes[1:]), strict=True)
            ):
                given = {key or "one": leaf.shape[1:] for key, leaf in arrays.leaves(obs).items()}
                raise ValueError(
                    f"{self._path} takes {name!r} of shape {shape}, but the env's observations are "
                    f"{given}. Use the task and options that it was trained on, and export it "
                    "with a first axis that is 1 or free."
                )
            feeds[name] = values.astype(_TYPES.get(kind, values.dtype), copy=False)
        return feeds

    def _open(self) -> None:
        with extras.needs("onnx", "An ONNX policy"):
            import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # more would spin against the physics' threads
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
        self._inputs = [(each.name, each.shape, each.type) for each in self._session.get_inputs()]
        first, *others = (each.name for each in self._session.get_outputs())
        self._outputs = [first, *(name for name in others if name == _PROBABILITY)]
