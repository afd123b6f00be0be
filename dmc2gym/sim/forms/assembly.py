"""From traced terms to the instructions that `native/program.h` describes."""

import ctypes
from typing import TypeAlias

import numpy as np

from dmc2gym.host.libraries import MjData
from dmc2gym.sim.compiled import _stepper
from dmc2gym.sim.forms.terms import DRAWS, Term, UntraceableError
from dmc2gym.tasks.batched import Value

Instruction: TypeAlias = tuple[int, int, int, int]

_SWAPPED = {"greater": "less", "greater_equal": "less_equal"}
_LOADS = {
    "float64": "array",
    "float32": "array_float32",
    "int64": "array_int64",
    "int32": "array_int32",
    "uint8": "array_uint8",
    "bool": "array_uint8",
}


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, which is part of NumPy's stable C interface."""

    _fields_ = (
        ("header", ctypes.c_char * object.__basicsize__),
        ("nin_nout_nargs_identity", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


class Assembler:
    """Assembles the programs of one task, which share their list of arrays.

    Attributes:
        array_names: The fields that they read outside the buffer of `MjData`, in the order in
            which the instructions number them.
    """

    def __init__(self, data: MjData) -> None:
        self._data = data
        self.array_names: list[str] = []

    def assemble(self, outputs: list[Value]) -> _stepper.Program:
        self._registers: dict[Instruction, int] = {}  # so nothing is computed twice
        self._of_term: dict[int, int] = {}
        self._constants: list[float] = []
        self._loops: list[tuple[int, int, int]] = []
        registers = [self._register_of(output) for output in outputs]
        return _stepper.Program(list(self._registers), self._constants, self._loops, registers)

    def number_of(self, array_name: str) -> int:
        if array_name not in self.array_names:
            self.array_names.append(array_name)
        return self.array_names.index(array_name)

    def _register_of(self, term: Value) -> int:
        if not isinstance(term, Term):
            self._constants.append(float(term))
            return self._emit("constant", len(self._constants) - 1)
        if id(term) not in self._of_term:
            if term.operation == "entry":
                name, entry = term.operands
                self._of_term[id(term)] = self._load(name, entry, term.dtype.name)
            elif term.operation in DRAWS:
                key, number = term.operands
                kind = str(term.operation)
                self._of_term[id(term)] = self._emit(kind, self._register_of(key), number)
            else:
                operands = [self._register_of(operand) for operand in term.operands]
                self._of_term[id(term)] = self._compute(term, operands)
        return self._of_term[id(term)]

    def _load(self, name: str, entry: int, type_name: str) -> int:
        if name != "time" and hasattr(self._data, name):
            return self._emit("data", doubles_from_qpos(self._data, name) + entry)
        if type_name not in _LOADS:
            raise UntraceableError(f"it reads {name}, which holds {type_name}")
        return self._emit(_LOADS[type_name], self.number_of(name), entry)

    def _compute(self, term: Term, operands: list[int]) -> int:
        operation = term.operation
        name = operation if isinstance(operation, str) else operation.__name__
        if name in _SWAPPED:
            return self._emit(_SWAPPED[name], *reversed(operands))
        if name in _stepper.OPERATIONS:
            return self._emit(name, *operands)
        assert isinstance(operation, np.ufunc)
        self._loops.append(_loop_of(operation))
        return self._emit("numpy_loop", operands[0], operands[-1], len(self._loops) - 1)

    def _emit(self, name: str, a: int, b: int = 0, c: int = 0) -> int:
        instruction = (_stepper.OPERATIONS.index(name), a, b, c)
        return self._registers.setdefault(instruction, len(self._registers))


def doubles_from_qpos(data: MjData, name: str) -> int:
    """Where an array lies in the buffer that every `MjData` of a model lays out alike."""
    array = getattr(data, name)
    offset = array.ctypes.data - data.qpos.ctypes.data if isinstance(array, np.ndarray) else -1
    if not 0 <= offset < data.nbuffer:
        raise UntraceableError(f"it reads {name}, which has no fixed place in MjData")
    return offset // np.dtype(np.float64).itemsize


def _loop_of(ufunc: np.ufunc) -> tuple[int, int, int]:
    """The function that NumPy runs for doubles, its context, and its number of inputs."""
    signature = "d" * ufunc.nin + "->d"
    fields = _Ufunc.from_address(id(ufunc))
    if ufunc.nin <= 2 and signature in ufunc.types and fields.functions:
        index = ufunc.types.index(signature)
        context = fields.data[index] if fields.data else None
        if fields.functions[index]:
            return fields.functions[index], context or 0, ufunc.nin
    raise UntraceableError(f"it calls np.{ufunc.__name__}")
