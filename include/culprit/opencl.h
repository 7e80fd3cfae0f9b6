// Typed errors for OpenCL's host codes. Header-only: it needs neither CUDA nor culprit's runtime.
//
//   culprit::cl::check(clFinish(queue));
//   culprit::cl::check_build(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), program);
#pragma once

// What Khronos's headers assume anyway, but with a note at every compile.
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include "detail/codes.h"
#include "detail/report_bytes.h"
#include "error.h"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

/// Null unless the runtime is linked. It logs the failure, appends it to the JSON report and sets `last_report()`.
extern "C" __attribute__((weak, visibility("default"))) void culprit_note_failure(const char* report, std::size_t size);

namespace culprit {
namespace detail {
inline namespace CULPRIT_ABI {
namespace opencl {

/// Reads a text property through `query(size, buffer, size_out)`. Empty where the driver gives none.
template <class Query> std::string query_text(Query query) {
  std::size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS) return {};
  std::vector<char> buffer(size + 1);
  if (query(size, buffer.data(), nullptr) != CL_SUCCESS) return {};
  std::string text = buffer.data();
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text;
}

inline std::vector<cl_device_id> devices_of(cl_program program) {
  cl_uint count = 0;
  if (clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, nullptr) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices(count);
  void* const list = static_cast<void*>(devices.data());
  if (clGetProgramInfo(program, CL_PROGRAM_DEVICES, count * sizeof(cl_device_id), list, nullptr) != CL_SUCCESS)
    return {};
  return devices;
}

/// The logs of all the program's devices, each under its device's name where there are several.
inline std::string build_log(cl_program program) {
  // A failed clLinkProgram may return no program.
  if (program == nullptr) return {};
  const std::vector<cl_device_id> devices = devices_of(program);
  std::string logs;
  for (cl_device_id device : devices) {
    const std::string log = query_text([&](std::size_t size, void* text, std::size_t* size_out) {
      return clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, text, size_out);
    });
    if (log.empty()) continue;
    if (!logs.empty()) logs += '\n';
    if (devices.size() > 1) {
      logs += query_text([&](std::size_t size, void* text, std::size_t* size_out) {
        return clGetDeviceInfo(device, CL_DEVICE_NAME, size, text, size_out);
      });
      logs += ":\n";
    }
    logs += log;
  }
  return logs;
}

inline failure_report describe(cl_int code, std::string log, const char* file, unsigned line) {
  failure_report report;
  report.backend = "opencl";
  report.code = code;
  report.file = file;
  report.line = line;
  report.log = std::move(log);
  report.message = report.file + ":" + std::to_string(line) + ": OpenCL call failed: ";
  if (const code_info* info = find_code(code_family::opencl_host, code)) {
    report.code_name = info->name;
    report.context_alive = !info->kills_context;
    report.message += report.code_name + " (" + std::to_string(code) + "): " + info->meaning;
    // The compiler's own words say more than the usual causes do.
    if (report.log.empty()) report.message += std::string("\n  usual causes: ") + info->causes;
  } else {
    report.message += "code " + std::to_string(code) + ", which is not one of the standard's";
  }
  if (!report.log.empty()) report.message += "\n" + report.log;
  return report;
}

template <class Error> [[noreturn]] void raise_as(const char* type, failure_report& report) {
  report.type = type;
  // Through a variable, or GCC warns of a needless test in a file that also defines the function.
  void (*note)(const char*, std::size_t) = culprit_note_failure;
  const std::string bytes = report_to_bytes(report);
  if (note != nullptr) note(bytes.data(), bytes.size());
#ifdef __cpp_exceptions
  throw Error(std::make_shared<const failure_report>(std::move(report)));
#else
  std::fprintf(stderr, "%s\n", report.message.c_str());
  std::abort();
#endif
}

/// Goes by name, since the header defines only the codes of the version that the program targets.
[[noreturn]] __attribute__((cold)) inline void raise_failure(failure_report report) {
  const auto is_any = [&](std::initializer_list<const char*> names) {
    return std::find(names.begin(), names.end(), report.code_name) != names.end();
  };
  if (is_any({"CL_PLATFORM_NOT_FOUND_KHR", "CL_DEVICE_NOT_FOUND", "CL_DEVICE_NOT_AVAILABLE"}))
    raise_as<no_device>("no_device", report);
  if (is_any({"CL_INVALID_DEVICE"})) raise_as<device_not_found>("device_not_found", report);
  if (is_any({"CL_MEM_OBJECT_ALLOCATION_FAILURE", "CL_OUT_OF_HOST_MEMORY"}))
    raise_as<out_of_memory>("out_of_memory", report);
  if (is_any({"CL_MEM_COPY_OVERLAP", "CL_IMAGE_FORMAT_MISMATCH", "CL_MAP_FAILURE"}))
    raise_as<transfer_error>("transfer_error", report);
  if (is_any({"CL_INVALID_VALUE", "CL_INVALID_ARG_INDEX", "CL_INVALID_ARG_VALUE", "CL_INVALID_ARG_SIZE",
              "CL_INVALID_BUFFER_SIZE"}))
    raise_as<invalid_argument>("invalid_argument", report);
  if (is_any({"CL_BUILD_PROGRAM_FAILURE", "CL_COMPILE_PROGRAM_FAILURE", "CL_LINK_PROGRAM_FAILURE",
              "CL_COMPILER_NOT_AVAILABLE", "CL_LINKER_NOT_AVAILABLE", "CL_INVALID_BUILD_OPTIONS",
              "CL_INVALID_COMPILER_OPTIONS", "CL_INVALID_LINKER_OPTIONS", "CL_INVALID_BINARY",
              "CL_INVALID_PROGRAM_EXECUTABLE"}))
    raise_as<compilation_error>("compilation_error", report);
  if (is_any({"CL_INVALID_WORK_GROUP_SIZE", "CL_INVALID_WORK_ITEM_SIZE"}))
    raise_as<invalid_block_size>("invalid_block_size", report);
  if (is_any({"CL_INVALID_WORK_DIMENSION", "CL_INVALID_GLOBAL_WORK_SIZE", "CL_INVALID_GLOBAL_OFFSET"}))
    raise_as<invalid_grid_size>("invalid_grid_size", report);
  if (is_any({"CL_INVALID_KERNEL_ARGS"})) raise_as<launch_error>("launch_error", report);
  raise_as<backend_error>("backend_error", report);
}

} // namespace opencl
} // namespace CULPRIT_ABI
} // namespace detail

namespace cl {
inline namespace CULPRIT_ABI {

/// Raises the class that matches a host call's code, unless it is `CL_SUCCESS`; `report().code` has the number.
/// Not for what `enqueue_kernel` returns on the device. Without exceptions, it prints and aborts.
inline void check(cl_int code, const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
  if (code != CL_SUCCESS) detail::opencl::raise_failure(detail::opencl::describe(code, {}, file, line));
}

/// The same for the code of building, compiling or linking `program`, with its build log. `program` may be null.
inline void check_build(cl_int code, cl_program program, const char* file = __builtin_FILE(),
                        unsigned line = __builtin_LINE()) {
  if (code != CL_SUCCESS)
    detail::opencl::raise_failure(detail::opencl::describe(code, detail::opencl::build_log(program), file, line));
}

} // namespace CULPRIT_ABI
} // namespace cl
} // namespace culprit
