// Works out which calls in device code led from a kernel to the site that failed.
#pragma once

#include "runtime/support/basics.h"

#include "culprit/detail/site.h"

#include <array>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace culprit::runtime {

/// What is known of the failed thread's calls.
struct caller_clues {
  u64 site = 0;
  /// Its unqualified name. Empty if it is not known.
  std::string_view kernel = {};
  /// By level: the notes of include/culprit/detail/call_notes.h. Any of them may be left over from an earlier call, or be noise.
  std::array<u32, detail::call_note_levels> notes = {};
  /// The call of a function that always fails, if the thread noted one.
  const detail::site_info* failing_call = nullptr;
};

struct device_callers {
  /// Innermost first. With caller_clues::failing_call, they are the calls that led to that one.
  std::vector<const detail::call_info*> certain;
  /// If those stop short of the kernel: each call that the next may have been, one for each line, in the order of the source.
  std::vector<const detail::call_info*> possible;
};

/// The calls of all units. The rows must outlive it.
class device_call_graph {
public:
  void add(std::span<const detail::call_info> calls);
  device_callers find_callers(const caller_clues& clues) const;

private:
  using call_list = std::vector<const detail::call_info*>;
  struct reached_code {
    std::unordered_set<u64> functions;
    /// It calls a function that no unit describes, which may call any other.
    bool is_open = false;
  };

  reached_code reach_of(std::string_view kernel) const;
  /// The calls of any of `callees` that `reached` makes. A launch counts as one.
  call_list calls_of(std::vector<u64> callees, const reached_code& reached, std::string_view kernel) const;

  std::unordered_map<u64, call_list> by_caller_, by_callee_;
};

} // namespace culprit::runtime
