// Takes an assert's condition apart, so that its report can give values.
#pragma once

#include "tool/scan/context.h"

namespace culprit::tool {

/// How the operands of `compare` can be captured by include/culprit/detail/operands.h. Nothing if they cannot, or if both are
/// literals. `text` is the comparison as written.
std::optional<comparison> operands_of(scan_context& context, const clang::BinaryOperator& compare,
                                      llvm::StringRef text);

/// Whether `condition` is that of a template's own text, and has no say in what its instantiations do.
bool depends_on_types(const clang::Expr& condition);

/// Adds to `facts` what one instantiation of an assert's condition compares at its top. `text` is the condition as written.
void read_comparison(scan_context& context, assert_facts& facts, const clang::Expr& condition, llvm::StringRef text);

/// Adds to the assert `site` the terms of one instantiation of its condition.
void read_terms(scan_context& context, const visit& at, site_fact& site, const clang::Expr& condition);

/// The same for a direct call of `__assert_fail`, where the code round it tests a condition. Returns the `printf` just before
/// the call, if there is one.
const clang::CallExpr* read_guarding_terms(scan_context& context, const visit& at, site_fact& site);

} // namespace culprit::tool
