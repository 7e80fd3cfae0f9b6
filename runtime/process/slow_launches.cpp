#include "runtime/process/slow_launches.h"

#include "runtime/process/describe.h"
#include "runtime/process/probes.h"
#include "runtime/support/log.h"

#include <cstdio>

namespace culprit::runtime {
namespace {

std::string launch_text(const launch& made) {
  if (made.graph) return "a graph";
  if (!made.grid.x) return "a kernel of a prebuilt library";
  const launch_info info = describe_launch(made);
  return "kernel " + info.kernel + "<<<" + index_text(info.grid) + ", " + index_text(info.block) + ">>>" +
         (info.file.empty() ? "" : ", launched at " + position_text(info.file, info.line));
}

/// Of several launches on one stream, the host cannot tell which is running.
std::string slow_text(const launch_queue& launches, int device, seconds limit) {
  char time[32];
  std::snprintf(time, sizeof time, "%g", limit.count());
  const std::string start = "not ended after " + std::string(time) + " s on device " + std::to_string(device) + ": ";
  if (launches.size() == 1) return start + launch_text(launches.front());
  return start + "one or more of " + std::to_string(launches.size()) +
         " launches on a stream\n  the oldest: " + launch_text(launches.front()) +
         "\n  the newest: " + launch_text(launches.back());
}

} // namespace

void report_slow_launches(ledger_lock& lock, context_state& context) {
  engine_state& all = state();
  const seconds limit = seconds_option(option_id::slow);
  const auto find_lingering = [&] {
    std::vector<stream_id> found = all.slow_launches.find_lingering(all.history, all.now(), limit);
    std::erase_if(found, [&](stream_id id) { return all.history.find_stream(id)->context != context.name.id; });
    return found;
  };
  // A kernel that has failed is held by culprit itself, and has a report of its own.
  const auto has_held_kernel = [&] { return std::ranges::any_of(all.failures.open(), &failure::is_blocking); };
  if (limit == 0s || find_lingering().empty() || has_held_kernel()) return;

  lock.unlock();
  const std::vector<stream_id> busy = probe_progress(context);
  lock.lock();
  std::vector<std::string> messages;
  for (const stream_id id : find_lingering()) {
    if (has_held_kernel() || !std::ranges::count(busy, id)) continue;
    all.slow_launches.mark_reported(id);
    messages.push_back(slow_text(all.history.find_stream(id)->unsettled, context.name.device, limit));
  }
  lock.unlock();
  for (const std::string& message : messages) log(log_level::errors, message);
  lock.lock();
}

} // namespace culprit::runtime
