// What watched code calls. The tool writes each device function twice, and the *watched* copy runs under the option `detect`.
// It tells the library of each access and fence, and keeps a taint beside each register that may hold an undefined value.
//
// A taint is 0 for a defined value. Otherwise its low byte has a bit for each undefined byte of the value, and the rest is
// the number of its *origin*, which says where the value was read and where it was first computed with.
#pragma once

#include "runtime/sim/abi.h"

namespace culprit::sim {

constexpr u32 taint_bytes = 0xff, taint_origin_shift = 8;

/// In the order of how much they can race with.
enum class access_kind : u8 { plain, volatile_access, block_atomic, device_atomic };

/// The bits of a watched access's `form`.
enum access_bits : u32 { // NOLINT(performance-enum-size)
  access_size_mask = 0xff,
  /// Of its access_kind.
  access_kind_shift = 8,
  /// The instruction names the shared state space.
  names_shared = 1 << 10,
  acquires = 1 << 11,
  releases = 1 << 12,
  /// It does not read from a multiprocessor's cache.
  skips_cache = 1 << 13,
  /// The thread tests the value that this atomic reads. So it comes after the atomics that made that value.
  observes = 1 << 14,
};

/// Each also makes the checks that plain code makes, and takes a generic address. watch_load() returns whether any of the bytes
/// is undefined.
bool watch_load(thread_context& t, u64 address, u32 form, location where);
void watch_store(thread_context& t, u64 address, u32 form, location where);
/// One instruction's *sweep*: consecutive threads access consecutive elements of one page. The library checks the range once, and
/// records all of its accesses later. A *position* is an address, with the thread's rank above it.
struct sweep {
  /// The position that would continue it.
  u64 next;
  /// 0 unless the library has allowed the sweep to go on up to this position.
  u64 end;
};
constexpr u32 sweep_rank_shift = 52;
constexpr u64 sweep_position(u64 address, u32 rank) { return address + (u64{rank} << sweep_rank_shift); }

/// If this returns true, the library need not be told of the access.
[[gnu::always_inline]] inline bool continues(sweep& own, u64 address, u32 rank, u32 size) {
  const u64 position = sweep_position(address, rank);
  if (position != own.next || position >= own.end) return false;
  own.next = position + sweep_position(size, 1);
  return true;
}

/// Quicker forms of watch_load() and watch_store(), for a plain access of 4, 8 or 16 bytes, whose `form` is at most that size and `names_shared`.
template <u32 Form> bool watch_plain_load(thread_context& t, u64 address, location where, sweep* own = nullptr);
template <u32 Form> void watch_plain_store(thread_context& t, u64 address, location where, sweep* own = nullptr);
/// An atomic's read and write. `uses_old` is false for an exchange, whose result has the taint that this returns.
taint watch_update(thread_context& t, u64 address, u32 form, bool uses_old, location where);
void watch_fence(thread_context& t, bool is_for_block);

/// Of up to 8 bytes that have just been loaded, or stored, in any state space.
[[gnu::cold]] taint load_taint(thread_context& t, u64 address, u32 size, location where);
[[gnu::cold]] void store_taint(thread_context& t, u64 address, u32 size, taint value, location where);
[[gnu::cold]] void forget_private_taints(thread_context& t, u64 address, u64 size);

/// The taint of a result that is computed from a value with this one.
[[gnu::cold]] taint computed_from(thread_context& t, taint operand, location where);
/// Byte n of `sources` has a bit for each byte of the operand that goes into byte n of the result.
[[gnu::cold]] taint moved_bytes(taint operand, u64 sources);
/// Both of those, for a result in which only some bytes are computed from the undefined ones.
[[gnu::cold]] taint computed_bytes(thread_context& t, taint operand, u64 sources, location where);
/// For `a | b`. It only puts a value together if each undefined byte of one meets a zero of the other.
[[gnu::cold]] taint merged_bytes(thread_context& t, u64 a, taint of_a, u64 b, taint of_b, location where);
/// The value decides a branch or an address, or goes to an atomic. Returns if that is exempt.
[[gnu::cold]] void use_tainted(thread_context& t, taint value, location where);

/// One taint for a value that has the undefined bytes of both.
[[gnu::always_inline]] inline taint either(taint a, taint b) { return (a < b ? b : a) | ((a | b) & taint_bytes); }

template <class... Buffers>
[[gnu::always_inline]] inline void call_watched(const symbol& callee, thread_context& t, u64 local, Buffers... all) {
  reinterpret_cast<void (*)(thread_context&, u64, Buffers...)>(callee.watched_code)(t, local, all...);
}

} // namespace culprit::sim
