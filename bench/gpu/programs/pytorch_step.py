"""A launch-bound PyTorch step, with the build of extension.cu that the argument names.

It answers requests as harness.h describes. `steps N` times N steps. `fail 0` gives the extension a bad index, and is
an error unless PyTorch's own wait then raises.
"""

import ctypes
import importlib
import sys
import time
from typing import Any

# Imported by name, so that this file can be type-checked without PyTorch.
torch: Any = importlib.import_module("torch")

SIZE = 32
LAYERS = 10


class Model:
    def __init__(self, extension: str) -> None:
        self.take = ctypes.CDLL(extension).take
        self.take.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p]
        self.take.restype = None
        self.zeros = torch.zeros(SIZE, device="cuda")
        self.index = torch.arange(SIZE, device="cuda")
        self.bad_index = self.index + 1
        self.stream = torch.cuda.current_stream().cuda_stream

    def step(self, fails: bool = False) -> None:
        """Three tiny operations for each layer, the extension's operation, a sum, and a wait for its value."""
        values = self.zeros
        for _ in range(LAYERS):
            values = torch.relu(values * 1.0 + 1.0)
        out = torch.empty_like(values)
        index = self.bad_index if fails else self.index
        self.take(values.data_ptr(), SIZE, index.data_ptr(), out.data_ptr(), self.stream)
        if out.sum().item() != SIZE * LAYERS:
            raise ValueError("a step gave a wrong result")

    def time_steps_us(self, steps: int) -> float:
        # Takes the switch from the last variant's context.
        self.step()
        start = time.perf_counter()
        for _ in range(steps):
            self.step()
        return 1e6 * (time.perf_counter() - start) / steps

    def require_failure_raised(self) -> None:
        try:
            self.step(fails=True)
        except RuntimeError:
            self.step()
        else:
            raise ValueError("the failure was not raised")


def main(extension: str) -> None:
    torch.set_num_threads(1)
    model = Model(extension)
    for line in sys.stdin:
        word, number = line.split()
        try:
            if word == "fail":
                model.require_failure_raised()
                print("reply", flush=True)
            else:
                print(f"reply us={model.time_steps_us(max(1, int(number)))}", flush=True)
        except (RuntimeError, ValueError) as error:
            print("error", str(error).partition("\n")[0], flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
