#include "runtime/report/repeats.h"

#include "runtime/report/report.h"
#include "runtime/support/locks.h"
#include "runtime/support/log.h"

#include <map>
#include <tuple>
#include <utility>

namespace culprit::runtime {
namespace {

struct site_count {
  u64 printed = 0, held_back = 0;
};

/// Needs tables_mutex.
struct repeat_table {
  /// By place, type and expression, which tell apart the sites of one line. A failed call of the library has no site id.
  std::map<std::tuple<std::string, std::string, std::string>, site_count> by_site;
};

} // namespace

bool hold_back_repeat(const failure_report& report) {
  const u64 limit = whole_option(option_id::repeat);
  if (limit == 0 || report.file.empty()) return false;
  const std::string place = position_text(report.file, report.line);
  std::unique_lock lock(tables_mutex);
  site_count& count = immortal<repeat_table>().by_site[{place, report.type, report.expression}];
  if (count.printed < limit) {
    ++count.printed;
    return false;
  }
  const bool is_first = ++count.held_back == 1;
  lock.unlock();
  if (is_first)
    log(log_level::errors,
        place + ": further reports from here are counted, not printed (repeat=" + std::to_string(limit) + ")");
  return true;
}

void print_held_back_counts() {
  std::vector<std::string> lines;
  std::unique_lock lock(tables_mutex);
  for (auto& [site, count] : immortal<repeat_table>().by_site)
    if (const u64 held_back = std::exchange(count.held_back, 0))
      lines.push_back(std::get<0>(site) + ": " + std::to_string(held_back) +
                      (held_back == 1 ? " more report was" : " more reports were") + " not printed");
  lock.unlock();
  for (const std::string& line : lines) log(log_level::errors, line);
}

void forget_repeats() {
  const std::lock_guard lock(tables_mutex);
  immortal<repeat_table>().by_site.clear();
}

} // namespace culprit::runtime
