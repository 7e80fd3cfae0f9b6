#!/usr/bin/env python3
"""Gives each of GCC's precompiled headers in a build folder a twin that clang-tidy can read.

usage: precompile_for_clang.py BUILD_FOLDER CLANG

Clang looks for HEADER.pch before HEADER.gch, so the compile database serves both compilers as it is.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path


def precompile(command: str, directory: str, clang: str) -> None:
    words = shlex.split(command)
    header = words[words.index("-include") + 1]
    flags = words[1 : words.index("-include")]
    subprocess.run(
        [clang, *flags, "-w", "-fpch-instantiate-templates", header, "-o", f"{header}.pch"], cwd=directory, check=True
    )


def main() -> None:
    folder, clang = sys.argv[1:]
    for entry in json.loads(Path(folder, "compile_commands.json").read_text(encoding="utf-8")):
        if entry["file"].endswith("cmake_pch.hxx.cxx"):
            precompile(entry["command"], entry["directory"], clang)


if __name__ == "__main__":
    main()
