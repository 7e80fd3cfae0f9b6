# What `./dev wheel` builds with, so that the result runs on glibc 2.28 and later.
name: culprit-portable
channels:
  - conda-forge
  - nodefaults
dependencies:
  - sysroot_linux-64=2.28
  - gxx_linux-64=14 # conda-forge's LLVM needs this libstdc++
  - clangdev=22
  - llvmdev=22
  - lld=22
  - zlib
  - zstd-static
  # The drivers of CUDA 13 load the kernels that CUDA 12 builds, and not the other way round.
  - cuda-version=12.9
  - cuda-nvcc-impl
  - cmake>=3.24
  - ninja
  - python=3.12
  - scikit-build-core
  - python-build
  - auditwheel
  - patchelf
