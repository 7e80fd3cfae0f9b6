#include "tool/scan/operations.h"

#include "tool/scan/raw_text.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Lex/Lexer.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// The sign of `+`, `+=` or `++`, and so on.
char sign_of(OverloadedOperatorKind kind) {
  switch (kind) {
  case OO_Plus:
  case OO_PlusEqual:
  case OO_PlusPlus: return '+';
  case OO_Minus:
  case OO_MinusEqual:
  case OO_MinusMinus: return '-';
  case OO_Star:
  case OO_StarEqual: return '*';
  case OO_Slash:
  case OO_SlashEqual: return '/';
  case OO_Percent:
  case OO_PercentEqual: return '%';
  default: return 0;
  }
}

bool is_packed(const Expr& object, const ASTContext& ast) {
  for (const Expr* part = object.IgnoreParenImpCasts(); isa<MemberExpr, ArraySubscriptExpr>(part);) {
    const auto* member = dyn_cast<MemberExpr>(part);
    const auto* field = member ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
    if (field && ast.getDeclAlign(field) < ast.getTypeAlignInChars(object.getType())) return true;
    if (member && member->isArrow()) break;
    part = (member ? member->getBase() : cast<ArraySubscriptExpr>(part)->getBase())->IgnoreParenImpCasts();
  }
  return false;
}

/// A bit-field is promoted by its width, and a copy of it by its type.
bool is_promoted_otherwise(const Expr& operand, const ASTContext& ast) {
  const QualType promoted = ast.isPromotableBitField(const_cast<Expr*>(&operand));
  const QualType type = operand.getType();
  return !promoted.isNull() &&
         !ast.hasSameUnqualifiedType(promoted,
                                     ast.isPromotableIntegerType(type) ? ast.getPromotedIntegerType(type) : type);
}

/// Whether a call from culprit's own namespace would find the operator.
bool is_found_through_operands(const operation& found) {
  const DeclContext* home = found.callee->getDeclContext()->getEnclosingNamespaceContext();
  return isa<CXXMethodDecl>(found.callee) || llvm::any_of(found.operands, [&](const Expr* operand) {
           const TagDecl* tag = operand->getType()->getAsTagDecl();
           return tag && tag->getEnclosingNamespaceContext()->Equals(home);
         });
}

bool may_have_pack(const FunctionDecl& pattern) {
  for (const DeclContext* scope = &pattern; scope; scope = scope->getParent())
    if (const TemplateParameterList* parameters = cast<Decl>(scope)->getDescribedTemplateParams())
      if (llvm::any_of(*parameters, [](const NamedDecl* one) { return one->isTemplateParameterPack(); })) return true;
  return false;
}

/// An instantiated fold has lost its parentheses, and its steps have no text of their own.
bool touches_fold(const Expr& operation, const FunctionDecl& function) {
  const FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  const SourceManager& sources = function.getASTContext().getSourceManager();
  const auto is_fold_with = [&](const Stmt& part) {
    return isa<CXXFoldExpr>(part) && !sources.isBeforeInTranslationUnit(operation.getEndLoc(), part.getBeginLoc()) &&
           !sources.isBeforeInTranslationUnit(part.getEndLoc(), operation.getBeginLoc());
  };
  // Only a pack can be folded, and few functions have one.
  return pattern && may_have_pack(*pattern) && any_in(pattern->getBody(), is_fold_with);
}

/// Empty if the text is not all in one place.
std::string text_in(SourceRange tokens, const ASTContext& ast) {
  const CharSourceRange range =
      Lexer::makeFileCharRange(CharSourceRange::getTokenRange(tokens), ast.getSourceManager(), ast.getLangOpts());
  return range.isValid() ? tidy_expression(Lexer::getSourceText(range, ast.getSourceManager(), ast.getLangOpts())) : "";
}

/// Empty for a literal, unless a macro names it.
std::string text_of_operand(const Expr& operand, const scan_context& context) {
  const Expr* bare = operand.IgnoreParenCasts();
  if (const auto* unary = dyn_cast<UnaryOperator>(bare); unary && unary->isArithmeticOp()) bare = unary->getSubExpr();
  const std::string text = context.text_of(operand);
  if (!isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, CXXBoolLiteralExpr>(bare)) return text;
  const std::string literal = text_in(context.ast.getSourceManager().getSpellingLoc(bare->getBeginLoc()), context.ast);
  return StringRef(text).contains(literal) ? "" : text;
}

} // namespace

bool is_integer(QualType type, const ASTContext& ast) {
  return type->isIntegralOrUnscopedEnumerationType() && !type->isBitIntType() && ast.getTypeSize(type) <= 64;
}

bool is_real(QualType type) {
  if (type->isSpecificBuiltinType(BuiltinType::Float) || type->isSpecificBuiltinType(BuiltinType::Double)) return true;
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  const StringRef name = name_of(record);
  if (name == "Half" || name == "BFloat16")
    return !record->lookup(&record->getASTContext().Idents.get("from_bits_t")).empty();
  return llvm::is_contained({"__half", "__half2", "__nv_bfloat16", "__nv_bfloat162"}, name);
}

const Expr& as_written(const Expr& operand) {
  const Expr* written = operand.IgnoreUnlessSpelledInSource();
  // That has also dropped the parentheses, which belong to the text. The first that is found has the same type.
  for (const Stmt* outer = &operand; outer != written && !outer->children().empty(); outer = *outer->child_begin())
    if (const auto* parentheses = dyn_cast<ParenExpr>(outer)) return *parentheses;
  return *written;
}

std::optional<operation> operator_of(const Stmt& statement) {
  operation found;
  OverloadedOperatorKind kind = OO_None;
  if (const auto* binary = dyn_cast<BinaryOperator>(&statement)) {
    kind = BinaryOperator::getOverloadedOperator(binary->getOpcode());
    found.operands = {binary->getLHS(), binary->getRHS()};
  } else if (const auto* unary = dyn_cast<UnaryOperator>(&statement)) {
    kind = UnaryOperator::getOverloadedOperator(unary->getOpcode());
    found.operands = {unary->getSubExpr()};
  } else if (const auto* call = dyn_cast<CXXOperatorCallExpr>(&statement); call && call->getDirectCallee()) {
    kind = call->getOperator();
    found.operands.assign(call->arg_begin(), call->arg_end());
    found.callee = call->getDirectCallee();
  }
  found.sign = sign_of(kind);
  if (kind == OO_PlusPlus || kind == OO_MinusMinus) {
    found.form = operation_form::step;
    found.operands.resize(1);
  } else if (found.operands.size() == 1) {
    found.form = operation_form::negation;
  }
  if (!found.sign || (found.form == operation_form::negation && kind != OO_Minus)) return std::nullopt;
  found.whole = cast<Expr>(&statement);
  found.assigns = found.form == operation_form::step || CXXOperatorCallExpr::isAssignmentOp(kind);
  found.mark = found.whole->getExprLoc();
  if (const auto* call = dyn_cast<CXXOperatorCallExpr>(&statement)) found.mark = call->getOperatorLoc();
  for (const Expr*& operand : found.operands) operand = &as_written(*operand);
  return found;
}

bool may_have_arithmetic(const scan_context& context, const visit& at) {
  const auto* expression = dyn_cast<Expr>(&at.statement);
  if (!expression || !at.may_run_on_device || !at.is_users_code || !at.function) return false;
  if (at.function->isImplicit() || at.function->isDefaulted() || at.function->isDependentContext()) return false;
  return !expression->isInstantiationDependent() && !expression->containsErrors() &&
         context.log.file_of(expression->getExprLoc()) >= 0 &&
         llvm::none_of(at.path, llvm::IsaPred<ConstantExpr, CXXDefaultArgExpr, CXXDefaultInitExpr>);
}

bool is_shared_text(const operation& found, const visit& at) {
  return at.function->isTemplateInstantiation() || at.function->getTemplateInstantiationPattern() ||
         found.mark.isMacroID();
}

std::string why_not_wrapped(const operation& found, const scan_context& context, const visit& at) {
  const ASTContext& ast = context.ast;
  if (!at.sides.device) return "its constexpr function is not marked for the device";
  if (at.function->isConstexprSpecified() && !ast.getLangOpts().CPlusPlus14)
    return "it is in a constexpr function of C++11";
  if (llvm::any_of(found.operands, [&](const Expr* operand) { return is_promoted_otherwise(*operand, ast); }))
    return "an operand is a bit-field";
  const auto character_at = [&](SourceLocation location) { return *ast.getSourceManager().getCharacterData(location); };
  if (touches_fold(*found.whole, *at.function)) return "it has a fold expression, or is part of one";
  if (llvm::any_of(found.operands, [&](const Expr* operand) { return character_at(operand->getBeginLoc()) == '{'; }))
    return "an operand is a list in braces";
  if (found.form == operation_form::call || found.form == operation_form::conversion) return "";

  const Expr& left = *found.operands.front();
  if (found.assigns && (left.refersToBitField() || !left.isOrdinaryOrBitFieldObject() || is_packed(left, ast)))
    return "it assigns to a bit-field or a packed member";
  if (found.form == operation_form::step && left.getType().isVolatileQualified()) return "its operand is volatile";
  // Any other right operand is not wrapped.
  const QualType right = found.operands.back()->getType();
  if (!is_integer(right, ast) && !is_real(right) && name_of(right->getAsCXXRecordDecl()) != "float2") return "";
  // The left operand of a class is copied, and so nothing that is returned may refer to it.
  const QualType result = found.whole->getType();
  const bool may_copy = found.assigns || !left.getType()->isRecordType() || is_real(left.getType()) ||
                        (left.getType().isTriviallyCopyableType(ast) && found.whole->isPRValue() &&
                         (result->isArithmeticType() || ast.hasSameUnqualifiedType(result, left.getType())));
  const bool is_of_enum =
      llvm::any_of(found.operands, [](const Expr* operand) { return operand->getType()->isEnumeralType(); });
  return may_copy && (!found.callee || (is_found_through_operands(found) && !is_of_enum))
             ? ""
             : "in some instantiation it is an operator of a class, which a check could not call";
}

std::string target_as_written(const Stmt& value, statement_path path, const scan_context& context) {
  const Stmt* inner = &value;
  for (const Stmt* outer : llvm::reverse(path)) {
    if (const auto* cast = dyn_cast<ExplicitCastExpr>(outer))
      return text_in(cast->getTypeInfoAsWritten()->getTypeLoc().getSourceRange(), context.ast);
    if (const auto* declarations = dyn_cast<DeclStmt>(outer))
      for (const Decl* declared : declarations->decls())
        if (const auto* variable = dyn_cast<VarDecl>(declared); variable && variable->getInit() == inner)
          return variable->getType()->getContainedAutoType() ? "" : "decltype(" + name_of(variable).str() + ")";
    const auto* built_in = dyn_cast<BinaryOperator>(outer);
    const auto* overloaded = dyn_cast<CXXOperatorCallExpr>(outer);
    const Expr* target = built_in && built_in->getOpcode() == BO_Assign        ? built_in->getLHS()
                         : overloaded && overloaded->getOperator() == OO_Equal ? overloaded->getArg(0)
                                                                               : nullptr;
    if (target) {
      const std::string text = text_in(target->getSourceRange(), context.ast);
      const bool can_repeat = target != inner && !text.empty() && !any_in(target, llvm::IsaPred<LambdaExpr, StmtExpr>);
      return can_repeat ? "decltype(" + text + ")" : "";
    }
    const auto* construction = dyn_cast<CXXConstructExpr>(outer);
    if (!isa<ParenExpr, ImplicitCastExpr, FullExpr, MaterializeTemporaryExpr, CXXBindTemporaryExpr>(outer) &&
        !(construction && is_real(construction->getType())))
      return "";
    inner = outer;
  }
  return "";
}

site_fact* add_operation(scan_context& context, const visit& at, const operation& found, site_details details) {
  const auto fill = [&]<class Facts>(Facts& facts) {
    if constexpr (std::is_base_of_v<operation_facts, Facts>) {
      facts.form = found.form;
      facts.sign = found.sign;
      facts.assigns = found.assigns;
      for (const Expr* operand : found.operands)
        if (facts.is_wanted) facts.operand_texts.push_back(text_of_operand(*operand, context));
    }
  };
  std::visit(fill, details);
  site_fact* site =
      context.site_at(details, {found.mark, found.wrapped().getSourceRange(), found.whole->getSourceRange()}, at);
  if (!site) return nullptr;
  merge_details(site->details, details);
  if (site->text.empty()) site->text = context.text_of(*found.whole);
  // To pause the warp would cost time at every operation.
  site->may_pause_warp = false;
  return site;
}

} // namespace culprit::tool
