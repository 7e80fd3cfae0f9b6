// For --bounds: whether an lvalue is read or written, and how much of it.
#pragma once

#include "tool/scan/context.h"

namespace culprit::tool {

enum class usage : std::uint8_t {
  /// Nothing is read or written, as in `&p[i]`.
  address_only,
  whole,
  /// Only a member of the element is read or written.
  part,
  /// It is bound to a reference, which may or may not be used.
  reference
};

struct access_usage {
  usage is = usage::address_only;
  /// The most bytes that it can be asked to be aligned to. That is less than its type's alignment if only a member is used.
  unsigned alignment = 16;
  /// For a part: the offset of the last byte that it is known to use.
  unsigned last_byte = 0;
};

/// What becomes of the lvalue that `at` is.
access_usage usage_of(const visit& at, scan_context& context);

/// Whether `call` is an atomic, or a load or store such as `__ldg`.
bool accesses_first_argument(const clang::CallExpr& call, scan_context& context);

} // namespace culprit::tool
