#include "runtime/launches/device_callers.h"

#include <algorithm>
#include <functional>
#include <tuple>

namespace culprit::runtime {
namespace {

using detail::call_info;
using call_list = std::vector<const call_info*>;

/// A recursion whose calls are all on one line would go on for ever.
constexpr size_t max_depth = 64;

bool is_launch(const call_info* call) { return call->caller == 0; }
bool is_site(u64 callee) { return callee & 1; }

auto line_of(const call_info* call) {
  return std::tuple(std::string_view(call->file), call->line, std::string_view(call->function));
}

call_list one_for_each_line(call_list calls) {
  std::ranges::sort(calls, {}, line_of);
  calls.erase(std::ranges::unique(calls, {}, line_of).begin(), calls.end());
  return calls;
}

/// A note is the latest only if each of the calls would have overwritten it.
void keep_noted(call_list& calls, const caller_clues& clues) {
  const u32 level = calls.front()->level;
  const auto stores_note = [&](const call_info* call) { return call->note && call->level == level; };
  const auto was_noted = [&](const call_info* call) { return call->note == clues.notes.at(level); };
  if (std::ranges::all_of(calls, stores_note) && std::ranges::any_of(calls, was_noted))
    std::erase_if(calls, std::not_fn(was_noted));
}

std::vector<u64> callers_of(const call_list& calls) {
  std::vector<u64> callers;
  for (const call_info* call : calls) callers.push_back(call->caller);
  return callers;
}

} // namespace

void device_call_graph::add(std::span<const call_info> calls) {
  for (const call_info& call : calls) {
    by_caller_[call.caller].push_back(&call);
    by_callee_[call.callee].push_back(&call);
  }
}

device_call_graph::reached_code device_call_graph::reach_of(std::string_view kernel) const {
  reached_code reached{{0}};
  for (std::vector<u64> pending{0}; !pending.empty();) {
    const auto calls = by_caller_.find(pending.back());
    pending.pop_back();
    reached.is_open |= calls == by_caller_.end();
    if (calls == by_caller_.end()) continue;
    for (const call_info* call : calls->second) {
      if (is_launch(call) && !kernel.empty() && call->function != kernel) continue;
      if (reached.functions.insert(call->callee).second && !is_site(call->callee)) pending.push_back(call->callee);
    }
  }
  return reached;
}

call_list device_call_graph::calls_of(std::vector<u64> callees, const reached_code& reached,
                                      std::string_view kernel) const {
  call_list found;
  for (std::unordered_set<u64> seen; !callees.empty();) {
    const auto calls = by_callee_.find(callees.back());
    callees.pop_back();
    if (calls == by_callee_.end() || !seen.insert(calls->first).second) continue;
    for (const call_info* call : calls->second) {
      if (!reached.functions.contains(call->caller)) continue;
      if (is_launch(call) && !kernel.empty() && call->function != kernel) continue;
      if (call->line || is_launch(call))
        found.push_back(call);
      else
        callees.push_back(call->caller);
    }
  }
  return found;
}

device_callers device_call_graph::find_callers(const caller_clues& clues) const {
  const reached_code reached = reach_of(clues.kernel);
  device_callers found;
  call_list calls = calls_of({clues.site}, reached, clues.kernel);
  if (clues.failing_call) {
    // The calls under that one only fail too, and say nothing.
    const auto is_failing_call = [&](const call_info* call) {
      return call->line == clues.failing_call->line && std::string_view(call->file) == clues.failing_call->file;
    };
    for (size_t depth = 0; depth < max_depth && std::ranges::none_of(calls, is_failing_call); ++depth) {
      std::erase_if(calls, is_launch);
      calls = calls_of(callers_of(calls), reached, clues.kernel);
    }
    std::erase_if(calls, std::not_fn(is_failing_call));
    if (calls.empty()) return found;
    calls = calls_of(callers_of(calls), reached, clues.kernel);
  }
  while (!std::ranges::all_of(calls, is_launch) && found.certain.size() < max_depth) {
    // One text may be both a kernel's own code and a function that it calls, as with a macro's argument.
    const bool may_be_top = std::erase_if(calls, is_launch) > 0;
    if (!reached.is_open) keep_noted(calls, clues);
    const call_list lines = one_for_each_line(calls);
    if (lines.size() > 1 || reached.is_open || may_be_top) {
      found.possible = lines;
      break;
    }
    found.certain.push_back(lines.front());
    calls = calls_of(callers_of(calls), reached, clues.kernel);
  }
  return found;
}

} // namespace culprit::runtime
