#include "tool/scan/access_usage.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// Whether `statements` read or write through `reference` before any of them can branch.
bool is_used_at_once(const Decl& reference, ArrayRef<const Stmt*> statements) {
  const auto may_branch = [](const Stmt& part) {
    const auto* logic = dyn_cast<BinaryOperator>(&part);
    return isa<AbstractConditionalOperator, CXXThrowExpr>(part) || (logic && logic->isLogicalOp()) ||
           !isa<Expr, DeclStmt, ReturnStmt>(part);
  };
  const auto uses = [&](const Stmt& part) {
    const auto* conversion = dyn_cast<ImplicitCastExpr>(&part);
    const Expr* used =
        conversion && conversion->getCastKind() == CK_LValueToRValue ? conversion->getSubExpr() : changed_operand(part);
    while (const auto* member = dyn_cast_or_null<MemberExpr>(used)) used = member->getBase();
    const auto* named = used ? dyn_cast<DeclRefExpr>(used->IgnoreParens()) : nullptr;
    return named && named->getDecl() == &reference;
  };
  for (const Stmt* statement : statements) {
    if (any_in(statement, may_branch)) return false;
    if (any_in(statement, uses)) return true;
  }
  return false;
}

/// Follows an lvalue outwards, through the expressions that give it or a part of it, to the one that uses it.
class usage_search {
public:
  usage_search(const visit& at, scan_context& context)
      : at_(at), context_(context), value_(&at.statement), path_(at.path) {}

  access_usage run() {
    std::optional<usage> found;
    if (const auto* member = dyn_cast<MemberExpr>(value_)) found = enter_member(*member);
    while (!found && !path_.empty()) found = step();
    return {found.value_or(usage::reference), alignment_, static_cast<unsigned>(offset_ + bytes_ - 1)};
  }

private:
  usage touched() const { return is_part_ ? usage::part : usage::whole; }
  /// Of a class or an array, only a part may be used.
  void note_size(QualType part) {
    bytes_ = !part.isNull() && part->isScalarType() ? context_.ast.getTypeSizeInChars(part).getQuantity() : 1;
  }
  void go_outwards() { value_ = path_.consume_back(); }

  /// Nothing if the parent gives the lvalue or a part of it, and is now `value_`.
  std::optional<usage> step() {
    const Stmt* operand = value_;
    go_outwards();
    const auto* conditional = dyn_cast<ConditionalOperator>(value_);
    const auto* unary = dyn_cast<UnaryOperator>(value_);
    const auto* binary = dyn_cast<BinaryOperator>(value_);
    if (isa<ParenExpr>(value_) || (conditional && conditional->isGLValue())) return std::nullopt;
    if (const auto* member = dyn_cast<MemberExpr>(value_)) return enter_member(*member);
    if (const auto* conversion = dyn_cast<CastExpr>(value_)) return convert(*conversion);
    if (unary) return unary->getOpcode() == UO_AddrOf ? take_address() : touched();
    if ((binary && binary->isAssignmentOp()) || isa<GCCAsmStmt>(value_)) return touched();
    if (isa<CallExpr, CXXConstructExpr>(value_)) return pass_to_call(*operand);
    const auto* declaration = dyn_cast<DeclStmt>(value_);
    const auto* block = path_.empty() ? nullptr : dyn_cast<CompoundStmt>(path_.back());
    if (declaration && declaration->isSingleDecl() && block) {
      const ArrayRef<const Stmt*> rest(std::next(llvm::find(block->body(), declaration)), block->body_end());
      if (is_used_at_once(*declaration->getSingleDecl(), rest)) return usage::part;
    }
    // An accessor's result is about to be used, unless somewhere its address is taken.
    const bool is_used = isa<ReturnStmt>(value_) && at_.function &&
                         !context_.address_of_result_taken.contains(at_.function->getCanonicalDecl());
    return is_used ? usage::part : usage::reference;
  }

  /// `value_` is `member`.
  std::optional<usage> enter_member(const MemberExpr& member) {
    if (const auto* method = dyn_cast<CXXMethodDecl>(member.getMemberDecl())) {
      while (!path_.empty() && !isa<CallExpr>(value_)) go_outwards();
      return call_method(*method);
    }
    const auto* field = dyn_cast<FieldDecl>(member.getMemberDecl());
    if (!field || field->getParent()->isInvalidDecl()) return usage::address_only;
    is_part_ = true;
    const auto needed = field->isBitField() ? 1 : context_.ast.getDeclAlign(field).getQuantity();
    alignment_ = std::min(alignment_, static_cast<unsigned>(needed));
    offset_ += context_.ast.getFieldOffset(field) / context_.ast.getCharWidth();
    note_size(field->isBitField() ? QualType() : field->getType());
    return field->getType()->isReferenceType() ? std::optional(usage::part) : std::nullopt;
  }

  /// `value_` is the call.
  std::optional<usage> call_method(const CXXMethodDecl& method) {
    if (method.isStatic() || method.getParent()->isEmpty() || isa<CXXDestructorDecl>(method))
      return usage::address_only;
    if (method.isCopyAssignmentOperator() || method.isMoveAssignmentOperator()) return touched();
    const QualType result = method.getReturnType();
    // Such as the conversions and operators of `__half`.
    if (context_.is_standard_or_builtin(method) && !result->isPointerType()) return touched();
    is_part_ = true;
    alignment_ = 1;
    // One that gives a pointer or a reference may only work out an address.
    if (result->isPointerType()) return usage::reference;
    const bool gives_part = result->isLValueReferenceType() && !result->getPointeeType()->isRecordType();
    return gives_part ? std::nullopt : std::optional(usage::part);
  }

  std::optional<usage> convert(const CastExpr& conversion) {
    const CastKind kind = conversion.getCastKind();
    // `reinterpret_cast<T&>(p[i])` is an access of its own.
    if (kind == CK_ToVoid || kind == CK_LValueBitCast) return usage::address_only;
    if (kind == CK_ArrayToPointerDecay) {
      // A row or an array member is used only if an element of it is.
      if (path_.empty() || !isa<ArraySubscriptExpr>(path_.back())) return usage::address_only;
      go_outwards();
    } else if (!conversion.isGLValue()) {
      return touched();
    }
    if (kind == CK_NoOp) return std::nullopt;
    is_part_ = true;
    const QualType part = cast<Expr>(value_)->getType();
    const auto* element = dyn_cast<ArraySubscriptExpr>(value_);
    const std::optional<llvm::APSInt> index =
        element ? element->getIdx()->getIntegerConstantExpr(context_.ast) : std::nullopt;
    if (index && index->isStrictlyPositive() && index->getActiveBits() <= 16 && !part->isIncompleteType())
      offset_ += index->getZExtValue() * context_.ast.getTypeSizeInChars(part).getQuantity();
    // An index that is not known may be negative, as into an array that ends a struct.
    if (element && !index) offset_ = 0;
    note_size(element && !index ? QualType() : part);
    if (!part->isIncompleteType())
      alignment_ = std::min(alignment_, static_cast<unsigned>(context_.ast.getTypeAlignInChars(part).getQuantity()));
    return std::nullopt;
  }

  usage take_address() {
    // After a cast to another type, the call is the access.
    const auto keeps_type = [](const Stmt* outer) {
      const auto* conversion = dyn_cast<CastExpr>(outer);
      return isa<ParenExpr>(outer) || (conversion && conversion->getCastKind() == CK_NoOp);
    };
    while (!path_.empty() && keeps_type(path_.back())) go_outwards();
    const auto* call = path_.empty() ? nullptr : dyn_cast<CallExpr>(path_.back());
    return call && accesses_first_argument(*call, context_) && call->getArg(0) == value_ ? touched()
                                                                                         : usage::address_only;
  }

  /// `value_` is the call, which takes `argument` by reference.
  std::optional<usage> pass_to_call(const Stmt& argument) {
    const auto* construction = dyn_cast<CXXConstructExpr>(value_);
    const auto* operation = dyn_cast<CXXOperatorCallExpr>(value_);
    if (construction && construction->getConstructor()->isCopyOrMoveConstructor()) return touched();
    if (operation && operation->isAssignmentOp()) return touched();
    const FunctionDecl* callee =
        construction ? construction->getConstructor() : cast<CallExpr>(value_)->getDirectCallee();
    if (!callee) return usage::reference;
    if (const auto* method = dyn_cast<CXXMethodDecl>(callee); method && operation && operation->getArg(0) == &argument)
      return call_method(*method);
    const FunctionDecl* definition = callee->getDefinition();
    const auto* body = definition ? dyn_cast_or_null<CompoundStmt>(definition->getBody()) : nullptr;
    if (body && !callee->isVirtualAsWritten())
      for (const auto& [given, parameter] : llvm::zip(arguments_for(*value_, *callee), definition->parameters()))
        if (given == &argument && is_used_at_once(*parameter, {body->body_begin(), body->body_end()}))
          return usage::part;
    // A standard function uses what it is given, unless it hands that on, as `std::addressof` and `std::move` do.
    const QualType result = callee->getReturnType();
    const bool hands_on = (result->isPointerType() || result->isReferenceType()) && arguments_of(*value_).size() == 1;
    return context_.is_standard_or_builtin(*callee) && !hands_on ? touched() : usage::reference;
  }

  const visit& at_;
  scan_context& context_;
  const Stmt* value_;
  /// What encloses `value_`.
  statement_path path_;
  bool is_part_ = false;
  /// Of that part in the element, as far as they are known.
  std::uint64_t offset_ = 0, bytes_ = 1;
  unsigned alignment_ = access_usage().alignment;
};

} // namespace

access_usage usage_of(const visit& at, scan_context& context) { return usage_search(at, context).run(); }

bool accesses_first_argument(const CallExpr& call, scan_context& context) {
  const FunctionDecl* callee = call.getDirectCallee();
  const StringRef name = name_of(callee);
  if (!callee || call.getNumArgs() == 0 || !call.getArg(0)->getType()->isPointerType()) return false;
  return (name.starts_with("atomic") || name.starts_with("__ld") || name.starts_with("__st")) &&
         context.log.is_standard(callee->getLocation());
}

} // namespace culprit::tool
