// The allocations that --bounds holds pointers to.
//
// The table that kernels read never says more than is certain: memory that it does not know goes unchecked. So a freed block
// stays in *quarantine* for a while and is not given back, since its address could otherwise go to an allocation made out of sight.
#pragma once

#include "runtime/memory/span_table.h"

#include <deque>
#include <set>

namespace culprit::runtime {

class allocation_table {
public:
  void track(const gpu_context& context, const void* base, size_t bytes, allocation_kind kind);
  /// Names the site of the call that has just made or freed the allocation at `base`.
  void name_site(const void* base, u64 site);

  enum class free_plan : std::uint8_t {
    /// It has been freed already, which cudart can no longer tell.
    refuse,
    give_back,
    /// Wait for the device, as cudaFree would, and then call quarantine().
    quarantine
  };
  free_plan plan_free(const void* pointer);
  void quarantine(const culprit_cudart& cudart, const void* pointer);
  void untrack_pinned(const void* pointer);
  void untrack_on_stream(const culprit_cudart& cudart, const void* pointer, cudaStream_t stream);
  /// Gives back the context's blocks that are in quarantine. Returns whether there were any.
  bool empty_quarantine(const gpu_context& context);
  void forget_context(context_id context);

  /// False if the range starts in a tracked allocation and leaves it, or if that is freed.
  bool fits_allocation(const void* start, size_t bytes);
  /// For a report. It gives up if the table is busy, since its holder may be waiting in the driver for the failed kernel.
  std::optional<allocation> find_allocation(context_id context, u64 base);

  /// The context's table, which is made on the first call. Null if there is no memory for it. Needs the context's gpu_mutex,
  /// and an own_calls.
  const void* span_directory(gpu_context& context);
  /// Brings the context's table up to date, before a launch.
  void publish(gpu_context& context);

private:
  /// A pooled block that was freed on a stream, and that earlier work there may still use.
  struct draining_block {
    u64 base, size;
    cudaEvent_t drained;
  };

  struct context_allocations {
    allocation_map by_base;
    std::deque<u64> quarantined;
    size_t quarantined_bytes = 0;
    std::deque<draining_block> draining;
    std::set<u64> hidden;
    span_table spans;
    /// What kernels read is out of date.
    bool is_stale = false;

    void erase(allocation_map::iterator entry);
    bool is_draining(u64 base, u64 size) const;
    void give_back_oldest(const culprit_cudart& cudart);
    void reveal_drained(const culprit_cudart& cudart);
  };

  /// The entry that starts at `pointer`, in any context.
  std::pair<context_allocations*, allocation_map::iterator> find(const void* pointer);

  std::timed_mutex mutex_;
  std::map<context_id, context_allocations> by_context_;
};

} // namespace culprit::runtime
