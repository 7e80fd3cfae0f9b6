// Finds the rows of the code table that a user's words stand for.
#pragma once

#include "culprit/detail/codes.h"

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace culprit::tool {

using code_list = std::vector<const culprit::detail::code_info*>;

/// A signed decimal or `0x` number. One printed as unsigned 32 bits is taken as the negative code that it was.
std::optional<int> parse_code_number(llvm::StringRef text);

/// The codes of every family that have this number.
code_list codes_numbered(int number);

/// Case and underscores are ignored. A name without its family's prefix matches in every family.
code_list codes_named(llvm::StringRef name);

/// A few codes whose names are spelt almost like `name` or contain it, nearest first.
code_list codes_near(llvm::StringRef name);

} // namespace culprit::tool
