// The launches of one stream, oldest first. Unlike a std::deque, it allocates nothing while a program launches and waits in turn.
#pragma once

#include "runtime/launches/launch.h"

namespace culprit::runtime {

class launch_queue {
public:
  bool empty() const { return launches_.empty(); }
  size_t size() const { return launches_.size() - first_; }
  auto begin() { return launches_.begin() + first_; }
  auto begin() const { return launches_.begin() + first_; }
  auto end() { return launches_.end(); }
  auto end() const { return launches_.end(); }
  const launch& front() const { return *begin(); }
  const launch& back() const { return launches_.back(); }

  void push_back(const launch& made) {
    launches_.push_back(made);
    // The next launch's place is fetched while cudart works, and not while the next lock waits for it.
    const auto* const next = reinterpret_cast<const char*>(std::to_address(launches_.end()));
    for (const size_t offset : {sizeof(launch) / 2, sizeof(launch) - 1}) __builtin_prefetch(next + offset, 1);
  }

  /// Takes out the launches before `kept`.
  void pop_until(std::vector<launch>::iterator kept) {
    for (; begin() != kept; ++first_) begin()->graph = nullptr;
    if (size() > static_cast<size_t>(first_)) return;
    launches_.erase(launches_.begin(), begin());
    first_ = 0;
    if (launches_.empty() && launches_.capacity() > most_room_kept) launches_ = std::vector<launch>();
  }

private:
  /// As many as a GPU's queue holds.
  static constexpr size_t most_room_kept = 1024;

  /// Those before `first_` have been popped. They are erased when they make up half.
  std::vector<launch> launches_;
  std::ptrdiff_t first_ = 0;
};

} // namespace culprit::runtime
