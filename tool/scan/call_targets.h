// Which functions a pointer may point to, where the source shows that.
#pragma once

#include "tool/scan/syntax.h"

namespace culprit::tool {

/// Each is a function, or a parameter that stands for whatever is passed for it.
using call_targets = llvm::SmallVector<const clang::ValueDecl*, 2>;

/// Nothing if `pointer` may have a value that comes from elsewhere, such as the host.
std::optional<call_targets> targets_of(const clang::Expr& pointer, const clang::ASTContext& ast);

/// Whether `type` is a pointer or a reference to a function.
bool can_hold_function(clang::QualType type);

/// If `function` converts a lambda to a function pointer, the body that the pointer will run. Otherwise null.
const clang::FunctionDecl* converted_lambda(const clang::FunctionDecl* function);

} // namespace culprit::tool
