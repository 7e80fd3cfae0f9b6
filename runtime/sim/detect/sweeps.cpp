#include "runtime/sim/detect/sweeps.h"

#include "runtime/sim/detect/watch.h"

namespace culprit::sim {

bool open_sweeps::open(sweep& own, const watched_span& span, u64 address, u32 size, const new_access& made) {
  // Longer ones would cost more to check than a sweep that is closed early saves.
  constexpr u64 most_threads = 256;
  const u32 offset = address % history_page_size;
  const u32 threads = std::min(most_threads, (span.start + span.size - address) / size), bytes = threads * size;
  if (!span.history->allows_sweep(offset, bytes, made.is_write)) return false;
  if (!made.is_write && span.undefined) {
    u8 any = 0;
    for (u32 i = offset / 8; i <= (offset + bytes - 1) / 8; ++i) any |= span.undefined[i];
    if (any != 0) return false;
  }
  if (own.end != 0) record_all();
  const u32 rank = stamp::rank(made.stamp);
  own = {sweep_position(address + size, rank + 1), sweep_position(address + bytes, rank + threads)};
  span.history->note_sweep(made.is_write);
  open_.push_back({&own, span.history, span.undefined, address, size, made});
  return true;
}

void open_sweeps::record_all() {
  for (const entry& one : open_) {
    const u32 offset = one.address % history_page_size, bytes = one.own->next - one.address;
    one.history->add_sweep(offset, bytes, one.size, one.first);
    one.own->end = 0;
    if (!one.first.is_write || !one.undefined) continue;
    const u32 end = offset + bytes;
    if (offset % 8 != 0) one.undefined[offset / 8] &= 0x0f;
    if (end % 8 != 0) one.undefined[end / 8] &= 0xf0;
    std::fill(one.undefined + (offset + 7) / 8, one.undefined + std::max(end, offset + 7) / 8, 0);
  }
  open_.clear();
}

} // namespace culprit::sim
