// The option `slow`: says which launches have run for that long.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// For the prober, since it may call cudart. It unlocks the ledger meanwhile.
void report_slow_launches(ledger_lock& lock, context_state& context);

} // namespace culprit::runtime
