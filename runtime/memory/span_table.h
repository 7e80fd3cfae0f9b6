// One context's copy of the table that kernels read. culprit/detail/spans.h has its layout.
#pragma once

#include "runtime/gpu/context.h"
#include "runtime/memory/objects.h"

#include <vector>

namespace culprit::runtime {

class span_table {
public:
  /// Notes that what kernels should know of the addresses from `first` to `last` has changed.
  void touch(u64 first, u64 last);
  bool is_stale() const { return !stale_.empty(); }
  /// Whether the allocation at `base` is a part of the table itself.
  bool owns(u64 base) const { return chunks_.contains(base); }

  /// These two need the context's gpu_mutex, and an own_calls. create() returns the directory, or null if there is no room.
  const void* create(gpu_context& target);
  /// Uploads what has changed, and no more, so that its cost does not depend on how many objects there are.
  void publish(gpu_context& target, const object_layers& objects);

private:
  /// The host's copy of some spans that lie together on the device.
  using chunk = std::vector<detail::span>;

  /// Returns its address on the device, or 0.
  u64 add_chunk(gpu_context& target, size_t length);
  detail::span& copy_of(u64 slot);
  void set(u64 slot, detail::span value);
  /// Brings the span at the device's address `slot` up to date, for the addresses from `first` to `last`. It stands for the
  /// 2 to the `shift` bytes round them.
  void update(gpu_context& target, const object_layers& objects, u64 slot, u32 shift, u64 first, u64 last);
  u64 take_node(gpu_context& target);
  void release_nodes(detail::span link);
  void upload(gpu_context& target);

  /// From the first address of each stale range to its last.
  std::map<u64, u64> stale_;
  /// By address on the device. The directory is one, and the others hold nodes.
  std::map<u64, chunk> chunks_;
  u64 directory_ = 0;
  /// A node is used again only when the device's copy of it is empty, since a running kernel may see a link before its node.
  std::vector<u64> free_nodes_, released_nodes_;
  std::vector<u64> changed_slots_;
};

} // namespace culprit::runtime
