# CUDA 13's headers. The portable build has CUDA 12's toolkit, and builds the simulator's library for both.
name: culprit-cuda-13
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-version=13.0
  - cuda-cudart-dev_linux-64
  - cuda-nvcc-dev_linux-64
