# cmake -S examples/cmake -B /tmp/scale -DCMAKE_PREFIX_PATH=$PWD/build && cmake --build /tmp/scale && /tmp/scale/scale
cmake_minimum_required(VERSION 3.20)
project(scale CXX CUDA)

add_executable(scale scale.cu)

find_package(culprit REQUIRED)
culprit_instrument(scale KEEP_ASSERTS)
