// What the translation of one instruction can ask about its function and module, and where it writes.
//
// Translated statements see `t` (the thread_context), `b` (the block_context), `me` (the thread_index), `local` (the
// free local memory), `carry` (the condition code) and `at` (a `u8*` for their own use).
#pragma once

#include "tool/sim/user_lines.h"
#include "tool/sim/value_flow.h"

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
  /// False for the functions with which culprit's own device code records a failure.
  bool has_watched_copy() const;
  /// The C++ name of a function's code.
  std::string code_name(bool is_watched) const;
};

struct module_scope {
  const ptx::module& module;
  const translation_request& request;
  user_lines lines;
  std::vector<symbol_info> symbols;
  /// Indices into `symbols`.
  llvm::StringMap<std::size_t> by_name;
  std::map<const ptx::variable*, std::size_t> by_variable;
  std::vector<refusal> refusals;

  bool is_relocatable() const { return !request.registration_function.empty(); }
};

struct written_function {
  std::string definition;
  /// The symbols that it uses, by index, and whether other than in a direct call.
  std::map<std::size_t, bool> references;
  std::uint64_t local_size = 0;
  bool calls_pointers = false;
  /// The first thing in it that the simulator does not support, or ""; and a `location` expression.
  std::string unsupported, unsupported_at;
};

std::string function_signature(const symbol_info& symbol, bool is_watched);
/// Where each argument lies among a kernel's parameters.
std::vector<std::uint64_t> parameter_offsets(const ptx::function& kernel);

class function_writer {
public:
  /// runtime/sim/detect/watch_abi.h says what a watched copy is.
  function_writer(module_scope& module, const symbol_info& symbol, bool is_watched)
      : module_(module), symbol_(symbol), function_(*symbol.function) {
    if (is_watched) flow_.emplace(function_);
  }

  written_function run();

  // The current instruction. Each modifier must be taken, or the instruction is refused.

  const ptx::statement& statement() const { return *statement_; }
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
  /// The line that stands for the instruction in the user's code.
  line_index user_line() const;
  /// A `location` expression.
  std::string where() const;
  const user_lines& lines() const { return module_.lines; }
  bool in_kernel() const { return function_.is_kernel; }
  /// Names the instruction, if `feature` is empty.
  void refuse(llvm::StringRef feature = "");

  // Its operands.

  std::string read(const ptx::operand& source, ptx::type type);
  std::string read(std::size_t index, ptx::type type) { return read(operand(index), type); }
  /// `value` is converted to `type`, then extended to the register's size.
  void write(const ptx::operand& target, ptx::type type, const std::string& value);
  void write(std::size_t index, ptx::type type, const std::string& value) { write(operand(index), type, value); }
  struct resolved_address {
    /// Generic only if it is not known.
    ptx::space in;
    /// A number, which for shared memory is an offset; or the array that holds an argument or a result.
    std::string base;
    std::uint64_t offset;
  };
  resolved_address resolve(const ptx::operand& address, ptx::space space);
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

  // For a watched copy.

  const value_flow& flow() const { return *flow_; }
  /// The variable that holds a register's taint, or "" if the operand never has one.
  std::string taint_of(const ptx::operand& value);

  void emit(const std::string& code) { body_ += code; }

private:
  struct named {
    const ptx::variable* variable = nullptr;
    /// In C++.
    std::string name;
  };

  void mark_line_for_debugger(const std::string& directive);
  void write_statement(const ptx::statement& statement);
  named find_variable(llvm::StringRef name);
  named find_parameter(llvm::StringRef name) const;
  named declare(const ptx::variable& variable, llvm::StringRef name, std::size_t scope);
  named use_symbol(std::size_t index);
  std::string address_of(const named& found) const;
  std::string read_name(const ptx::operand& source, ptx::type type);
  std::optional<std::size_t> scope_of_label(llvm::StringRef name);
  std::string callee_elsewhere(llvm::StringRef name);
  line_index first_line() const;
  bool has_lost_its_line() const;
  std::string wrap_body();

  module_scope& module_;
  const symbol_info& symbol_;
  const ptx::function& function_;
  const ptx::statement* statement_ = nullptr;
  std::vector<std::string> modifiers_;
  /// Only a watched copy has one.
  std::optional<value_flow> flow_;
  /// The latest line of the user's code, for what has none of its own.
  line_index last_user_line_;

  std::map<std::pair<std::size_t, std::string>, std::string> names_;
  /// The `#line` directives that have been written since the last label or branch.
  llvm::StringSet<> marked_lines_;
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
bool translate_image(function_writer& w);

// In a watched copy, these write what goes before the current instruction's own translation. They take no modifier.

/// Returns true if it has dealt with the taints of the instruction's registers too, as it does for an access or a call.
bool watch_access(function_writer& w);
/// Returns what goes after the instruction.
std::string watch_taints(function_writer& w);
/// Reports the registers in `value` if they have a taint.
void require_defined(function_writer& w, const ptx::operand& value);

} // namespace culprit::tool::sim
