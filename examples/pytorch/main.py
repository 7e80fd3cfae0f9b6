"""A PyTorch extension whose failed assert is a Python exception, after which the GPU still works.

Run it with culprit and nvcc on the PATH. The extension's own sources know nothing of culprit.
"""

import os
import subprocess
from pathlib import Path
from types import ModuleType

import torch
from torch.utils.cpp_extension import load


def build() -> ModuleType:
    os.environ["PYTORCH_NVCC"] = "culprit nvcc"
    # PyTorch links with the C++ compiler, and hands these flags to a shell as they are.
    link_flags = subprocess.check_output(["culprit", "flags", "--link"], text=True).strip()
    sources = [str(Path(__file__).resolve().parent / name) for name in ("take.cpp", "take_kernel.cu")]
    extension: ModuleType = load("take", sources, extra_ldflags=[link_flags], verbose=True)
    return extension


def main() -> None:
    extension = build()
    values = torch.tensor([0.0, 10.0, 20.0, 30.0], device="cuda")
    print("good indices:", extension.take(values, torch.tensor([3, 1, 0], device="cuda")).tolist())
    try:
        extension.take(values, torch.tensor([3, 7, 0], device="cuda"))
    except RuntimeError as error:
        print("RuntimeError:", error)
    print("the next operation:", values.sum().item())


if __name__ == "__main__":
    main()
