// All that the rest of the engine asks of the memory that --bounds follows. Each function takes the allocations' mutex.
//
// A block that cudaFree has freed stays in *quarantine* for a while and is not given back, since its address could otherwise go
// to an allocation made out of sight.
#pragma once

#include "runtime/memory/adoption.h"

#include <functional>

namespace culprit::runtime {

class allocation_table {
public:
  /// Whether to add `padding` to an allocation. That keeps its end, and a little beyond, from being the next one's start.
  bool can_afford(size_t bytes, size_t padding);
  void track(const gpu_context& context, const void* base, size_t bytes, size_t padding, object_kind kind);
  /// Names the site of the call that has just made or freed the allocation at `base`.
  void name_site(const void* base, u64 site);

  enum class free_plan : std::uint8_t {
    /// It has been freed already, which cudart can no longer tell.
    refuse,
    give_back,
    /// Wait for the device, as cudaFree would, and then call quarantine().
    quarantine
  };
  /// `waitable` is the context that the caller can wait for, or null.
  free_plan plan_free(const culprit_backend& backend, const void* pointer, const gpu_context* waitable);
  void quarantine(const culprit_cudart& cudart, const void* pointer);
  /// For any other free. `is_on_stream` says that launches which are queued may still use it.
  void untrack(const culprit_backend& backend, const void* pointer, bool is_on_stream);
  /// Gives back the context's blocks that are in quarantine. Returns whether there were any.
  bool empty_quarantine(const gpu_context& context);
  void forget_context(context_id context);

  /// `bytes` is 0 for a free. `is_in_graph` says that it takes effect in a graph's replays.
  void mark_block(const gpu_context& context, u64 base, u64 bytes, bool is_in_graph);
  /// It makes no CUDA call.
  void note_tensor(culprit_tensor_event event, u64 base, u64 bytes, bool is_in_graph);

  /// False if the range leaves an allocation into its padding, or is in one that is in quarantine.
  bool fits_allocation(const culprit_backend& backend, const void* start, size_t bytes);
  /// `bytes`; or its size with its padding, if that is the size of the allocation at `base`.
  size_t padded_size(const void* base, size_t bytes);
  /// For a report: the block and the allocation that start at `base`, if any. It gives up if the table is busy, since its
  /// holder may be waiting in the driver for the failed kernel.
  std::vector<memory_object> find_objects(u64 base);

  /// The context's table, which is made on the first call. Null if there is no memory for it. Needs the context's
  /// gpu_mutex, and an own_calls.
  const void* span_directory(gpu_context& context);
  /// Brings the context's table up to date for a launch on `on`. `has_launches` says whether any may still be running.
  void prepare_launch(gpu_context& context, const stream_name& on, std::span<const argument_word> arguments,
                      const std::function<bool()>& has_launches);
  void add_launch(const gpu_context& context, const stream_name& on, cudaStream_t handle, bool polls);
  void add_unseen_launches();
  /// Whether changes cannot wait for the next launch.
  bool is_urgent() const { return is_urgent_.load(std::memory_order_relaxed); }
  /// Uploads what has changed.
  void publish(gpu_context& context);

private:
  struct quarantined_blocks {
    /// The base and size of each, oldest first.
    std::deque<std::pair<u64, u64>> blocks;
    size_t bytes = 0;
  };
  /// Memory that was freed on a stream, and that launches up to `last_user` may still use.
  struct draining_range {
    u64 first, end, last_user;
  };

  void give_back_oldest(quarantined_blocks& held, const culprit_cudart& cudart);
  void forget_memory(const culprit_backend& backend, u64 base);
  bool is_worth_waiting(const stream_name& on, std::span<const argument_word> arguments);

  std::timed_mutex mutex_;
  object_table table_;
  adoption adopted_;
  std::map<context_id, quarantined_blocks> quarantines_;
  std::vector<draining_range> draining_;
  std::atomic<bool> is_urgent_ = false;
};

} // namespace culprit::runtime
