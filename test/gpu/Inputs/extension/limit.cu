#include <cassert>
#include <pybind11/pybind11.h>

static __global__ void limit(int n) { assert(n < 4); }

PYBIND11_MODULE(limit, module) {
  module.def("launch", [](int n) { limit<<<1, 1>>>(n); });
}
