#include "runtime/sim/detect/shadow.h"

#include "runtime/sim/memory.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace culprit::sim {

void undefined_bytes::cover(u64 start, u64 size) {
  start_ = start;
  size_ = size;
  // Readers take several bytes at once, so there are some past the end.
  bits_ = pointer_to<u8>(reserve_pages(size / 8 + sizeof(u64), true));
}

bool undefined_bytes::has_any(u64 address, u64 size) const {
  return covers(address) && size != 0 &&
         std::any_of(bits_at(address), bits_at(address + size - 1) + 1, [](u8 bits) { return bits != 0; });
}

void undefined_bytes::set(u64 address, u64 size, bool is_undefined) {
  if (!covers(address) || (!is_undefined && !has_any(address, size))) return;
  for (const u64 end = address + size; address < end;) {
    if (const u64 whole = (end - address) / 8; address % 8 == 0 && whole != 0) {
      std::memset(bits_at(address), is_undefined ? 0xff : 0, whole);
      address += whole * 8;
    } else {
      u8& bits = *bits_at(address);
      bits = (bits & ~(1 << address % 8)) | int{is_undefined} << address % 8;
      ++address;
    }
  }
}

void undefined_bytes::copy(u64 to, u64 from, u64 size) {
  if (!has_any(from, size)) return set(to, size, false);
  if (to % 8 == 0 && from % 8 == 0 && size % 8 == 0 && covers(to))
    return static_cast<void>(std::memmove(bits_at(to), bits_at(from), size / 8));
  for (u64 done = 0; done < size; ++done) {
    const u64 offset = to < from ? done : size - 1 - done;
    set(to + offset, 1, is_set(from + offset));
  }
}

void stop_detecting(const char* why) {
  std::fflush(nullptr);
  std::fprintf(stderr, "culprit: error: %s. The program stops here, since it would go on unchecked\n", why);
  std::_Exit(EXIT_FAILURE);
}

void shadow_memory::charge(u64 bytes) {
  used_ += bytes;
  if ((used_ + (1 << 20) - 1) >> 20 <= limit_mebibytes_) return;
  const std::string why = "detect needs more than shadow_limit=" + std::to_string(limit_mebibytes_) +
                          " MiB of shadow memory. Raise that option, or use a smaller input or fewer detectors";
  stop_detecting(why.c_str());
}

u64* shadow_memory::take_array() {
  constexpr u64 arrays_at_once = 64, array_bytes = array_length * sizeof(u64);
  if (spare_arrays_.empty()) {
    charge(arrays_at_once * array_bytes);
    u64* const fresh = pointer_to<u64>(reserve_pages(arrays_at_once * array_bytes, true));
    for (u64 i = arrays_at_once; i-- > 0;) spare_arrays_.push_back(fresh + i * array_length);
  }
  u64* const array = spare_arrays_.back();
  spare_arrays_.pop_back();
  std::memset(array, 0, array_bytes);
  return array;
}

u16 shadow_memory::number(const user_line& line) {
  if (lines_.size() > UINT16_MAX) stop_detecting("detect=race can tell only 65,535 lines with accesses apart");
  lines_.push_back(&line);
  return line.number = lines_.size() - 1;
}

} // namespace culprit::sim
