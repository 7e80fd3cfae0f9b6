#include "runtime/report/error_class.h"

#include "culprit/detail/codes.h"

namespace culprit::runtime {

const char* name_of(error_class type) {
  constexpr const char* names[] = {
#define CULPRIT_ERROR_CLASS(name, ...) #name,
#include "culprit/detail/errors.def"
#undef CULPRIT_ERROR_CLASS
  };
  return names[static_cast<int>(type)];
}

error_class class_of_code(cudaError_t status) {
  switch (status) {
  case cudaErrorNoDevice:
  case cudaErrorInsufficientDriver:
  case cudaErrorStubLibrary:
  case cudaErrorSystemDriverMismatch: return error_class::no_device;
  case cudaErrorInvalidDevice: return error_class::device_not_found;
  case cudaErrorMemoryAllocation: return error_class::out_of_memory;
  case cudaErrorInvalidValue: return error_class::invalid_argument;
  case cudaErrorInvalidMemcpyDirection: return error_class::transfer_error;
  case cudaErrorNoKernelImageForDevice:
  case cudaErrorInvalidKernelImage:
  case cudaErrorInvalidPtx:
  case cudaErrorUnsupportedPtxVersion:
  case cudaErrorJitCompilerNotFound:
  case cudaErrorJitCompilationDisabled: return error_class::compilation_error;
  case cudaErrorInvalidConfiguration:
  case cudaErrorLaunchOutOfResources:
  case cudaErrorCooperativeLaunchTooLarge:
  case cudaErrorInvalidClusterSize: return error_class::launch_error;
  case cudaErrorAssert: return error_class::assertion_error;
  case cudaErrorIllegalAddress:
  case cudaErrorMisalignedAddress:
  case cudaErrorInvalidAddressSpace:
  case cudaErrorHardwareStackError:
  case cudaErrorInvalidPc: return error_class::memory_fault;
  // A native trap gives one of the first two, but so do some faults.
  case cudaErrorLaunchFailure:
  case cudaErrorIllegalInstruction:
  case cudaErrorLaunchTimeout: return error_class::kernel_error;
  default: return error_class::backend_error;
  }
}

std::string code_name(cudaError_t status) {
  const detail::code_info* code = detail::find_code(detail::code_family::cuda, status);
  return code ? code->name : "CUDA error " + std::to_string(status);
}

std::string code_text(const culprit_cudart& cudart, cudaError_t status) {
  return std::string(cudart.cudaGetErrorString(status)) + " (" + code_name(status) + ")";
}

bool is_sticky(cudaError_t status) {
  if (status == cudaSuccess || status == cudaErrorNotReady) return false;
  const detail::code_info* code = detail::find_code(detail::code_family::cuda, status);
  return code && code->kills_context;
}

} // namespace culprit::runtime
