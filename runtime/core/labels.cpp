#include "runtime/core/labels.h"

#include "runtime/core/shared.h"

#include <array>
#include <mutex>

namespace culprit::runtime {
namespace {

struct label_ring {
  std::mutex mutex;
  std::uint64_t last = 0;
  std::array<std::vector<std::string>, 8192> labels;
};

label_ring& ring() { return shared<label_ring, shared_slot::labels>(); }

} // namespace

std::uint64_t remember_labels(const std::vector<std::string>& labels) {
  const std::lock_guard lock(ring().mutex);
  ring().labels[++ring().last % ring().labels.size()] = labels;
  return ring().last;
}

std::vector<std::string> labels_of(std::uint64_t number) {
  if (number == 0) return {};
  const std::lock_guard lock(ring().mutex);
  if (ring().last - number >= ring().labels.size()) return {};
  return ring().labels[number % ring().labels.size()];
}

} // namespace culprit::runtime
