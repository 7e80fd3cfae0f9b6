#include "tool/scan/spared_code.h"

#include "tool/scan/syntax.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "llvm/Support/Path.h"

namespace culprit::tool {

using namespace clang;

namespace {

StringRef path_of(const Decl& declaration) {
  const SourceManager& sources = declaration.getASTContext().getSourceManager();
  return sources.getFilename(sources.getExpansionLoc(declaration.getLocation()));
}

/// `cuda_fp16.hpp` and its like, which have a thousand small functions each.
bool is_of_number_format(const Decl& declaration) {
  const StringRef name = llvm::sys::path::filename(path_of(declaration));
  return name.starts_with("cuda_fp") || name.starts_with("cuda_bf");
}

} // namespace

bool spared_code::spares_parse(const FunctionDecl& function) const {
  if (function.isTemplated() || !log_.is_standard(function.getLocation())) return false;
  return is_host_code_of_cxx_library(function) ||
         (is_host_pass_ && (!sides_of(&function).host || is_of_number_format(function)));
}

bool spared_code::spares_instantiation(const FunctionDecl& function) const {
  if (is_host_pass_ && !sides_of(&function).host) return true;
  return is_host_code_of_cxx_library(function) && !may_lead_out_of_library(&function);
}

bool spared_code::is_in_cxx_library(const Decl& declaration) const {
  return log_.is_standard(declaration.getLocation()) && path_of(declaration).contains("/include/c++/");
}

bool spared_code::is_host_code_of_cxx_library(const FunctionDecl& function) const {
  const execution_sides sides = sides_of(&function);
  return !sides.device && !sides.perhaps_device && is_in_cxx_library(function);
}

/// Whether a library's template that is given `type` may call code of the user's or the toolkit's.
bool spared_code::may_lead_out_of_library(QualType type) const {
  while (type->isPointerType() || type->isReferenceType() || type->isArrayType())
    type = type->isArrayType() ? QualType(type->getArrayElementTypeNoTypeQual(), 0) : type->getPointeeType();
  const TagDecl* tag = type->getAsTagDecl();
  return tag ? !is_in_cxx_library(*tag) || may_lead_out_of_library(tag) : !type->isBuiltinType();
}

bool spared_code::may_lead_out_of_library(const DeclContext* scope) const {
  for (; scope; scope = scope->getParent()) {
    const auto* function = dyn_cast<FunctionDecl>(scope);
    const auto* record = dyn_cast<ClassTemplateSpecializationDecl>(scope);
    const TemplateArgumentList* arguments = function ? function->getTemplateSpecializationArgs()
                                            : record ? &record->getTemplateArgs()
                                                     : nullptr;
    if (arguments && may_lead_out_of_library(arguments->asArray())) return true;
  }
  return false;
}

bool spared_code::may_lead_out_of_library(ArrayRef<TemplateArgument> arguments) const {
  return llvm::any_of(arguments, [&](const TemplateArgument& argument) {
    switch (argument.getKind()) {
    case TemplateArgument::Type: return may_lead_out_of_library(argument.getAsType());
    case TemplateArgument::Pack: return may_lead_out_of_library(argument.pack_elements());
    default: return argument.getKind() != TemplateArgument::Integral;
    }
  });
}

} // namespace culprit::tool
