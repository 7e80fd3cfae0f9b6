#!/bin/sh
# Runs the bundle's lit suite: ./run-tests [gpu|sim] [OPTIONS OF LIT, such as --filter REGEX]
# It needs the CUDA toolkit, a host compiler and Python 3.
set -eu
here=$(cd "$(dirname "$0")" && pwd)

target=gpu
case ${1:-} in gpu | sim) target=$1 && shift ;; esac
command -v nvcc > /dev/null || PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

exec python3 -c 'import sys; sys.path.insert(0, sys.argv.pop(1)); from lit.main import main; main()' "$here/tools" \
  --verbose "$here/test" --param "target=$target" --param "prefix=$here" --param "tools=$here/tools/bin" \
  --param "output=$here/test-output" "$@"
