// Puts work on a stream, or in the graph that the stream is being captured into.
#pragma once

#include "runtime/sim/machine.h"

namespace culprit::sim {

using stream_ref = const std::shared_ptr<stream>&;

/// Captures it or queues it.
cudaError_t submit(session& s, stream_ref on, work does);
/// Queues it. A graph's nodes run one after another.
void queue_work(session& s, stream_ref on, work does);
/// `function` runs on a thread of its own, as it may wait for the thread that waits for the stream.
void queue_host_call(session& s, stream_ref on, std::function<void(cudaError_t)> function, bool even_after_failure);

// Each of these returns an error if a capture rules the call out, and then invalidates that capture.

/// For any use of a stream. The legacy stream may not be used while one that it waits for is captured.
cudaError_t check_legacy_use(session& s, const stream& on);
/// For a call that cannot be captured, such as a wait.
cudaError_t check_not_captured(session& s, const stream& on);
/// For a call such as cudaMalloc, which the capture's mode and the thread's may allow.
cudaError_t check_capture_modes(session& s);
/// For a wait for the whole device.
cudaError_t check_no_capture(session& s);

} // namespace culprit::sim
