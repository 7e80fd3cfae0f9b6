#include "tool/sim/value_flow.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace culprit::tool::sim {
namespace {

std::vector<llvm::StringRef> names_in(llvm::ArrayRef<ptx::operand> operands) {
  std::vector<llvm::StringRef> names;
  for (const ptx::operand& whole : operands)
    for (const ptx::operand* part : parts_of(whole))
      if (!part->name.empty()) names.emplace_back(part->name);
  return names;
}

std::vector<llvm::StringRef> results_of(const ptx::statement& s) {
  return names_in(llvm::ArrayRef(s.operands).take_front(1));
}

bool is_load(const ptx::statement& s) { return (s.opcode == "ld" || s.opcode == "ldu") && s.operands.size() >= 2; }

bool loads_into(const ptx::statement& s, const llvm::StringSet<>& names) {
  return is_load(s) && llvm::any_of(results_of(s), [&](llvm::StringRef name) { return names.contains(name); });
}

/// Whether it stores an argument or a result.
bool is_passed(const ptx::statement& s) {
  return s.opcode == "st" && has_modifier(s, "param") && s.operands.size() == 2;
}

bool passes_values_on(const ptx::statement& s) { return use_of(s) != value_use::consumes; }
bool may_copy(const ptx::statement& s) { return use_of(s) == value_use::may_copy; }

} // namespace

value_use use_of(const ptx::statement& instruction) {
  return llvm::StringSwitch<value_use>(instruction.opcode)
      .Cases({"mov", "cvt", "cvta", "selp", "shfl", "prmt"}, value_use::may_copy)
      .Cases({"and", "or", "shl", "shr", "bfe", "bfi"}, value_use::may_copy)
      .Cases({"ld", "ldu", "st", "atom", "red", "cp", "prefetch", "prefetchu"}, value_use::consumes)
      .Cases({"tex", "tld4", "suld", "sust", "alloca", "stackrestore"}, value_use::consumes)
      .Cases({"bra", "brx", "call", "nanosleep", "bar", "barrier", "vote", "match", "redux"}, value_use::consumes)
      .Default(instruction.operands.empty() ? value_use::consumes : value_use::computes);
}

bool has_modifier(const ptx::statement& instruction, llvm::StringRef modifier) {
  return llvm::is_contained(instruction.modifiers, modifier);
}

std::vector<const ptx::operand*> parts_of(const ptx::operand& whole) {
  std::vector<const ptx::operand*> parts;
  if (whole.items.empty() || whole.kind == ptx::operand::form::address) parts.push_back(&whole);
  for (const ptx::operand& item : whole.items) parts.push_back(&item);
  return parts;
}

value_flow::value_flow(const ptx::function& function) : function_(function) {
  const auto is_from_the_host = [&](const ptx::statement& load) {
    const auto is_named = [&](const ptx::variable& parameter) { return parameter.name == load.operands[1].name; };
    return has_modifier(load, "const") || (function.is_kernel && llvm::any_of(function.parameters, is_named));
  };
  for (const ptx::statement& s : function.body) {
    if ((is_load(s) && !is_from_the_host(s)) || (s.opcode == "atom" && has_modifier(s, "exch")))
      copies_.insert_range(results_of(s));
    // A shuffle may read a lane that takes no part.
    if (s.opcode == "shfl" && !results_of(s).empty()) tainted_.insert(results_of(s).front());
    if (s.operands.empty()) continue;
    const std::vector<llvm::StringRef> operands = names_in(llvm::ArrayRef(s.operands).drop_front());
    if (s.opcode == "setp" || is_passed(s)) tested_.insert_range(operands);
    if (s.opcode == "or") merged_.insert_range(operands);
  }
  spread(tested_, direction::to_operands, passes_values_on);
  spread(copies_, direction::to_results, may_copy);
  tainted_.insert_range(copies_.keys());
  spread(tainted_, direction::to_results, passes_values_on);
  find_polls();
  find_guesses();
  find_guesses_before_calls();
}

void value_flow::spread(llvm::StringSet<>& names, direction way, statement_test passes) const {
  if (names.empty()) return;
  llvm::StringMap<std::vector<llvm::StringRef>> links;
  for (const ptx::statement& s : function_.body) {
    if (s.operands.empty() || !passes(s)) continue;
    for (const llvm::StringRef operand : names_in(llvm::ArrayRef(s.operands).drop_front()))
      for (const llvm::StringRef result : results_of(s))
        way == direction::to_results ? links[operand].push_back(result) : links[result].push_back(operand);
  }
  std::vector<llvm::StringRef> open(names.keys().begin(), names.keys().end());
  while (!open.empty()) {
    const llvm::StringRef from = open.back();
    open.pop_back();
    for (const llvm::StringRef next : links[from])
      if (names.insert(next).second) open.push_back(next);
  }
}

/// A poll is a volatile load that decides whether the loop round it goes on. nvcc may put a copy of it before the loop.
void value_flow::find_polls() {
  const llvm::ArrayRef<ptx::statement> body = function_.body;
  const auto is_volatile_load = [](const ptx::statement& s) { return is_load(s) && has_modifier(s, "volatile"); };
  llvm::StringMap<std::size_t> labels;
  std::set<const ptx::statement*> polls;
  for (const auto& [end, branch] : llvm::enumerate(body)) {
    if (!branch.label.empty()) labels[branch.label] = end;
    if (branch.opcode != "bra" || branch.operands.empty() || !labels.contains(branch.operands[0].name)) continue;
    const std::size_t start = labels[branch.operands[0].name];
    const llvm::ArrayRef<ptx::statement> loop = body.slice(start, end + 1 - start);
    if (llvm::none_of(loop, is_volatile_load)) continue;
    llvm::StringSet<> deciding;
    for (const ptx::statement& s : loop) {
      if (s.opcode != "bra" || !s.guard || s.operands.empty()) continue;
      const auto target = labels.find(s.operands[0].name);
      if (target == labels.end() || target->second <= start) deciding.insert(s.guard->name);
    }
    spread(deciding, direction::to_operands, passes_values_on);
    for (const ptx::statement& s : loop)
      if (is_volatile_load(s) && loads_into(s, deciding)) polls.insert(&s);
  }
  for (const ptx::statement& s : body) {
    const auto reads_the_same = [&](const ptx::statement* poll) {
      return poll->operands[1].name == s.operands[1].name && poll->operands[1].value == s.operands[1].value;
    };
    if (is_volatile_load(s) && llvm::any_of(polls, reads_the_same)) atomic_loads_.insert(&s);
  }
}

void value_flow::find_guesses() {
  for (const ptx::statement& swap : function_.body) {
    if (swap.opcode != "atom" || !has_modifier(swap, "cas") || swap.operands.size() < 4) continue;
    llvm::StringSet<> expected;
    expected.insert_range(names_in(swap.operands[2]));
    spread(expected, direction::to_operands, may_copy);
    for (const ptx::statement& s : function_.body)
      if (loads_into(s, expected)) atomic_loads_.insert(&s);
  }
}

/// Under -G, atomicCAS is a function. The guess is then any load from the address that it is given.
void value_flow::find_guesses_before_calls() {
  llvm::StringSet<> addresses;
  llvm::StringMap<llvm::StringRef> passed;
  for (const ptx::statement& s : function_.body) {
    if (is_passed(s)) passed[s.operands[0].name] = s.operands[1].name;
    if (s.opcode == "call" && s.operands.size() == 3 && llvm::StringRef(s.operands[1].name).contains("atomicCAS") &&
        !s.operands[2].items.empty())
      addresses.insert(passed[s.operands[2].items.front().name]);
  }
  addresses.erase("");
  for (const direction way : {direction::to_operands, direction::to_results}) spread(addresses, way, may_copy);
  for (const ptx::statement& s : function_.body)
    if (is_load(s) && !has_modifier(s, "param") && addresses.contains(s.operands[1].name)) atomic_loads_.insert(&s);
}

} // namespace culprit::tool::sim
