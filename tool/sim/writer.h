// What the translation of one instruction can ask about its function and module, and where it writes.
//
// Translated statements see `t` (the thread_context), `b` (the block_context), `me` (the thread_index), `local` (the
// free local memory) and `carry` (the condition code).
#pragma once

#include "tool/sim/translate.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

#include <initializer_list>
#include <map>

namespace culprit::tool::sim {

/// Replaces `{0}`, `{1}`... by the arguments. Other braces stay, as C++ is full of them.
std::string fill_in(llvm::StringRef pattern, llvm::ArrayRef<std::string> arguments);

template <class... Arguments> std::string text(llvm::StringRef pattern, const Arguments&... arguments) {
  return fill_in(pattern, {llvm::formatv("{0}", arguments).str()...});
}

std::string string_literal(llvm::StringRef bytes);

/// The C++ type that holds a value. Halves are stored as their bits.
std::string cpp_type(ptx::type type);
/// An expression of `type` as its bits, and back.
std::string to_bits(ptx::type type, const std::string& value);
std::string from_bits(ptx::type type, const std::string& bits);

constexpr ptx::type unsigned_type(unsigned size) { return {ptx::family::unsigned_integer, size}; }
constexpr ptx::type u32_type = unsigned_type(4), u64_type = unsigned_type(8), predicate_type{ptx::family::predicate, 1};

/// A function or a variable that outlives a call.
struct symbol_info {
  /// The C++ name of its `symbol`.
  std::string name;
  const ptx::variable* variable = nullptr;
  const ptx::function* function = nullptr;

  bool is_dynamic_shared() const { return variable && variable->where == ptx::space::shared && variable->size == 0; }
};

struct module_scope {
  const ptx::module& module;
  const translation_request& request;
  std::vector<symbol_info> symbols;
  /// Indices into `symbols`.
  llvm::StringMap<std::size_t> by_name;
  std::map<const ptx::variable*, std::size_t> by_variable;
  std::vector<refusal> refusals;

  bool is_relocatable() const { return !request.registration_function.empty(); }
  /// The innermost line, of those inlined at `line`, that is in the user's code.
  std::optional<position> user_position(std::optional<std::size_t> line) const;
};

struct written_function {
  std::string definition;
  /// The symbols that it uses, by index, and whether other than in a direct call.
  std::map<std::size_t, bool> references;
  std::uint64_t local_size = 0;
  bool calls_pointers = false;
};

std::string function_signature(const symbol_info& symbol);
/// Where each argument lies among a kernel's parameters.
std::vector<std::uint64_t> parameter_offsets(const ptx::function& kernel);

class function_writer {
public:
  function_writer(module_scope& module, const symbol_info& symbol)
      : module_(module), symbol_(symbol), function_(*symbol.function) {}

  written_function run();

  // The current instruction. Each modifier must be taken, or the instruction is refused.

  const std::string& opcode() const { return statement_->opcode; }
  bool has(llvm::StringRef modifier) const { return llvm::is_contained(modifiers_, modifier); }
  bool take(llvm::StringRef modifier);
  /// The first of these that is there, or "".
  std::string take_any(std::initializer_list<llvm::StringRef> modifiers);
  /// Drops the modifiers that start with one of these.
  void ignore(std::initializer_list<llvm::StringRef> prefixes);
  ptx::type take_type();
  ptx::space take_space();
  std::size_t operand_count() const { return statement_->operands.size(); }
  const ptx::operand& operand(std::size_t index);
  /// A `location` expression.
  std::string where() const;
  bool in_kernel() const { return function_.is_kernel; }
  /// Names the instruction, if `feature` is empty.
  void refuse(llvm::StringRef feature = "");

  // Its operands.

  std::string read(const ptx::operand& source, ptx::type type);
  std::string read(std::size_t index, ptx::type type) { return read(operand(index), type); }
  /// `value` is converted to `type`, then extended to the register's size.
  void write(const ptx::operand& target, ptx::type type, const std::string& value);
  void write(std::size_t index, ptx::type type, const std::string& value) { write(operand(index), type, value); }
  /// A `u8*` to `size` bytes at an address operand, checked.
  std::string access(const ptx::operand& address, ptx::space space, unsigned size);
  struct call_buffer {
    /// A `u8*`.
    std::string pointer;
    /// For a result: what must follow the call.
    std::string take_result;
  };
  /// Holds an argument or the result of a call: a variable in parameter space, a register or an integer. Each of one call needs
  /// a `position` of its own.
  call_buffer buffer(const ptx::operand& value, std::size_t position);
  std::string label(llvm::StringRef name);
  /// Whether a label, as label() names it, comes before the current instruction.
  bool is_behind(const std::string& label) const { return placed_labels_.contains(label); }
  std::vector<std::string> branch_targets(llvm::StringRef name);
  /// Everything of a call up to and including the parenthesis or comma before `t`.
  std::string callee(const ptx::operand& target);

  void emit(const std::string& code) { body_ += code; }

private:
  struct named {
    const ptx::variable* variable = nullptr;
    /// In C++.
    std::string name;
  };

  void write_statement(const ptx::statement& statement);
  named find_variable(llvm::StringRef name);
  named find_parameter(llvm::StringRef name) const;
  named declare(const ptx::variable& variable, llvm::StringRef name, std::size_t scope);
  named use_symbol(std::size_t index);
  std::string address_of(const named& found) const;
  std::string read_name(const ptx::operand& source, ptx::type type);
  std::optional<std::size_t> scope_of_label(llvm::StringRef name);
  std::string wrap_body() const;

  module_scope& module_;
  const symbol_info& symbol_;
  const ptx::function& function_;
  const ptx::statement* statement_ = nullptr;
  std::vector<std::string> modifiers_;
  bool refused_ = false;
  /// The latest line of the user's code, for what has none of its own.
  position last_position_;

  std::map<std::pair<std::size_t, std::string>, std::string> names_;
  llvm::StringSet<> placed_labels_;
  std::string invariants_, declarations_, body_;
  std::uint64_t local_align_ = 16;
  written_function result_;
};

// Each translates the writer's current instruction and returns true, if the opcode is of its kind.
bool translate_arithmetic(function_writer& w);
bool translate_conversion(function_writer& w);
bool translate_memory(function_writer& w);
bool translate_control(function_writer& w);

} // namespace culprit::tool::sim
