#!/bin/sh
# Builds the runtime of release 0.1, and links a shared library with it as that release did.
#
# usage: link_as_release_0_1.sh CUDA_INCLUDE_FOLDER NVCC_ARGUMENT...
# The current folder must hold that release's include/ and runtime/.
set -eu
cuda_include=$1
shift

# It is quickest as one source. A driver that cannot read this image falls back on PTX in the runtime.
nvcc -fatbin runtime/cuda/own_kernels.cu -o own_kernels.fatbin
printf '#include "%s"\n' runtime/core/*.cpp runtime/cuda/*.cpp > runtime.cpp
c++ -std=c++20 -w -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -I. -Iinclude -I"$cuda_include" -c runtime.cpp

wraps=$(sed -n 's/^\([A-Za-z_][A-Za-z0-9_]*\).*/--wrap=\1/p' runtime/cuda/wrapped.txt | paste -s -d ,)
nvcc -shared --no-device-link "$@" runtime.o -Xlinker "$wraps,-znodelete" -ldl -lpthread
