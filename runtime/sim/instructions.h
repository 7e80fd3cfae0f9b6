// The PTX instructions that are more than one C++ operator. Only translated code includes this. It uses the compiler's
// builtins, since parsing <cmath> would cost every build more than the rest of the file does.
#pragma once

#include "runtime/sim/abi.h"

extern "C" {
void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFatBinaryEnd(void** handle);
}

namespace culprit::sim {

#define CULPRIT_SIM_INLINE [[gnu::always_inline]] inline

using u128 = unsigned __int128;
using s128 = __int128;

template <class T> constexpr u32 width = sizeof(T) * 8;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr T lowest = is_signed<T> ? T(u64{1} << (width<T> - 1)) : T(0);
template <class T> constexpr T highest = T(~lowest<T>);

// Memory.

template <class T> CULPRIT_SIM_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}
template <class T> CULPRIT_SIM_INLINE void store(void* to, T value) { __builtin_memcpy(to, &value, sizeof value); }

CULPRIT_SIM_INLINE u32 bits(f32 value) { return load<u32>(&value); }
CULPRIT_SIM_INLINE u64 bits(f64 value) { return load<u64>(&value); }
CULPRIT_SIM_INLINE f32 as_f32(u32 value) { return load<f32>(&value); }
CULPRIT_SIM_INLINE f64 as_f64(u64 value) { return load<f64>(&value); }

/// `offset` is a constant. If it is small and aligned only `base` is tested, so neighbouring accesses share one test.
CULPRIT_SIM_INLINE u8* in_global(thread_context& t, u64 minus_arena, u64 base, u64 offset, u32 size, location where) {
  const u64 tested = offset % size == 0 && offset + arena_margin / 2 < arena_margin ? base : base + offset;
  if (__builtin_expect(((tested + minus_arena) & (-arena_size | (size - 1))) != 0, 0))
    check_access(t, base + offset, size, where);
  return reinterpret_cast<u8*>(base + offset);
}

CULPRIT_SIM_INLINE u8* in_local(thread_context& t, u64 address, u32 size, location where) {
  if (__builtin_expect(address - t.local >= local_memory_size || address % size != 0, 0))
    check_access(t, address, size, where);
  return reinterpret_cast<u8*>(address);
}

CULPRIT_SIM_INLINE u8* in_shared(thread_context& t, u64 shared, u32 limit, u32 offset, u32 size, location where) {
  // The rotation moves a misaligned offset's low bits to the top, so one comparison tests both.
  const u32 shift = __builtin_ctz(size);
  if ((offset >> shift | offset << (-shift & 31)) >= limit >> shift) bad_shared_access(t, offset, size, where);
  return reinterpret_cast<u8*>(shared + offset);
}

CULPRIT_SIM_INLINE void compiler_fence() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
CULPRIT_SIM_INLINE void memory_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

/// Really atomic, because host threads may share the memory.
template <class T> CULPRIT_SIM_INLINE bool replace(u8* at, T& old, T value) {
  return __atomic_compare_exchange_n(reinterpret_cast<T*>(at), &old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

CULPRIT_SIM_INLINE void polled(thread_context& t, const u8* at, u64 value, location where) {
  if (__builtin_expect(--t.patience < 0, 0)) lose_patience(t, reinterpret_cast<u64>(at), value, where);
}

/// Code that relies on a warp's lockstep marks its shared memory volatile, so each such access ends the thread's turn.
CULPRIT_SIM_INLINE void accessed_volatile(thread_context& t, u64 shared, const u8* at, u64 value, location where) {
  if (is_shared(shared, reinterpret_cast<u64>(at))) return take_turns(t, reinterpret_cast<u64>(at), value, where);
  polled(t, at, value, where);
}

/// On each backward branch. It lets any loop wait for another thread, however it reads memory.
CULPRIT_SIM_INLINE void count_lap(thread_context& t, location where) {
  if (__builtin_expect(--t.laps < 0, 0)) preempt(t, where);
}

// Calls.

/// Takes a frame from the free local memory, which starts at `local`.
CULPRIT_SIM_INLINE u64 allocate_local(thread_context& t, u64& local, u64 size, u64 align, location where) {
  const u64 frame = (local + align - 1) & -align;
  local = frame + size;
  if (size > local_memory_size || local - t.local > local_memory_size) overflow_stack(t, where);
  if (local > t.local_peak) t.local_peak = local;
  return frame;
}

CULPRIT_SIM_INLINE void check_host_stack(thread_context& t, location where) {
  if (t.local - reinterpret_cast<u64>(__builtin_frame_address(0)) > host_stack_size - host_stack_reserve)
    overflow_stack(t, where);
}

template <class... Buffers>
CULPRIT_SIM_INLINE void call(const symbol& callee, thread_context& t, u64 local, Buffers... all) {
  reinterpret_cast<void (*)(thread_context&, u64, Buffers...)>(callee.code)(t, local, all...);
}

template <device_call Which, class... Buffers>
void call_runtime(thread_context& t, u64, u8* result, Buffers... buffers) {
  u8* const arguments[] = {buffers..., nullptr};
  call_device_runtime(t, Which, result, arguments);
}

inline const symbol& function_at(thread_context& t, u64 address, location where) {
  const auto* callee = reinterpret_cast<const symbol*>(address);
  if (!callee || callee->kind != symbol_kind::function) bad_call(t, address, where);
  return *callee;
}

inline void call_vprintf(thread_context& t, u64, u8* result, u8* format, u8* arguments) {
  const s32 count = device_printf(t, load<u64>(format), load<u64>(arguments));
  if (result) store(result, count);
}
inline void call_malloc(thread_context& t, u64, u8* result, u8* size) {
  store(result, device_malloc(t, load<u64>(size)));
}
inline void call_free(thread_context& t, u64, u8*, u8* address) { device_free(t, load<u64>(address)); }
inline void call_assertfail(thread_context& t, u64, u8*, u8* condition, u8* file, u8* line, u8* function, u8*) {
  fail_assertion(t, load<u64>(condition), load<u64>(file), load<u32>(line), load<u64>(function));
}

/// What the device linker's stub does for a relocatable unit.
inline void register_relocatable(void (*register_entities)(void**), void* wrapper) {
  void** handle = __cudaRegisterFatBinary(wrapper);
  register_entities(handle);
  __cudaRegisterFatBinaryEnd(handle);
}

// Integers.

template <class T> CULPRIT_SIM_INLINE T smaller(T a, T b) { return b < a ? b : a; }
template <class T> CULPRIT_SIM_INLINE T larger(T a, T b) { return a < b ? b : a; }
template <class T> T clamp_to(s128 value) { return T(smaller<s128>(larger<s128>(value, lowest<T>), highest<T>)); }

template <class T> CULPRIT_SIM_INLINE T mul_hi(T a, T b) {
  if (sizeof(T) < 8) return T(u64(a) * u64(b) >> width<T> % 64);
  return T(u128(a) * u128(b) >> 64);
}
template <class T> s64 mul24(T a, T b) { return s64(T(u32(a) << 8) >> 8) * s64(T(u32(b) << 8) >> 8); }

/// A GPU does not fault on division: it gives all ones for a zero divisor.
template <class T> CULPRIT_SIM_INLINE T divide(T a, T b) {
  if (b == 0) return T(-1);
  return is_signed<T> && b == T(-1) ? T(0 - u64(a)) : T(a / b);
}
template <class T> CULPRIT_SIM_INLINE T modulo(T a, T b) {
  if (b == 0) return T(-1);
  return is_signed<T> && b == T(-1) ? T(0) : T(a % b);
}

template <class T> CULPRIT_SIM_INLINE T shift_left(T a, u32 by) { return by >= width<T> ? T(0) : T(u64(a) << by); }
template <class T> CULPRIT_SIM_INLINE T shift_right(T a, u32 by) {
  return by < width<T> ? T(a >> by) : is_signed<T> ? T(a >> (width<T> - 1)) : T(0);
}

template <class T> T add_with_carry(T a, T b, bool carry, bool& carry_out) {
  const u128 sum = u128(a) + b + carry;
  carry_out = sum >> width<T> != 0;
  return T(sum);
}

template <class T> u32 leading_zeros(T a) { return a ? __builtin_clzll(a) - (64 - width<T>) : width<T>; }

template <class T> T reverse_bits(T a) {
  u64 x = __builtin_bswap64(a);
  x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  return T(x >> (64 - width<T>));
}

template <class T> u32 find_top_bit(T a, bool as_shift) {
  const u64 magnitude = is_signed<T> && s64(a) < 0 ? ~u64(a) : u64(a);
  if (!magnitude) return ~0U;
  const u32 position = 63 - __builtin_clzll(magnitude);
  return as_shift ? width<T> - 1 - position : position;
}

inline u32 find_nth_bit(u32 mask, u32 base, s32 offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : ~0U;
  const s32 step = offset > 0 ? 1 : -1;
  for (u32 position = base; position < 32; position += step)
    if ((mask >> position & 1) && (offset -= step) == 0) return position;
  return ~0U;
}

template <class T> CULPRIT_SIM_INLINE T extract_field(T a, u32 position, u32 length) {
  position &= 0xff;
  length = smaller(length & 0xff, width<T>);
  if (length == 0) return 0;
  return shift_right(shift_left(shift_right(a, position), width<T> - length), width<T> - length);
}

template <class T> CULPRIT_SIM_INLINE T insert_field(T field, T into, u32 position, u32 length) {
  const T mask = shift_left(T(shift_left(T(1), length & 0xff) - 1), position & 0xff);
  return (into & ~mask) | (shift_left(field, position & 0xff) & mask);
}

CULPRIT_SIM_INLINE u64 join(u32 low, u32 high) { return u64(high) << 32 | low; }

inline u32 permute_bytes(u32 a, u32 b, u32 selectors) {
  const auto pick = [bytes = join(a, b)](u32 selector) -> u32 {
    const u8 byte = u8(bytes >> (selector & 7) * 8);
    return selector & 8 ? u8(s8(byte) >> 7) : byte;
  };
  return pick(selectors) | pick(selectors >> 4) << 8 | pick(selectors >> 8) << 16 | pick(selectors >> 12) << 24;
}

inline u32 truth_table(u32 a, u32 b, u32 c, u32 table) {
  u32 result = 0;
  for (u32 row = 0; row < 8; ++row)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

/// The `index`th field of `size` bits, extended as T is.
template <class T> s32 part(T word, u32 size, u32 index) { return s32(extract_field(word, size * index, size)); }

template <class A, class B> u32 dot_product(A a, B b, u32 sum, u32 terms, u32 first_byte) {
  for (u32 i = 0; i < terms; ++i) sum += part(a, 32 / terms, i) * part(b, 8, first_byte + i);
  return sum;
}

template <class A, class B> u32 absolute_differences(A a, B b, u32 sum, u32 terms, bool add) {
  const u32 size = 32 / terms;
  u32 packed = 0;
  for (u32 i = 0; i < terms; ++i) {
    const u32 difference = __builtin_abs(part(a, size, i) - part(b, size, i));
    sum += difference;
    packed = insert_field(difference, packed, size * i, size);
  }
  return add ? sum : packed;
}

// Floating point.

CULPRIT_SIM_INLINE f32 flush(f32 a) { return bits(a) & 0x7f800000 ? a : as_f32(bits(a) & 0x80000000); }
CULPRIT_SIM_INLINE f64 flush(f64 a) { return bits(a) << 1 >> 53 ? a : as_f64(bits(a) >> 63 << 63); }
CULPRIT_SIM_INLINE u16 flush_f16(u16 a) { return a & 0x7c00 ? a : a & 0x8000; }
template <class T> CULPRIT_SIM_INLINE T saturate(T a) { return a > 0 ? smaller(a, T(1)) : T(0); }

/// A NaN loses, and -0 is less than +0.
template <class T> CULPRIT_SIM_INLINE T float_min(T a, T b) {
  if (a == b) return __builtin_signbit(a) ? a : b;
  return a < b || b != b ? a : b;
}
template <class T> CULPRIT_SIM_INLINE T float_max(T a, T b) {
  if (a == b) return __builtin_signbit(a) ? b : a;
  return a > b || b != b ? a : b;
}

/// `whole` has no fraction.
template <class Integer, class Float> CULPRIT_SIM_INLINE Integer to_integer(Float whole, Integer for_nan) {
  if (whole != whole) return for_nan;
  if (whole <= Float(lowest<Integer>)) return lowest<Integer>;
  return whole >= Float(highest<Integer>) ? highest<Integer> : Integer(whole);
}

// Warps.

enum class shuffle_mode : u8 { up, down, bfly, idx };

CULPRIT_SIM_INLINE u32 shuffle(thread_context& t, shuffle_mode mode, u32 value, u32 operand, u32 control, u32 mask,
                               bool& in_range, location where) {
  const s32 lane = t.index->rank % warp_size, offset = operand & 31, segment = control >> 8 & 31;
  const s32 bound = (lane & segment) | (control & 31 & ~segment);
  const s32 source = mode == shuffle_mode::up     ? lane - offset
                     : mode == shuffle_mode::down ? lane + offset
                     : mode == shuffle_mode::bfly ? lane ^ offset
                                                  : (lane & segment) | (offset & ~segment);
  in_range = mode == shuffle_mode::up ? source >= bound : source <= bound;
  return warp_shuffle(t, mask, value, in_range ? source : lane, where);
}

inline bool vote_is_uniform(thread_context& t, u32 mask, bool vote, location where) {
  const u32 same = warp_match(t, mask, vote, where);
  return same == warp_ballot(t, mask, true, where);
}

/// `redux`, from ballots and shuffles.
template <class T, class Combine> T reduce_warp(thread_context& t, u32 mask, T value, location where, Combine combine) {
  u32 lanes = warp_ballot(t, mask, true, where);
  T result = warp_shuffle(t, mask, value, __builtin_ctz(lanes), where);
  while (lanes &= lanes - 1) result = combine(result, T(warp_shuffle(t, mask, value, __builtin_ctz(lanes), where)));
  return result;
}

inline u32 match_all(thread_context& t, u32 mask, u64 value, bool& same, location where) {
  const u32 alike = warp_match(t, mask, value, where);
  same = alike == warp_ballot(t, mask, true, where);
  return same ? alike : 0;
}

} // namespace culprit::sim
