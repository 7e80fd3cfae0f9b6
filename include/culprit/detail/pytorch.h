// Tells the runtime of the tensors that PyTorch's caching allocator hands out, so that --bounds holds each to its own bytes.
//
// The allocator's types differ from release to release, so this is compiled with each unit that can see PyTorch's headers. The
// runtime uses one unit's copy. -DCULPRIT_NO_PYTORCH leaves it out, as does a build for PyTorch's stable ABI. So
// does the launcher, with a warning, where it does not compile.
#pragma once
#pragma GCC system_header

#if !defined(__CUDA_ARCH__) && __cplusplus >= 201703L && defined(__cpp_exceptions) && !defined(CULPRIT_NO_PYTORCH) &&  \
    !defined(TORCH_STABLE_ONLY) && !defined(TORCH_TARGET_VERSION)
#if __has_include(<c10/cuda/impl/cuda_cmake_macros.h>)

#include "abi.h"

#include <c10/cuda/CUDACachingAllocator.h>
#include <mutex>
#include <vector>

namespace c10::cuda::CUDACachingAllocator {
/// Weak, for a program that sees PyTorch's headers and does not link it.
extern __attribute__((weak)) std::atomic<CUDAAllocator*> allocator;
} // namespace c10::cuda::CUDACachingAllocator

namespace culprit::detail {
namespace {

class tensor_follower {
public:
  /// Returns false if the allocator has not started yet.
  static bool follow() {
    auto* const slot = &c10::cuda::CUDACachingAllocator::allocator;
    auto* const allocator = slot ? slot->load() : nullptr;
    if (!allocator) return true;
    if (!allocator->initialized()) return false;
    try {
      // The allocator calls it until the process ends.
      static tensor_follower& only = *new tensor_follower;
      only.attach(*allocator, 0);
    } catch (const std::exception&) {
      // Only the native allocator can be followed. Under the others, each tensor is an allocation of the driver's.
    }
    return true;
  }

private:
  struct change {
    culprit_tensor_event event;
    std::size_t address, bytes;
  };

  /// The allocator calls it under its own lock, so it must not wait for a thread that wants that lock, or for Python's.
  template <class Entry> void take(const Entry& entry) {
    change next{culprit_tensor_allocated, std::size_t(entry.addr_), std::size_t(entry.size_)};
    if (entry.action_ == Entry::FREE_COMPLETED)
      next.event = culprit_tensor_freed;
    else if (entry.action_ == Entry::SEGMENT_FREE || entry.action_ == Entry::SEGMENT_UNMAP)
      next.event = culprit_segment_released;
    else if (entry.action_ != Entry::ALLOC)
      return;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (has_snapshot_) return culprit_process_engine()->note_tensor(next.event, next.address, next.bytes);
    early_.push_back(next);
  }

  template <class Allocator>
  auto attach(Allocator& allocator, int) -> decltype(allocator.attachAllocatorTraceTracker(nullptr)) {
    allocator.attachAllocatorTraceTracker([this](const auto& entry) { take(entry); });
    const auto snapshot = allocator.snapshot();
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const auto& segment : snapshot.segments) {
      const bool is_private = segment.owner_private_pool_id.first || segment.owner_private_pool_id.second;
      std::size_t address = segment.address;
      if (is_private) culprit_process_engine()->note_tensor(culprit_segment_of_graph, address, segment.total_size);
      for (const auto& block : segment.blocks) {
        if (block.active)
          culprit_process_engine()->note_tensor(culprit_tensor_allocated, address, block.requested_size);
        address += block.size;
      }
    }
    for (const change& one : early_) culprit_process_engine()->note_tensor(one.event, one.address, one.bytes);
    has_snapshot_ = true;
  }
  /// For a release before 2.2.
  template <class Allocator> void attach(Allocator&, long) {
    culprit_process_engine()->note_tensor(culprit_allocator_unknown, 0, 0);
  }

  std::mutex mutex_;
  bool has_snapshot_ = false;
  /// What happened while the snapshot was taken. It may or may not be in that, so it is applied afterwards.
  std::vector<change> early_;
};

__attribute__((constructor(102))) void offer_tensors() {
  culprit_process_engine()->offer_tensors(tensor_follower::follow);
}

} // namespace
} // namespace culprit::detail
#endif
#endif
