// Which files are copied, where the copies go, and how they find each other.
#pragma once

#include "tool/emit/edits.h"

namespace culprit::tool {

/// Returns the path of each copy by file, empty for a file that is not copied, and edits the copies' `#include` lines.
///
/// A file is copied if it is edited, if it includes a copy (or `#pragma once` would let both it and its original in), or if
/// a copy finds it by its own folder. The copies keep their places relative to each other.
llvm::Expected<std::vector<std::string>> lay_out_copies(const file_table& table, const std::vector<bool>& editable,
                                                        edit_set& edits);

} // namespace culprit::tool
