// The numbers in a record of --nan or --inf.
#pragma once

#include "culprit/detail/record.h"

#include <array>
#include <string>

namespace culprit::runtime {

/// One number, or a pair.
struct recorded_number {
  /// A detail::number_kind.
  detail::u32 kind = detail::no_number;
  /// A number that is no pair is in both.
  std::array<double, 2> lanes = {};
  /// An integer's, which a double may not hold.
  detail::u64 bits = 0;

  bool is_real() const { return kind >= detail::float_number; }
  bool is_pair() const { return kind >= detail::half_pair; }
  std::string text() const;
};

recorded_number read_number(detail::u32 kind, detail::u64 bits);

/// `a * b`, in the type that C++ would give it. It is rounded only as far as to be an infinity where it is too large.
recorded_number multiply(const recorded_number& a, const recorded_number& b);

/// The type of each lane, such as "__half". Empty if that is not known.
const char* type_name(detail::u32 kind);

} // namespace culprit::runtime
