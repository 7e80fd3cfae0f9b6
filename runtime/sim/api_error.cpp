// The runtime API: errors and versions.
#include "runtime/sim/machine.h"

#include <utility>

using namespace culprit::sim;

namespace {

struct error_text {
  int number;
  const char *name, *meaning;
};

constexpr error_text error_texts[] = {
#include "error_texts.inc"
};

error_text text_of(cudaError_t code) {
  for (const error_text& text : error_texts)
    if (text.number == static_cast<int>(code)) return text;
  return {code, "unrecognized error code", "unrecognized error code"};
}

} // namespace

cudaError_t cudaGetLastError() { return std::exchange(host_thread::current().last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return host_thread::current().last_error; }
const char* cudaGetErrorName(cudaError_t code) { return text_of(code).name; }
const char* cudaGetErrorString(cudaError_t code) { return text_of(code).meaning; }
cudaError_t cudaRuntimeGetVersion(int* version) { return note(give(version, CUDART_VERSION)); }
cudaError_t cudaDriverGetVersion(int* version) { return note(give(version, CUDART_VERSION)); }
