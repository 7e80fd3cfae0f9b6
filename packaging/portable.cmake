# The CMake toolchain file of the portable build: the compiler, glibc and libraries that portable.yml installs in .env/portable.

get_filename_component(environments "${CMAKE_CURRENT_LIST_DIR}/../.env" ABSOLUTE)
set(portable "${environments}/portable")

set(CMAKE_C_COMPILER "${portable}/bin/x86_64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${portable}/bin/x86_64-conda-linux-gnu-g++")
list(PREPEND CMAKE_PREFIX_PATH "${portable}")
set(CUDAToolkit_ROOT "${portable}")
set(CULPRIT_CUDA_13_HEADERS "${environments}/cuda-13/targets/x86_64-linux/include" CACHE PATH "")

# conda-forge has no static Boost.Context. The system's will do, since the two routines that are taken from it are assembly.
list(APPEND CMAKE_PREFIX_PATH /usr)
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)

# dpkg-shlibdeps would go by the glibc of the machine that builds.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28), libgcc1")
