// The objects that --bounds holds global pointers to, as plain data: it calls no CUDA function and takes no lock.
//
// There are two layers. An *allocation* is what cudart or the driver gave out. A *block* is a part that a pool has marked, and
// it lies over its allocation.
#pragma once

#include "runtime/launches/launch.h"

#include "culprit/detail/spans.h"

#include <map>
#include <optional>

namespace culprit::runtime {

/// Every allocation starts at a multiple of this.
inline constexpr u64 allocation_step = 256;

enum class object_kind : std::uint8_t {
  device,
  pinned,
  /// From cudaMallocAsync, so it is freed in stream order.
  pooled,
  /// An allocation that was made out of sight, and that the driver has described.
  adopted,
  /// One byte of the host's that a kernel was given a pointer to, and cannot reach.
  host,
  /// These two are blocks.
  marked,
  tensor
};

struct memory_object {
  /// The bytes that were asked for.
  u64 size = 0;
  /// The bytes from its start in which no other object can start. If that is more than `size`, a pointer to its end is its own.
  u64 reserved = 0;
  object_kind kind = object_kind::device;
  bool is_freed = false;
  /// It is freed, but launches up to `last_user` may still use it, so kernels take it to be live.
  bool is_draining = false;
  /// Launches up to `last_user` may still use its bytes as another object's, so kernels do not check it.
  bool is_hidden = false;
  /// A graph may use its bytes as another object's at any time, so kernels never check it.
  bool is_in_graph = false;
  /// A number of launch_order's.
  u64 last_user = 0;
  /// What culprit has added to an allocation of its size.
  u64 padding = 0;
  /// The driver's id of its allocation, or 0.
  u64 driver_id = 0;
  context_id context = 0;
  /// Sites, or 0.
  u64 made_at = 0, freed_at = 0;

  detail::span_kind shown_as() const;
};

/// By base address. The reserved bytes of two never overlap.
class object_layer : public std::map<u64, memory_object> {
public:
  /// The first whose reserved bytes end after `address`.
  const_iterator first_after(u64 address) const;
  iterator first_after(u64 address);
  /// The one whose reserved bytes have `address`, or end().
  iterator holding(u64 address);
};

struct object_layers {
  object_layer allocations, blocks;

  /// The one span that is right for every address from `first` to `last`. Nothing if they need several.
  std::optional<detail::span> span_for(u64 first, u64 last) const;
};

} // namespace culprit::runtime
