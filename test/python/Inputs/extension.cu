// Stands for an extension module. ctypes.PyDLL calls it with the interpreter's lock held, as pybind11 does, and ctypes.CDLL without.
#include <cassert>
#include <cstdio>
#include <exception>

extern "C" {
struct PyObject;
extern PyObject* PyExc_RuntimeError;
void PyErr_SetString(PyObject* type, const char* text);
}

__global__ void limit(int n) { assert(n < 4); } // @assert
__global__ void write_to(int* address) { *address = 1; }

static void launch_limit(int n) { limit<<<1, 1>>>(n); }
static void launch_threads(int n) { limit<<<1, n>>>(0); }
static void launch_fault(int n) { write_to<<<1, 1>>>(reinterpret_cast<int*>(n)); }

// Nothing that an extern "C" function calls by name may throw.
static void (*volatile launchers[])(int) = {launch_limit, launch_threads, launch_fault};

/// Returns the text of what was thrown, or null.
extern "C" const char* launch_for_text(int which, int n) {
  static thread_local char text[4096];
  try {
    launchers[which](n);
    return nullptr;
  } catch (const std::exception& error) {
    std::snprintf(text, sizeof text, "%s", error.what());
    return text;
  }
}

extern "C" void launch(int which, int n) {
  if (const char* text = launch_for_text(which, n)) PyErr_SetString(PyExc_RuntimeError, text);
}

extern "C" int wait_for_code() { return cudaDeviceSynchronize(); }
