// How a watched copy passes taints from register to register.
//
// nvcc copies a structure in whole words, and packs and unpacks those with shifts and masks. So an instruction that only moves whole
// bytes counts as copying, and the structure's padding taints nothing else.
#include "tool/sim/writer.h"

#include "llvm/ADT/StringExtras.h"

namespace culprit::tool::sim {
namespace {

using form = ptx::operand::form;

/// Byte n has a bit for each byte of an operand that goes into byte n of the result.
using byte_map = std::uint64_t;

byte_map move_bytes(unsigned from, unsigned to, unsigned count) {
  byte_map map = 0;
  for (unsigned i = 0; i < count && from + i < 8 && to + i < 8; ++i) map |= byte_map{1} << (from + i) << (to + i) * 8;
  return map;
}

class taint_writer {
public:
  explicit taint_writer(function_writer& w) : w_(w), opcode_(w.opcode()) {
    for (const std::string& modifier : w.statement().modifiers)
      if (const std::optional<ptx::type> type = ptx::type_named(modifier)) types_.push_back(*type);
    if (types_.empty()) types_.push_back(u32_type);
  }

  std::string run() {
    const llvm::ArrayRef<ptx::operand> operands = w_.statement().operands;
    if (use_of(w_.statement()) == value_use::consumes) return consume();
    if (opcode_ == "shfl") return shuffle();
    if (opcode_ == "mov" && operands[0].kind == form::vector) return unpack();
    const std::optional<std::string> copy = copied();
    set(operands[0], copy ? *copy : computed(operands.drop_front()));
    return "";
  }

private:
  unsigned size() const { return types_.front().size; }
  std::string taint(const ptx::operand& value) { return or_zero(w_.taint_of(value)); }
  std::string taint(std::size_t index) { return taint(w_.operand(index)); }
  static std::string or_zero(const std::string& expression) { return expression.empty() ? "0U" : expression; }

  static std::string either(const std::string& a, const std::string& b) {
    return a == "0U" || a == b ? b : b == "0U" ? a : text("either({0}, {1})", a, b);
  }

  void set(const ptx::operand& target, const std::string& value) {
    std::string assignments;
    for (const ptx::operand* part : parts_of(target))
      if (const std::string variable = w_.taint_of(*part); !variable.empty()) assignments += variable + " = ";
    if (!assignments.empty()) w_.emit(assignments + value + "; ");
  }

  std::string computed(llvm::ArrayRef<ptx::operand> operands) {
    std::string any = "0U";
    bool may_be_first = false;
    for (const ptx::operand& whole : operands)
      for (const ptx::operand* part : parts_of(whole)) {
        any = either(any, taint(*part));
        may_be_first |= w_.flow().may_be_copy(part->name);
      }
    constexpr byte_map each_half_alone = 0x0c0c0303;
    if (types_.front().kind == ptx::family::half_pair) return computed_bytes(any, each_half_alone);
    return may_be_first ? text("({0} ? computed_from(t, {0}, {1}) : 0)", any, w_.where()) : any;
  }

  std::string computed_bytes(const std::string& from, byte_map map) {
    return from == "0U" ? from : text("({0} ? computed_bytes(t, {0}, {1}ULL, {2}) : 0)", from, map, w_.where());
  }

  std::string moved(const ptx::operand& source, byte_map map) {
    const std::string from = taint(source);
    return from == "0U" || map == 0 ? "0U" : text("({0} ? moved_bytes({0}, {1}ULL) : 0)", from, map);
  }
  std::string moved(std::size_t index, byte_map map) { return moved(w_.operand(index), map); }

  std::optional<std::uint64_t> constant(std::size_t index) {
    const ptx::operand& value = w_.operand(index);
    return value.kind == form::integer ? std::optional(value.value) : std::nullopt;
  }

  /// A constant number of bits, if it is one of whole bytes.
  std::optional<unsigned> bytes(std::size_t index) {
    const std::optional<std::uint64_t> bits = constant(index);
    return bits && *bits % 8 == 0 && *bits <= size() * 8ULL ? std::optional<unsigned>(*bits / 8) : std::nullopt;
  }

  /// The result's taint, if the instruction only moves bytes.
  std::optional<std::string> copied() {
    if (opcode_ == "mov" || opcode_ == "cvta") return packed();
    if (opcode_ == "selp") return selected();
    if ((opcode_ == "and" || opcode_ == "or") && types_.front().kind == ptx::family::predicate)
      return decided(opcode_ == "or");
    if (!llvm::all_of(types_, std::mem_fn(&ptx::type::is_integer))) return std::nullopt;
    if (opcode_ == "cvt") return moved(1, move_bytes(0, 0, std::min(size(), types_.back().size)));
    if (opcode_ == "and") return masked();
    if (opcode_ == "or") return merged();
    if (opcode_ == "prmt") return permuted();
    if (opcode_ == "shl" || opcode_ == "shr") {
      if (constant(2).value_or(64) >= size() * 8ULL) return std::nullopt;
      // The bits that cross into the next byte are not followed, since they may be masked off as another bit-field's.
      const unsigned by = *constant(2) / 8;
      const byte_map map = opcode_ == "shl" ? move_bytes(0, by, size() - by) : move_bytes(by, 0, size() - by);
      return bytes(2) ? moved(1, map) : computed_bytes(taint(1), map);
    }
    if (opcode_ != "bfe" && opcode_ != "bfi") return std::nullopt;
    const std::optional<unsigned> start = bytes(w_.operand_count() - 2), length = bytes(w_.operand_count() - 1);
    if (opcode_ == "bfe" && (!start || !length) && constant(2).value_or(64) < 64 && constant(3).value_or(64) < 64)
      return computed_from_bits(((std::uint64_t{1} << *constant(3)) - 1) << *constant(2));
    if (!start || !length) return std::nullopt;
    if (opcode_ == "bfe") return moved(1, move_bytes(*start, 0, *length));
    return either(moved(1, move_bytes(0, *start, *length)),
                  moved(2, move_bytes(0, 0, size()) & ~move_bytes(*start, *start, *length)));
  }

  std::string packed() {
    const ptx::operand& source = w_.operand(1);
    if (source.kind != form::vector) return taint(source);
    std::string whole = "0U";
    const unsigned each = size() / source.items.size();
    for (const auto& [i, item] : llvm::enumerate(source.items))
      whole = either(whole, moved(item, move_bytes(0, i * each, each)));
    return whole;
  }

  std::string selected() {
    if (taint(1) == "0U" && taint(2) == "0U") return taint(3);
    return either(taint(3), text("({0} ? {1} : {2})", w_.read(3, predicate_type), taint(1), taint(2)));
  }

  /// For `a && b`, `a || b` and `a & b`. nvcc evaluates both sides of a condition, and one that is defined may settle it alone.
  std::string decided(bool is_or) {
    const std::string any = computed(llvm::ArrayRef(w_.statement().operands).drop_front());
    if (any == "0U") return any;
    const auto settles = [&](std::size_t side) {
      return text("(!{0} && {1}{2})", taint(side), is_or ? "" : "!", w_.read(side, types_.front()));
    };
    return text("({0} || {1} ? 0 : {2})", settles(1), settles(2), any);
  }

  /// A mask with its top bit set, or before an `or`, clears a bit-field that is about to be set. That byte then counts as defined.
  std::optional<std::string> masked() {
    const std::optional<std::uint64_t> mask = constant(2);
    if (!mask) return decided(false);
    const bool clears_field = (*mask >> (size() * 8 - 1) & 1) != 0 || w_.flow().is_operand_of_or(w_.operand(0).name);
    byte_map map = 0;
    for (unsigned i = 0; i < size(); ++i) {
      const std::uint8_t byte = *mask >> i * 8;
      if (byte == 0xff) map |= move_bytes(i, i, 1);
      if (byte != 0xff && byte != 0 && !clears_field) return computed_from_bits(*mask);
    }
    return moved(1, map);
  }

  /// For a result that depends on only these bits of the first operand.
  std::string computed_from_bits(std::uint64_t mask) {
    unsigned used = 0;
    for (unsigned i = 0; i < size(); ++i) used |= unsigned{(mask >> i * 8 & 0xff) != 0} << i;
    return taint(1) == "0U" ? "0U" : text("({0} & {1} ? computed_from(t, {0}, {2}) : 0)", taint(1), used, w_.where());
  }

  std::string merged() {
    if (either(taint(1), taint(2)) == "0U") return "0U";
    const ptx::type bits = unsigned_type(size());
    return text("({1} | {3} ? merged_bytes(t, {0}, {1}, {2}, {3}, {4}) : 0)", w_.read(1, bits), taint(1),
                w_.read(2, bits), taint(2), w_.where());
  }

  std::optional<std::string> permuted() {
    const std::optional<std::uint64_t> selectors = constant(3);
    if (!selectors) return std::nullopt;
    byte_map maps[2] = {};
    for (unsigned i = 0; i < 4; ++i) maps[*selectors >> (i * 4 + 2) & 1] |= move_bytes(*selectors >> i * 4 & 3, i, 1);
    return either(moved(1, maps[0]), moved(2, maps[1]));
  }

  std::string unpack() {
    const std::vector<ptx::operand>& items = w_.operand(0).items;
    const unsigned each = size() / items.size();
    for (const auto& [i, item] : llvm::enumerate(items)) set(item, moved(1, move_bytes(i * each, 0, each)));
    return "";
  }

  std::string shuffle() {
    for (std::size_t i = 2; i < w_.operand_count(); ++i) require_defined(w_, w_.operand(i));
    w_.emit(text("t.shuffled = {0}; ", taint(1)));
    const std::string result = w_.taint_of(*parts_of(w_.operand(0)).front());
    return result.empty() ? "" : result + " = t.shuffled; ";
  }

  std::string consume() {
    const llvm::ArrayRef<ptx::operand> operands = w_.statement().operands;
    const bool has_result = w_.has("red") || llvm::is_contained<llvm::StringRef>(
                                                 {"tex", "tld4", "suld", "alloca", "vote", "match", "redux"}, opcode_);
    for (const ptx::operand& used : operands.drop_front(has_result && !operands.empty())) require_defined(w_, used);
    if (has_result) set(w_.operand(0), "0");
    return "";
  }

  function_writer& w_;
  llvm::StringRef opcode_;
  std::vector<ptx::type> types_;
};

} // namespace

std::string watch_taints(function_writer& w) { return taint_writer(w).run(); }

void require_defined(function_writer& w, const ptx::operand& value) {
  for (const ptx::operand* part : parts_of(value))
    if (const std::string variable = w.taint_of(*part); !variable.empty())
      w.emit(text("if ({0}) use_tainted(t, {0}, {1}); ", variable, w.where()));
}

} // namespace culprit::tool::sim
