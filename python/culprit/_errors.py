"""The exception classes. They are those of include/culprit/detail/errors.def."""

from __future__ import annotations

import copy
from typing import Any, ClassVar, Generic, TypeVar

Report = dict[str, Any]
"""A report, with the fields of the JSON. Those that are unknown or do not apply are left out."""

Value = TypeVar("Value")

CLASS_OF_TYPE: dict[str, type[Error]] = {}


class Field(Generic[Value]):
    """An attribute that reads the field of the same name in an error's report."""

    def __init__(self, if_left_out: Value) -> None:
        self.if_left_out = if_left_out

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, error: Error | None, owner: type | None = None) -> Value:
        value: Value = (error.report if error else {}).get(self.name, copy.copy(self.if_left_out))
        return value


class Error(RuntimeError):
    """A failure in CUDA. Its text is the report's, and the report's fields are its attributes."""

    __module__ = "culprit"

    version: Field[int | None] = Field(None)
    type: Field[str | None] = Field(None)
    message: Field[str | None] = Field(None)
    file: Field[str | None] = Field(None)
    line: Field[int | None] = Field(None)
    column: Field[int | None] = Field(None)
    function: Field[str | None] = Field(None)
    expression: Field[str | None] = Field(None)
    failed: Field[str | None] = Field(None)
    source: Field[str | None] = Field(None)
    values: Field[dict[str, str]] = Field({})
    kernel: Field[str | None] = Field(None)
    device: Field[int | None] = Field(None)
    block: Field[list[int] | None] = Field(None)
    thread: Field[list[int] | None] = Field(None)
    launch: Field[dict[str, Any] | None] = Field(None)
    candidates: Field[list[dict[str, Any]]] = Field([])
    failed_blocks: Field[int | None] = Field(None)
    failed_threads: Field[int | None] = Field(None)
    counts_exact: Field[bool | None] = Field(None)
    blocks: Field[list[dict[str, Any]]] = Field([])
    callers: Field[list[dict[str, Any]]] = Field([])
    possible_callers: Field[list[dict[str, Any]]] = Field([])
    noticed_by: Field[list[dict[str, Any]]] = Field([])
    python: Field[dict[str, Any] | None] = Field(None)
    context: Field[list[str]] = Field([])
    host: Field[str | None] = Field(None)
    rank: Field[int | None] = Field(None)
    context_alive: Field[bool | None] = Field(None)
    code: Field[str | None] = Field(None)
    requested: Field[int | None] = Field(None)
    max: Field[int | None] = Field(None)
    available: Field[int | None] = Field(None)
    direction: Field[str | None] = Field(None)
    func: Field[str | None] = Field(None)
    index: Field[int | None] = Field(None)
    extent: Field[int | None] = Field(None)
    alignment: Field[int | None] = Field(None)
    cause: Field[str | None] = Field(None)
    other: Field[dict[str, Any] | None] = Field(None)
    log: Field[str | None] = Field(None)

    types: ClassVar[tuple[str, ...]] = ()
    """The values of a report's `type` that are raised as this class."""

    # The report may be left out because pickle, and PyTorch's DataLoader, make an exception anew from its text.
    def __init__(self, message: str = "", report: Report | None = None) -> None:
        super().__init__(message)
        self.report: Report = report or {"message": message}

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "culprit"
            CLASS_OF_TYPE.update(dict.fromkeys(cls.types, cls))


def error_of(report: Report) -> Error:
    return CLASS_OF_TYPE.get(report["type"], Error)(report["message"], report)


class NoDevice(Error):
    """There is no driver, or no device."""

    types = ("no_device",)


class DeviceNotFound(Error):
    """A call named a device that does not exist."""

    types = ("device_not_found",)


class OutOfMemory(Error):
    """An allocation failed. See `requested` and `available`."""

    types = ("out_of_memory",)


class TransferError(Error):
    """A copy failed. See `direction`."""

    types = ("transfer_error",)


class InvalidArgument(Error):
    """A call was given a bad argument. See `func`."""

    types = ("invalid_argument",)


class CompilationError(Error):
    """There is no kernel image for the device, or its PTX is bad. See `log`."""

    types = ("compilation_error",)


class BackendError(Error):
    """A call failed with a code that has no class of its own. See `code`."""

    types = ("backend_error",)


class LaunchError(Error):
    """A launch was refused. See `requested` and `max`."""

    types = ("launch_error",)


class InvalidGridSize(LaunchError):
    """The grid is too large, or empty."""

    types = ("invalid_grid_size",)


class InvalidBlockSize(LaunchError):
    """The block is too large, or empty."""

    types = ("invalid_block_size",)


class InvalidSharedMemory(LaunchError):
    """The launch asked for too much dynamic shared memory."""

    types = ("invalid_shared_memory",)


class KernelError(Error):
    """A kernel ran and failed. A `throw` in device code is raised as this class itself."""

    types: ClassVar[tuple[str, ...]] = ("kernel_error", "throw")


class DeviceAssertionError(KernelError):
    """An assert failed in device code."""

    types = ("assertion_error",)


class TrapError(KernelError):
    """Device code trapped."""

    types = ("trap_error",)


class BoundsError(KernelError):
    """`--bounds` stopped an access. See `index`, `extent` and `alignment`."""

    types = ("bounds_error",)


class DeviceArithmeticError(KernelError):
    """`--nan`, `--inf` or `--overflow` stopped an operation. See `cause`."""

    types = ("arithmetic_error",)


class RaceError(KernelError):
    """The simulator found two accesses that nothing orders. See `other`."""

    types = ("race_error",)


class UninitializedError(KernelError):
    """The simulator found the use of a value that nobody wrote."""

    types = ("uninitialized_error",)


class BarrierError(KernelError):
    """The simulator found threads that meet wrongly. See `other`."""

    types = ("barrier_error",)


class DeviceLaunchError(KernelError):
    """The device refused a child launch."""

    types = ("device_launch_error",)


class MemoryFault(KernelError):
    """The hardware faulted, so there is no file or line."""

    types = ("memory_fault",)
