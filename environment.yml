# Everything that ./dev needs, for machines without Debian's LLVM 22 or without a CUDA toolkit. Only Boost.Context must come from
# the system, since conda-forge has no static build of it.
name: culprit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-version=12.9
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cccl
  - libcurand-dev # Clang's CUDA wrapper includes one of its headers
  - gcc=13
  - gxx=13
  - clangdev=22
  - llvmdev=22
  - lld=22
  - lit=22
  - cmake>=3.24
  - ninja
  - make
  - ccache
  - pkg-config
  - zlib
  - zstd
  - gtest
  - gmock
  - python
  - psutil
  - meson
  - shellcheck
