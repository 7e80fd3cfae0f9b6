"""Compiles CUDA with setuptools alone, in the way that PyTorch does without Ninja."""

import os
import subprocess

from setuptools import Extension, setup  # type: ignore[import-untyped]
from setuptools.command.build_ext import build_ext  # type: ignore[import-untyped]


class BuildCuda(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        library = self.get_ext_fullpath(extension.name)
        if os.path.exists(library) and not self.force:
            return
        os.makedirs(self.build_temp, exist_ok=True)
        kernel = os.path.join(self.build_temp, "kernel.o")
        subprocess.run(["nvcc", "-c", "-Xcompiler=-fPIC", *extension.sources, "-o", kernel], check=True)
        self.compiler.link_shared_object([kernel], library, libraries=["cudart"], library_dirs=[os.environ["CUDA_LIB"]])


setup(name="kernels", version="1", ext_modules=[Extension("kernels", ["kernel.cu"])], cmdclass={"build_ext": BuildCuda})
