// Hands a finding to the engine as a failed thread hands over a record, so that it is delivered by the same rules.
#pragma once

#include "runtime/interface/binary.h"
#include "runtime/sim/detect/watch.h"
#include "runtime/sim/fiber.h"

#include <optional>
#include <string>

namespace culprit::sim {

struct party {
  location where;
  extent block, thread;
};

/// A culprit_finding that owns its texts.
struct finding {
  detector kind;
  location where;
  std::string headline = {}, details = {};
  const char* hint = "";
  std::optional<party> other = {};
  s64 index = 0, extent = 0;
  u64 alignment = 0;
};

/// The result is never freed, since the engine may build its report at any later time.
culprit_finding& keep_finding(finding found);

/// On the thread's fiber. Holds the grid until the engine's verdict, and then ends the launch.
[[noreturn]] void send_finding(fiber& thread, culprit_finding& found);

} // namespace culprit::sim
