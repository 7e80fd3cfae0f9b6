// Integer, logical and floating-point arithmetic.
#include "tool/sim/real_format.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace culprit::tool::sim {
namespace {

using ptx::family;

struct integer_form {
  llvm::StringRef opcode;
  /// All must be present. The first row that fits is used.
  llvm::StringRef modifiers;
  /// The types of the result and then of each source: `t` the instruction's, `w` twice as wide, `u` u32.
  llvm::StringRef types;
  llvm::StringRef pattern;
};

constexpr integer_form integer_forms[] = {
    {"add", "sat", "ttt", "clamp_to<s32>(s64({0}) + {1})"},
    {"add", "", "ttt", "{0} + {1}"},
    {"sub", "sat", "ttt", "clamp_to<s32>(s64({0}) - {1})"},
    {"sub", "", "ttt", "{0} - {1}"},
    {"mul", "lo", "ttt", "{0} * {1}"},
    {"mul", "hi", "ttt", "mul_hi({0}, {1})"},
    {"mul", "wide", "wtt", "u64({0}) * u64({1})"},
    {"mad", "lo", "tttt", "{0} * {1} + {2}"},
    {"mad", "hi sat", "tttt", "clamp_to<s32>(s64(mul_hi({0}, {1})) + {2})"},
    {"mad", "hi", "tttt", "mul_hi({0}, {1}) + {2}"},
    {"mad", "wide", "wttw", "u64({0}) * u64({1}) + {2}"},
    {"mul24", "lo", "ttt", "mul24({0}, {1})"},
    {"mul24", "hi", "ttt", "mul24({0}, {1}) >> 16"},
    {"mad24", "lo", "tttt", "mul24({0}, {1}) + {2}"},
    {"mad24", "hi", "tttt", "(mul24({0}, {1}) >> 16) + {2}"},
    {"sad", "", "tttt", "larger({0}, {1}) - smaller({0}, {1}) + {2}"},
    {"div", "", "ttt", "divide({0}, {1})"},
    {"rem", "", "ttt", "modulo({0}, {1})"},
    {"abs", "", "tt", "{0} < 0 ? -{0} : {0}"},
    {"neg", "", "tt", "-{0}"},
    {"min", "", "ttt", "smaller({0}, {1})"},
    {"max", "", "ttt", "larger({0}, {1})"},
    {"and", "", "ttt", "{0} & {1}"},
    {"or", "", "ttt", "{0} | {1}"},
    {"xor", "", "ttt", "{0} ^ {1}"},
    {"not", "", "tt", "~{0}"},
    {"cnot", "", "tt", "!{0}"},
    {"lop3", "", "ttttu", "truth_table({0}, {1}, {2}, {3})"},
    {"shl", "", "ttu", "shift_left({0}, {1})"},
    {"shr", "", "ttu", "shift_right({0}, {1})"},
    {"shf", "l wrap", "tttu", "join({0}, {1}) << ({2} & 31) >> 32"},
    {"shf", "l clamp", "tttu", "join({0}, {1}) << smaller({2}, 32U) >> 32"},
    {"shf", "r wrap", "tttu", "join({0}, {1}) >> ({2} & 31)"},
    {"shf", "r clamp", "tttu", "join({0}, {1}) >> smaller({2}, 32U)"},
    {"popc", "", "ut", "__builtin_popcountll({0})"},
    {"clz", "", "ut", "leading_zeros({0})"},
    {"bfind", "shiftamt", "ut", "find_top_bit({0}, true)"},
    {"bfind", "", "ut", "find_top_bit({0}, false)"},
    {"fns", "", "uuuu", "find_nth_bit({0}, {1}, {2})"},
    {"brev", "", "tt", "reverse_bits({0})"},
    {"bfe", "", "ttuu", "extract_field({0}, {1}, {2})"},
    {"bfi", "", "tttuu", "insert_field({0}, {1}, {2}, {3})"},
    {"bmsk", "clamp", "uuu", "shift_left(shift_left(1U, {1}) - 1, {0})"},
    {"bmsk", "wrap", "uuu", "((1U << ({1} & 31)) - 1) << ({0} & 31)"},
    {"szext", "clamp", "ttu", "extract_field({0}, 0, smaller({1}, 32U))"},
    {"szext", "wrap", "ttu", "extract_field({0}, 0, {1} & 31)"},
    {"prmt", "", "tttt", "permute_bytes({0}, {1}, {2})"},
};

bool take_all(function_writer& w, llvm::StringRef modifiers) {
  llvm::SmallVector<llvm::StringRef> wanted;
  llvm::SplitString(modifiers, wanted);
  if (!llvm::all_of(wanted, [&](llvm::StringRef modifier) { return w.has(modifier); })) return false;
  for (const llvm::StringRef modifier : wanted) w.take(modifier);
  return true;
}

bool integer_arithmetic(function_writer& w, ptx::type type) {
  if (w.opcode() == "not" && type.kind == family::predicate) return w.write(0, type, "!" + w.read(1, type)), true;
  const auto type_of = [&](char code) {
    return code == 'u' ? u32_type : ptx::type{type.kind, code == 'w' ? type.size * 2 : type.size};
  };
  for (const integer_form& form : integer_forms) {
    if (form.opcode != w.opcode() || form.types.size() != w.operand_count() || !take_all(w, form.modifiers)) continue;
    std::vector<std::string> sources;
    for (std::size_t i = 1; i < form.types.size(); ++i) sources.push_back(w.read(i, type_of(form.types[i])));
    w.write(0, type_of(form.types[0]), fill_in(form.pattern, sources));
    return true;
  }
  return false;
}

/// The pieces of arithmetic wider than a register.
void carry_arithmetic(function_writer& w, ptx::type type) {
  const llvm::StringRef opcode = w.opcode();
  const ptx::type word = unsigned_type(type.size);
  std::string left = w.read(1, word), right = w.read(2, word);
  if (opcode.starts_with("mad")) {
    left = text(w.take_any({"hi", "lo"}) == "hi" ? "mul_hi({0}, {1})" : "{0} * {1}", w.read(1, type), w.read(2, type));
    right = w.read(3, word);
  }
  // A subtraction sets the flag when it does *not* borrow, as in the hardware. The ISA's manual has it the other way
  // round, but nvcc's 128-bit division reads the flag of a `subc` with an `addc`.
  const bool subtracts = opcode.starts_with("sub");
  const char* carry_in = opcode.ends_with("c") ? "carry" : subtracts ? "true" : "false";
  w.emit("bool dropped; ");
  w.write(0, word,
          text("add_with_carry<{0}>({1}, {2}{3}, {4}, {5})", cpp_type(word), left, subtracts ? "~" : "", right,
               carry_in, w.take("cc") ? "carry" : "dropped"));
}

void packed_arithmetic(function_writer& w, ptx::type first) {
  const llvm::StringRef opcode = w.opcode();
  const bool is_dot_product = opcode.starts_with("dp");
  const ptx::type left = is_dot_product ? first : w.take_type(), right = w.take_type();
  const std::string last = is_dot_product  ? (w.take_any({"hi", "lo"}) == "hi" ? "2" : "0")
                           : w.take("add") ? "true"
                                           : "false";
  w.write(0, u32_type,
          text("{0}({1}, {2}, {3}, {4}, {5})", is_dot_product ? "dot_product" : "absolute_differences", w.read(1, left),
               w.read(2, right), w.read(3, u32_type), opcode.contains('4') ? 4 : 2, last));
}

struct real_form {
  llvm::StringRef opcode;
  unsigned sources;
  /// {3} is the suffix of the type's builtins. The approximate instructions are computed in full precision.
  llvm::StringRef pattern;
  /// The `rounded_op`, if the instruction can round other than to nearest.
  llvm::StringRef rounded;
};

constexpr real_form real_forms[] = {
    {"add", 2, "{0} + {1}", "add"},
    {"sub", 2, "{0} - {1}", "sub"},
    {"mul", 2, "{0} * {1}", "mul"},
    {"fma", 3, "__builtin_fma{3}({0}, {1}, {2})", "fma"},
    {"mad", 3, "__builtin_fma{3}({0}, {1}, {2})", "fma"},
    {"div", 2, "{0} / {1}", "div"},
    {"rcp", 1, "1 / {0}", "rcp"},
    {"sqrt", 1, "__builtin_sqrt{3}({0})", "sqrt"},
    {"rsqrt", 1, "1 / __builtin_sqrt({0})", ""},
    {"abs", 1, "__builtin_fabs{3}({0})", ""},
    {"neg", 1, "-{0}", ""},
    {"min", 2, "float_min({0}, {1})", ""},
    {"max", 2, "float_max({0}, {1})", ""},
    {"copysign", 2, "__builtin_copysign{3}({1}, {0})", ""},
    {"sin", 1, "__builtin_sin{3}({0})", ""},
    {"cos", 1, "__builtin_cos{3}({0})", ""},
    {"tanh", 1, "__builtin_tanh{3}({0})", ""},
    {"lg2", 1, "__builtin_log2{3}({0})", ""},
    {"ex2", 1, "__builtin_exp2{3}({0})", ""},
};

bool real_arithmetic(function_writer& w, ptx::type type) {
  const auto* form = llvm::find_if(real_forms, [&](const real_form& f) { return f.opcode == w.opcode(); });
  if (form == std::end(real_forms) || w.operand_count() != form->sources + 1) return false;
  const real_format format{type, w.take("ftz"), w.take("sat")};
  w.take_any({"rn", "approx", "full"});
  const std::string rounding = form->rounded.empty() || type.is_half() ? "" : w.take_any({"rz", "rm", "rp"});
  w.write(0, type, format.join_lanes([&](unsigned lane) {
    std::vector<std::string> sources;
    for (std::size_t i = 1; i <= form->sources; ++i) sources.push_back(format.decode(w.read(i, type), lane));
    if (!rounding.empty())
      return format.encode(
          text("rounded(rounded_op::{0}, rounding::{1}, {2})", form->rounded, rounding, llvm::join(sources, ", ")));
    sources.resize(3);
    sources.emplace_back(format.suffix());
    return format.encode(fill_in(form->pattern, sources));
  }));
  return true;
}

} // namespace

bool translate_arithmetic(function_writer& w) {
  const ptx::type type = w.take_type();
  const auto is_one_of = [&](std::initializer_list<llvm::StringRef> opcodes) {
    return llvm::is_contained(opcodes, w.opcode());
  };
  if (type.kind == family::real || type.is_half()) return real_arithmetic(w, type);
  if (is_one_of({"addc", "subc", "madc"}) || (is_one_of({"add", "sub", "mad"}) && w.has("cc")))
    return carry_arithmetic(w, type), true;
  if (is_one_of({"dp4a", "dp2a", "vabsdiff4", "vabsdiff2"})) return packed_arithmetic(w, type), true;
  return integer_arithmetic(w, type);
}

} // namespace culprit::tool::sim
