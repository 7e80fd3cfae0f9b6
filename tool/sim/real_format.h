// How an instruction reads and writes floating-point values.
#pragma once

#include "tool/sim/writer.h"

namespace culprit::tool::sim {

/// Halves are worked on as doubles, which hold their sums and products exactly, and are rounded once.
struct real_format {
  ptx::type type;
  /// `.ftz` and `.sat`.
  bool flush = false, saturate = false;

  /// 2 for a pair of halves, otherwise 1.
  unsigned lanes() const { return type.kind == ptx::family::half_pair ? 2 : 1; }

  /// One lane of `raw`, an expression of cpp_type(type), as an f32 or f64.
  std::string decode(std::string raw, unsigned lane = 0) const {
    if (!type.is_half()) return flush ? "flush(" + raw + ")" : raw;
    if (lane != 0) raw += " >> 16";
    return text(flush ? "from_f16(flush_f16({0}))" : "from_f16({0})", raw);
  }

  /// The inverse, for one lane.
  std::string encode(std::string value, llvm::StringRef rounding = "rn") const {
    if (!type.is_half()) value = text("{0}({1})", cpp_type(type), value);
    if (saturate) value = "saturate(" + value + ")";
    if (type.is_half()) value = text("round_to_f16({0}, rounding::{1})", value, rounding);
    return flush ? text(type.is_half() ? "flush_f16({0})" : "flush({0})", value) : value;
  }

  /// What GCC's builtins for this type end in.
  const char* suffix() const { return cpp_type(type) == "f32" ? "f" : ""; }

  /// The whole value, from what `lane_value` gives for each lane.
  template <class F> std::string join_lanes(F lane_value) const {
    return lanes() == 1 ? lane_value(0) : text("u32({0}) | u32({1}) << 16", lane_value(0), lane_value(1));
  }
};

} // namespace culprit::tool::sim
