"""The variants, and how each program is built for each."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from workers import BenchError, end_group

PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILD_SECONDS = 180

# The flags of each build. Those in CULPRIT_OPTIONS go through the launcher, with the source left as it is.
NVCC_FLAGS = {
    "none": ["-DNDEBUG"],
    "native": [],
    "trap": ["-DCHECKS_TRAP"],
    "pytorch": ["-DCHECKS_PYTORCH"],
    "status": ["-DCHECKS_STATUS"],
    "sanitized": ["-DNDEBUG"],
    "culprit": [],
    "bounds": ["-DNDEBUG"],
    "nan": ["-DNDEBUG"],
    "inf": ["-DNDEBUG"],
    "overflow": ["-DNDEBUG"],
    "callers": [],
}
# Without --strict, a build that fell back to native asserts would be timed under culprit's name.
CULPRIT_OPTIONS = {"culprit": ["--strict"]} | {
    name: ["--strict", f"--{name}"] for name in ("bounds", "nan", "inf", "overflow", "callers")
}


@dataclass(frozen=True)
class Variant:
    """A build, and the way in which it is run."""

    label: str
    build: str
    check: str = "deferred"
    launch_blocking: bool = False
    under_sanitizer: bool = False

    def environment(self) -> dict[str, str]:
        options = f"check={self.check}:log=silent"
        return {**os.environ, "CULPRIT_OPTIONS": options, "CUDA_LAUNCH_BLOCKING": str(int(self.launch_blocking))}


NONE = Variant("no checks", "none")
NATIVE = Variant("native assert", "native")
TRAP = Variant("bare trap", "trap")
PYTORCH = Variant("PyTorch-style", "pytorch")
STATUS = Variant("status array", "status")
BLOCKING = Variant("LAUNCH_BLOCKING", "native", launch_blocking=True)
DEFERRED = Variant("culprit deferred", "culprit")
SYNC = Variant("culprit sync", "culprit", check="sync")
CALLERS = Variant("culprit --callers", "callers")
BOUNDS = Variant("culprit --bounds", "bounds")
NAN = Variant("culprit --nan", "nan")
INF = Variant("culprit --inf", "inf")
OVERFLOW = Variant("culprit --overflow", "overflow")
IMITATION = Variant("its driver calls alone", "none")
SANITIZER = Variant("compute-sanitizer", "none", under_sanitizer=True)
SANITIZER_BUILT_IN = Variant("sanitizer, compiled in", "sanitized", under_sanitizer=True)


@dataclass(frozen=True)
class Toolchain:
    culprit: str
    nvcc: str
    arch: str
    folder: Path

    def output(self, program: str, variant: Variant) -> Path:
        return self.folder / f"{program}_{variant.build}"

    def log(self, program: str, variant: Variant) -> Path:
        return self.output(program, variant).with_suffix(".log")

    def built(self, program: str, variant: Variant) -> Path:
        output = self.output(program, variant)
        if not output.exists():
            raise BenchError(f"{output.name} did not build: see {self.log(program, variant)}")
        return output

    def toolkit_bin(self) -> Path:
        return Path(shutil.which(self.nvcc) or self.nvcc).resolve().parent

    def run_command(self, program: str, variant: Variant) -> list[str]:
        command = [str(self.built(program, variant))]
        if program == "extension":
            return [sys.executable, str(PROGRAMS / "pytorch_step.py"), *command]
        if not variant.under_sanitizer:
            return command
        beside_nvcc = self.toolkit_bin() / "compute-sanitizer"
        return [shutil.which(beside_nvcc) or "compute-sanitizer", "--error-exitcode", "9", *command]

    def build_command(self, program: str, variant: Variant) -> list[str]:
        launcher = [self.culprit, *CULPRIT_OPTIONS[variant.build]] if variant.build in CULPRIT_OPTIONS else []
        flags = ["-O2", "-std=c++17", f"-arch={self.arch}", *NVCC_FLAGS[variant.build]]
        if variant.build == "sanitized":
            flags += sanitize_flags(self.nvcc)
        if program == "resources":
            # Uncompressed, the object holds its PTX as text.
            flags += ["-c", "--no-compress", "-Xptxas", "-v"]
        if program == "extension":
            # The run path is for a PyTorch whose cudart has another major version than the toolkit's.
            run_path = self.toolkit_bin().with_name("lib64")
            flags += ["-shared", "-Xcompiler", "-fPIC", "-cudart", "shared", "-Xlinker", f"-rpath={run_path}"]
        source = PROGRAMS / f"{program}.cu"
        return [*launcher, self.nvcc, *flags, str(source), "-o", str(self.output(program, variant))]


@functools.cache
def sanitize_flags(nvcc: str) -> list[str]:
    """The option has two spellings, depending on the toolkit."""
    manual = subprocess.run([nvcc, "--help"], capture_output=True, text=True, check=False).stdout
    return ["--fdevice-sanitize=memcheck"] if "--fdevice-sanitize" in manual else ["--sanitize", "memcheck"]


def build(tools: Toolchain, program: str, variant: Variant) -> str | None:
    """Returns the end of the compiler's output if it fails."""
    output, log = tools.output(program, variant), tools.log(program, variant)
    output.unlink(missing_ok=True)
    with log.open("w") as sink:
        command = tools.build_command(program, variant)
        compiler = subprocess.Popen(command, stdout=sink, stderr=sink, start_new_session=True)
        try:
            if compiler.wait(BUILD_SECONDS) == 0:
                return None
            problem = "failed"
        except subprocess.TimeoutExpired:
            end_group(compiler)
            problem = f"took more than {BUILD_SECONDS} s"
    output.unlink(missing_ok=True)
    return f"the build of {output.name} {problem}:\n{log.read_text(errors='replace')[-800:]}"


def build_all(tools: Toolchain, wanted: Iterable[tuple[str, Variant]], jobs: int) -> list[str]:
    """Builds each distinct output once, and returns what went wrong."""
    distinct = {tools.output(program, variant): (program, variant) for program, variant in wanted}
    # The instrumented builds take longest, so they start first.
    ordered = sorted(distinct.values(), key=lambda job: job[1].build not in CULPRIT_OPTIONS)
    with ThreadPoolExecutor(jobs) as pool:
        return [problem for problem in pool.map(lambda job: build(tools, *job), ordered) if problem]
