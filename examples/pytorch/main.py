"""A PyTorch extension whose failed assert is a Python exception, after which the GPU still works.

It needs `pip install culprit`, and nvcc. The extension's own sources know nothing of culprit.
"""

from pathlib import Path

import culprit
import torch
from torch.utils.cpp_extension import load


def main() -> None:
    culprit.enable(bounds=True)
    extension = load("take", [str(Path(__file__).with_name(name)) for name in ("take.cpp", "take_kernel.cu")])

    values = torch.tensor([0.0, 10.0, 20.0, 30.0], device="cuda")
    print("good indices:", extension.take(values, torch.tensor([3, 1, 0], device="cuda")).tolist())
    try:
        with culprit.checked("batch 3"):
            extension.take(values, torch.tensor([3, 7, 0], device="cuda"))
    except culprit.DeviceAssertionError as error:
        print(error)
        print("the values:", error.values)
    print("the next operation:", values.sum().item())


if __name__ == "__main__":
    main()
