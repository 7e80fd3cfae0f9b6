// `throw` in device code.
#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/QualTypeNames.h"

namespace culprit::tool {

using namespace clang;

namespace {

constexpr std::uint64_t max_thrown_bytes = 256;

/// Fills in the class and text if `value` is a standard exception that the host can build for itself.
bool is_standard_constant(const Expr& value, std::string& type, std::string& text) {
  const CXXRecordDecl* record = value.getType()->getAsCXXRecordDecl();
  if (!record || !record->isInStdNamespace()) return false;
  const auto* construction = dyn_cast<CXXConstructExpr>(value.IgnoreImplicit()->IgnoreParenCasts()->IgnoreImplicit());
  if (construction && construction->isElidable()) return is_standard_constant(*construction->getArg(0), type, text);
  // Clang refuses a host constructor in a function for the device alone, and keeps the arguments.
  ArrayRef<const Expr*> arguments;
  if (construction)
    arguments = {construction->getArgs(), construction->getNumArgs()};
  else if (const auto* broken = dyn_cast<RecoveryExpr>(value.IgnoreParenCasts()))
    arguments = broken->subExpressions();
  else
    return false;
  type = record->getName();
  if (arguments.empty()) return llvm::is_contained({"exception", "bad_alloc", "bad_cast"}, type);
  const Expr* argument = arguments.front();
  if (const auto* list = dyn_cast<InitListExpr>(argument); list && list->getNumInits() == 1)
    argument = list->getInit(0);
  const StringLiteral* literal = arguments.size() == 1 ? as_string_literal(argument) : nullptr;
  if (literal) text = literal->getString();
  return literal &&
         llvm::is_contained({"logic_error", "invalid_argument", "domain_error", "length_error", "out_of_range",
                             "runtime_error", "range_error", "overflow_error", "underflow_error"},
                            type);
}

/// Whether code at the end of the unit can name `type`.
bool is_nameable(QualType type) {
  const TagDecl* tag = type->getPointeeOrArrayElementType()->getAsTagDecl();
  for (const Decl* scope = tag; scope; scope = dyn_cast<TagDecl>(scope->getDeclContext())) {
    const auto* part = cast<TagDecl>(scope);
    if (part->getDeclContext()->isFunctionOrMethod() || !part->hasNameForLinkage()) return false;
    if (part->getAccess() == AS_private || part->getAccess() == AS_protected) return false;
    if (const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(part))
      for (const TemplateArgument& argument : instance->getTemplateArgs().asArray())
        if (argument.getKind() == TemplateArgument::Type && !is_nameable(argument.getAsType())) return false;
  }
  return true;
}

std::string refusal_for(QualType type, const ASTContext& ast) {
  if (type->isIncompleteType() || !type.isTriviallyCopyableType(ast))
    return "the thrown value is neither trivially copyable nor a standard exception built from a string literal";
  if (static_cast<std::uint64_t>(ast.getTypeSizeInChars(type).getQuantity()) > max_thrown_bytes)
    return "the thrown value has more than 256 bytes";
  return is_nameable(type) ? "" : "the thrown type is local or private, so the host cannot name it";
}

thrown_type describe(QualType type, const ASTContext& ast) {
  PrintingPolicy policy = ast.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.SuppressTagKeyword = true;
  return {TypeName::getFullyQualifiedName(type, ast, policy, /*WithGlobalNsPrefix=*/true),
          !isExternallyVisible(type->getLinkage())};
}

bool yields_value(const visit& at) {
  for (const Stmt* parent : llvm::reverse(at.path)) {
    if (isa<ParenExpr, ExprWithCleanups>(parent)) continue;
    const auto* conditional = dyn_cast<ConditionalOperator>(parent);
    return conditional && !conditional->getType()->isVoidType();
  }
  return false;
}

} // namespace

bool is_constant_throw(const Stmt& statement) {
  const auto* raise = dyn_cast<CXXThrowExpr>(&statement);
  std::string type, text;
  return raise && raise->getSubExpr() && is_standard_constant(*raise->getSubExpr(), type, text);
}

void find_throw_site(scan_context& context, const visit& at) {
  const auto* raise = dyn_cast<CXXThrowExpr>(&at.statement);
  if (!raise || !at.may_run_on_device) return;
  const Expr* value = raise->getSubExpr();
  std::string type, text;
  const bool is_constant = value && is_standard_constant(*value, type, text);
  // Thrown text is constant too. Its address on the device would mean nothing to the host.
  const StringLiteral* literal = value ? as_string_literal(value) : nullptr;
  if (literal && value->getType()->isPointerType()) text = literal->getString();
  const SourceRange range = raise->getSourceRange();
  site_fact* site = context.site_at(throw_facts{is_constant || literal}, {raise->getThrowLoc(), range, range}, at);
  if (!site) return;
  site->can_be_bypassed &= can_be_bypassed(at.statement, at.path, context.ast);
  auto& facts = site->as<throw_facts>();
  facts.yields_value = yields_value(at);
  if (facts.is_constant) {
    site->text = literal ? "const char*" : type;
    site->message = text;
  } else if (!value) {
    site->refusal = "device code has no exception to throw again";
  } else if (!value->isTypeDependent()) {
    const QualType thrown = value->getType().getCanonicalType().getUnqualifiedType();
    if (const std::string refusal = refusal_for(thrown, context.ast); !refusal.empty())
      site->refusal = refusal;
    else
      facts.types.insert(describe(thrown, context.ast));
  }
  // A function for both sides may throw what it likes, for as long as only the host calls it.
  if (!site->refusal.empty() && at.sides.host) site->only_if_reached = true;
  if (!site->refusal.empty() || !site->parts.empty()) return;
  llvm::Expected<anchor> keyword = context.anchor_of(raise->getThrowLoc());
  if (!keyword)
    site->refusal = toString(keyword.takeError());
  else if (keyword->where.use != site->at.where.use || keyword->where.begin != site->at.where.begin)
    site->refusal = "the keyword and its operand come from different macros";
  else
    site->parts.push_back(std::move(*keyword));
}

} // namespace culprit::tool
