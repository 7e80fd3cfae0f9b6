#include "tool/scan/origins.h"

#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"

namespace culprit::tool {

using namespace clang;

namespace {

using base = origin_finder::base;
using base_list = SmallVector<base, 1>;

const CXXRecordDecl* closure_of(const DeclContext* function) {
  const auto* method = dyn_cast<CXXMethodDecl>(function);
  return method && method->getParent()->isLambda() ? method->getParent() : nullptr;
}

/// Whether a mention of the origin of `variable` in the lambda `function` would capture it just as the variable is captured.
bool captures_alike(const FunctionDecl& function, const VarDecl& variable) {
  for (const DeclContext* inner = &function; inner != variable.getDeclContext();
       inner = inner->getParent()->getParent()) {
    const CXXRecordDecl* closure = closure_of(inner);
    const auto* outer = closure ? dyn_cast<FunctionDecl>(closure->getParent()) : nullptr;
    // The host may build the closure, and has no origins.
    if (!outer || (sides_of(outer).host && llvm::any_of(cast<FunctionDecl>(inner)->specific_attrs<CUDADeviceAttr>(),
                                                        [](const Attr* mark) { return !mark->isImplicit(); })))
      return false;
    const auto is_by_default = [&](const LambdaCapture& capture) {
      return capture.capturesVariable() && capture.getCapturedVar() == &variable && capture.isImplicit();
    };
    if (llvm::none_of(closure->captures(), is_by_default)) return false;
  }
  return true;
}

/// The variable that `expression` names, if it belongs to one run of `function`, or of the function round that lambda.
const VarDecl* own_variable(const Expr& expression, const FunctionDecl& function) {
  const auto* named = dyn_cast<DeclRefExpr>(expression.IgnoreParens());
  const auto* variable = named ? dyn_cast<VarDecl>(named->getDecl()) : nullptr;
  const bool is_local = variable && variable->hasLocalStorage() && !variable->isInitCapture();
  return is_local && captures_alike(function, *variable) ? variable : nullptr;
}

bool may_change(const LambdaExpr& lambda, const VarDecl& variable);

/// Whether this use of `variable` may give it a value that is not made from its own.
bool may_replace(const Stmt& use, statement_path path, const VarDecl& variable) {
  const auto* lambda = path.empty() ? nullptr : dyn_cast<LambdaExpr>(path.back());
  return !variable.getType().isConstQualified() && (lambda ? may_change(*lambda, variable) : escapes(&use, path));
}

bool may_change(const LambdaExpr& lambda, const VarDecl& variable) {
  SmallVector<const FunctionDecl*> bodies{lambda.getCallOperator()};
  if (const FunctionTemplateDecl* generic = lambda.getDependentCallOperator())
    bodies.assign(generic->spec_begin(), generic->spec_end());
  bool changes = false;
  for (const FunctionDecl* body : bodies)
    walk(body->getBody(), [&](const Stmt& part, statement_path path) {
      const auto* assignment = dyn_cast<BinaryOperator>(&part);
      const bool assigns = assignment && assignment->getOpcode() == BO_Assign;
      const auto* named = dyn_cast<DeclRefExpr>(assigns ? assignment->getLHS()->IgnoreParens() : &part);
      changes |= named && named->getDecl() == &variable && (assigns || may_replace(part, path, variable));
    });
  return changes;
}

/// Goes from a pointer's expression down to its bases. It has several if it has a `?:`, and none if it is null.
struct base_search {
  const FunctionDecl& function;
  base_list bases = {};
  /// The pointer may differ from its base by more than its type.
  bool has_moved = false;

  void add_pointer(const Expr& written) {
    const Expr* pointer = written.IgnoreParens();
    const auto* conversion = dyn_cast<CastExpr>(pointer);
    const auto* sum = dyn_cast<BinaryOperator>(pointer);
    const auto* address = dyn_cast<UnaryOperator>(pointer);
    if (const auto* full = dyn_cast<FullExpr>(pointer)) return add_pointer(*full->getSubExpr());
    if (const auto* list = dyn_cast<InitListExpr>(pointer)) {
      if (list->getNumInits() == 1) add_pointer(*list->getInit(0));
      return;
    }
    if (const auto* choice = dyn_cast<ConditionalOperator>(pointer)) {
      has_moved = true;
      add_pointer(*choice->getTrueExpr());
      return add_pointer(*choice->getFalseExpr());
    }
    if (isa<ImplicitValueInitExpr, CXXScalarValueInitExpr, CXXThrowExpr>(pointer)) return;
    if (conversion && conversion->getCastKind() == CK_NullToPointer) return;
    if (conversion && conversion->getCastKind() == CK_ArrayToPointerDecay && add_object(*conversion->getSubExpr()))
      return;
    if (conversion && conversion->getCastKind() != CK_LValueBitCast &&
        conversion->getSubExpr()->getType()->isObjectPointerType())
      return add_pointer(*conversion->getSubExpr());
    if (sum && sum->isAdditiveOp()) {
      has_moved = true;
      return add_pointer(sum->getLHS()->getType()->isPointerType() ? *sum->getLHS() : *sum->getRHS());
    }
    if (address && address->getOpcode() == UO_AddrOf && add_object(*address->getSubExpr())) return;
    const Expr* stepped = stepped_operand(*pointer);
    const VarDecl* variable = own_variable(stepped ? *stepped : *pointer, function);
    // An object that converts to a pointer is no pointer, so its text could not be given to a function that wants one.
    const bool is_text_a_pointer = !pointer->IgnoreUnlessSpelledInSource()->getType()->isRecordType();
    bases.push_back({is_text_a_pointer ? pointer->getSourceRange() : SourceRange(), origin_source::kind::pointer,
                     variable ? variable->getLocation() : SourceLocation()});
  }

  /// Returns false, and adds nothing, unless `written` is a part of an array variable or of what a pointer leads to.
  bool add_object(const Expr& written) {
    const Expr* object = written.IgnoreParens();
    const Expr* pointer = nullptr;
    if (const auto* conversion = dyn_cast<CastExpr>(object)) return add_object(*conversion->getSubExpr());
    if (const auto* named = dyn_cast<DeclRefExpr>(object)) return add_array(*named);
    if (const auto* member = dyn_cast<MemberExpr>(object)) {
      if (!isa<FieldDecl>(member->getMemberDecl()) || member->getMemberDecl()->getType()->isReferenceType())
        return false;
      if (!member->isArrow()) return has_moved = true, add_object(*member->getBase());
      pointer = member->getBase();
    }
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(object)) pointer = element->getBase();
    if (const auto* unary = dyn_cast<UnaryOperator>(object); unary && unary->getOpcode() == UO_Deref)
      pointer = unary->getSubExpr();
    if (!pointer || !pointer->getType()->isObjectPointerType()) return false;
    // The call of an overloaded `->` has no text of its own.
    if (isa<CXXThisExpr, CXXOperatorCallExpr>(pointer->IgnoreParenImpCasts())) return false;
    has_moved = true;
    add_pointer(*pointer);
    return true;
  }

  bool add_array(const DeclRefExpr& named) {
    using enum origin_source::kind;
    const auto* variable = dyn_cast<VarDecl>(named.getDecl());
    if (!variable || !variable->getType()->isArrayType() || variable->isConstexpr()) return false;
    const bool is_sized = variable->getType()->isConstantArrayType();
    if (!is_sized && !variable->hasAttr<CUDASharedAttr>()) return false;
    has_moved = true;
    bases.push_back({named.getSourceRange(), !is_sized                     ? dynamic_shared
                                             : variable->hasLocalStorage() ? local_array
                                                                           : array});
    return true;
  }
};

} // namespace

const CompoundStmt* body_for_origins(const FunctionDecl* function) {
  if (!function || function->isDependentContext() || function->isImplicit()) return nullptr;
  // A lambda is constexpr only as far as its code allows.
  if (function->isConstexpr() && !closure_of(function)) return nullptr;
  return dyn_cast_or_null<CompoundStmt>(function->getBody());
}

void origin_finder::followed::add_setting(SourceLocation token, ArrayRef<base> bases) {
  if (ArrayRef<base>(settings.try_emplace(token, bases).first->second) != bases) is_usable = false;
}

void origin_finder::note_setting(const VarDecl& variable, SourceLocation token, const Expr& value,
                                 const FunctionDecl& function) {
  followed& pointer = pointers_[{variable.getLocation(), variable.getLocation()}];
  base_search search{function};
  search.add_pointer(value);
  const auto is_itself = [&](const base& one) { return one.variable == variable.getLocation(); };
  auto other_uses = -llvm::count_if(search.bases, is_itself);
  walk(&value, [&](const Stmt& part, statement_path) {
    other_uses += isa<DeclRefExpr>(part) && cast<DeclRefExpr>(part).getDecl() == &variable;
  });
  llvm::erase_if(search.bases, is_itself);
  // In `p = q + p[0]`, the origin may be set before the old pointer is used. In `p = p->next` it is set afterwards.
  const bool is_set_last =
      search.bases.size() == 1 && search.bases.front().text == value.IgnoreParenCasts()->getSourceRange();
  if (other_uses > 0 && !search.bases.empty() && !is_set_last) pointer.is_usable = false;
  pointer.add_setting(token, search.bases);
}

void origin_finder::follow_pointers(const FunctionDecl& function, bool is_partly_lost) {
  if (function.isDependentContext()) return;
  const CompoundStmt* body = body_for_origins(&function);
  // Returns whether it is a pointer. The same text may be a pointer in one instantiation only.
  const auto declare = [&](const VarDecl& variable) {
    const bool is_pointer = variable.getType()->isObjectPointerType();
    if (!is_pointer && !function.isTemplateInstantiation()) return false;
    followed& pointer = pointers_[{variable.getLocation(), variable.getLocation()}];
    pointer.variable = name_of(&variable);
    pointer.is_parameter = isa<ParmVarDecl>(variable);
    pointer.brace = body ? body->getLBracLoc() : SourceLocation();
    if (!body || is_partly_lost || !is_pointer || variable.getType().isVolatileQualified() || variable.isConstexpr() ||
        variable.isImplicit() || variable.isCXXForRangeDecl())
      pointer.is_usable = false;
    return is_pointer;
  };
  const auto give_up = [&](const NamedDecl& variable) {
    pointers_[{variable.getLocation(), variable.getLocation()}].is_usable = false;
  };
  llvm::for_each(function.parameters(), [&](const ParmVarDecl* parameter) { declare(*parameter); });
  if (const FunctionDecl* pattern = function.getTemplateInstantiationPattern())
    for (const ParmVarDecl* parameter : pattern->parameters())
      if (parameter->isParameterPack()) give_up(*parameter);

  for (const Stmt* code : code_of(function))
    walk(code, [&](const Stmt& statement, statement_path path) {
      if (const auto* declarations = dyn_cast<DeclStmt>(&statement))
        for (const Decl* declaration : declarations->decls())
          if (const auto* variable = dyn_cast<VarDecl>(declaration))
            if (variable->hasLocalStorage() && declare(*variable) && variable->hasInit())
              note_setting(*variable, variable->getLocation(), *variable->getInit(), function);
      const auto* assignment = dyn_cast<BinaryOperator>(&statement);
      const bool assigns = assignment && assignment->getOpcode() == BO_Assign;
      if (!assigns && !isa<DeclRefExpr>(statement)) return;
      const VarDecl* variable = own_variable(assigns ? *assignment->getLHS() : cast<Expr>(statement), function);
      if (!variable || !variable->getType()->isObjectPointerType()) return;
      // The function round a lambda does not follow what the lambda sets.
      const bool is_followed = code == body && variable->getDeclContext() == &function;
      if (assigns && is_followed)
        note_setting(*variable, assignment->getOperatorLoc(), *assignment->getRHS(), function);
      if (assigns ? !is_followed : may_replace(statement, path, *variable)) give_up(*variable);
    });
}

std::string origin_finder::want(scan_context& context, identity which) {
  const auto found = pointers_.find(which);
  if (found == pointers_.end()) return "";
  std::optional<std::string>& key = found->second.key;
  if (key) return *key;
  const std::optional<anchor> text = llvm::expectedToOptional(context.anchor_of({which.first, which.second}));
  if (text) wanted_.push_back(which);
  return *(key = text ? text->where.key() + found->second.variable : "");
}

std::string origin_finder::origin_for(scan_context& context, const Expr& pointer, const visit& at) {
  const CompoundStmt* body = body_for_origins(at.function);
  const auto is_borrowed = [](const Stmt* outer) { return isa<CXXDefaultInitExpr, CXXDefaultArgExpr>(outer); };
  if (!body || at.path.empty() || at.path.front() != body || llvm::any_of(at.path, is_borrowed)) return "";
  base_search search{*at.function};
  if (pointer.isGLValue() && isa<ExplicitCastExpr>(pointer))
    search.add_object(pointer);
  else
    search.add_pointer(pointer);
  if (search.bases.size() == 1) {
    const identity variable{search.bases.front().variable, search.bases.front().variable};
    if (const auto found = pointers_.find(variable);
        found != pointers_.end() && found->second.is_usable && found->second.brace.isValid())
      return want(context, variable);
  }
  // What leads to an array that is indexed is itself an access, whose check would stand round the same text.
  const bool is_indexed_array =
      isa<ArraySubscriptExpr>(at.statement) && pointer.IgnoreParenImpCasts()->getType()->isArrayType();
  if (!search.has_moved || search.bases.empty() || is_indexed_array) return "";
  const identity which{pointer.getBeginLoc(), pointer.getEndLoc()};
  pointers_[which].brace = body->getLBracLoc();
  pointers_[which].add_setting(pointer.getBeginLoc(), search.bases);
  return want(context, which);
}

origin_fact origin_finder::describe(scan_context& context, const followed& pointer) {
  const auto text_at = [&](SourceRange tokens) -> std::optional<anchor> {
    if (tokens.isInvalid() || context.log.is_exempt(tokens.getBegin())) return std::nullopt;
    return llvm::expectedToOptional(context.anchor_of(tokens));
  };
  origin_fact fact{pointer.variable, pointer.is_parameter, {}, {}, false};
  const std::optional<anchor> brace = pointer.is_usable ? text_at(pointer.brace) : std::nullopt;
  if (!brace) return fact;
  fact.braces = {*brace};
  for (const auto& [token, bases] : pointer.settings)
    for (const base& one : bases) {
      const std::optional<anchor> text = text_at(one.text), setter = text_at(token);
      if (!text || !setter) return fact;
      // A macro may also use its argument where the variable is not set.
      if (!pointer.variable.empty() && text->where.use != setter->where.use) return fact;
      fact.sources.push_back({*text, one.is, want(context, {one.variable, one.variable})});
    }
  fact.is_usable = true;
  return fact;
}

void origin_finder::finish(scan_context& context) {
  // describe() adds to the list.
  while (!wanted_.empty()) {
    const followed& pointer = pointers_.at(wanted_.back());
    wanted_.pop_back();
    const origin_fact fact = describe(context, pointer);
    const auto [entry, is_new] = context.facts.origins.try_emplace(pointer.key.value_or(""), fact);
    if (is_new) continue;
    llvm::append_range(entry->second.braces, fact.braces);
    llvm::append_range(entry->second.sources, fact.sources);
    entry->second.is_usable &= fact.is_usable;
  }
}

} // namespace culprit::tool
