"""Loads extension.so from the current folder."""

import ctypes
from pathlib import Path

with_lock = ctypes.PyDLL("./extension.so")
without_lock = ctypes.CDLL("./extension.so")
without_lock.launch_for_text.restype = ctypes.c_char_p

LIMIT, THREADS, FAULT = range(3)
launch = with_lock.launch

SOURCE = Path(__file__).with_name("extension.cu")
ASSERT_LINE = next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith("@assert"))


def launch_without_lock(which, n):
    """As torch.ops does."""
    if text := without_lock.launch_for_text(which, n):
        raise RuntimeError(text.decode())


def synchronize():
    """As PyTorch's own waits do."""
    if code := without_lock.wait_for_code():
        raise RuntimeError(f"CUDA error: {code}")
