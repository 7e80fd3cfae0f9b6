#!/usr/bin/env python3
"""Builds every variant of the GPU benchmarks, runs them side by side, and prints the tables and the targets.

The exit status is 1 if something could not be measured. A missed target is reported, and is not an error.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import chart
import code_section
import host_sections
import kernel_sections
import memory_sections
import pytorch_section
import results
from builds import BOUNDS, DEFERRED, NATIVE, NONE, Toolchain, Variant, build_all
from turns import Bench

BUILD_TREE = Path(__file__).resolve().parents[2] / "build"


@dataclass(frozen=True)
class Plan:
    measure: Callable[[Bench], None]
    program: str
    variants: list[Variant]
    reason_to_skip: Callable[[], str] = lambda: ""


SECTIONS = {
    "code": Plan(code_section.code, "resources", code_section.VARIANTS),
    "kernels": Plan(kernel_sections.kernels, "kernels", kernel_sections.ASSERT_VARIANTS),
    "launch": Plan(host_sections.launch, "launch", host_sections.LAUNCH_VARIANTS),
    "graph": Plan(host_sections.graph, "graph", host_sections.GRAPH_VARIANTS),
    "failure": Plan(host_sections.failure, "failure", [DEFERRED]),
    "pytorch": Plan(pytorch_section.pytorch, "extension", pytorch_section.VARIANTS, pytorch_section.reason_to_skip),
    "idle": Plan(host_sections.idle, "idle", host_sections.IDLE_VARIANTS),
    "memory": Plan(host_sections.memory, "memory", [NONE, DEFERRED]),
    "startup": Plan(host_sections.startup, "startup", [NATIVE, DEFERRED]),
    "allocation": Plan(memory_sections.allocation, "allocation", [NONE, BOUNDS]),
    "pool": Plan(memory_sections.pool, "pool", [BOUNDS]),
    "footprint": Plan(memory_sections.footprint, "allocation", [NONE, BOUNDS]),
    "arithmetic": Plan(kernel_sections.arithmetic, "kernels", kernel_sections.ARITHMETIC_VARIANTS),
    "bounds": Plan(kernel_sections.bounds, "kernels", kernel_sections.BOUNDS_VARIANTS),
    "soak": Plan(host_sections.soak, "memory", [DEFERRED]),
}


def section_names(text: str) -> list[str]:
    names = list(SECTIONS) if text == "all" else text.split(",")
    for name in names:
        if name not in SECTIONS:
            raise argparse.ArgumentTypeError(f"no section is called '{name}': use all, or {', '.join(SECTIONS)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--culprit", default=str(BUILD_TREE / "bin" / "culprit"), metavar="PATH", help="the tool under test")
    add("--nvcc", default="nvcc", metavar="PATH")
    add("--arch", help="such as sm_90; by default the first GPU's")
    add(
        "--only",
        type=section_names,
        default=[name for name in SECTIONS if name != "soak"],
        metavar="SECTION,...",
        help=f"all, or some of {', '.join(SECTIONS)}; by default all but soak",
    )
    add("--work", type=Path, default=BUILD_TREE / "bench-gpu", metavar="DIR", help="where programs and logs go")
    add("--json", type=Path, metavar="FILE", help="written after each section; by default results.json under --work")
    add("--chart", type=Path, metavar="FILE", help="also draw an SVG chart")
    add("--load", type=Path, nargs="+", metavar="FILE", help="run nothing, and show these results; later files win")
    add("--build-only", action="store_true", help="build, and run nothing")
    add("--small", action="store_true", help="tiny sizes, to try the benchmark itself; the times mean nothing")
    add("--timeout", type=float, default=20, metavar="SECONDS", help="for each answer of a program (default 20)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N", help="builds at a time")
    return parser.parse_args()


def output_of(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def identify(nvcc: str) -> tuple[str, str | None]:
    """The machine in words, and its GPU's architecture."""
    release = re.search(r"release ([\d.]+)", output_of(nvcc, "--version"))
    toolkit = f"CUDA {release[1]}" if release else "unknown toolkit"
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    gpu = output_of(
        "nvidia-smi", f"--id={first}", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"
    )
    if gpu.count(", ") != 2:
        return f"no GPU, {toolkit}", None
    name, driver, capability = gpu.strip().split(", ")
    return f"{name}, driver {driver}, {toolkit}", "sm_" + capability.replace(".", "")


def run_section(plan: Plan, bench: Bench) -> None:
    bench.section.skipped = plan.reason_to_skip()
    if bench.section.skipped:
        return
    start = time.monotonic()
    try:
        plan.measure(bench)
    except Exception:  # noqa: BLE001 (whatever it is, the other sections must still run)
        bench.section.errors.append(traceback.format_exc())
    bench.section.seconds = time.monotonic() - start


def build_programs(options: argparse.Namespace, arch: str | None) -> tuple[Toolchain, list[str]]:
    for name in ("culprit", "nvcc"):
        if not shutil.which(getattr(options, name)):
            raise ValueError(f"cannot run {getattr(options, name)}: give its path with --{name}")
    if not arch:
        raise ValueError("nvidia-smi shows no GPU: without one, give --arch and either --build-only or --only code")
    options.work.mkdir(parents=True, exist_ok=True)
    tools = Toolchain(options.culprit, options.nvcc, arch, options.work.resolve())
    start = time.monotonic()
    wanted = [(SECTIONS[name].program, variant) for name in options.only for variant in SECTIONS[name].variants]
    problems = build_all(tools, wanted, options.jobs)
    print(
        *problems, f"The builds took {time.monotonic() - start:.0f} s; {len(problems)} failed.\n", sep="\n", flush=True
    )
    return tools, problems


def measure(options: argparse.Namespace, tools: Toolchain, machine: str) -> results.Results:
    path = options.json or tools.folder / "results.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    measured: results.Results = {}
    for name in options.only:
        measured[name] = results.Section(machine + (", small sizes" if options.small else ""))
        run_section(SECTIONS[name], Bench(tools, measured[name], options.timeout, options.small))
        results.save(measured, path)
        print(results.format_section(name, measured[name]), flush=True)
    return measured


def main(options: argparse.Namespace) -> int:
    if options.load:
        measured = {name: section for path in options.load for name, section in results.load(path).items()}
        print(*(results.format_section(name, section) for name, section in measured.items()), sep="\n")
        if options.json:
            results.save(measured, options.json)
    else:
        machine, arch = identify(options.nvcc)
        tools, problems = build_programs(options, options.arch or arch)
        if options.build_only:
            return 1 if problems else 0
        measured = measure(options, tools, machine)
    print(results.format_targets(measured))
    if options.chart:
        options.chart.write_text(chart.draw(measured), encoding="utf-8")
    return 1 if any(section.errors for section in measured.values()) else 0


if __name__ == "__main__":
    try:
        sys.exit(main(parse_arguments()))
    except (OSError, ValueError) as error:
        sys.exit(f"run.py: {error}")
