// The accesses that --bounds checks: `a[i]`, `*p`, `p->x`, `p->f()`, `reinterpret_cast<T&>(a[i])`, the address that an atomic is
// given, `memcpy` and `memset`, and the subscripts of PyTorch's accessors. It also finds the forms that it cannot check.
#include "tool/scan/access_usage.h"

#include "culprit/detail/record.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/StmtCXX.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// One instantiation of an access.
struct access {
  /// The text that its check stands round. Null if the statement is no access.
  const Expr* base = nullptr;
  /// The token that tells it from other accesses.
  SourceLocation mark = {};
  /// Null for the element that the base points to.
  const Expr* index = nullptr;
  bounds_operand operand = bounds_operand::base;
  /// Known from its form alone; otherwise check_for() decides.
  std::optional<bounds_check> check = {};
  const char* why_impossible = "";
};

access unchecked(const Expr& base, SourceLocation mark, const char* why) {
  return {.base = &base, .mark = mark, .check = bounds_check::impossible, .why_impossible = why};
}

/// As `&x` and `(T*)&x` do.
bool names_object(const Expr& pointer) {
  const auto* address = dyn_cast<UnaryOperator>(pointer.IgnoreParenCasts());
  return address && address->getOpcode() == UO_AddrOf && is_named(*address->getSubExpr());
}

bool is_literal(const Expr& pointer) {
  return isa<StringLiteral, PredefinedExpr, IntegerLiteral, GNUNullExpr, CXXNullPtrLiteralExpr>(
      pointer.IgnoreParenCasts());
}

access through_pointer(const Expr& pointer, SourceLocation mark, scan_context& context) {
  // With `base + offset` in a macro and `i + 1` for its offset, the left operand is `p + i`, which no one text holds.
  const auto* sum = dyn_cast<BinaryOperator>(pointer.IgnoreParenImpCasts());
  if (sum && sum->getOpcode() == BO_Add && sum->getLHS()->getType()->isPointerType() &&
      llvm::expectedToOptional(context.anchor_of(sum->getLHS()->getSourceRange())))
    return {sum->getLHS(), mark, sum->getRHS()};
  return {&pointer, mark};
}

bool is_tensor_accessor(QualType type) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (name_of(record) != "TensorAccessor" && name_of(record) != "GenericPackedTensorAccessor") return false;
  const std::string name = record->getQualifiedNameAsString();
  return name.starts_with("at::") || name.starts_with("torch::");
}

access access_of_operator(const CXXOperatorCallExpr& call, const visit& at) {
  const OverloadedOperatorKind kind = call.getOperator();
  const SourceLocation mark = kind == OO_Subscript ? call.getRParenLoc() : call.getOperatorLoc();
  if (kind == OO_Subscript && is_tensor_accessor(call.getArg(0)->getType()))
    return {.base = call.getArg(0), .mark = mark, .check = bounds_check::in_dimension};
  // In another instantiation the same text may be the built-in operator, whose check must not wrap this one's operand.
  const bool may_be_built_in = kind == OO_Subscript || kind == OO_Arrow || (kind == OO_Star && call.getNumArgs() == 1);
  return may_be_built_in && at.function && at.function->isTemplateInstantiation() ? unchecked(*call.getArg(0), mark, "")
                                                                                  : access();
}

/// Whether `callee` is given a pointer that it may read or write through.
bool passes_memory(const CallExpr& call, const FunctionDecl& callee) {
  const StringRef name = name_of(&callee);
  for (const StringRef start : {"__builtin_", "__cvta_", "__is", "cuda", "culprit_", "free", "printf"})
    if (name.starts_with(start)) return false;
  return llvm::any_of(call.arguments(), [](const Expr* argument) {
    return argument->getType()->isObjectPointerType() && !names_object(*argument) && !is_literal(*argument) &&
           !isa<CXXDefaultArgExpr>(argument);
  });
}

access access_of_call(const CallExpr& call, scan_context& context, const visit& at) {
  const FunctionDecl* callee = call.getDirectCallee();
  if (!callee || context.site_statements.contains(&call)) return {};
  if (accesses_first_argument(call, context)) {
    // With `&p[i]` the subscript is the access.
    const auto* address = dyn_cast<UnaryOperator>(call.getArg(0)->IgnoreParenNoopCasts(context.ast));
    const bool keeps_type = address && context.ast.hasSimilarType(address->getType(), call.getArg(0)->getType());
    if (keeps_type && address->getOpcode() == UO_AddrOf) return {};
    access found = through_pointer(*call.getArg(0), call.getRParenLoc(), context);
    if (!found.index) found.operand = bounds_operand::argument;
    return found;
  }
  StringRef name = name_of(callee);
  name.consume_front("__builtin_");
  if ((name == "memcpy" || name == "memset") && call.getNumArgs() == 3 && context.is_standard_or_builtin(*callee)) {
    const bool is_plain = names_object(*call.getArg(0)) && (name == "memset" || names_object(*call.getArg(1)));
    if (is_plain)
      return {.base = call.getCallee(), .mark = call.getRParenLoc(), .check = bounds_check::proven_in_range};
    if (at.function && at.function->isConstexprSpecified())
      return unchecked(*call.getCallee(), call.getRParenLoc(), "it is in a constexpr function");
    return {.base = call.getCallee(), .mark = call.getRParenLoc(), .check = bounds_check::in_bytes};
  }
  const bool is_library = callee->getBuiltinID() || context.log.file_of(callee->getLocation()) < 0;
  if (!is_library || !passes_memory(call, *callee)) return {};
  return unchecked(call, call.getRParenLoc(), "it hands a pointer to a library's function");
}

access access_of(const Expr& expression, scan_context& context, const visit& at) {
  if (const auto* element = dyn_cast<ArraySubscriptExpr>(&expression)) {
    const SourceLocation mark = element->getRBracketLoc();
    if (!element->getBase()->getType()->isPointerType())
      return unchecked(*element->getBase(), mark, "it is a lane of a vector");
    if (element->getBase() != element->getLHS()) return unchecked(*element->getLHS(), mark, "its index comes first");
    return {element->getBase(), mark, element->getIdx()};
  }
  if (const auto* unary = dyn_cast<UnaryOperator>(&expression); unary && unary->getOpcode() == UO_Deref)
    return through_pointer(*unary->getSubExpr(), unary->getOperatorLoc(), context);
  if (const auto* member = dyn_cast<MemberExpr>(&expression); member && member->isArrow())
    if (!member->isImplicitAccess() && member->getOperatorLoc().isValid())
      return through_pointer(*member->getBase(), member->getOperatorLoc(), context);
  if (const auto* binary = dyn_cast<BinaryOperator>(&expression); binary && binary->getOpcode() == BO_PtrMemI)
    return unchecked(*binary->getLHS(), binary->getOperatorLoc(), "it goes through a pointer to a member");
  if (const auto* conversion = dyn_cast<ExplicitCastExpr>(&expression);
      conversion && conversion->getCastKind() == CK_LValueBitCast) {
    const bool is_plain = is_named(*conversion->getSubExpr()) || conversion->isXValue();
    return {conversion, conversion->getBeginLoc(), nullptr, bounds_operand::object,
            is_plain ? std::optional(bounds_check::impossible) : std::nullopt};
  }
  if (const auto* operation = dyn_cast<CXXOperatorCallExpr>(&expression)) return access_of_operator(*operation, at);
  const auto* call = dyn_cast<CallExpr>(&expression);
  return call && !isa<CUDAKernelCallExpr>(call) ? access_of_call(*call, context, at) : access();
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

QualType element_of(const access& found) {
  return found.operand == bounds_operand::object ? found.base->getType() : found.base->getType()->getPointeeType();
}

/// Whether the element `offset` places from `pointer` is in an array that is named, and constants alone show it, as in `*&a[2]`.
bool is_in_named_array(const Expr& pointer, std::int64_t offset, const ASTContext& ast) {
  const auto moved_by = [&](const Expr& from, const Expr* index) {
    const std::optional<llvm::APSInt> constant = index->getIntegerConstantExpr(ast);
    return constant && constant->isRepresentableByInt64() && llvm::isInt<32>(constant->getExtValue()) &&
           is_in_named_array(from, offset + constant->getExtValue(), ast);
  };
  const Expr* bare = pointer.IgnoreParenImpCasts();
  if (const ConstantArrayType* array = ast.getAsConstantArrayType(bare->getType()))
    return is_named(*bare) && offset >= 0 && offset < array->getSExtSize();
  if (const auto* sum = dyn_cast<BinaryOperator>(bare); sum && sum->getOpcode() == BO_Add)
    return moved_by(*sum->getLHS(), sum->getRHS());
  const auto* address = dyn_cast<UnaryOperator>(bare);
  if (!address || address->getOpcode() != UO_AddrOf) return false;
  const auto* element = dyn_cast<ArraySubscriptExpr>(address->getSubExpr()->IgnoreParens());
  return element && moved_by(*element->getBase(), element->getIdx());
}

/// Also sets `found.why_impossible`.
bounds_check check_for(access& found, const ASTContext& ast) {
  using enum bounds_check;
  const auto refuse = [&](const char* why) { return found.why_impossible = why, impossible; };
  const QualType element = element_of(found);
  if (element.isNull() || element->isFunctionType()) return impossible;
  if (element->isIncompleteType() || element->isVariablyModifiedType() || ast.getTypeSize(element) == 0)
    return refuse("the size of its element is not known");
  if (found.operand == bounds_operand::object) return in_allocation;
  const Expr* base = found.base->IgnoreParenImpCasts();
  if (isa<CXXThisExpr>(base) || is_literal(*base)) return impossible;
  const auto* overloaded = dyn_cast<CXXOperatorCallExpr>(base);
  if ((overloaded && overloaded->getOperator() == OO_Arrow) ||
      found.base->IgnoreUnlessSpelledInSource()->getType()->isRecordType())
    return refuse("its pointer comes from an object's conversion or `->`");
  if (found.index) {
    const QualType index = found.index->IgnoreUnlessSpelledInSource()->getType();
    if (!index->isIntegralOrUnscopedEnumerationType() || ast.getTypeSize(index) > 64)
      return refuse("its index is not an integer of up to 64 bits");
  }
  if (!base->getType()->isArrayType()) {
    const std::optional<llvm::APSInt> offset =
        found.index ? found.index->getIntegerConstantExpr(ast) : llvm::APSInt::get(0);
    if (offset && offset->isIntN(16) && is_in_named_array(*base, offset->getExtValue(), ast)) return proven_in_range;
    if (!names_object(*base)) return in_allocation;
    return found.index && !found.index->isEvaluatable(ast) ? refuse("it indexes the address of a variable")
                                                           : impossible;
  }
  if (!found.index) return impossible;
  if (!base->isLValue()) return refuse("its array is a temporary");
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

/// Whether the compiler would keep the array in registers, or know its elements, if it knew the index.
bool may_be_constant(const Expr& array) {
  const VarDecl* root = root_variable(&array);
  if (!root || root->hasLocalStorage() || root->getType()->isPointerType()) return true;
  return root->getType().isConstant(root->getASTContext());
}

/// A subscript of an accessor is used as the last one is: in `&x[i][j]`, neither is.
access_usage usage_of_accessor(const visit& at, scan_context& context) {
  for (size_t depth = at.path.size(); depth-- > 0 && is_tensor_accessor(cast<Expr>(at.statement).getType());) {
    const auto* next = dyn_cast<CXXOperatorCallExpr>(at.path[depth]);
    if (next && next->getOperator() == OO_Subscript)
      return usage_of_accessor({*next, at.path.take_front(depth), at.function, at.sides, at.node, true, true}, context);
    if (!isa<ParenExpr, ImplicitCastExpr, MaterializeTemporaryExpr>(at.path[depth])) break;
  }
  return is_tensor_accessor(cast<Expr>(at.statement).getType()) ? access_usage{usage::whole} : usage_of(at, context);
}

void add_origins(bounds_facts& facts, const access& found, scan_context& context, const visit& at) {
  // A template's own text has no say: only its instantiations run.
  if (!at.function || at.function->isDependentContext()) return;
  const auto origin_for = [&](const Expr& pointer) {
    return pointer.getType()->isPointerType() || &pointer == found.base
               ? context.origins.origin_for(context, pointer, at)
               : "";
  };
  if (found.check == bounds_check::in_bytes)
    facts.origins.insert(
        {origin_for(*cast<CallExpr>(at.statement).getArg(0)), origin_for(*cast<CallExpr>(at.statement).getArg(1))});
  else if (found.check != bounds_check::impossible)
    facts.origins.insert({found.check == bounds_check::in_allocation ? origin_for(*found.base) : "", ""});
}

/// Whether `function` may make a pointer to before the start of a shared variable, as `tile - 1` does for an index that counts
/// from 1. That pointer may be in another variable, which it must not be held to.
bool shifts_shared_variable(const FunctionDecl& function) {
  return any_in(function.getBody(), [](const Stmt& part) {
    const auto* difference = dyn_cast<BinaryOperator>(&part);
    if (!difference || difference->getOpcode() != BO_Sub || !difference->getType()->isPointerType()) return false;
    const VarDecl* root = root_variable(difference->getLHS());
    return root && root->hasAttr<CUDASharedAttr>();
  });
}

/// Notes a static shared variable whose address goes into a pointer. See include/culprit/detail/shared_variables.h.
void find_shared_variable(const DeclRefExpr& named, scan_context& context, const visit& at) {
  const QualType type = named.getDecl()->getType();
  if (!named.getDecl()->hasAttr<CUDASharedAttr>() || !(type->isConstantArrayType() || type->isRecordType())) return;
  if (context.log.is_exempt(named.getLocation()) || usage_of(at, context).is != usage::address_only) return;
  if (answer_once(context.shifts_shared_variable, *at.function, [&] { return shifts_shared_variable(*at.function); }))
    return;
  if (std::optional<anchor> name = llvm::expectedToOptional(context.anchor_of(named.getSourceRange())))
    if (context.listed_shared_variables.insert(named.getLocation()).second)
      context.facts.shared_variables.push_back(std::move(*name));
}

void find_assembly(const GCCAsmStmt& assembly, scan_context& context, const visit& at) {
  if (context.site_statements.contains(&assembly) || !StringRef(assembly_text(assembly)).contains('[')) return;
  const bounds_facts facts{.wanted = {bounds_check::impossible}, .why_impossible = "its address is in assembly"};
  if (site_fact* site =
          context.site_at(facts, {assembly.getRParenLoc(), assembly.getAsmLoc(), assembly.getSourceRange()}, at))
    site->text = "asm";
}

} // namespace

void find_bounds_site(scan_context& context, const visit& at) {
  if (!context.request.options.bounds || !at.may_run_on_device || !at.is_users_code) return;
  if (at.function && (at.function->isImplicit() || at.function->isDefaulted())) return;
  if (const auto* assembly = dyn_cast<GCCAsmStmt>(&at.statement)) return find_assembly(*assembly, context, at);
  const auto* expression = dyn_cast<Expr>(&at.statement);
  if (!expression || expression->isInstantiationDependent() || expression->containsErrors()) return;
  if (llvm::any_of(at.path, [](const Stmt* outer) { return isa<ConstantExpr, CXXDefaultArgExpr>(outer); })) return;
  if (const auto* named = dyn_cast<DeclRefExpr>(expression);
      named && at.sides.device && at.function && !at.function->isDependentContext())
    return find_shared_variable(*named, context, at);

  access found = access_of(*expression, context, at);
  if (!found.base || found.mark.isInvalid() || context.log.file_of(found.mark) < 0) return;
  // A range-for's own code has no text, and a reference to a constexpr variable may not be usable on the device.
  const VarDecl* root = root_variable(found.base);
  if (root && root->isImplicit()) return;

  const access_usage use = found.check == bounds_check::in_dimension ? usage_of_accessor(at, context)
                           : isa<CallExpr>(expression)               ? access_usage{usage::whole}
                                                                     : usage_of(at, context);
  if (use.is == usage::address_only) found = unchecked(*found.base, found.mark, "");
  if (!found.check) found.check = check_for(found, context.ast);
  if (*found.check > bounds_check::proven_in_range && root && root->isConstexpr())
    found = unchecked(*found.base, found.mark, "it is of a constexpr variable");
  if (*found.check > bounds_check::proven_in_range && !at.sides.device)
    found = unchecked(*found.base, found.mark, "its constexpr function is not marked for the device");
  // Another instantiation, or another copy of a macro's argument, may want a check here, and must know if this one can have none.
  const bool is_shared_text = (at.function && at.function->isTemplateInstantiation()) || found.mark.isMacroID();
  if (*found.check <= bounds_check::proven_in_range && !*found.why_impossible && !is_shared_text) return;

  site_fact* site =
      context.site_at(bounds_facts{}, {found.mark, found.base->getSourceRange(), expression->getSourceRange()}, at);
  if (!site) return;
  const auto* call = dyn_cast<CallExpr>(expression);
  if (site->text.empty())
    site->text = context.text_of(call && accesses_first_argument(*call, context) ? *call->getArg(0) : *expression);
  site->is_frequent = true;

  bounds_facts seen{.wanted = {*found.check}, .why_impossible = found.why_impossible};
  if (use.is == usage::part) {
    seen.record_flags = detail::starts_inside;
    seen.last_byte = use.last_byte;
  }
  if (use.is == usage::reference) seen.record_flags = detail::may_be_end;
  seen.may_be_constant = found.check == bounds_check::in_array && may_be_constant(*found.base);
  if (found.check == bounds_check::in_allocation) {
    seen.is_often_local = context.local_pointers.is_often_local(*found.base);
    // A typedef can ask for less alignment than its type has, which the check's template would not see.
    const QualType element = element_of(found);
    const auto written = static_cast<unsigned>(context.ast.getTypeAlignInChars(element).getQuantity());
    const bool is_lowered = written < context.ast.getTypeAlignInChars(element.getCanonicalType()).getQuantity();
    seen.alignment = is_lowered ? std::min(use.alignment, written) : use.alignment;
    if (is_packed(*found.base->IgnoreParenImpCasts())) seen.alignment = 1;
  }
  add_origins(seen, found, context, at);
  if (at.function && !at.function->isDependentContext())
    seen.loop_tests = {found.check > bounds_check::proven_in_range && !seen.may_be_constant
                           ? context.loops.test_for(context, at)
                           : std::nullopt};
  auto& facts = site->as<bounds_facts>();
  facts.merge(seen);
  if (found.check != bounds_check::impossible) facts.operand = found.operand;
}

} // namespace culprit::tool
