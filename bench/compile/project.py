#!/usr/bin/env python3
"""Compiles the CUDA sources of a compile_commands.json with plain nvcc and with `culprit --strict`, in one run.

It prints the processor time of each kind over that of nvcc, and each warning that nvcc alone does not give.
The status is 1 if a source fails to compile or gains a warning.

new     the file has never been seen, though the cache holds what the project's other files have left
cached  the same file again
bounds  as new, with --bounds; and likewise nan, inf and overflow
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from run import default_culprit, print_head, print_row

KINDS = {"new": ["--strict"], "cached": ["--strict"]} | {
    name: ["--strict", f"--{name}"] for name in ("bounds", "nan", "inf", "overflow")
}
WARNING = re.compile(r"\bwarning\b.*:")


@dataclass
class Source:
    path: Path
    directory: str
    command: list[str]


@dataclass
class Outcome:
    seconds: float
    failed: bool
    output: str

    def warnings(self) -> set[str]:
        return {line for line in self.output.splitlines() if WARNING.search(line)}


def read_sources(database: Path, pattern: str) -> list[Source]:
    sources = []
    for entry in json.loads(database.read_text()):
        path = Path(entry["directory"], entry["file"])
        if path.suffix == ".cu" and re.search(pattern, str(path)):
            sources.append(Source(path, entry["directory"], entry.get("arguments") or shlex.split(entry["command"])))
    return sources


def compile_source(source: Source, launcher: list[str], target: Path, cache: Path) -> Outcome:
    command = list(source.command)
    if "-o" in command:
        del command[command.index("-o") : command.index("-o") + 2]
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(
            [*launcher, *command, "-o", str(target)],
            cwd=source.directory,
            env={**os.environ, "CULPRIT_CACHE_DIR": str(cache)},
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(child.pid, 0)
        log.seek(0)
        return Outcome(usage.ru_utime + usage.ru_stime, status != 0, log.read())


def find_problems(outcomes: dict[str, Outcome]) -> list[str]:
    problems = []
    for kind, outcome in outcomes.items():
        if outcome.failed:
            problems.append(f"{kind}: failed:\n{outcome.output}")
        else:
            problems += (f"{kind}: {line}" for line in sorted(outcome.warnings() - outcomes["nvcc"].warnings()))
    return problems


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("database", type=argparse.FileType(), help="a compile_commands.json")
    parser.add_argument("--culprit", default=default_culprit())
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--match", default="", help="take only the sources whose paths match this regular expression")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="leave the objects in this folder, under a folder for each kind")
    args = parser.parse_args()
    if "cached" in args.kinds and "new" not in args.kinds:
        parser.error("the kind cached needs the kind new")
    args.kinds = [kind for kind in KINDS if kind in args.kinds]
    return args


def main() -> None:
    args = parse_arguments()
    sources = read_sources(Path(args.database.name), args.match)
    if not sources:
        sys.exit(f"{args.database.name} has no CUDA source that matches")
    launchers = {"nvcc": [], **{kind: [args.culprit, *KINDS[kind]] for kind in args.kinds}}
    ratios: dict[str, list[float]] = {kind: [] for kind in args.kinds}
    problems: list[str] = []
    print_head("file", "nvcc -c", *args.kinds)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
        objects = (args.keep or Path(folder)).resolve()

        def compile_kinds(number: int, source: Source) -> dict[str, Outcome]:
            """The kinds take turns, so that a change in the machine's load falls on all of them."""
            name = f"{number}-{source.path.stem}.o"
            return {
                kind: compile_source(source, launcher, objects / kind / name, Path(folder, "cache"))
                for kind, launcher in launchers.items()
            }

        for source, outcomes in zip(sources, pool.map(compile_kinds, range(len(sources)), sources), strict=True):
            problems += (f"{source.path}: {problem}" for problem in find_problems(outcomes))
            plain = outcomes["nvcc"].seconds
            for kind, values in ratios.items():
                values.append(outcomes[kind].seconds / plain)
            print_row(source.path.name, f"{plain:.2f} s", *(f"{values[-1]:.2f}x" for values in ratios.values()))
    print_row("geometric mean", "", *(f"{statistics.geometric_mean(values):.2f}x" for values in ratios.values()))
    print_row("worst", "", *(f"{max(values):.2f}x" for values in ratios.values()))
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
