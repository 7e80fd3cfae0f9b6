#include "runtime/report/python.h"

#include "runtime/report/report.h"
#include "runtime/support/basics.h"
#include "runtime/support/locks.h"

#include <array>
#include <thread>

namespace culprit::runtime {
namespace {

/// Needs tables_mutex.
struct report_ring {
  struct entry {
    std::string json;
    std::thread::id thread;
  };
  std::uint64_t count = 0;
  std::array<entry, 64> entries;
};

} // namespace

known<caller> describe_python_call(const culprit_python_call* call) {
  if (!call) return {};
  return caller{call->function, call->file, call->line, call_side::host, ""};
}

void remember_report(const failure_report& report) {
  if (!python_locator) return;
  std::string json = report_json(report);
  const std::lock_guard lock(tables_mutex);
  auto& [count, entries] = immortal<report_ring>();
  entries[count++ % entries.size()] = {std::move(json), std::this_thread::get_id()};
}

std::uint64_t count_of_reports() {
  const std::lock_guard lock(tables_mutex);
  return immortal<report_ring>().count;
}

std::optional<remembered_report> recall_report(std::uint64_t number) {
  const std::lock_guard lock(tables_mutex);
  const auto& [count, entries] = immortal<report_ring>();
  if (number >= count || count - number > entries.size()) return std::nullopt;
  const auto& [json, thread] = entries[number % entries.size()];
  return remembered_report{json, thread == std::this_thread::get_id()};
}

} // namespace culprit::runtime
