// Defines the functions that raise.h declares. Include raise.h.
#pragma once
#pragma GCC system_header

#include "abi.h"
#include "report_bytes.h"

#include <cstdlib>
#include <exception>
#include <new>
#include <typeinfo>

namespace culprit {
namespace detail {
inline namespace CULPRIT_ABI {

CULPRIT_RAISE_LINKAGE bool is_unwinding() {
#ifdef __cpp_lib_uncaught_exceptions
  return std::uncaught_exceptions() > 0;
#else
  return std::uncaught_exception();
#endif
}

#ifdef __cpp_exceptions
/// Returns if `type` is none of the constants that device code may throw.
static inline void throw_constant_named(const std::string& type, const char* text) {
#define CULPRIT_STANDARD_CLASS(name, ...)                                                                              \
  if (type == #name) throw std::name(__VA_ARGS__);
  CULPRIT_STANDARD_CLASS(exception, )
  CULPRIT_STANDARD_CLASS(bad_alloc, )
  CULPRIT_STANDARD_CLASS(bad_cast, )
  CULPRIT_STANDARD_CLASS(logic_error, text)
  CULPRIT_STANDARD_CLASS(invalid_argument, text)
  CULPRIT_STANDARD_CLASS(domain_error, text)
  CULPRIT_STANDARD_CLASS(length_error, text)
  CULPRIT_STANDARD_CLASS(out_of_range, text)
  CULPRIT_STANDARD_CLASS(runtime_error, text)
  CULPRIT_STANDARD_CLASS(range_error, text)
  CULPRIT_STANDARD_CLASS(overflow_error, text)
  CULPRIT_STANDARD_CLASS(underflow_error, text)
#undef CULPRIT_STANDARD_CLASS
  if (type == "const char*") throw text;
}
#endif

CULPRIT_RAISE_LINKAGE void raise_if(const culprit_raised* raised) {
  if (!raised) return;
#ifdef __cpp_exceptions
  if (raised->constant_type) throw_constant_named(raised->constant_type, raised->constant_text);
  if (raised->rethrow) raised->rethrow(raised->value);
  const std::shared_ptr<const failure_report> report =
      std::make_shared<failure_report>(report_from_bytes(raised->report.data, raised->report.size));
#define CULPRIT_ERROR_CLASS(name, base, ...)                                                                           \
  static_assert(std::is_base_of<culprit::base, culprit::name>::value, "errors.def and error.h disagree");              \
  if (report->type == #name) throw culprit::name(report);
#include "errors.def"
#undef CULPRIT_ERROR_CLASS
  // A value that device code threw, and that no unit can rebuild.
  throw kernel_error(report);
#else
  std::abort();
#endif
}

// They are never inlined, so that their return address is in the program's own function.
CULPRIT_RAISE_LINKAGE __attribute__((noinline)) void after_launch(u64 site) {
  const culprit_caller from = {&culprit_this_binary, is_unwinding, __builtin_return_address(0), "", 0, ""};
  raise_if(culprit_process_engine()->after_launch(&from, site));
}

CULPRIT_RAISE_LINKAGE __attribute__((noinline)) int after_call(int status, u64 site, bool was_opened) {
  const culprit_caller from = {&culprit_this_binary, is_unwinding, __builtin_return_address(0), "", 0, ""};
  raise_if(culprit_process_engine()->after_call(&from, &status, site, was_opened));
  return status;
}

} // namespace CULPRIT_ABI
} // namespace detail
} // namespace culprit
