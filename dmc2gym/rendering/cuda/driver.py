"""All the code that only a GPU can run. `make test-gpu` tests it."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from cuda.bindings import driver

from dmc2gym.common.arrays import Array
from dmc2gym.rendering.cuda import WAY_OUT, GpuError, compiling, forked

_Status = driver.CUresult
_Attribute = driver.CUdevice_attribute


class Card:
    """A GPU, with the kernels and a stream on which its work runs in order.

    It uses the GPU's primary context, as PyTorch does, so each can use the other's memory.

    Attributes:
        name: Such as "NVIDIA H100".
        stream: As an address.
    """

    def __init__(self, index: int) -> None:
        _start_driver()
        device = _checked(driver.cuDeviceGet(index))
        self.name: str = _checked(driver.cuDeviceGetName(256, device)).split(b"\0")[0].decode()
        major = _Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
        minor = _Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
        architecture = 10 * _checked(driver.cuDeviceGetAttribute(major, device))
        architecture += _checked(driver.cuDeviceGetAttribute(minor, device))
        code = np.frombuffer(compiling.machine_code(architecture), np.uint8)

        self._context = _checked(driver.cuDevicePrimaryCtxRetain(device))
        with self._current():
            self._module = _checked(driver.cuModuleLoadData(code.ctypes.data))
            flags = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
            self.stream = int(_checked(driver.cuStreamCreate(flags)))

    def allocate(self, size: int) -> int:
        """The address of that many new bytes."""
        with self._current():
            return int(_checked(driver.cuMemAlloc(size)))

    def free(self, address: int) -> None:
        with self._current():
            _checked(driver.cuStreamSynchronize(self.stream))
            _checked(driver.cuMemFree(address))

    def upload(self, values: Array, address: int) -> None:
        """Copy a contiguous array, once the earlier work is done."""
        with self._current():
            source = values.ctypes.data
            _checked(driver.cuMemcpyHtoDAsync(address, source, values.nbytes, self.stream))
            _checked(driver.cuStreamSynchronize(self.stream))

    def download(self, address: int, values: Array) -> None:
        """Fill a contiguous array, once the earlier work is done."""
        with self._current():
            target = values.ctypes.data
            _checked(driver.cuMemcpyDtoHAsync(target, address, values.nbytes, self.stream))
            _checked(driver.cuStreamSynchronize(self.stream))

    def launch(
        self, kernel: str, grid: Sequence[int], block: Sequence[int], arguments: Sequence[int]
    ) -> None:
        """Queue a kernel, and return without waiting for it."""
        values = np.array(arguments, np.uint64)
        pointers = values.ctypes.data + values.itemsize * np.arange(len(values), dtype=np.uint64)
        with self._current():
            function = _checked(driver.cuModuleGetFunction(self._module, kernel.encode()))
            shape = (*grid, *block)
            _checked(
                driver.cuLaunchKernel(function, *shape, 0, self.stream, pointers.ctypes.data, 0)
            )

    def order(self, first: int, then: int) -> None:
        """Make the later work of the stream `then` wait for that which `first` has now."""
        with self._current():
            event = _checked(driver.cuEventCreate(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))
            _checked(driver.cuEventRecord(event, first))
            _checked(driver.cuStreamWaitEvent(then, event, 0))
            _checked(driver.cuEventDestroy(event))

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        """Each thread has a current context, and a framework may have chosen another."""
        _checked(driver.cuCtxPushCurrent(self._context))
        try:
            yield
        finally:
            driver.cuCtxPopCurrent()


def _start_driver() -> None:
    needed = compiling.version()[0]
    try:
        # In thousands of a major version, and 0 from the toolkit's stub of a driver.
        offered = driver.cuDriverGetVersion()[1] or 0
    except RuntimeError as error:  # the library can't be loaded
        raise GpuError(
            "this machine has no NVIDIA driver",
            f"install one for CUDA {needed}, run Docker with --gpus all, or {WAY_OUT}",
        ) from error
    if offered < 1000 * needed:
        raise GpuError(
            f"the NVIDIA driver is for CUDA {offered // 1000}, and NVRTC needs {needed}",
            f"update the driver, or {WAY_OUT}",
        )
    _checked(driver.cuInit(0))


def _checked(results: tuple[Any, ...]) -> Any:
    """NVIDIA's bindings return a status, and then the result if there is one."""
    status = results[0]
    if status == _Status.CUDA_SUCCESS:
        return results[-1]
    if status == _Status.CUDA_ERROR_OUT_OF_MEMORY:
        raise GpuError(
            "the GPU has too little free memory",
            "use fewer envs or smaller frames, or have the framework reserve less (for JAX, set "
            "XLA_PYTHON_CLIENT_PREALLOCATE=false)",
        )
    if status in (_Status.CUDA_ERROR_NO_DEVICE, _Status.CUDA_ERROR_INVALID_DEVICE):
        raise GpuError("there is no such GPU", f"check CUDA_VISIBLE_DEVICES, or {WAY_OUT}")
    if status == _Status.CUDA_ERROR_NOT_INITIALIZED:  # some other library started it
        raise forked()
    raise GpuError(f"the driver reports {status.name}", f"see what nvidia-smi says, or {WAY_OUT}")
