#!/usr/bin/env python3
"""Checks that the manual's examples show what culprit prints.

A block of output is a fenced block that names no language. The line before it is `<!-- output of: COMMAND -->`, or
`<!-- output on a GPU of: COMMAND -->` if only a GPU can give it. The command runs in a folder that has examples/ and
the files of test/docs/Inputs, and whose path is shown as /src. The block must be a run of whole lines of the output.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^(?:<!-- output (on a GPU )?of: ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


@dataclass
class Example:
    place: str
    needs_gpu: bool
    command: str | None
    output: str


def examples_of(page: Path) -> Iterator[Example]:
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        on_gpu, command, language, output = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        if not language:
            yield Example(f"{page}:{line}", bool(on_gpu), command, output)


def output_of(command: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        shutil.copytree(ROOT / "examples", folder / "examples")
        shutil.copytree(ROOT / "test/opencl/device/Inputs", folder, dirs_exist_ok=True)
        shutil.copytree(ROOT / "test/docs/Inputs", folder, dirs_exist_ok=True)
        done = subprocess.run(
            ["sh", "-c", command], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
        return done.stdout.replace(str(folder), "/src")


def find_problem(example: Example) -> str | None:
    if not example.command:
        return "no comment says which command prints this block"
    printed = output_of(example.command)
    return None if "\n" + example.output in "\n" + printed else f"the command prints:\n{printed}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, default=[ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
    parser.add_argument("--gpu", action="store_true", help="check the examples that need a GPU, and no others")
    arguments = parser.parse_args()

    examples = [one for page in arguments.pages for one in examples_of(page) if one.needs_gpu == arguments.gpu]
    problems = [f"{one.place}: {problem}" for one in examples if (problem := find_problem(one))]
    print(*problems, f"{len(examples) - len(problems)} of {len(examples)} examples are right", sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
