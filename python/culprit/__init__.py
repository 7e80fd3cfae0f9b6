"""Turns failures in CUDA kernels into typed exceptions that say where and why.

    culprit.enable(bounds=True)
    ops = torch.utils.cpp_extension.load("ops", ["ops.cu"])
    with culprit.checked("batch 3"):
        ops.take(table, ids)

Importing this package loads neither PyTorch nor CUDA.
"""

from culprit._callbacks import on_failure, on_log
from culprit._checks import check, checked, configure, last_report
from culprit._errors import (
    BackendError,
    BarrierError,
    BoundsError,
    CompilationError,
    DeviceArithmeticError,
    DeviceAssertionError,
    DeviceLaunchError,
    DeviceNotFound,
    Error,
    InvalidArgument,
    InvalidBlockSize,
    InvalidGridSize,
    InvalidSharedMemory,
    KernelError,
    LaunchError,
    MemoryFault,
    NoDevice,
    OutOfMemory,
    RaceError,
    Report,
    TransferError,
    TrapError,
    UninitializedError,
)
from culprit._extensions import enable

__version__ = "0.2.0"

__all__ = [
    "BackendError",
    "BarrierError",
    "BoundsError",
    "CompilationError",
    "DeviceArithmeticError",
    "DeviceAssertionError",
    "DeviceLaunchError",
    "DeviceNotFound",
    "Error",
    "InvalidArgument",
    "InvalidBlockSize",
    "InvalidGridSize",
    "InvalidSharedMemory",
    "KernelError",
    "LaunchError",
    "MemoryFault",
    "NoDevice",
    "OutOfMemory",
    "Report",
    "RaceError",
    "TransferError",
    "TrapError",
    "UninitializedError",
    "check",
    "checked",
    "configure",
    "enable",
    "last_report",
    "on_failure",
    "on_log",
]
