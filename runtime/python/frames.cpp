#include "runtime/python/frames.h"

#include <map>
#include <mutex>
#include <string>

// The part of CPython's C interface that is used. It is declared here, without Python's headers, so that one library serves every
// version from 3.9 on. The weak functions are those that some version lacks.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
struct PyObject;
struct PyThreadState;
[[gnu::weak]] PyThreadState* _PyThreadState_UncheckedGet();
[[gnu::weak]] PyThreadState* PyThreadState_GetUnchecked();
PyThreadState* PyGILState_GetThisThreadState();
[[gnu::weak]] int PyGC_Disable();
[[gnu::weak]] int PyGC_Enable();
PyObject* PyEval_GetFrame();
PyObject* PyFrame_GetCode(PyObject* frame);
int PyFrame_GetLineNumber(PyObject* frame);
PyObject* PyObject_GetAttrString(PyObject* object, const char* name);
PyObject* PyUnicode_EncodeFSDefault(PyObject* text);
char* PyBytes_AsString(PyObject* bytes);
void PyErr_Fetch(PyObject** type, PyObject** value, PyObject** traceback);
void PyErr_Restore(PyObject* type, PyObject* value, PyObject* traceback);
void Py_IncRef(PyObject* object);
void Py_DecRef(PyObject* object);
}
// NOLINTEND(readability-identifier-naming)

namespace culprit::python {
namespace {

/// A program that keeps compiling new code must not make the table grow for ever.
constexpr std::size_t max_calls = 1 << 16;

struct kept_call {
  std::string file, function;
  culprit_python_call call;
};

/// PyGILState_Check() says yes to every thread once there has been a second interpreter.
bool holds_interpreter_lock() {
  const PyThreadState* const running =
      PyThreadState_GetUnchecked ? PyThreadState_GetUnchecked() : _PyThreadState_UncheckedGet();
  return running && running == PyGILState_GetThisThreadState();
}

/// Making the frame's object must not start a collection, which would run the program's destructors inside a launch.
PyObject* current_frame() {
  const bool was_collecting = PyGC_Disable && PyGC_Disable();
  PyObject* const frame = PyEval_GetFrame();
  if (was_collecting) PyGC_Enable();
  return frame;
}

std::string text_of_attribute(PyObject* object, const char* name) {
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyObject* const attribute = PyObject_GetAttrString(object, name);
  PyObject* const bytes = attribute ? PyUnicode_EncodeFSDefault(attribute) : nullptr;
  std::string text = bytes ? PyBytes_AsString(bytes) : "";
  Py_DecRef(bytes);
  Py_DecRef(attribute);
  PyErr_Restore(type, value, traceback);
  return text;
}

const culprit_python_call* keep(PyObject* code, unsigned line) {
  static auto& calls = *new std::map<std::pair<PyObject*, unsigned>, kept_call>;
  // For the builds of Python in which several threads run at once.
  static constinit std::mutex mutex;
  std::unique_lock lock(mutex);
  if (const auto found = calls.find({code, line}); found != calls.end()) return &found->second.call;
  if (calls.size() >= max_calls) return nullptr;
  lock.unlock();
  kept_call made{text_of_attribute(code, "co_filename"), text_of_attribute(code, "co_name"), {}};
  // Other code must not come to have its address.
  Py_IncRef(code);
  lock.lock();
  kept_call& kept = calls.try_emplace({code, line}, std::move(made)).first->second;
  kept.call = {kept.file.c_str(), kept.function.c_str(), line};
  return &kept.call;
}

} // namespace

const culprit_python_call* current_call() {
  PyObject* const frame = holds_interpreter_lock() ? current_frame() : nullptr;
  const int line = frame ? PyFrame_GetLineNumber(frame) : 0;
  if (line <= 0) return nullptr;
  PyObject* const code = PyFrame_GetCode(frame);
  const culprit_python_call* const call = keep(code, static_cast<unsigned>(line));
  Py_DecRef(code);
  return call;
}

} // namespace culprit::python
