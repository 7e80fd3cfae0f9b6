#include "tool/ptx/inline_assembly.h"

#include "tool/ptx/tokens.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace culprit::tool::ptx {
namespace {

using llvm::StringRef;

constexpr std::pair<effect, StringRef> opcodes_by_effect[] = {
    {effect::none,
     "abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos cvt cvta div dp2a dp4a ex2 fma fns lg2 "
     "lop3 mad mad24 madc max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl "
     "shr sin slct sqrt sub subc szext tanh testp xor"},
    {effect::none, "vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 "
                   "vset vset2 vset4 vshl vshr vsub vsub2 vsub4"},
    {effect::none,
     "alloca applypriority brkpt createpolicy exit fence getctarank griddepcontrol isspacep istypep membar "
     "nanosleep pmevent prefetch prefetchu stackrestore stacksave trap"},
    {effect::none, "suld suq sured sust tex tld4 txq"},
    {effect::load, "ld ldu"},
    {effect::store, "st red discard cp"},
    {effect::update, "atom"},
    {effect::barrier, "bar barrier"},
    {effect::exchange, "shfl vote match redux elect"},
    {effect::active_mask, "activemask"},
    {effect::barrier_object, "mbarrier"},
    {effect::warp_matrix, "mma wmma wgmma ldmatrix stmatrix movmatrix tcgen05"},
    {effect::distributed_shared, "mapa"},
    {effect::jump, "bra brx call ret"},
};

effect effect_of_opcode(StringRef opcode) {
  static const llvm::StringMap<effect> known = [] {
    llvm::StringMap<effect> all;
    for (const auto& [does, names] : opcodes_by_effect)
      for (const StringRef name : llvm::split(names, ' ')) all[name] = does;
    return all;
  }();
  const auto found = known.find(opcode);
  return found == known.end() ? effect::unknown : found->second;
}

/// PTX takes an instruction's qualifiers in any order.
struct qualifiers {
  llvm::SmallVector<StringRef> names;

  /// "shared" is also found in `.shared::cta`.
  bool has_any(std::initializer_list<StringRef> wanted) const {
    return llvm::any_of(names, [&](StringRef name) {
      return llvm::is_contained(wanted, name) || llvm::is_contained(wanted, name.split("::").first);
    });
  }
};

effect effect_of(StringRef opcode, const qualifiers& given, unsigned operands) {
  const effect plain = effect_of_opcode(opcode);
  if (plain == effect::none) return plain;
  if (given.has_any({"mbarrier"})) return effect::barrier_object;
  if (given.has_any({"shared::cluster"})) return effect::distributed_shared;
  if (opcode == "cp" && given.has_any({"bulk"})) return effect::unknown;
  if (plain != effect::barrier || given.has_any({"warp", "cluster"})) return plain;
  const unsigned without_count = given.has_any({"red"}) ? 3 : 1;
  return given.has_any({"arrive"}) || operands > without_count ? effect::counted_barrier : plain;
}

/// Reads up to the semicolon, and returns the number of operands.
unsigned read_operands(token_stream& tokens, instruction& read) {
  unsigned commas = 0;
  bool has_any = false, in_brackets = false;
  while (!tokens.at(token_kind::end) && !tokens.take(";")) {
    const token part = tokens.next();
    has_any = true;
    commas += part.text == ",";
    in_brackets = part.text == "[" || (in_brackets && part.text != "]");
    if (!in_brackets || part.kind != token_kind::word) continue;
    StringRef name = part.text;
    if (unsigned number = 0; name.consume_front("%") && !name.getAsInteger(10, number))
      read.address_operands.push_back(number);
    else
      read.has_computed_address = true;
  }
  return has_any ? commas + 1 : 0;
}

} // namespace

std::vector<instruction> read_inline_assembly(StringRef text) {
  std::vector<instruction> all;
  for (token_stream tokens(text); !tokens.at(token_kind::end);) {
    if (tokens.take("{") || tokens.take("}") || tokens.take(";")) continue;
    if (tokens.at(".loc")) {
      // The one directive here that no semicolon ends.
      tokens.skip_line(tokens.peek().line);
      continue;
    }
    if (tokens.at(token_kind::directive)) {
      tokens.skip_past(";");
      continue;
    }
    const bool has_predicate = tokens.take("@");
    if (has_predicate) {
      tokens.take("!");
      tokens.next();
    }
    const StringRef opcode = tokens.next().text;
    // `%=` in a label is a number that differs for each use of the statement.
    if (opcode.ends_with("%")) tokens.take("=");
    if (tokens.take(":")) continue;
    qualifiers given;
    while (tokens.at(token_kind::directive)) given.names.push_back(tokens.next().text.drop_front());

    instruction& read = all.emplace_back();
    read.opcode = opcode;
    read.has_predicate = has_predicate;
    read.does = effect_of(opcode, given, read_operands(tokens, read));
    read.is_shared = given.has_any({"shared"});
    read.avoids_shared = given.has_any({"global", "const", "param", "local"}) && !read.is_shared;
    read.is_fresh = given.has_any({"volatile", "acquire", "relaxed", "mmio", "cg", "cv"});
    read.is_read_only = opcode == "ldu" || given.has_any({"nc", "const", "param"});
  }
  return all;
}

bool is_plain_trap(StringRef text) {
  const std::vector<instruction> all = read_inline_assembly(text);
  return all.size() == 1 && all.front().opcode == "trap" && !all.front().has_predicate;
}

} // namespace culprit::tool::ptx
