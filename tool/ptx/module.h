// A PTX module as plain data. Names are left unresolved, and instructions are not checked against the ISA.
#pragma once

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace culprit::tool::ptx {

enum class family : std::uint8_t { none, predicate, bits, unsigned_integer, signed_integer, real, half, half_pair };

struct type {
  family kind = family::none;
  /// In bytes.
  unsigned size = 0;

  bool is_integer() const {
    return kind == family::bits || kind == family::unsigned_integer || kind == family::signed_integer;
  }
  bool is_signed() const { return kind == family::signed_integer; }
  bool is_half() const { return kind == family::half || kind == family::half_pair; }
};

/// From a name such as "u32", without its dot.
std::optional<type> type_named(llvm::StringRef name);

enum class space : std::uint8_t { generic, reg, param, local, shared, global, constant };

std::optional<space> space_named(llvm::StringRef name);

enum class linkage : std::uint8_t { internal, visible, weak, external };

/// `size` bytes of another symbol's address, from byte `first` on, in a variable's initial value.
struct relocation {
  std::string target;
  std::uint64_t offset = 0;
  std::int64_t addend = 0;
  unsigned first = 0, size = 0;
};

struct variable {
  std::string name;
  space where = space::reg;
  linkage link = linkage::internal;
  type element;
  /// In bytes. 0 for an array of unknown size.
  std::uint64_t size = 0;
  unsigned align = 1;
  bool managed = false;
  /// The initial value, less any zeros at its end.
  std::string bytes;
  std::vector<relocation> relocations;
};

struct operand {
  enum class form : std::uint8_t { name, integer, f32, f64, address, vector, pair, list };
  form kind = form::name;
  /// A register, symbol or label. In an address: its base, if it has one.
  std::string name;
  /// A literal's bits, or what is added to `name`.
  std::uint64_t value = 0;
  bool negated = false;
  /// The members of `{a, b}`, `a|b` or `(a, b)`; or the coordinates in a texture's `[handle, {x, y}]`.
  std::vector<operand> items;
};

struct source_line {
  unsigned file = 0, line = 0, column = 0;
  /// Index of the call that this was inlined into.
  std::optional<std::size_t> inlined_at;
};

struct statement {
  /// Not empty if this is a label rather than an instruction.
  std::string label;
  std::optional<operand> guard;
  std::string opcode;
  /// Without their dots.
  std::vector<std::string> modifiers;
  std::vector<operand> operands;
  /// False if the operands are in a syntax that the parser does not know.
  bool readable = true;
  std::size_t scope = 0;
  /// Index into module::lines.
  std::optional<std::size_t> line;
  /// The optimiser has made it of several lines, or taken it out of its own. `line` is then that of an instruction before it.
  bool is_moved = false;
};

/// What one pair of braces declares.
struct scope {
  std::optional<std::size_t> parent;
  llvm::StringMap<variable> variables;
  /// `.reg .b32 %r<9>`, under "%r".
  llvm::StringMap<variable> register_ranges;
  /// A plain label has no targets; `.branchtargets` has.
  llvm::StringMap<std::vector<std::string>> labels;
};

struct function {
  std::string name;
  linkage link = linkage::internal;
  bool is_kernel = false, is_defined = false;
  std::optional<variable> result;
  std::vector<variable> parameters;
  /// From `.maxntid`, or 0.
  unsigned max_threads = 0;
  /// The names of the other directives before the body.
  std::vector<std::string> directives;
  /// The first is the body's own.
  std::vector<scope> scopes;
  std::vector<statement> body;
};

struct module {
  std::vector<variable> variables;
  std::vector<function> functions;
  std::vector<source_line> lines;
  std::map<unsigned, std::string> files;
};

/// Fails, naming the line, on a declaration that it cannot read.
llvm::Expected<module> parse(llvm::StringRef text);

} // namespace culprit::tool::ptx
