// Keeps the engine's own calls of cudart out of the program's last error, and out of its captures.
#pragma once

#include "runtime/interface/binary.h"

#include <atomic>
#include <optional>
#include <utility>

namespace culprit::runtime {

/// An error that cudaGetLastError() owes this thread, though cudart does not have it.
inline constinit thread_local cudaError_t owed_error = cudaSuccess;

/// How many threads may be owed such an error, or a failure's code. The shims read it: see culprit_engine.
inline constinit unsigned threads_owed = 0;

/// Counts the calling thread in `threads_owed`, or not.
inline void note_whether_owed(bool is_owed) {
  static constinit thread_local bool is_counted = false;
  if (std::exchange(is_counted, is_owed) != is_owed) std::atomic_ref(threads_owed) += is_owed ? 1 : -1;
}

inline cudaError_t owe_error(cudaError_t status) {
  if (status != cudaSuccess) note_whether_owed(true);
  return owed_error = status;
}

/// While it lives, the engine's calls of `cudart` break no capture and leave the last error as it was.
class quiet_calls {
public:
  explicit quiet_calls(const culprit_cudart& cudart) : cudart_(cudart), last_error_(cudart.cudaPeekAtLastError()) {
    cudart.cudaThreadExchangeStreamCaptureMode(&mode_);
  }
  quiet_calls(const quiet_calls&) = delete;
  quiet_calls& operator=(const quiet_calls&) = delete;
  ~quiet_calls() {
    cudart_.cudaThreadExchangeStreamCaptureMode(&mode_);
    if (cudart_.cudaPeekAtLastError() == last_error_) return;
    cudart_.cudaGetLastError();
    if (last_error_ != cudaSuccess) owe_error(last_error_);
  }

private:
  const culprit_cudart& cudart_;
  cudaError_t last_error_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Makes `status` the last error, as a call of cudart that failed with it would, and returns it.
inline cudaError_t set_last_error(const culprit_cudart& cudart, cudaError_t status) {
  cudart.cudaGetLastError();
  return owe_error(status);
}

/// Whether work given to `stream` would be captured; nothing if cudart cannot say.
inline std::optional<bool> is_capturing(const culprit_cudart& cudart, cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  if (cudart.cudaStreamIsCapturing(stream, &capture) != cudaSuccess) return std::nullopt;
  return capture != cudaStreamCaptureStatusNone;
}

} // namespace culprit::runtime
