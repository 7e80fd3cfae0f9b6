// What `detect` keeps from one launch to the next, and the count of all the memory that it uses.
#pragma once

#include "runtime/sim/abi.h"

#include <vector>

namespace culprit::sim {

/// A bit for each byte of a range of addresses, set if that byte is undefined. A page of bits takes memory only once one is set.
class undefined_bytes {
public:
  void cover(u64 start, u64 size);
  bool covers(u64 address) const { return address - start_ < size_; }
  /// The byte with the bits of the eight addresses from a multiple of 8 on.
  u8* bits_at(u64 address) const { return bits_ + (address - start_) / 8; }

  // These take any address. One that is not covered is always defined.

  bool is_set(u64 address) const { return covers(address) && (*bits_at(address) >> address % 8 & 1) != 0; }
  void set(u64 address, u64 size, bool is_undefined);
  /// The ranges may overlap.
  void copy(u64 to, u64 from, u64 size);

private:
  bool has_any(u64 address, u64 size) const;

  u64 start_ = 0, size_ = 0;
  u8* bits_ = nullptr;
};

/// Says why `detect` cannot go on, and ends the program, which must not run unchecked.
[[noreturn]] void stop_detecting(const char* why);

class shadow_memory {
public:
  /// The words of one page of an access_history.
  static constexpr u32 array_length = 1024;

  shadow_memory() = default;
  shadow_memory(const shadow_memory&) = delete;
  shadow_memory& operator=(const shadow_memory&) = delete;

  void set_limit(u64 mebibytes) { limit_mebibytes_ = mebibytes; }
  /// Ends the program if that passes the limit.
  void charge(u64 bytes);
  void refund(u64 bytes) { used_ -= bytes; }

  /// All zero. Arrays are kept for reuse, so their number follows the launch that touches the most memory.
  u64* take_array();
  void give_back(u64* array) { spare_arrays_.push_back(array); }

  /// Gives the line its number, which is never 0.
  u16 number(const user_line& line);
  location line_numbered(u16 number) const { return lines_[number]; }

  /// Of the arena, once `detect=uninit` has been on.
  undefined_bytes in_arena;

private:
  u64 limit_mebibytes_ = 0, used_ = 0;
  std::vector<u64*> spare_arrays_;
  std::vector<location> lines_{nullptr};
};

} // namespace culprit::sim
