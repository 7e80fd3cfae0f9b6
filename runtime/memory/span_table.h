// The copy of a context's allocations that kernels read. culprit/detail/record.h has its layout: a directory with a *span*,
// which is a base and a size, for each page of the address space, and a *leaf* of finer spans for a page that several share.
#pragma once

#include "runtime/gpu/context.h"

#include <map>
#include <vector>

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

/// By base address.
using allocation_map = std::map<u64, allocation>;

/// The first allocation that ends at or after `address`.
template <class Map> auto first_from(Map& allocations, u64 address) {
  auto entry = allocations.upper_bound(address);
  if (entry != allocations.begin() && std::prev(entry)->first + std::prev(entry)->second.size >= address) --entry;
  return entry;
}

class span_table {
public:
  /// Notes that what kernels should know of these bytes, and of their end, has changed.
  void touch(u64 base, u64 size);

  /// Null until create() has succeeded.
  const void* directory() const { return directory_; }
  /// These two need the context's gpu_mutex, and an own_calls.
  void create(gpu_context& target);
  /// Uploads what has changed, and no more, so that its cost does not depend on how many allocations there are.
  void publish(gpu_context& target, const allocation_map& allocations);

private:
  void publish_range(gpu_context& target, const allocation_map& allocations, u64 first, u64 last);
  /// Brings the page's leaf up to date between two addresses. Returns the page's span in the directory.
  detail::span update_page(gpu_context& target, const allocation_map& allocations, u64 first, u64 last);
  detail::span* take_leaf(gpu_context& target);

  /// From the first address of each stale range to its last.
  std::map<u64, u64> stale_;
  detail::span* directory_ = nullptr;
  std::map<u64, detail::span*> leaf_of_page_;
  std::vector<detail::span*> free_leaves_;
};

} // namespace culprit::runtime
