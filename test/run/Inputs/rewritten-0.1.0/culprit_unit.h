// Written by culprit for one source: its sites' macros and tables.
#pragma GCC system_header
#define CULPRIT_UNIT_NAME "stored.cu"
#define CULPRIT_UNIT_RECORDS
#define CULPRIT_UNIT_BOUNDS
#include <culprit/detail/unit.h>

#if defined(__CUDA_ARCH__)
#define culprit_call_1 culprit::detail::note_caller(0x6355ee653a1e79e5),
#define culprit_throw_2(...) culprit::detail::throw_value<void>(0xc5d52f04069d9449, 0x8000, (__VA_ARGS__))
#define culprit_trap_3() culprit::detail::trap(0xb467cf1392cbf5c3, 0x8000)
#define culprit_assert_7(condition, ...) __extension__({ const auto culprit_values = culprit::detail::operands<>() <= condition; if (!culprit_values.holds && culprit::detail::takes_turn(0x8000)) culprit::detail::fail_formatted(culprit_values, 0x3aca97fd29337efb, 0x8400, 0, __VA_ARGS__); CULPRIT_CHECK_FORMAT(__VA_ARGS__); })
#else
#define culprit_call_1
#define culprit_throw_2(...) throw __VA_ARGS__
#define culprit_trap_3 __trap
#define culprit_assert_7 CULPRIT_ASSERT
#endif
#if defined(__CUDA_ARCH__) && !defined(NDEBUG)
#define culprit_assert_4(...) static_cast<void>(culprit::detail::verify(0x896325e9fc72c84b, 0x8400, culprit::detail::operands<>() <= __VA_ARGS__))
#define culprit_assert_5(...) CULPRIT_CHECK_IN_TURN(0xbd57e5dd042141b5, 0x8400, __VA_ARGS__)
#define culprit_assert_6(...) CULPRIT_CHECK(0x9be4e3d20331aa29, 0x400, __VA_ARGS__)
#else
#define culprit_assert_4 assert
#define culprit_assert_5 assert
#define culprit_assert_6 assert_culprit_1
#endif
#define assert_culprit_1(...) CULPRIT_ASSERT_SPELLED("p[0]", __VA_ARGS__)

#ifndef __CUDA_ARCH__
namespace culprit {
namespace detail {
static const site_info unit_sites[] = {
  {0xb467cf1392cbf5c3, trap_site, 0, 9, "stored.cu", "give_up", "", nullptr, {"", ""}, {"", ""}},
  {0x896325e9fc72c84b, assert_site, 0, 14, "stored.cu", "fail_by", "n < 2", nullptr, {"n", ""}, {"", ""}},
  {0xbd57e5dd042141b5, assert_site, 0, 15, "stored.cu", "fail_by", "!n", nullptr, {"", ""}, {"", ""}},
  {0x9be4e3d20331aa29, assert_site, 0, 16, "stored.cu", "fail_by", "p[0]", nullptr, {"", ""}, {"", ""}},
  {0x600cfb46526571b5, bounds_site, 0, 16, "stored.cu", "fail_by", "p[0]", nullptr, {"", ""}, {"", ""}},
  {0x3aca97fd29337efb, assert_site, 0, 17, "stored.cu", "fail_by", "n < 2", "n is %d", {"n", ""}, {"", ""}},
  {0x6355ee653a1e79e5, caller_site, 0, 18, "stored.cu", "fail_by", "give_up", nullptr, {"", ""}, {"", ""}},
  {0x4041ae961c25249, bounds_site, 0, 19, "stored.cu", "fail_by", "*(p + n)", nullptr, {"", ""}, {"", ""}},
  {0x3164cc6611c65dbf, bounds_site, 0, 19, "stored.cu", "fail_by", "arena[0]", nullptr, {"", ""}, {"", ""}},
  {0xffa5ca7eb9ba32dd, bounds_site, 0, 20, "stored.cu", "fail_by", "tile[n]", nullptr, {"", ""}, {"", ""}},
  {0x2a253d217f622115, bounds_site, 0, 21, "stored.cu", "fail_by", "p + n", nullptr, {"", ""}, {"", ""}},
  {0xc2a096ac33aade25, bounds_site, 0, 21, "stored.cu", "fail_by", "arena[n]", nullptr, {"", ""}, {"", ""}},
  {0xc5d52f04069d9449, throw_site, 0, 22, "stored.cu", "fail_by", "", nullptr, {"", ""}, {"", ""}},
  {0xd5525fdb90def437, call_site, 0x2, 27, "stored.cu", "main", "cudaMalloc", nullptr, {"", ""}, {"", ""}},
  {0x1ef772f580ace273, call_site, 0x2, 28, "stored.cu", "main", "cudaMemset", nullptr, {"", ""}, {"", ""}},
  {0xac52d7bd14a6fadd, launch_site, 0, 31, "stored.cu", "main", "fail_by", nullptr, {"", ""}, {"", ""}},
  {0x97a5a0029d53069f, call_site, 0x12, 32, "stored.cu", "main", "cudaDeviceSynchronize", nullptr, {"", ""}, {"", ""}}};
static const kernel_info unit_kernels[] = {
  {"fail_by", 0, 0, 0, 13}};
static const u32 unit_reach[] = {
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
static const unit_info unit = {unit_sites, 17, unit_kernels, 1, unit_reach, &unit_state, &unit_spans, "", CULPRIT_UNIT_HAS_EXCEPTIONS};
CULPRIT_REGISTER_UNIT(unit)
} // namespace detail
} // namespace culprit
#endif
