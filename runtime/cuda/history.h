// The recent launches, and which of them are known to have ended.
//
// A wait takes an *epoch* before it starts. A launch is stamped with the epoch that is current once cudart has taken it. So
// a wait that succeeds *settles* the launches of its stream or device whose stamp is no later than its own.
#pragma once

#include "runtime/core/registry.h"
#include "runtime/cuda/real.h"

#include "culprit/error.h"

namespace culprit::runtime {

inline constexpr u64 history_length = 8192;

struct launch {
  /// From 1, in the order of the launches.
  u64 number;
  /// 0 until, and unless, rewritten code names it.
  u64 site;
  u64 epoch;
  /// The kernel's host function or handle; or, with is_graph, the graph.
  const void* function;
  /// Never null: the default stream has its explicit name.
  cudaStream_t stream;
  u64 stream_key;
  u64 label_number;
  u64 shared_bytes;
  index3 grid, block;
  u32 thread;
  std::uint8_t device;
  bool is_graph;
  /// See twins.h.
  bool is_in_order, is_stamped;
};

/// The default stream by its explicit name. `per_thread` says which entry point it was given to.
inline cudaStream_t explicit_stream(cudaStream_t stream, bool per_thread) {
  return stream ? stream : per_thread ? cudaStreamPerThread : cudaStreamLegacy;
}

/// Whether work given to `stream` would be captured; nothing if cudart cannot say.
inline std::optional<bool> is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess) return std::nullopt;
  return capture != cudaStreamCaptureStatusNone;
}

/// Tells streams apart, the default streams of each device and thread included.
inline u64 key_of_stream(cudaStream_t stream, int device, u32 thread) {
  if (stream == cudaStreamLegacy) return u64(device) << 8 | 1;
  return stream == cudaStreamPerThread ? u64(thread) << 16 | u64(device) << 8 | 2 : reinterpret_cast<u64>(stream);
}

/// Numbers the launch, before cudart has it. Takes no lock and does not allocate; nor do the next two.
void remember_launch(launch& made);
/// `runs` is false for a launch that was refused or captured.
void mark_submitted(launch& made, bool runs);
void set_launch_site(u64 number, u64 site);

/// Stores the changes to a launch that is not yet submitted.
void update_launch(const launch& made);

/// Brings the site and stamp of a copy up to date.
void refresh(launch& copy);

u64 take_epoch();
void settle_stream(u64 stream_key, u64 epoch);
void settle_device(int device, u64 epoch);
/// The stream is being destroyed with work on it. Its handle must not be used again for that work.
void retire_stream(u64 stream_key);

bool is_settled(const launch& made);
bool is_on_retired_stream(const launch& made);
/// Oldest first.
std::vector<launch> unsettled_launches(int device);

/// How many waits in a row have run out on a stream since it was last settled; `add` counts one more.
unsigned count_timeouts(u64 stream_key, bool add);

/// What a wait for `event` covers.
struct event_point {
  u64 stream_key = 0, epoch = 0;
};
void remember_event(cudaEvent_t event, event_point point);
event_point point_of_event(cudaEvent_t event);

} // namespace culprit::runtime
