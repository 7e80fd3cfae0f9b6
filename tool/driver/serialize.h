// Requests and results as bytes, for the cache and the worker process. Only the build that wrote them reads them.
// Not JSON, because paths and sources need not be UTF-8.
#pragma once

#include "tool/support/unit_request.h"
#include "tool/support/unit_result.h"

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace culprit::tool {

std::string serialize(const unit_request& request);
std::string serialize(const unit_result& result);

/// Empty if the bytes are cut short or have something left over.
std::optional<unit_request> deserialize_request(llvm::StringRef bytes);
std::optional<unit_result> deserialize_result(llvm::StringRef bytes);

} // namespace culprit::tool
