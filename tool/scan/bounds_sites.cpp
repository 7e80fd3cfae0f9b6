// The accesses that --bounds checks: `a[i]`, `*p`, `*(p + i)`, `p->x`, and addresses that go straight to an atomic.
#include "tool/scan/context.h"

#include "culprit/detail/record.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/StmtCXX.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// An access as base and index. The index is null for the element that the base points to.
struct access {
  const Expr* base = nullptr;
  const Expr* index = nullptr;
  SourceLocation mark;
  /// `base + index`, if it is written so.
  const BinaryOperator* sum = nullptr;
};

access through_pointer(const Expr* pointer, SourceLocation mark) {
  const auto* sum = dyn_cast<BinaryOperator>(pointer->IgnoreParenImpCasts());
  if (sum && sum->getOpcode() == BO_Add && sum->getLHS()->getType()->isPointerType())
    return {sum->getLHS(), sum->getRHS(), mark, sum};
  return {pointer, nullptr, mark};
}

/// In `p + a + b`, the `p`. Null unless `base`, which is `p + a`, is itself a sum of a pointer and integers.
const Expr* start_of_sum(const Expr* base) {
  const auto* sum = dyn_cast<BinaryOperator>(base->IgnoreImpCasts());
  if (!sum || !sum->isAdditiveOp() || !sum->getLHS()->getType()->isPointerType()) return nullptr;
  const Expr* earlier = start_of_sum(sum->getLHS());
  return earlier ? earlier : sum->getLHS();
}

bool accesses_first_argument(const CallExpr& call, scan_context& context) {
  const FunctionDecl* callee = call.getDirectCallee();
  const StringRef name = name_of(callee);
  if (!callee || call.getNumArgs() == 0 || !call.getArg(0)->getType()->isPointerType()) return false;
  return (name.starts_with("atomic") || name.starts_with("__ld") || name.starts_with("__st")) &&
         context.log.is_standard(callee->getLocation());
}

access access_of(const Stmt& statement, scan_context& context) {
  if (const auto* element = dyn_cast<ArraySubscriptExpr>(&statement)) {
    // `i[p]` and the lanes of a vector are left alone.
    if (element->getBase() != element->getLHS() || !element->getBase()->getType()->isPointerType()) return {};
    return {element->getBase(), element->getIdx(), element->getRBracketLoc()};
  }
  if (const auto* unary = dyn_cast<UnaryOperator>(&statement); unary && unary->getOpcode() == UO_Deref)
    return through_pointer(unary->getSubExpr(), unary->getOperatorLoc());
  if (const auto* member = dyn_cast<MemberExpr>(&statement); member && member->isArrow())
    if (isa<FieldDecl>(member->getMemberDecl()) && !member->isImplicitAccess() && member->getOperatorLoc().isValid())
      return through_pointer(member->getBase(), member->getOperatorLoc());
  if (const auto* call = dyn_cast<CallExpr>(&statement); call && accesses_first_argument(*call, context)) {
    // With `&p[i]` the subscript is the access.
    const auto* address = dyn_cast<UnaryOperator>(call->getArg(0)->IgnoreParenCasts());
    if (address && address->getOpcode() == UO_AddrOf) return {};
    return through_pointer(call->getArg(0), call->getRParenLoc());
  }
  return {};
}

enum class usage : std::uint8_t {
  /// Nothing is read or written, as in `&p[i]`.
  address_only,
  whole,
  /// Only a member of the element is read or written.
  part,
  /// It is bound to a reference, which may or may not be used.
  reference
};

/// What becomes of the lvalue that `at` is.
usage usage_of(const visit& at, scan_context& context) {
  if (isa<CallExpr>(at.statement)) return usage::whole;
  const Stmt* value = &at.statement;
  bool is_part = isa<MemberExpr>(value);
  for (size_t i = at.path.size(); i-- > 0; value = at.path[i]) {
    const Stmt* parent = at.path[i];
    const auto* member = dyn_cast<MemberExpr>(parent);
    const auto* conversion = dyn_cast<CastExpr>(parent);
    const auto* unary = dyn_cast<UnaryOperator>(parent);
    const auto* binary = dyn_cast<BinaryOperator>(parent);
    const auto* conditional = dyn_cast<ConditionalOperator>(parent);
    if (isa<ParenExpr>(parent) || (conditional && conditional->isGLValue())) continue;
    if (member && !member->isArrow()) {
      if (!isa<FieldDecl>(member->getMemberDecl())) return usage::reference;
      is_part = true;
    } else if (conversion && conversion->getCastKind() == CK_ArrayToPointerDecay) {
      // A row or an array member is used only if an element of it is.
      if (i == 0 || !isa<ArraySubscriptExpr>(at.path[i - 1])) return usage::address_only;
      is_part = true;
      --i;
    } else if (conversion && conversion->isGLValue()) {
      is_part = is_part || conversion->getCastKind() != CK_NoOp;
    } else if (unary && unary->getOpcode() == UO_AddrOf) {
      while (i > 0 && isa<ParenExpr, CastExpr>(at.path[i - 1])) parent = at.path[--i];
      const auto* call = i > 0 ? dyn_cast<CallExpr>(at.path[i - 1]) : nullptr;
      if (!call || !accesses_first_argument(*call, context) || call->getArg(0) != parent) return usage::address_only;
      return is_part ? usage::part : usage::whole;
    } else if (conversion && conversion->getCastKind() == CK_ToVoid) {
      return usage::address_only;
    } else {
      const auto* construction = dyn_cast<CXXConstructExpr>(parent);
      const auto* assignment = dyn_cast<CXXOperatorCallExpr>(parent);
      const bool touches = conversion || unary || (binary && binary->isAssignmentOp()) || isa<GCCAsmStmt>(parent) ||
                           (construction && construction->getConstructor()->isCopyOrMoveConstructor()) ||
                           (assignment && assignment->isAssignmentOp());
      if (touches) return is_part ? usage::part : usage::whole;
      // An accessor's result is about to be used, unless somewhere its address is taken.
      if (isa<ReturnStmt>(parent) && at.function &&
          !context.address_of_result_taken.contains(at.function->getCanonicalDecl()))
        return usage::part;
      return usage::reference;
    }
  }
  return usage::reference;
}

/// The old way to write a flexible array member.
bool is_trailing_array(const Expr& array, const ConstantArrayType& type) {
  const auto* member = dyn_cast<MemberExpr>(&array);
  const auto* field = member ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
  if (!field || type.getZExtSize() > 1) return false;
  const RecordDecl* record = field->getParent();
  return record->isUnion() || field->getFieldIndex() + 1 == llvm::range_size(record->fields());
}

bool is_packed(const Expr& array) {
  const auto* member = dyn_cast<MemberExpr>(&array);
  const auto* field = member ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
  return field && (field->hasAttr<PackedAttr>() || field->getParent()->hasAttr<PackedAttr>());
}

bounds_check check_for(const access& found, const ASTContext& ast) {
  using enum bounds_check;
  const QualType element = found.base->getType()->getPointeeType();
  if (element.isNull() || element->isIncompleteType() || element->isFunctionType() ||
      element->isVariablyModifiedType() || ast.getTypeSize(element) == 0)
    return impossible;
  const Expr* base = found.base->IgnoreParenImpCasts();
  if (isa<CXXThisExpr, StringLiteral, PredefinedExpr>(base) || base->getType()->isRecordType()) return impossible;
  if (isa<IntegerLiteral, GNUNullExpr, CXXNullPtrLiteralExpr>(base->IgnoreParenCasts())) return impossible;
  if (found.index) {
    const QualType index = found.index->IgnoreUnlessSpelledInSource()->getType();
    if (!index->isIntegralOrUnscopedEnumerationType() || ast.getTypeSize(index) > 64) return impossible;
  }
  if (!base->getType()->isArrayType()) {
    // `*&x` and `*(T*)&x` name an object; they do not compute an address.
    const auto* address = dyn_cast<UnaryOperator>(base->IgnoreParenCasts());
    const bool names_object = address && address->getOpcode() == UO_AddrOf &&
                              isa<DeclRefExpr, MemberExpr>(address->getSubExpr()->IgnoreParens());
    return names_object ? impossible : in_allocation;
  }
  if (!found.index || !base->isLValue()) return impossible;
  const ConstantArrayType* array = ast.getAsConstantArrayType(base->getType());
  if (!array) {
    const auto* named = dyn_cast<DeclRefExpr>(base);
    return named && named->getDecl()->hasAttr<CUDASharedAttr>() ? in_dynamic_shared : in_allocation;
  }
  if (is_trailing_array(*base, *array) || is_packed(*base)) return in_allocation;
  const std::optional<llvm::APSInt> constant = found.index->getIntegerConstantExpr(ast);
  if (constant && !constant->isNegative() && constant->getLimitedValue() < array->getZExtSize()) return proven_in_range;
  return array->getZExtSize() ? in_array : impossible;
}

} // namespace

void find_bounds_site(scan_context& context, const visit& at) {
  if (!context.request.options.bounds || !at.may_run_on_device || !at.is_users_code) return;
  const auto* expression = dyn_cast<Expr>(&at.statement);
  if (!expression || expression->isInstantiationDependent() || expression->containsErrors()) return;
  if (!at.sides.device || (at.function && (at.function->isImplicit() || at.function->isDefaulted()))) return;
  if (llvm::any_of(at.path, [](const Stmt* outer) { return isa<ConstantExpr, CXXDefaultArgExpr>(outer); })) return;

  access found = access_of(at.statement, context);
  // In another instantiation the same text may be an overloaded operator, which the check must not wrap.
  const auto* overloaded = dyn_cast<CXXOperatorCallExpr>(expression);
  if (overloaded && at.function && at.function->isTemplateInstantiation()) {
    const bool is_subscript = overloaded->getOperator() == OO_Subscript;
    if (!is_subscript && overloaded->getOperator() != OO_Star && overloaded->getOperator() != OO_Arrow) return;
    found = {overloaded->getArg(0), nullptr, is_subscript ? overloaded->getRParenLoc() : overloaded->getOperatorLoc()};
  }
  if (!found.base || found.mark.isInvalid() || context.log.file_of(found.mark) < 0) return;
  // A range-for's own code has no text, and a reference to a constexpr variable may not be usable on the device.
  if (const VarDecl* root = root_variable(found.base); root && (root->isImplicit() || root->isConstexpr())) return;

  const usage use = overloaded ? usage::address_only : usage_of(at, context);
  const bounds_check check = use == usage::address_only ? bounds_check::impossible : check_for(found, context.ast);
  // Another instantiation, or another copy of a macro's argument, may want a check here, and must know if this one can have none.
  const bool is_shared_text = (at.function && at.function->isTemplateInstantiation()) || found.mark.isMacroID();
  if ((check == bounds_check::impossible || check == bounds_check::proven_in_range) && !is_shared_text) return;

  const SourceRange whole = expression->getSourceRange();
  // With `base + offset` in a macro and `i + 1` for its offset, the base is `p + i`, which no one text holds.
  const Expr* start = found.sum ? start_of_sum(found.base) : nullptr;
  std::optional<anchor> sum;
  if (start && !llvm::expectedToOptional(context.anchor_of(found.base->getSourceRange())))
    sum = llvm::expectedToOptional(context.anchor_of(found.sum->getSourceRange()));
  const SourceRange pointer = (sum ? start : found.base)->getSourceRange();
  site_fact* site = context.site_at(bounds_facts{}, {found.mark, pointer, whole}, at);
  if (!site) return;
  if (sum) site->parts = {*sum};
  if (site->text.empty())
    site->text = context.text_of(isa<CallExpr>(expression) && !overloaded ? *cast<CallExpr>(expression)->getArg(0)
                                                                          : *expression);
  site->is_frequent = true;
  auto& facts = site->as<bounds_facts>();
  facts.wanted.insert(check);
  facts.passes_pointer_on = isa<CallExpr>(expression) && !found.index;
  facts.starts_sum = !site->parts.empty();
  if (use == usage::part) facts.record_flags |= detail::starts_inside;
  if (use == usage::reference) facts.record_flags |= detail::may_be_end;
}

} // namespace culprit::tool
