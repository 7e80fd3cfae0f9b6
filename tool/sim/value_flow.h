// Where the values that a function loads can go. Registers are known only by name, and the order of instructions is ignored.
#pragma once

#include "tool/ptx/module.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringSet.h"

#include <set>

namespace culprit::tool::sim {

/// What an instruction does with its operands' values.
enum class value_use : std::uint8_t {
  /// Its result is made from them by arithmetic.
  computes,
  /// Its result may only be some of their bytes.
  may_copy,
  /// It acts on them, and any result is defined whatever they are.
  consumes,
};

value_use use_of(const ptx::statement& instruction);
bool has_modifier(const ptx::statement& instruction, llvm::StringRef modifier);
/// The operand itself, or its members.
std::vector<const ptx::operand*> parts_of(const ptx::operand& whole);

class value_flow {
public:
  explicit value_flow(const ptx::function& function);

  /// Whether a register may hold an undefined value.
  bool may_be_tainted(llvm::StringRef name) const { return tainted_.contains(name); }
  /// Whether that value may be one that nothing has been computed from yet.
  bool may_be_copy(llvm::StringRef name) const { return copies_.contains(name); }
  /// Whether a load does the work of an atomic: it polls a volatile flag, or gets the first guess for a compare-and-swap.
  bool stands_for_atomic(const ptx::statement& load) const { return atomic_loads_.contains(&load); }
  /// Whether a register's value may reach a comparison, here or in a caller.
  bool is_tested(llvm::StringRef name) const { return tested_.contains(name); }
  bool is_operand_of_or(llvm::StringRef name) const { return merged_.contains(name); }

private:
  using statement_test = llvm::function_ref<bool(const ptx::statement&)>;
  enum class direction : bool { to_results, to_operands };

  /// Adds to `names` all that they are linked with by the instructions that pass the test.
  void spread(llvm::StringSet<>& names, direction way, statement_test passes) const;
  void find_polls();
  void find_guesses();
  void find_guesses_before_calls();

  const ptx::function& function_;
  llvm::StringSet<> tainted_, copies_, tested_, merged_;
  std::set<const ptx::statement*> atomic_loads_;
};

} // namespace culprit::tool::sim
