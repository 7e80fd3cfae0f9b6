// The sweeps that are open: their accesses have been allowed, and not yet recorded. watch_abi.h says what a sweep is.
//
// One opens only where it can meet no race: on a page that the launch has only read, or on words that it has not touched. All are
// closed before anything could tell the difference: another kind of access to the page, a change of the block's time, another block.
#pragma once

#include "runtime/sim/detect/access_history.h"

namespace culprit::sim {

struct watched_span;

class open_sweeps {
public:
  /// `made`, of `size` bytes at `address`, is the first of its accesses. Returns false if it cannot be opened there.
  bool open(sweep& own, const watched_span& span, u64 address, u32 size, const new_access& made);
  void close_all() {
    if (!open_.empty()) record_all();
  }

private:
  struct entry {
    sweep* own;
    access_history* history;
    u8* undefined;
    u64 address;
    u32 size;
    new_access first;
  };

  void record_all();

  std::vector<entry> open_;
};

} // namespace culprit::sim
