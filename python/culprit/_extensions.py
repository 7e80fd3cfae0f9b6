"""enable(), which puts culprit into the builds of torch.utils.cpp_extension.

PyTorch takes a launcher from PYTORCH_NVCC, but has no setting for a link's flags. So two of its functions are wrapped.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from culprit._bridge import library
from culprit._installation import prefix, tool

JIT_PARAMETERS = {"sources", "extra_cflags", "extra_cuda_cflags", "extra_ldflags"}


@dataclass
class Settings:
    launcher: list[str]
    link_flags: list[str]
    nvcc: str

    def mark(self) -> str:
        """A flag that differs with the tool and its options. PyTorch rebuilds an extension whose flags have changed."""
        facts = repr((self.launcher, os.stat(tool()).st_mtime_ns)).encode()
        return f"-DCULPRIT_ENABLED_{hashlib.sha256(facts).hexdigest()[:16]}"

    def link_flags_beside(self, given: Iterable[str]) -> list[str]:
        """The runtime may be linked only once."""
        return [] if any("libculprit.a" in str(flag) for flag in given) else self.link_flags


settings: Settings
"""Those of the latest enable()."""


def for_ninja(words: Iterable[str]) -> str:
    """PyTorch writes these into a Ninja file as they are, and Ninja hands them to a shell."""
    return shlex.join(words).replace("$", "$$")


def has_cuda(sources: Iterable[str | os.PathLike[str]]) -> bool:
    return any(os.fspath(source).endswith((".cu", ".cuh")) for source in sources)


@contextlib.contextmanager
def launcher_before_nvcc() -> Iterator[None]:
    earlier = os.environ.get("PYTORCH_NVCC")
    os.environ["PYTORCH_NVCC"] = f"{for_ninja(settings.launcher)} {earlier or for_ninja([settings.nvcc])}"
    try:
        yield
    finally:
        if earlier is None:
            del os.environ["PYTORCH_NVCC"]
        else:
            os.environ["PYTORCH_NVCC"] = earlier


def checking_jit(jit_compile: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps what load() and load_inline() both call. They themselves may have been imported by name already."""

    @functools.wraps(jit_compile)
    def wrapper(*positional: Any, **named: Any) -> Any:
        call = inspect.signature(jit_compile).bind(*positional, **named)
        given = call.arguments
        if not has_cuda(given["sources"]):
            return jit_compile(*positional, **named)
        link_flags = list(given["extra_ldflags"] or [])
        given["extra_ldflags"] = [*link_flags, for_ninja(settings.link_flags_beside(link_flags))]
        given["extra_cflags"] = [*(given["extra_cflags"] or []), for_ninja([f"-I{prefix() / 'include'}"])]
        given["extra_cuda_cflags"] = [*(given["extra_cuda_cflags"] or []), settings.mark()]
        with launcher_before_nvcc():
            return jit_compile(*call.args, **call.kwargs)

    return wrapper


def checking_setup(build_extensions: Callable[[Any], None]) -> Callable[[Any], None]:
    """Wraps the step of a setup.py that builds its extensions."""

    @functools.wraps(build_extensions)
    def wrapper(command: Any) -> None:
        for extension in command.extensions:
            if has_cuda(extension.sources):
                link_flags = list(extension.extra_link_args)
                extension.extra_link_args = link_flags + settings.link_flags_beside(link_flags)
                extension.include_dirs = [*extension.include_dirs, str(prefix() / "include")]
        set_executable = command.compiler.set_executable

        # Without Ninja, PyTorch makes nvcc the compiler for one source at a time.
        def set_checked_executable(key: str, words: Any) -> None:
            is_nvcc = isinstance(words, list) and words[0].endswith("nvcc")
            set_executable(key, settings.launcher + words if is_nvcc else words)

        command.compiler.set_executable = set_checked_executable
        # setuptools would keep an unchecked extension that is newer than its sources.
        command.force = command.compiler.force = True
        with launcher_before_nvcc():
            build_extensions(command)

    return wrapper


@functools.cache
def wrap_pytorch(cpp_extension: Any) -> None:
    cpp_extension._jit_compile = checking_jit(cpp_extension._jit_compile)
    cpp_extension.BuildExtension.build_extensions = checking_setup(cpp_extension.BuildExtension.build_extensions)


def find_builder() -> Any:
    try:
        import torch
        from torch.utils import cpp_extension
    except ModuleNotFoundError as error:
        raise RuntimeError(
            f"culprit.enable() checks PyTorch's extensions, and cannot import its builder: {error}. "
            "For any other build, use `culprit build -- COMMAND`"
        ) from None
    jit_compile = getattr(cpp_extension, "_jit_compile", None)
    is_known = jit_compile and set(inspect.signature(jit_compile).parameters) >= JIT_PARAMETERS
    # PYTORCH_NVCC came with PyTorch 2.
    if not is_known or str(torch.__version__).startswith("1."):
        raise RuntimeError(
            f"culprit.enable() does not know how PyTorch {torch.__version__} builds extensions. "
            "Run the program with `culprit build -- COMMAND` instead"
        )
    return cpp_extension


def find_nvcc(cuda_home: str | None) -> str:
    nvcc = shutil.which(os.path.join(cuda_home, "bin", "nvcc")) if cuda_home else None
    if not nvcc and not os.environ.get("PYTORCH_NVCC"):
        where = f" in {os.path.join(cuda_home, 'bin')}" if cuda_home else ""
        raise RuntimeError(
            f"culprit.enable(): cannot find nvcc{where}; put the CUDA toolkit on the PATH, or set CUDA_HOME"
        )
    return nvcc or "nvcc"


def enable(
    bounds: bool = False,
    nan: bool = False,
    inf: bool = False,
    overflow: bool = False,
    *,
    callers: bool = False,
    keep_asserts: bool = False,
    strict: bool = False,
    no_notes: bool = False,
    exclude: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    defaults: str = "",
) -> None:
    """Checks the PyTorch extensions that this process builds from now on. The arguments are the tool's options.

    Raises ValueError for a bad option, and RuntimeError if PyTorch or nvcc is missing.
    """
    global settings
    switches = {
        "bounds": bounds,
        "nan": nan,
        "inf": inf,
        "overflow": overflow,
        "callers": callers,
        "keep-asserts": keep_asserts,
        "strict": strict,
        "no-notes": no_notes,
    }
    globs = [exclude] if isinstance(exclude, (str, os.PathLike)) else exclude
    launcher = [tool(), *(f"--{name}" for name, is_on in switches.items() if is_on)]
    launcher += [f"--exclude={os.fspath(glob)}" for glob in globs]
    launcher += [f"--defaults={defaults}"] if defaults else []

    # The tool reads its options before any command, so this also finds a bad one.
    answer = subprocess.run([*launcher, "flags", "--link"], capture_output=True, text=True, check=False)
    if answer.returncode != 0:
        raise ValueError(answer.stderr.strip().removeprefix("culprit: error: "))
    builder = find_builder()
    settings = Settings(launcher, shlex.split(answer.stdout), find_nvcc(builder.CUDA_HOME))
    wrap_pytorch(builder)
    # From here on, a launch notes the line of Python that has made it.
    library()
