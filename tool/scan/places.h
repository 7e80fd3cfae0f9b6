// The one mapping from tokens that the compiler saw to text that can be edited.
#pragma once

#include "tool/scan/preprocess_log.h"

namespace culprit::tool {

/// Deeper nesting than this is refused.
inline constexpr unsigned max_macro_depth = 128;

/// The anchor of the tokens from `first` to `last`, or why they cannot be edited. Adds the macro uses that the anchor
/// names to `facts`. An edit there changes no other expansion, except other copies of the same macro argument.
llvm::Expected<anchor> find_anchor(clang::SourceLocation first, clang::SourceLocation last, preprocess_log& log,
                                   clang::Preprocessor& preprocessor, pass_facts& facts);

} // namespace culprit::tool
