import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils.cpp_extension import load

early = torch.zeros(100, device="cuda")
os.environ["PYTORCH_NVCC"] = "culprit --strict --bounds nvcc"
link_flags = subprocess.check_output(["culprit", "flags", "--link"], text=True).strip()
ops = load("tensors", [str(path) for path in Path(__file__).parent.glob("*.cu")], extra_ldflags=[link_flags])


def report_of(call: Callable[..., None], *arguments: object) -> dict[str, Any]:
    try:
        call(*arguments)
        torch.cuda.synchronize()
    except RuntimeError:
        lines = Path(os.environ["TORCH_EXTENSIONS_DIR"], "reports").read_text().splitlines()
        report: dict[str, Any] = json.loads(lines[-1])
        assert report["type"] == "bounds_error" and report["context_alive"], report
        return report
    raise AssertionError("nothing was raised")


def finding(call: Callable[..., None], *arguments: object) -> tuple[int, int]:
    report = report_of(call, *arguments)
    return report["index"], report["extent"]


assert finding(ops.fill, early.data_ptr(), 101) == (100, 100)

for size in (100, 128, 1 << 20):
    first, second = torch.zeros(size, device="cuda"), torch.zeros(size, device="cuda")
    assert finding(ops.fill, first[size // 2 :].data_ptr(), size - size // 2 + 1) == (size, size)
    assert second.sum().item() == 0

assert "freed" in report_of(ops.fill, torch.zeros(12345, device="cuda").data_ptr(), 1)["message"]

matrix = torch.zeros(4, 8, device="cuda")
ops.set_cell(matrix, 3, 7)
assert matrix[3, 7].item() == 8
assert finding(ops.set_cell, matrix, 0, 8) == (8, 8)
assert finding(ops.set_cell, matrix, -1, 0) == (-1, 4)

streams = [torch.cuda.current_stream(), torch.cuda.Stream()]
for step in range(2000):
    with torch.cuda.stream(streams[step % 3 % 2]):
        x = torch.empty(1 + step * 37 % 5000, device="cuda")
        ops.fill(x.data_ptr(), x.numel())
    if step % 500 == 0:
        torch.cuda.empty_cache()

# A graph uses its tensors after they are freed, and at several sizes.
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    for size in (1000, 10):
        x = torch.empty(size, device="cuda")
        ops.fill(x.data_ptr(), size)
        del x
graph.replay()
torch.cuda.synchronize()
