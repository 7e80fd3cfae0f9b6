// The state of `detect` for one launch and for one of its blocks. docs/architecture.md says how the parts fit.
#pragma once

#include "common/options.h"
#include "runtime/sim/detect/sweeps.h"
#include "runtime/sim/device.h"
#include "runtime/sim/program.h"

#include <map>

namespace culprit::sim {

/// Some bytes of one page that lie in one object, with all that an access to them needs.
struct watched_span {
  u64 start = 0, size = 0;
  /// Null if races are not looked for there.
  access_history* history = nullptr;
  /// The page's bits. Null if its bytes are always defined.
  u8* undefined = nullptr;
  bool is_shared = false;

  /// `bytes` is a power of two.
  bool holds_aligned(u64 address, u32 bytes) const {
    const u64 offset = address - start;
    return offset < size && offset + bytes <= size && (address & (bytes - 1)) == 0;
  }
};

/// Where an undefined value came from.
struct taint_origin {
  location read_at = nullptr;
  /// Null while the value has only been copied.
  location computed_at = nullptr;
  bool is_computed = false;
  /// For shared memory, an offset with `is_shared`. For a shuffle, the rank of the thread that took no part.
  u64 address = 0;
  bool is_shared = false, is_shuffle = false;
  /// Otherwise `address` only tells the object.
  bool is_exact = true;

  auto operator<=>(const taint_origin&) const = default;
};

/// A shared variable of a launch. The dynamic array has no symbol.
struct shared_object {
  u32 offset, size;
  const symbol* variable;
};

class launch_watch {
public:
  launch_watch(device& gpu, const kernel_launch& launch, u32 detectors);
  launch_watch(const launch_watch&) = delete;
  launch_watch& operator=(const launch_watch&) = delete;
  ~launch_watch();

  bool detects(detector which) const { return (detectors_ & which) != 0; }
  /// Says where the shared variables are. `detect=memory` puts gaps between them.
  void lay_out_shared_memory(block_context& context);

  /// The span that was last used at an address like this one. It may be another's.
  watched_span& cached_span(u64 address) { return spans_[address / history_page_size * 0x9e3779b97f4a7c15 >> 55]; }
  /// For when memory may have been freed.
  void forget_spans() {
    sweeps.close_all();
    spans_.fill({});
  }
  access_history& history_of(u64 address);

  /// The taint of that origin, without the bits for its bytes.
  taint number(const taint_origin& origin);
  const taint_origin& origin_of(taint value) const { return origins_[value >> taint_origin_shift]; }
  /// Past this many, new origins are not told apart by their addresses.
  bool has_many_origins() const { return origins_.size() > 1 << 16; }

  device& gpu;
  const kernel_launch& launch;
  launch_order order;
  open_sweeps sweeps;
  /// By offset.
  std::vector<shared_object> shared_objects;
  /// A thread has failed one of the program's own checks. What the others do without it is no finding.
  bool has_failed = false;

private:
  u32 detectors_;
  std::vector<u32> shared_offsets_;
  std::array<watched_span, 512> spans_;
  /// By page.
  std::unordered_map<u64, access_history> histories_;
  std::vector<taint_origin> origins_{1};
  std::map<taint_origin, taint> origin_numbers_;
};

struct block_watch {
  explicit block_watch(launch_watch& launch) : launch(launch), order(launch.order) {}

  void start(const block_context& context);

  launch_watch& launch;
  block_order order;
  /// By address: the bytes of shared memory that were stored with a taint.
  std::unordered_map<u64, taint> shared_taints;
};

} // namespace culprit::sim
