// ctypes.PyDLL calls these with the interpreter's lock held, as pybind11 does, and ctypes.CDLL without.
#include <cstdio>
#include <exception>

extern "C" {
struct PyObject;
extern PyObject* PyExc_RuntimeError;
void PyErr_SetString(PyObject* type, const char* text);
}

void launch_kernel(int which, int n);

/// Returns the text of what was thrown, or null.
extern "C" const char* launch_for_text(int which, int n) {
  static thread_local char text[4096];
  try {
    launch_kernel(which, n);
    return nullptr;
  } catch (const std::exception& error) {
    std::snprintf(text, sizeof text, "%s", error.what());
    return text;
  }
}

extern "C" void launch(int which, int n) {
  if (const char* text = launch_for_text(which, n)) PyErr_SetString(PyExc_RuntimeError, text);
}
