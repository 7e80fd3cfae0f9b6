// The copy of a device's allocations that kernels read. detail/record.h has its layout.
#pragma once

#include "runtime/cuda/allocations.h"

#include <map>
#include <vector>

namespace culprit::runtime {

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
  /// These two need the device table's mutex, and quiet_calls.
  void create(device& target);
  /// Uploads what has changed, and no more, so that its cost does not depend on how many allocations there are.
  void publish(device& target, const allocation_map& allocations);

private:
  void publish_range(device& target, const allocation_map& allocations, u64 first, u64 last);
  /// Brings the page's leaf up to date between two addresses. Returns the page's span in the directory.
  detail::span update_page(device& target, const allocation_map& allocations, u64 first, u64 last);
  detail::span* take_leaf();

  /// From the first address of each stale range to its last.
  std::map<u64, u64> stale_;
  detail::span* directory_ = nullptr;
  std::map<u64, detail::span*> leaf_of_page_;
  std::vector<detail::span*> free_leaves_;
};

} // namespace culprit::runtime
