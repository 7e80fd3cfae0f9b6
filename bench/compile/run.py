#!/usr/bin/env python3
"""Measures the time and peak memory of `culprit nvcc -c` beside plain `nvcc -c`, in one run.

new     the file has never been seen, though the cache holds what other files of the same build would have left
cached  the same file again
first   nothing is in the cache; a build pays this once for each set of flags
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SERIAL = itertools.count()


def kernels(count: int, asserts_each: int) -> str:
    text = "#include <cassert>\n"
    for k in range(count):
        checks = "".join(f"  assert(in[i + {a}] < n + {k});\n" for a in range(asserts_each))
        text += (
            f"__global__ void step{k}(const int* in, float* out, int n) {{\n"
            f"  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n{checks}"
            f"  out[i] = sqrtf(out[in[i]]) * {k};\n}}\n"
            f"void run{k}(const int* in, float* out, int n) {{ step{k}<<<n / 256, 256>>>(in, out, n); }}\n"
        )
    return text


WITH_LIBRARY = """
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>
std::string describe(std::vector<int> sizes) {
  std::sort(sizes.begin(), sizes.end());
  return std::to_string(sizes.back());
}
"""

THRUST_TRANSFORM = """
#include <cassert>
#include <thrust/device_vector.h>
#include <thrust/transform_reduce.h>
struct root {
  __host__ __device__ float operator()(float x) const { assert(x >= 0); return sqrtf(x); }
};
float total(const thrust::device_vector<float>& v) {
  return thrust::transform_reduce(v.begin(), v.end(), root{}, 0.f, thrust::plus<float>{});
}
"""

THRUST_SORT = """
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
void arrange(thrust::device_vector<int>& keys, thrust::device_vector<float>& values) {
  thrust::sort_by_key(keys.begin(), keys.end(), values.begin());
  thrust::inclusive_scan(values.begin(), values.end(), values.begin());
}
"""

FILES = {
    "one kernel": kernels(1, 2),
    "20 kernels, standard library": kernels(20, 3) + WITH_LIBRARY,
    "Thrust transform_reduce": THRUST_TRANSFORM,
    "Thrust sort and scan": kernels(2, 2) + THRUST_SORT,
}


@dataclass
class Cost:
    seconds: float
    megabytes: float


def measure(command: list[str], cache: Path) -> Cost:
    """The memory is that of the largest single process."""
    start = time.perf_counter()
    child = subprocess.Popen(command, env={**os.environ, "CULPRIT_CACHE_DIR": str(cache)}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def summarize(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))


class Bench:
    def __init__(self, culprit: str, arch: str, folder: Path) -> None:
        self.folder = folder
        # --strict, so that a fallback to the original cannot pass for speed.
        self.culprit = [culprit, "--strict"]
        self.flags = ["-std=c++17", "-O2", f"-arch={arch}"]

    def fresh_source(self, text: str) -> Path:
        serial = next(SERIAL)
        path = self.folder / f"unit{serial}.cu"
        path.write_text(f"{text}\nint serial{serial};\n")
        return path

    def compile(self, source: Path, instrumented: bool, cache: str = "cache") -> Cost:
        command = ["nvcc", *self.flags, "-c", str(source), "-o", str(self.folder / "unit.o")]
        return measure(self.culprit + command if instrumented else command, self.folder / cache)

    def rewrite(self, source: Path) -> Cost:
        command = [*self.culprit, "rewrite", str(source), "-o", str(self.folder / "out"), *self.flags]
        return measure(command, self.folder / "cache")

    def compare(self, text: str, repeats: int) -> dict[str, Cost]:
        """The kinds take turns, so that a change in the machine's load falls on all of them."""
        costs: dict[str, list[Cost]] = {"nvcc": [], "new": [], "cached": [], "first": []}
        for _ in range(repeats):
            source = self.fresh_source(text)
            costs["nvcc"].append(self.compile(source, False))
            costs["new"].append(self.compile(source, True))
            costs["cached"].append(self.compile(source, True))
            costs["first"].append(self.compile(source, True, "empty"))
            shutil.rmtree(self.folder / "empty")
        return {kind: summarize(runs) for kind, runs in costs.items()}


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def report_files(bench: Bench, repeats: int) -> None:
    print_head("file", "nvcc -c", "new", "cached", "first", "peak memory: nvcc", "culprit")
    ratios: dict[str, list[float]] = {"new": [], "cached": [], "first": []}
    for name, text in FILES.items():
        costs = bench.compare(text, repeats)
        plain = costs.pop("nvcc")
        for kind, cost in costs.items():
            ratios[kind].append(cost.seconds / plain.seconds)
        peak = max(cost.megabytes for cost in costs.values())
        latest = (f"{values[-1]:.2f}x" for values in ratios.values())
        print_row(name, f"{plain.seconds:.2f} s", *latest, f"{plain.megabytes:.0f} MB", f"{peak:.0f} MB")
    print_row("geometric mean", "", *(f"{statistics.geometric_mean(v):.2f}x" for v in ratios.values()), "", "")


def report_scaling(bench: Bench, _repeats: int) -> None:
    print_head("asserts in one file", "rewrite alone", "nvcc -c", "culprit nvcc -c, new")
    for count in (1_000, 10_000):
        text = kernels(count // 20, 20)
        costs = [
            bench.rewrite(bench.fresh_source(text)),
            bench.compile(bench.fresh_source(text), False),
            bench.compile(bench.fresh_source(text), True),
        ]
        print_row(f"{count:,}", *(f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB" for cost in costs))


def default_culprit() -> str:
    nearby = (str(path) for path in (ROOT / "build/bin/culprit", ROOT / "bin/culprit") if path.exists())
    return next(nearby, "culprit")


def main() -> None:
    parts: dict[str, Callable[[Bench, int], None]] = {"files": report_files, "scaling": report_scaling}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--culprit", default=default_culprit())
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--repeats", type=int, default=3, help="the table of files gives the median (default: 3)")
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    for program in (args.culprit, "nvcc"):
        if not shutil.which(program):
            parser.error(f"cannot find {program}")

    print(subprocess.check_output(["nvcc", "--version"], text=True).splitlines()[-2])
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.culprit, args.arch, Path(folder))
        bench.compile(bench.fresh_source(kernels(2, 1)), True)
        for name, report in parts.items():
            if args.only in (None, name):
                report(bench, args.repeats)


if __name__ == "__main__":
    main()
