// The option `slow`: finds the streams whose launches have been in flight for long. It is plain data.
//
// A launch carries no time, since reading the clock would slow every launch. The watchdog looks at the streams now and then instead.
#pragma once

#include "runtime/launches/history.h"

namespace culprit::runtime {

class slow_watch {
public:
  /// The streams that have had the same unsettled launches at every look for `limit`, and have not been reported for them.
  /// Those launches may have ended without the program's waiting for them, so cudart must still be asked.
  std::vector<stream_id> find_lingering(const launch_history& history, seconds now, seconds limit);

  /// The stream is not found again until its oldest launch is another.
  void mark_reported(stream_id id) { sightings_[id].is_reported = true; }

private:
  struct sighting {
    /// The numbers of the stream's oldest and newest unsettled launches, and since when they have been those.
    moment oldest = 0, newest = 0;
    seconds since{};
    bool is_reported = false;
  };

  std::map<stream_id, sighting> sightings_;
};

} // namespace culprit::runtime
