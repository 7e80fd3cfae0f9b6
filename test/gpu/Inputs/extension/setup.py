import os

import culprit
from setuptools import setup  # type: ignore[import-untyped]
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

if "ENABLE" in os.environ:
    culprit.enable()

builder = BuildExtension.with_options(use_ninja="WITHOUT_NINJA" not in os.environ)
setup(name="limit", ext_modules=[CUDAExtension("limit", ["limit.cu"])], cmdclass={"build_ext": builder})
