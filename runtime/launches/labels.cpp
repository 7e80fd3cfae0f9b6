#include "runtime/launches/labels.h"

#include "runtime/support/basics.h"
#include "runtime/support/locks.h"

#include <array>

namespace culprit::runtime {
namespace {

struct label_ring {
  std::uint64_t last = 0;
  std::array<std::vector<std::string>, 8192> labels;
};

label_ring& ring() { return immortal<label_ring>(); }

} // namespace

std::uint64_t store_labels(const std::vector<std::string>& labels) {
  const std::lock_guard lock(tables_mutex);
  ring().labels[++ring().last % ring().labels.size()] = labels;
  return ring().last;
}

std::vector<std::string> labels_of(std::uint64_t number) {
  if (number == 0) return {};
  const std::lock_guard lock(tables_mutex);
  if (ring().last - number >= ring().labels.size()) return {};
  return ring().labels[number % ring().labels.size()];
}

} // namespace culprit::runtime
