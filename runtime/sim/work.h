// The things that can be put on a stream or in a graph, as plain data that has been checked.
#pragma once

#include "runtime/sim/program.h"

#include <driver_types.h>

#include <memory>
#include <variant>

namespace culprit::sim {

/// Rows of bytes, in slices.
struct strided {
  u64 address = 0;
  u64 row_pitch = 0, slice_pitch = 0;
};

struct copy_work {
  strided to, from;
  cudaExtent size;
  /// What `from` points into, if the source was read when the call was made.
  std::shared_ptr<u8[]> staged = nullptr;
};

struct fill_work {
  strided to;
  /// Its width is in bytes.
  cudaExtent size;
  u32 value, element_size;
};

struct record_work {
  cudaEvent_t event;
};

struct wait_work {
  cudaEvent_t event;
};

/// An address that a graph allocates in each replay. It stays taken for as long as any copy of the node lives.
struct graph_allocation {
  graph_allocation(address_space& memory, const allocation& reserved) : memory(memory), reserved(reserved) {}
  graph_allocation(const graph_allocation&) = delete;
  graph_allocation& operator=(const graph_allocation&) = delete;
  ~graph_allocation() { memory.unreserve(reserved.address); }

  address_space& memory;
  allocation reserved;
};
using allocation_work = std::shared_ptr<graph_allocation>;

struct free_work {
  u64 address;
};

struct graph;
using child_graph = std::shared_ptr<graph>;
struct no_work {};

using work = std::variant<kernel_launch, copy_work, fill_work, cudaHostNodeParams, child_graph, no_work, wait_work,
                          record_work, allocation_work, free_work>;

} // namespace culprit::sim
