// The function bodies that a pass need not parse or instantiate, since nothing in them can reach a site of that pass. They
// would take a third of its time.
#pragma once

#include "tool/scan/preprocess_log.h"

#include "clang/AST/Decl.h"

namespace culprit::tool {

class spared_code {
public:
  spared_code(const preprocess_log& log, bool is_host_pass) : log_(log), is_host_pass_(is_host_pass) {}

  bool spares_parse(const clang::FunctionDecl& function) const;
  bool spares_instantiation(const clang::FunctionDecl& function) const;

private:
  bool is_in_cxx_library(const clang::Decl& declaration) const;
  bool is_host_code_of_cxx_library(const clang::FunctionDecl& function) const;
  bool may_lead_out_of_library(clang::QualType type) const;
  bool may_lead_out_of_library(const clang::DeclContext* scope) const;
  bool may_lead_out_of_library(llvm::ArrayRef<clang::TemplateArgument> arguments) const;

  const preprocess_log& log_;
  bool is_host_pass_;
};

} // namespace culprit::tool
