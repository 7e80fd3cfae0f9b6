// Moves, conversions, comparisons and selections.
#include "tool/sim/real_format.h"

#include "llvm/ADT/StringSwitch.h"

namespace culprit::tool::sim {
namespace {

using ptx::family;

void move(function_writer& w) {
  const ptx::type type = w.take_type();
  w.write(0, type, w.read(1, type));
}

void convert(function_writer& w) {
  const ptx::type to = w.take_type(), from = w.take_type();
  const bool flush = w.take("ftz"), saturate = w.take("sat");
  std::string value = w.read(1, from);
  if (to.kind == family::half_pair) return w.refuse();
  if (to.is_integer() && from.is_integer())
    return w.write(0, to, saturate ? text("clamp_to<{0}>({1})", cpp_type(to), value) : value);

  // In a conversion, only single precision is flushed.
  const real_format source{from, flush && cpp_type(from) == "f32"},
      result{to, flush && cpp_type(to) == "f32", saturate};
  if (!from.is_integer()) value = source.decode(value);
  if (const std::string whole = w.take_any({"rni", "rzi", "rmi", "rpi"}); !whole.empty()) {
    const char* function = whole == "rni" ? "rint" : whole == "rzi" ? "trunc" : whole == "rmi" ? "floor" : "ceil";
    value = text("__builtin_{0}{1}({2})", function, source.suffix(), value);
  }
  if (to.is_integer()) {
    const std::uint64_t for_nan = to.size == 8 || from.size == 8 ? std::uint64_t{1} << (to.size * 8 - 1) : 0;
    return w.write(0, to, text("to_integer<{0}>({1}, {0}({2}ULL))", cpp_type(to), value, for_nan));
  }
  std::string rounding = w.take_any({"rn", "rz", "rm", "rp"});
  if (rounding.empty()) rounding = "rn";
  if (rounding != "rn" && !to.is_half())
    value = text("round_to_{0}({1}, rounding::{2})", cpp_type(to), value, rounding);
  w.write(0, to, result.encode(to.is_half() ? "f64(" + value + ")" : value, rounding));
}

/// What `set` and `setp` share.
class comparison {
public:
  comparison(function_writer& w, ptx::type type) : w_(w), format_{type, w.take("ftz")} {
    pattern_ =
        llvm::StringSwitch<llvm::StringRef>(w.take_any({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs",
                                                        "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"}))
            .Case("eq", "{0} == {1}")
            .Case("ne", type.is_integer() ? "{0} != {1}" : "__builtin_islessgreater({0}, {1})")
            .Cases({"lt", "lo"}, "{0} < {1}")
            .Cases({"le", "ls"}, "{0} <= {1}")
            .Cases({"gt", "hi"}, "{0} > {1}")
            .Cases({"ge", "hs"}, "{0} >= {1}")
            .Case("equ", "!__builtin_islessgreater({0}, {1})")
            .Case("neu", "{0} != {1}")
            .Case("ltu", "!({0} >= {1})")
            .Case("leu", "!({0} > {1})")
            .Case("gtu", "!({0} <= {1})")
            .Case("geu", "!({0} < {1})")
            .Case("num", "!__builtin_isunordered({0}, {1})")
            .Case("nan", "__builtin_isunordered({0}, {1})")
            .Default("");
    if (pattern_.empty()) w.refuse();
    combiner_ = w.take_any({"and", "or", "xor"});
  }

  const real_format& format() const { return format_; }

  std::string result(unsigned lane, bool negated = false) const {
    const auto side = [&](std::size_t index) { return format_.decode(w_.read(index, format_.type), lane); };
    std::string test = text("{0}({1})", negated ? "!" : "", text(pattern_, side(1), side(2)));
    if (combiner_.empty()) return test;
    const char* symbol = combiner_ == "and" ? "&" : combiner_ == "or" ? "|" : "^";
    return text("({0} {1} {2})", test, symbol, w_.read(3, predicate_type));
  }

private:
  function_writer& w_;
  real_format format_;
  llvm::StringRef pattern_;
  std::string combiner_;
};

void set_predicate(function_writer& w) {
  const comparison test(w, w.take_type());
  const ptx::operand& target = w.operand(0);
  if (target.kind != ptx::operand::form::pair) return w.write(target, predicate_type, test.result(0));
  w.emit(text("const bool second = {0}; ", test.format().lanes() == 2 ? test.result(1) : test.result(0, true)));
  w.write(target.items[0], predicate_type, test.result(0));
  w.write(target.items[1], predicate_type, "second");
}

void set_value(function_writer& w) {
  const ptx::type to = w.take_type();
  const comparison test(w, w.take_type());
  const char* truth = to.is_half() ? "0x3c00" : !to.is_integer() ? "1" : test.format().lanes() == 2 ? "0xffff" : "-1";
  w.write(0, to,
          test.format().join_lanes([&](unsigned lane) { return text("{0} ? {1} : 0", test.result(lane), truth); }));
}

void select(function_writer& w) {
  const ptx::type type = w.take_type();
  std::string condition;
  if (w.opcode() == "selp") {
    condition = w.read(3, predicate_type);
  } else {
    const real_format sign{w.take_type(), w.take("ftz")};
    condition = sign.decode(w.read(3, sign.type)) + " >= 0";
  }
  w.write(0, type, text("{0} ? {1} : {2}", condition, w.read(1, type), w.read(2, type)));
}

void classify(function_writer& w) {
  const llvm::StringRef pattern = llvm::StringSwitch<llvm::StringRef>(
                                      w.take_any({"finite", "infinite", "number", "notanumber", "normal", "subnormal"}))
                                      .Case("finite", "__builtin_isfinite({0})")
                                      .Case("infinite", "__builtin_isinf({0})")
                                      .Case("number", "{0} == {0}")
                                      .Case("notanumber", "{0} != {0}")
                                      .Case("normal", "__builtin_isnormal({0}) || {0} == 0")
                                      .Case("subnormal", "{0} != 0 && flush({0}) == 0")
                                      .Default("");
  if (pattern.empty()) return w.refuse();
  w.write(0, predicate_type, text(pattern, w.read(1, w.take_type())));
}

} // namespace

bool translate_conversion(function_writer& w) {
  static const llvm::StringMap<void (*)(function_writer&)> handlers = {
      {"mov", move},    {"cvt", convert}, {"setp", set_predicate}, {"set", set_value},
      {"selp", select}, {"slct", select}, {"testp", classify},
  };
  const auto handler = handlers.lookup(w.opcode());
  if (handler) handler(w);
  return handler != nullptr;
}

} // namespace culprit::tool::sim
