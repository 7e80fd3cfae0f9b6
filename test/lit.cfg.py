"""Configures the lit suite: `lit test/FILE` runs one test against ./build, on the simulator.

Parameters, each given as --param NAME=VALUE:
  target  sim (the default) or gpu
  prefix  the build tree or installation under test
  tools   the folder of FileCheck, count, not and split-file
  output  where the tests' temporary files go
"""

import glob
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

import lit.formats

# lit runs this file with these two already defined.
config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

SECONDS_PER_TEST = 600


def succeeds(*command: str) -> bool:
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def has_opencl() -> bool:
    has_driver = bool(glob.glob("/etc/OpenCL/vendors/*.icd"))
    return has_driver and succeeds("c++", "-fsyntax-only", "-xc++", "-include", "CL/cl.h", os.devnull)


tests = Path(__file__).resolve().parent
target = lit_config.params.get("target", "sim")
prefix = Path(lit_config.params.get("prefix", tests.parent / "build")).resolve()
tools = Path(lit_config.params.get("tools", "/usr/lib/llvm-22/bin")).resolve()
output = Path(lit_config.params.get("output", prefix / "test")).resolve()
compilers = {"sim": "sim", "gpu": "nvcc -arch=native"}
if target not in compilers:
    lit_config.fatal(f"unknown target '{target}': use sim or gpu")

config.name = f"culprit-{target}"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cu", ".cl", ".test"]
config.excludes = ["Inputs", "unit"]
config.test_source_root = str(tests)
config.test_exec_root = str(output / target)

# Toolkits, drivers and Python are found through many variables. Only those that change what is tested are dropped.
dropped = re.compile(r"CULPRIT_.*|NVCC_.*_FLAGS|MAKE(FLAGS|LEVEL)|CMAKE_GENERATOR|LANG|LC_.*")
config.environment.update({name: value for name, value in os.environ.items() if not dropped.fullmatch(name)})
config.environment["PATH"] = os.pathsep.join([str(tools), *lit_config.path, os.environ["PATH"]])
config.environment["CULPRIT_CACHE_DIR"] = str(output / "cache")

nvcc = shutil.which("nvcc", path=config.environment["PATH"]) or lit_config.fatal("nvcc is not on the PATH")
cuda_root = Path(nvcc).resolve().parent.parent
cuda_target = next(cuda_root.glob("targets/*"), cuda_root)
cuda_major = subprocess.check_output([nvcc, "--version"], text=True).split("release ")[1].split(".")[0]

# ./dev keeps pytest in an environment of its own.
python = shutil.which(f"{tests.parent}/.env/python/bin/python3") or "python3"
python_package = prefix / "lib" / "culprit" / "python"

culprit = shlex.quote(str(prefix / "bin" / "culprit"))
config.substitutions += [
    ("%build", "%culprit %target"),
    ("%culprit", culprit),
    ("%target", compilers[target]),
    ("%check", "FileCheck %s"),
    ("%include", shlex.quote(str(prefix / "include"))),
    ("%prefix", shlex.quote(str(prefix))),
    ("%python", shlex.join(["env", f"PYTHONPATH={python_package}", "PYTHONDONTWRITEBYTECODE=1", python])),
    ("%path", shlex.quote(config.environment["PATH"])),
    ("%cuda_major", cuda_major),
    ("%cuda_root", shlex.quote(str(cuda_root))),
    ("%cuda_include", shlex.quote(str(cuda_target / "include"))),
    ("%cuda_lib", shlex.quote(str(cuda_target / "lib"))),
    ("%root", shlex.quote(str(tests.parent))),
]

config.available_features.add(target)
for program in ("ccache", "clang++", "cmake", "gdb", "git", "llvm-dwarfdump", "make", "meson", "ninja", "pkg-config"):
    if shutil.which(program, path=config.environment["PATH"]):
        config.available_features.add(program)
if has_opencl():
    config.available_features.add("opencl")
if succeeds(python, "-c", "import pytest"):
    config.available_features.add("pytest")
if succeeds(python, "-c", "import setuptools, pip"):
    config.available_features.add("setuptools")
if target == "gpu" and succeeds("python3", "-c", "import torch.utils.cpp_extension"):
    config.available_features.add("torch")
if (prefix / "CMakeCache.txt").exists():
    config.available_features.add("build-tree")

if lit_config.maxIndividualTestTimeIsSupported[0] and not lit_config.maxIndividualTestTime:
    lit_config.maxIndividualTestTime = SECONDS_PER_TEST
