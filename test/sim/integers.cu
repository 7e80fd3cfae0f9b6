// Integer operators and intrinsics give what the host computes from their definitions.
// RUN: %build -I%S/Inputs %s -o %t && %t | %check
// CHECK: 32 bits: 0 wrong of {{[1-9]}}
// CHECK: 64 bits: 0 wrong of {{[1-9]}}
#include "compare.h"

#include <algorithm>
#include <cstdlib>

using u32 = unsigned;
using u64 = unsigned long long;
using s64 = long long;
using u128 = unsigned __int128;

template <class T> T reversed(T value) {
  T result = 0;
  for (u32 i = 0; i < sizeof(T) * 8; ++i) result = result << 1 | (value >> i & 1);
  return result;
}

/// Applies `f` to each pair of fields of type T, and packs the results.
template <class T, class F> u32 fieldwise(u32 a, u32 b, F f) {
  constexpr u32 size = sizeof(T) * 8;
  u32 packed = 0;
  for (u32 at = 0; at < 32; at += size) packed |= (u32(f(int(T(a >> at)), int(T(b >> at)))) & ((1U << size) - 1)) << at;
  return packed;
}

template <class T, class F> u32 sum_of_bytes(u32 a, u32 b, F f) {
  u32 sum = 0;
  for (u32 at = 0; at < 32; at += 8) sum += f(int(T(a >> at)), int(T(b >> at)));
  return sum;
}

u32 permuted(u32 a, u32 b, u32 selectors) {
  u32 result = 0;
  for (u32 i = 0; i < 4; ++i) result |= u32((u64(b) << 32 | a) >> (selectors >> 4 * i & 7) * 8 & 0xff) << 8 * i;
  return result;
}

u32 second_bit_from(u32 mask, u32 base) {
  const u32 above = mask >> base << base, rest = above & (above - 1);
  return rest ? __builtin_ctz(rest) : ~0U;
}

int distance(int a, int b) { return std::abs(a - b); }
int product(int a, int b) { return a * b; }

struct words {
  __host__ __device__ void operator()(results& out, u32 a, u32 b, u32 c) const {
    const int x = a, y = b;
    BOTH(a * b + c);
    BOTH(b ? a / b : 0);
    BOTH(b ? a % b : 0);
    BOTH(y && y != -1 ? x / y : 0);
    BOTH(y && y != -1 ? x % y : 0);
    BOTH(x / 7 + x % 10);
    BOTH(s64(x) * y);
    BOTH(u64(a) * b + c);
    BOTH(x >> (b & 31));
    BOTH(a << (b & 31));
    BOTH(a >> 5 & 0x7f);
    BOTH(int(a << 9) >> 20);
    BOTH((a & ~0xff0U) | (b & 0xff) << 4);
    BOTH(short(short(a) * short(b)) / 3);
    BOTH((unsigned short)(a) / ((unsigned short)(b) | 1));
    BOTH((signed char)(a) < (signed char)(b));
    BOTH((x < y) != (a < b));
    SAME(min(x, y), std::min(x, y));
    SAME(max(a, b), std::max(a, b));
    SAME(abs(x | 1), std::abs(x | 1));
    SAME(__popc(a), __builtin_popcount(a));
    SAME(__clz(a), a ? __builtin_clz(a) : 32);
    SAME(__ffs(a), __builtin_ffs(a));
    SAME(__brev(a), reversed(a));
    SAME(__fns(a, b & 31, 2), second_bit_from(a, b & 31));
    SAME(__mulhi(x, y), int(s64(x) * y >> 32));
    SAME(__umulhi(a, b), u32(u64(a) * b >> 32));
    SAME(__mul24(x, y), int(s64(int(a << 8) >> 8) * (int(b << 8) >> 8)));
    SAME(__umul24(a, b), (a & 0xffffff) * (b & 0xffffff));
    SAME(__hadd(x, y), int((s64(x) + y) >> 1));
    SAME(__urhadd(a, b), u32((u64(a) + b + 1) >> 1));
    SAME(__sad(x, y, c), u32(std::llabs(s64(x) - y) + c));
    SAME(__usad(a, b, c), u32(std::llabs(s64(a) - b) + c));
    SAME(__byte_perm(a, b, c), permuted(a, b, c));
    SAME(__funnelshift_l(a, b, c), u32((u64(b) << 32 | a) << (c & 31) >> 32));
    SAME(__funnelshift_lc(a, b, c), u32((u64(b) << 32 | a) << std::min(c, 32U) >> 32));
    SAME(__funnelshift_r(a, b, c), u32((u64(b) << 32 | a) >> (c & 31)));
    SAME(__funnelshift_rc(a, b, c), u32((u64(b) << 32 | a) >> std::min(c, 32U)));
    SAME(__dp4a(a, b, c), sum_of_bytes<std::uint8_t>(a, b, product) + c);
    SAME(__dp4a(x, y, int(c)), sum_of_bytes<std::int8_t>(a, b, product) + c);
    SAME(__dp2a_hi(x, y, 0), short(a) * std::int8_t(b >> 16) + short(a >> 16) * std::int8_t(b >> 24));
    SAME(__vsadu4(a, b), sum_of_bytes<std::uint8_t>(a, b, distance));
    SAME(__vsads4(a, b), sum_of_bytes<std::int8_t>(a, b, distance));
    SAME(__vabsdiffu4(a, b), fieldwise<std::uint8_t>(a, b, distance));
    SAME(__vabsdiffs2(a, b), fieldwise<short>(a, b, distance));
    SAME(__vadd2(a, b), fieldwise<short>(a, b, [](int p, int q) { return p + q; }));
    SAME(__vaddss4(a, b), fieldwise<std::int8_t>(a, b, [](int p, int q) { return std::clamp(p + q, -128, 127); }));
    SAME(__vsubus2(a, b), fieldwise<std::uint16_t>(a, b, [](int p, int q) { return std::max(p - q, 0); }));
    SAME(__vmaxs4(a, b), fieldwise<std::int8_t>(a, b, [](int p, int q) { return std::max(p, q); }));
    SAME(__vcmpgtu4(a, b), fieldwise<std::uint8_t>(a, b, [](int p, int q) { return -(p > q); }));
  }
};

struct long_words {
  __host__ __device__ void operator()(results& out, u64 a, u64 b, u64 c) const {
    const s64 x = a, y = b;
    const u128 wide = u128(a) << 64 | b;
    BOTH(a * b + c);
    BOTH(b ? a / b + a % b : 0);
    BOTH(y && y != -1 ? x / y ^ x % y : 0);
    BOTH(x >> (b & 63));
    BOTH(a << (b & 63));
    BOTH(a << 13 | a >> 51);
    BOTH(x < y);
    BOTH(u64((wide + c) >> 64));
    BOTH(u64((wide - c) >> 64));
    BOTH(u64(wide * c >> 64));
    BOTH(u64(wide / (c | 1)));
    SAME(__popcll(a), __builtin_popcountll(a));
    SAME(__clzll(a), a ? __builtin_clzll(a) : 64);
    SAME(__ffsll(a), __builtin_ffsll(a));
    SAME(__brevll(a), reversed(a));
    SAME(__mul64hi(x, y), s64(__int128(x) * y >> 64));
    SAME(__umul64hi(a, b), u64(u128(a) * b >> 64));
    SAME(llmin(x, y), std::min(x, y));
  }
};

int main() {
  std::vector<u64> inputs{0,      1,        2,          31,         32,    33,         0x80,
                          0x7fff, 0x800000, 0x7fffffff, 0x80000000, ~0ULL, ~0ULL >> 1, 1ULL << 63};
  for (u64 next = 1; inputs.size() < 32;)
    inputs.push_back((next = next * 6364136223846793005 + 1442695040888963407) >> inputs.size() % 5 * 7);
  compare("32 bits", std::vector<u32>(inputs.begin(), inputs.end()), words{});
  compare("64 bits", inputs, long_words{});
}
