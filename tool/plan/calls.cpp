#include "tool/plan/calls.h"

#include "tool/plan/call_notes.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool {
namespace {

/// Zero stands for no function, and the ids of sites are odd.
std::uint64_t function_id(llvm::StringRef description) { return (llvm::xxh3_64bits(description) | 3) - 1; }

bool can_fail(const planned_site& site) {
  return site.status == site_status::instrumented && lets_thread_leave(site.fact);
}

/// Gives the functions of one pass their ids, and adds their rows to the plan. An id is a digest of the function's rows, so
/// instantiations that make the same calls share one, and the table grows with the source rather than with its instantiations.
class call_table {
public:
  call_table(const unit_facts& unit, size_t pass, const call_notes& notes, unit_plan& plan)
      : facts_(unit.passes[pass]), notes_(notes), plan_(plan), calls_(facts_.functions.size()),
        sites_(facts_.functions.size()), ids_(facts_.functions.size()),
        unit_name_(unit.table.files.front().real_path + "#" + std::to_string(pass) + "#") {
    for (const call_fact& call : facts_.calls) calls_[call.caller].push_back(&call);
    for (const planned_site& site : plan.sites) {
      if (!can_fail(site)) continue;
      for (const auto& [seen_by, view] : site.views)
        if (seen_by == pass)
          for (const int function : view->functions) sites_[function].push_back(site.id);
    }
  }

  void add_rows() {
    for (const kernel_fact& kernel : facts_.kernels)
      if (const std::uint64_t id = kernel.is_pattern ? 0 : id_of(kernel.function))
        plan_.calls.insert({.callee = id, .function = kernel.unqualified_name});
    for (const auto& [node, function] : llvm::enumerate(facts_.functions))
      if (!function.symbol.empty() && !function.is_defined_elsewhere) add_symbol(static_cast<int>(node));
  }

private:
  /// A symbol with no row at all is taken for code that may call anything, so one that leads nowhere has a row too.
  void add_symbol(int node) { plan_.calls.insert({function_id(facts_.functions[node].symbol), id_of(node)}); }

  std::uint64_t id_of_callee(int node) {
    const std::string& symbol = facts_.functions[node].symbol;
    // A node with no text stands for the calls through a pointer, which may go to another unit.
    const bool is_shared = facts_.functions[node].is_defined_elsewhere || facts_.functions[node].identity.empty();
    return !symbol.empty() && is_shared ? function_id(symbol) : id_of(node);
  }

  /// 0 if it leads to no site.
  std::uint64_t id_of(int node) {
    id_search& search = ids_[node];
    if (search.is_open) search.id = function_id(unit_name_ + std::to_string(node));
    if (search.is_open || search.is_done) return search.id;
    search.is_open = true;
    std::set<planned_call> rows;
    for (const std::uint64_t site : sites_[node]) rows.insert({.callee = site});
    for (const call_fact* call : calls_[node])
      if (const std::uint64_t callee = id_of_callee(call->callee))
        rows.insert({0, callee, call->where.file, call->where.line, call->function, notes_.note_of(*call)});
    search.is_open = false;
    search.is_done = true;

    // In a recursion it has been asked for its id already, and keeps the one that it gave.
    if (!search.id && !rows.empty()) search.id = function_id(describe(rows));
    for (planned_call row : rows) {
      row.caller = search.id;
      plan_.calls.insert(std::move(row));
    }
    return search.id;
  }

  static std::string describe(const std::set<planned_call>& rows) {
    std::string text;
    llvm::raw_string_ostream out(text);
    for (const planned_call& row : rows)
      out << row.callee << ' ' << row.file << ':' << row.line << ' ' << row.function << ' ' << row.note.id << ' '
          << row.note.level << '\n';
    return text;
  }

  struct id_search {
    std::uint64_t id = 0;
    bool is_open = false, is_done = false;
  };

  const pass_facts& facts_;
  const call_notes& notes_;
  unit_plan& plan_;
  /// These three are by function.
  std::vector<std::vector<const call_fact*>> calls_;
  std::vector<std::vector<std::uint64_t>> sites_;
  std::vector<id_search> ids_;
  std::string unit_name_;
};

} // namespace

void plan_calls(const unit_facts& unit, unit_plan& plan) {
  const call_notes notes(unit, plan.editable);
  // A unit that records nothing has no words to store a note in.
  const bool stores_notes = llvm::any_of(plan.sites, can_fail);
  for (const auto& [pass, facts] : llvm::enumerate(unit.passes)) {
    if (facts.architecture) call_table(unit, pass, notes, plan).add_rows();
    for (const call_fact& call : facts.calls)
      if (const call_note note = notes.note_of(call); note.id && stores_notes)
        plan.notes.push_back({pass, &call, note});
  }
}

} // namespace culprit::tool
