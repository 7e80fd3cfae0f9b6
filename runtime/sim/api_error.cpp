// The runtime API: errors and versions.
#include "runtime/sim/diagnosis.h"
#include "runtime/sim/machine.h"

#include <cstdio>
#include <utility>

using namespace culprit::sim;

namespace {

constexpr error_text error_texts[] = {
#include "error_texts.inc"
};

} // namespace

error_text culprit::sim::text_of(cudaError_t code) {
  for (const error_text& text : error_texts)
    if (text.number == static_cast<int>(code)) return text;
  return {code, "unrecognized error code", "unrecognized error code"};
}

cudaError_t cudaGetLastError() { return std::exchange(host_thread::current().last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return host_thread::current().last_error; }
const char* cudaGetErrorName(cudaError_t code) { return text_of(code).name; }
const char* cudaGetErrorString(cudaError_t code) { return text_of(code).meaning; }
cudaError_t cudaRuntimeGetVersion(int* version) { return note(give(version, CUDART_VERSION)); }
cudaError_t cudaDriverGetVersion(int* version) { return note(give(version, CUDART_VERSION)); }

// The log has only why this thread's last launch was refused, in the form that NVIDIA's driver uses.
extern "C" cudaError_t cudaLogsDumpToMemory(unsigned*, char* buffer, std::size_t* size, unsigned) {
  if (!buffer || !size) return note(cudaErrorInvalidValue);
  const symbol* const function = std::exchange(host_thread::current().unsupported, nullptr);
  const std::string lines = function ? "[CUDA][E] " + describe_unsupported(*function) + "\n[CUDA][E] Returning " +
                                           std::to_string(cudaErrorNotSupported) + " from a launch\n"
                                     : "";
  *size = std::min<std::size_t>(*size, std::snprintf(buffer, *size, "%s", lines.c_str()));
  return cudaSuccess;
}
