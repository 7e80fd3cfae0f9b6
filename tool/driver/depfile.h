// Make's dependency files.
#pragma once

#include "tool/support/unit_result.h"

#include "llvm/ADT/StringRef.h"

namespace culprit::tool {

/// `text`, with each rewritten file under `folder` replaced by its original, and the generated ones left out.
std::string restore_originals(llvm::StringRef text, llvm::StringRef folder, const std::vector<output_file>& files);

} // namespace culprit::tool
