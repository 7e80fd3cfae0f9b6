#include "runtime/launches/slow_watch.h"

namespace culprit::runtime {
namespace {

/// Whether the stream's launches may not have started, because it waits for an older launch on another stream.
bool is_queued_behind_other(const launch_history& history, const stream& waiting) {
  return std::ranges::any_of(waiting.after.points(), [&](const frontier::point& awaited) {
    const stream* other = history.find_stream(awaited.stream);
    return other && !other->unsettled.empty() && other->unsettled.front().number <= awaited.until &&
           other->unsettled.front().number < waiting.unsettled.front().number;
  });
}

} // namespace

std::vector<stream_id> slow_watch::find_lingering(const launch_history& history, seconds now, seconds limit) {
  std::map<stream_id, sighting> earlier = std::exchange(sightings_, {});
  std::vector<stream_id> lingering;
  for (const auto& [id, one] : history.streams()) {
    if (one.unsettled.empty() || is_queued_behind_other(history, one)) continue;
    const sighting& before = earlier[id];
    sighting& seen = sightings_[id] = {one.unsettled.front().number, one.unsettled.back().number, now};
    seen.is_reported = before.is_reported && before.oldest == seen.oldest;
    // A stream that keeps getting short launches is busy for good, though none of them is slow.
    if (before.oldest == seen.oldest && before.newest == seen.newest) seen.since = before.since;
    if (!seen.is_reported && now - seen.since >= limit) lingering.push_back(id);
  }
  return lingering;
}

} // namespace culprit::runtime
