// What --overflow reports. test/property/overflow.test has the arithmetic; this has the places where a result may go.
// RUN: %with_overflow %s -o %t && %t
#include "scenario.h"

#include <climits>
#include <cstdint>

#define KERNEL(name, ...)                                                                                              \
  template <class T> __global__ void name([[maybe_unused]] T a, [[maybe_unused]] T b, long long* out) { __VA_ARGS__; }

/// The headline and the values of the report, or else the result.
template <class T> std::string outcome(void (*kernel)(T, T, long long*), T a, T b = 0) {
  long long* out = managed<long long>(8) + 4;
  try {
    kernel<<<1, 1>>>(a, b, out);
    cudaDeviceSynchronize();
    return text_of(*out);
  } catch (const culprit::arithmetic_error& error) {
    const std::string text = error.what();
    const size_t start = text.find("integer ");
    EXPECT(error.context_alive());
    EXPECT_EQ(error.cause(), text.find("by zero") == text.npos ? "overflow" : "division_by_zero");
    return text.substr(start, text.find('\n') - start) + "; " + text_of(error.report().values);
  }
}

KERNEL(row_major, *out = a * b + 1)
KERNEL(steps, T x = a; x++; --x; x -= b; *out = -x)
SCENARIO(signed_operations) {
  EXPECT_EQ(outcome<int>(row_major, 70000, 70000), "integer overflow: a * b is 4900000000, which does not fit in int; a=70000, b=70000");
  EXPECT_EQ(outcome<int>(row_major, INT_MAX, 1), "integer overflow: a * b + 1 is 2147483648, which does not fit in int; a * b=2147483647");
  EXPECT_EQ(outcome<long long>(row_major, 70000, 70000), "4900000001");
  EXPECT_HAS(outcome<long long>(row_major, LLONG_MAX, -4), "a * b is -36893488147419103228");
  EXPECT_EQ(outcome<int>(steps, INT_MAX), "integer overflow: x++ is 2147483648, which does not fit in int; x=2147483647");
  EXPECT_HAS(outcome<int>(steps, INT_MIN, 1), "x -= b is -2147483649");
  EXPECT_HAS(outcome<int>(steps, INT_MIN), "-x is 2147483648");
  EXPECT_EQ(outcome<short>(steps, SHRT_MAX, -1), "32768");
}

KERNEL(divide, *out = a / b)
KERNEL(remainder_of, a %= b; *out = a)
SCENARIO(divisions) {
  EXPECT_EQ(outcome<unsigned>(divide, 7, 0), "integer division by zero: a / b; a=7, b=0");
  EXPECT_EQ(outcome<long>(remainder_of, 7, 0), "integer division by zero: a %= b; a=7, b=0");
  EXPECT_HAS(outcome<int>(divide, INT_MIN, -1), "a / b is 2147483648");
  EXPECT_EQ(outcome<unsigned>(divide, 1u << 31, ~0u), "0");
}

struct row {
  long long* data;
  __device__ long long& operator[](unsigned i) const { return data[i]; }
};
KERNEL(subscript, out[a * b + threadIdx.x] = 1)
KERNEL(offset, *(out + (a - b)) = 1)
KERNEL(moved, out += a * b; *out = 1)
KERNEL(accessor, row{out}[b ? a * b : 0] = 1)
KERNEL(comes_back, out[a - b + b] = 1; out[a + -b + b] += 1)
SCENARIO(offsets) {
  EXPECT_EQ(outcome<unsigned>(subscript, 65536, 65536),
            "integer overflow: a * b + threadIdx.x is 4294967296, which does not fit in unsigned int; a * b=4294967296, threadIdx.x=0");
  EXPECT_HAS(outcome<unsigned>(offset, 0, 1), "a - b is -1");
  EXPECT_EQ(outcome<size_t>(offset, 0, 1), "0");
  EXPECT_HAS(outcome<size_t>(moved, 1ul << 32, 1ul << 32), "a * b is 18446744073709551616");
  EXPECT_HAS(outcome<unsigned>(accessor, 65536, 65536), "a * b is 4294967296");
  EXPECT_EQ(outcome<unsigned>(comes_back, 0, 5), "2");
}

template <class Index> __global__ void global_index(unsigned block, unsigned size, long long* out) {
  const Index i = block * size + threadIdx.x;
  *out = i;
}
KERNEL(strided, int i = 1; i += a * b; *out = i)
KERNEL(before, const int i = a - 1; *out = i)
KERNEL(returned, *out = [](T x, T y) -> int { return x * y; }(a, b))
SCENARIO(conversions) {
  EXPECT_HAS(outcome<unsigned>(global_index<int>, 1 << 21, 1024), "is 2147483648");
  EXPECT_EQ(outcome<unsigned>(global_index<std::int64_t>, 1 << 21, 1024), "2147483648");
  EXPECT_HAS(outcome<unsigned>(global_index<std::int64_t>, 1 << 22, 1024), "is 4294967296");
  EXPECT_HAS(outcome<unsigned>(global_index<size_t>, 1 << 22, 1024), "is 4294967296");
  EXPECT_EQ(outcome<unsigned>(global_index<unsigned>, 1 << 22, 1024), "0");
  EXPECT_HAS(outcome<unsigned>(strided, 1 << 22, 1024), "i += a * b is 4294967297, which does not fit in int");
  EXPECT_EQ(outcome<unsigned>(before, 0), "-1");
  EXPECT_EQ(outcome<size_t>(before, 0), "-1");
  EXPECT_HAS(outcome<long>(returned, 1 << 20, 1 << 12), "x * y is 4294967296, which does not fit in int");
}

KERNEL(hashes, T h = a * 2654435761u + b; h = h * 31 + 7; std::uint64_t wide = 1; wide ^= h * 0x85ebca6bu;
       out[(h * h) >> 31 >> 1] = (h * 40503u) % sizeof(long) + ((h * h + wide) & 0) + int(h * h) * 0 + (a - b < sizeof(int)) * 8)
SCENARIO(arithmetic_that_may_wrap) { EXPECT(std::stoi(outcome<unsigned>(hashes, 99, 12345)) < 8); }

__global__ void exempt(int a, int b, long long* out) {
  *out = (a * b) | 1; // culprit: off
}
SCENARIO(exempt_line) { EXPECT(outcome<int>(exempt, 70000, 70000).find("integer") == std::string::npos); }
