// The allocations that --bounds holds pointers to.
//
// The table that kernels read never says more than is certain: memory that it does not know goes unchecked. So a freed block is *held* for a
// while, not given back, since its address could otherwise go to an allocation made out of sight.
#pragma once

#include "runtime/cuda/device.h"

namespace culprit::runtime {

enum class allocation_kind : std::uint8_t { device, pinned, pooled };

struct allocation {
  u64 size = 0;
  allocation_kind kind = allocation_kind::device;
  bool is_freed = false;
  /// Its address may still be in use under its previous owner, so kernels are not told of it yet.
  bool is_hidden = false;
  /// Sites, or 0.
  u64 made_at = 0, freed_at = 0;
};

void track_allocation(const void* base, size_t bytes, allocation_kind kind);
/// Names the site of the call that has just made or freed the allocation at `base`.
void name_allocation_site(const void* base, u64 site);

/// Stands in for cudaFree.
cudaError_t free_or_hold(void* pointer);
void untrack_pinned(const void* pointer);
void untrack_on_stream(const void* pointer, cudaStream_t stream);
/// Returns whether there were any.
bool release_held_allocations();
/// The device is being reset.
void forget_allocations(int ordinal);

/// False if the range starts in a tracked allocation and leaves it, or if that is freed.
bool fits_allocation(const void* start, size_t bytes);
std::optional<allocation> find_allocation(int ordinal, u64 base);

/// The device's table, which is made on the first call. Null if there is no memory for it. Needs the device table's mutex.
const void* span_directory(device& target);
/// Brings the device's table up to date, before a launch.
void publish_allocations(int ordinal);

} // namespace culprit::runtime
