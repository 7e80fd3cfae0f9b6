// Lists the calls in device code that may lead to a site, from which a report's `callers` are worked out.
#pragma once

#include "tool/scan/call_graph.h"

namespace culprit::tool {

/// Fills pass_facts::calls, and the `identity` and `symbol` of each function. Call it when `graph` is finished.
void list_device_calls(scan_context& context, call_graph& graph);

} // namespace culprit::tool
