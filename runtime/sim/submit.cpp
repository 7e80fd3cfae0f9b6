#include "runtime/sim/submit.h"

#include "runtime/sim/grid.h"

#include <cstring>
#include <future>

namespace culprit::sim {
namespace {

u64 row_of(strided place, u64 row, u64 slice) {
  return place.address + row * place.row_pitch + slice * place.slice_pitch;
}

class work_starter {
public:
  work_starter(session& s, stream_ref on) : s_(s), on_(on), gpu_(on->gpu) {}

  void operator()(kernel_launch launch) const {
    auto running = std::make_shared<grid>(gpu_, std::move(launch), run_options{s_.chosen.seed, s_.chosen.detectors});
    s_.all.queue.submit(on_, {[running = std::move(running)](bool give_up) { return running->run(give_up); }});
  }

  void operator()(const copy_work& copy) const {
    for_each_row(copy.size, {copy.to.address, copy.from.address}, [copy, &memory = s_.all.memory](u64 row, u64 slice) {
      memory.copy(row_of(copy.to, row, slice), row_of(copy.from, row, slice), copy.size.width);
    });
  }

  void operator()(const fill_work& fill) const {
    for_each_row(fill.size, {fill.to.address, 0}, [fill, &memory = s_.all.memory](u64 row, u64 slice) {
      const u64 start = row_of(fill.to, row, slice);
      memory.fill(start, fill.value, fill.size.width);
      for (u64 at = 0; fill.element_size > 1 && at < fill.size.width; at += fill.element_size)
        std::memcpy(pointer_to(start + at), &fill.value, fill.element_size);
    });
  }

  void operator()(const cudaHostNodeParams& call) const {
    queue_host_call(s_, on_, [call](cudaError_t) { call.fn(call.userData); }, false);
  }

  void operator()(const child_graph& whole) const {
    for (const cudaGraphNode_t id : whole->in_order())
      if (const graph_node& node = whole->nodes.at(id); node.is_enabled) queue_work(s_, on_, node.does);
  }

  void operator()(no_work) const {}

  void operator()(wait_work wait) const {
    const event* const awaited = s_.find_event(wait.event);
    if (awaited && awaited->recorded) s_.all.queue.submit(on_, {.after = {*awaited->recorded}});
  }

  void operator()(record_work record) const {
    event* const marker = s_.find_event(record.event);
    if (!marker) return;
    marker->captured_in = nullptr;
    marker->time = std::make_shared<steady::time_point>();
    marker->recorded = run([time = marker->time] { *time = steady::now(); });
  }

  // A replay that finds the last one's memory still allocated keeps it.
  void operator()(const allocation_work& made) const {
    run([made, &gpu = gpu_] {
      if (!made->memory.find(made->reserved.address) && !made->memory.commit(made->reserved))
        gpu.kill(cudaErrorLaunchFailure, "the device has no room for a graph's allocation");
    });
  }

  void operator()(free_work freed) const {
    run([freed, &memory = s_.all.memory] {
      if (const allocation* known = memory.find(freed.address); known && known->address == freed.address)
        memory.release(freed.address);
    });
  }

private:
  template <class F> milestone run(F step) const {
    return s_.all.queue.submit(on_, {[step](bool) { return step(), progress::finished; }});
  }

  /// The rows are left out if the memory at `addresses` has been freed by then.
  template <class F> void for_each_row(cudaExtent size, std::array<u64, 2> addresses, F visit) const {
    run([=, &gpu = gpu_] {
      for (const u64 address : addresses)
        if (gpu.memory->in_arena(address) && !gpu.memory->find(address))
          return gpu.kill(cudaErrorIllegalAddress,
                          "wild access: a queued copy or fill uses memory that was freed before it ran");
      for (u64 slice = 0; slice < size.depth; ++slice)
        for (u64 row = 0; row < size.height; ++row) visit(row, slice);
    });
  }

  session& s_;
  stream_ref on_;
  device& gpu_;
};

template <class F> cudaError_t invalidate_captures(session& s, cudaError_t error, F rules_out) {
  bool is_ruled_out = false;
  for (const std::shared_ptr<capture>& open : s.all.graphs.open_captures)
    if (rules_out(*open)) is_ruled_out = open->is_invalidated = true;
  return is_ruled_out ? error : cudaSuccess;
}

} // namespace

void queue_work(session& s, stream_ref on, work does) { std::visit(work_starter(s, on), std::move(does)); }

void queue_host_call(session& s, stream_ref on, std::function<void(cudaError_t)> function, bool even_after_failure) {
  auto run = [&gpu = on->gpu, function = std::move(function), even_after_failure,
              call = std::shared_future<void>()](bool) mutable {
    if (!call.valid()) {
      if (gpu.sticky != cudaSuccess && !even_after_failure) return progress::finished;
      print_output(gpu);
      call = std::async(std::launch::async, function, gpu.sticky);
    }
    return call.wait_for(std::chrono::microseconds(200)) == std::future_status::ready ? progress::finished
                                                                                      : progress::waiting;
  };
  s.all.queue.submit(on, {.run = std::move(run), .outlives_context = true});
}

cudaError_t submit(session& s, stream_ref on, work does) {
  if (const cudaError_t error = check_legacy_use(s, *on)) return error;
  if (!on->capturing) return queue_work(s, on, std::move(does)), cudaSuccess;
  if (on->capturing->is_invalidated) return cudaErrorStreamCaptureInvalidated;
  on->captured_tail = {s.all.graphs.add_node(*on->capturing->into, std::move(does), on->captured_tail)};
  return cudaSuccess;
}

cudaError_t check_legacy_use(session& s, const stream& on) {
  return invalidate_captures(s, cudaErrorStreamCaptureImplicit,
                             [&](const capture& open) { return on.is_legacy && open.blocks(on.gpu); });
}

cudaError_t check_not_captured(session& s, const stream& on) {
  if (const cudaError_t error = check_legacy_use(s, on)) return error;
  return invalidate_captures(s, cudaErrorStreamCaptureUnsupported,
                             [&](const capture& open) { return &open == on.capturing; });
}

cudaError_t check_capture_modes(session& s) {
  const cudaStreamCaptureMode own = host_thread::current().capture_mode;
  return invalidate_captures(s, cudaErrorStreamCaptureUnsupported, [&](const capture& open) {
    if (own == cudaStreamCaptureModeRelaxed || open.mode == cudaStreamCaptureModeRelaxed) return false;
    return open.thread == std::this_thread::get_id() || (own == cudaStreamCaptureModeGlobal && open.mode == own);
  });
}

cudaError_t check_no_capture(session& s) {
  return invalidate_captures(s, cudaErrorStreamCaptureUnsupported,
                             [&](const capture& open) { return &open.streams.front()->gpu == &s.gpu; });
}

} // namespace culprit::sim
