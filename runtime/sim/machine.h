// All of the simulator's state, and the frame that each call of the runtime API runs in.
#pragma once

#include "runtime/sim/graph.h"
#include "runtime/sim/images.h"

#include <cuda_runtime_api.h>

#include <thread>
#include <unordered_map>

// CUDA 13 has given several of the graphs' calls one more parameter.
#if CUDART_VERSION >= 13000
#define CULPRIT_SINCE_CUDA_13(...) __VA_ARGS__
#else
#define CULPRIT_SINCE_CUDA_13(...)
#endif

struct culprit_simulator_options;

namespace culprit::sim {

#if CUDART_VERSION >= 13000
using memory_location = cudaMemLocation;
#else
using memory_location = int;
#endif

struct event {
  device& gpu;
  unsigned flags = 0;
  /// Of the last cudaEventRecord, if there was one.
  std::optional<milestone> recorded = {};
  std::shared_ptr<steady::time_point> time = {};
  /// If that call was captured: the capture, and the nodes that the event stands for.
  std::shared_ptr<capture> captured_in = nullptr;
  node_list captured_nodes = {};
};

struct memory_pool {
  int device = 0;
  std::map<cudaMemPoolAttr, u64> attributes = {};
};

/// One lock guards it all, and is held while kernels run. It is never destroyed, so calls at exit are safe.
struct machine {
  machine();
  static machine& instance();

  std::mutex mutex;
  address_space memory;
  program code{memory};
  work_queue queue{mutex};
  device devices[max_devices];
  /// Handles are serial numbers, so a destroyed one stays invalid.
  u64 last_handle = 0x100;
  std::unordered_map<cudaStream_t, std::shared_ptr<stream>> streams;
  std::unordered_map<cudaEvent_t, event> events;
  graph_table graphs{last_handle};
  image_table images;
  std::unordered_map<cudaMemPool_t, memory_pool> pools;
  std::shared_ptr<stream> legacy_streams[max_devices];
  std::unordered_map<std::thread::id, std::shared_ptr<stream>> per_thread_streams[max_devices];
};

struct host_thread {
  int device = 0;
  cudaError_t last_error = cudaSuccess;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  /// Above 0 while the calls are the engine's own.
  int engine_calls = 0;
  /// Why the last launch was refused, if that was for something that the simulator does not support.
  const symbol* unsupported = nullptr;

  static host_thread& current();
};

struct options {
  u64 seed = 0;
  int devices = 1;
  u32 detectors = 0;
  u64 shadow_limit_mib = 0;

  static options current();
  /// The engine calls this while it starts, so it must not ask the engine for anything.
  static void choose(const culprit_simulator_options* given);
};

/// Each binary that is built for the simulator has a copy of it. All use the state of the copy that the engine met first.
struct shared_state {
  machine& (*the_machine)();
  host_thread& (*this_thread)();
};
[[gnu::visibility("hidden")]] extern const shared_state own_state;

/// Holds the lock for one call.
class session {
public:
  session();

  bool has_device(int ordinal) const { return ordinal >= 0 && ordinal < chosen.devices; }
  /// Null if the handle is not valid. The null handle is the legacy stream.
  std::shared_ptr<stream> find_stream(cudaStream_t handle);
  event* find_event(cudaEvent_t handle);
  /// Runs the work, prints what it printed, and returns the device's sticky error, or cudaErrorNotReady.
  cudaError_t wait(device& on, const std::vector<milestone>& goals, std::optional<steady::duration> patience = {});
  cudaError_t synchronize(device& on) { return wait(on, all.queue.all_work(on)); }

  const options chosen;
  machine& all;
  /// The calling thread's current device.
  device& gpu;

private:
  lock held_;
};

/// A query waits this long for work that is itself waiting, and for as long as it takes for any other.
constexpr std::chrono::milliseconds query_patience{20};

void print_output(device& gpu);

struct error_text {
  int number;
  const char *name, *meaning;
};
error_text text_of(cudaError_t code);

/// Sets the last error, and returns `code`.
cudaError_t note(cudaError_t code);

/// For a call that works without a context.
template <class F> cudaError_t with_machine(F body) {
  session s;
  return note(s.chosen.devices == 0 ? cudaErrorNoDevice : body(s));
}

template <class F> cudaError_t with_context(F body) {
  return with_machine([&](session& s) -> cudaError_t { return s.gpu.sticky != cudaSuccess ? s.gpu.sticky : body(s); });
}

template <class F> cudaError_t with_stream(cudaStream_t handle, F body) {
  return with_context([&](session& s) -> cudaError_t {
    const std::shared_ptr<stream> found = s.find_stream(handle);
    return found ? body(s, found) : cudaErrorInvalidResourceHandle;
  });
}

/// Stores a call's result.
template <class T, class Value> cudaError_t give(T* out, const Value& value) {
  if (!out) return cudaErrorInvalidValue;
  *out = static_cast<T>(value);
  return cudaSuccess;
}

/// The sources that use this are compiled twice. The second time, the toolkit's header gives their functions the names
/// that `--default-stream per-thread` calls.
static inline cudaStream_t or_default(cudaStream_t handle) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return handle ? handle : cudaStreamPerThread;
#else
  return handle;
#endif
}

} // namespace culprit::sim
