#include "tool/scan/loop_tests.h"

#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"

namespace culprit::tool {

using namespace clang;

namespace {

using plain_loop = loop_finder::plain_loop;

/// Each loop doubles the number of indices to test.
constexpr size_t most_loops = 3;

/// Empty if the text is not all in a file, and so cannot be repeated.
StringRef source_of(SourceRange tokens, const ASTContext& ast) {
  return Lexer::getSourceText(CharSourceRange::getTokenRange(tokens), ast.getSourceManager(), ast.getLangOpts());
}

std::string repeatable_text(const Expr& expression, scan_context& context) {
  const StringRef text = source_of(expression.getSourceRange(), context.ast);
  return text.find_first_of("\r\n\\") == StringRef::npos ? text.str() : "";
}

bool is_index_type(QualType type, const ASTContext& ast) {
  return type->isBuiltinType() && type->isIntegerType() && (ast.getTypeSize(type) == 32 || ast.getTypeSize(type) == 64);
}

bool names(const Expr& expression, const ValueDecl* variable) {
  const auto* named = dyn_cast<DeclRefExpr>(expression.IgnoreParenImpCasts());
  return named && named->getDecl() == variable;
}

/// Whether `statement` may end the loop or the thread early, or let other threads see how far it has got.
bool interrupts(const Stmt& statement, scan_context& context) {
  if (isa<BreakStmt, ContinueStmt, ReturnStmt, GotoStmt, IndirectGotoStmt, LabelStmt, SwitchCase, AsmStmt, CXXThrowExpr,
          LambdaExpr, RecoveryExpr>(statement))
    return true;
  if (is_open_loop(statement, context.ast) || is_trap(statement, context.ast)) return true;
  if (const auto* value = dyn_cast<Expr>(&statement); value && value->getType().isVolatileQualified()) return true;
  if (const auto* declarations = dyn_cast<DeclStmt>(&statement))
    if (!llvm::all_of(declarations->decls(), llvm::IsaPred<VarDecl>)) return true;
  if (const auto* call = dyn_cast<CallExpr>(&statement); call && !call->getDirectCallee()) return true;
  const bool takes_numbers =
      llvm::all_of(arguments_of(statement), [](const Expr* given) { return given->getType()->isArithmeticType(); });
  return llvm::any_of(callees_of(statement), [&](const FunctionDecl* callee) {
    if (callee->isTrivial()) return false;
    // A standard template may call the user's code.
    return !context.is_standard_or_builtin(*callee) || must_be_called_by_name(context, *callee) ||
           callee->isNoReturn() || callee->isVariadic() || assert_form_of(name_of(callee)) ||
           (callee->isTemplateInstantiation() && !takes_numbers);
  });
}

/// The variables that `root` declares or assigns to.
loop_finder::variable_set changed_in(const Stmt* root) {
  loop_finder::variable_set changed;
  walk(root, [&](const Stmt& part, statement_path) {
    const Expr* target = changed_operand(part);
    while (const auto* member = dyn_cast_or_null<MemberExpr>(target ? target->IgnoreParens() : nullptr))
      target = member->getBase();
    if (const auto* named = dyn_cast_or_null<DeclRefExpr>(target ? target->IgnoreParens() : nullptr))
      changed.insert(named->getDecl());
    if (const auto* declarations = dyn_cast<DeclStmt>(&part))
      for (const Decl* declared : declarations->decls()) changed.insert(dyn_cast<ValueDecl>(declared));
  });
  return changed;
}

/// A directive could leave out an access for one architecture, or change what a macro in its index means.
bool has_directive(StringRef text) {
  return llvm::any_of(llvm::split(text, '\n'), [](StringRef line) {
    line = line.ltrim();
    return line.consume_front("#") && !line.ltrim().starts_with("pragma unroll");
  });
}

std::optional<plain_loop> read_loop(const ForStmt& loop, scan_context& context) {
  const auto* declaration = dyn_cast_or_null<DeclStmt>(loop.getInit());
  const auto* variable =
      declaration && declaration->isSingleDecl() ? dyn_cast<VarDecl>(declaration->getSingleDecl()) : nullptr;
  const auto* test = dyn_cast_or_null<BinaryOperator>(loop.getCond());
  if (!variable || !variable->hasInit() || isa<InitListExpr>(variable->getInit()) || !test || !loop.getInc())
    return std::nullopt;
  const QualType type = variable->getType().getCanonicalType();
  if (!is_index_type(type, context.ast) || !is_index_type(test->getLHS()->getType(), context.ast)) return std::nullopt;
  if ((test->getOpcode() != BO_LT && test->getOpcode() != BO_LE) || !names(*test->getLHS(), variable))
    return std::nullopt;

  const Expr* stepped = stepped_operand(*loop.getInc());
  const auto* addition = dyn_cast<CompoundAssignOperator>(loop.getInc());
  if (!stepped || !names(*stepped, variable)) return std::nullopt;
  if (addition ? addition->getOpcode() != BO_AddAssign : !cast<UnaryOperator>(loop.getInc())->isIncrementOp())
    return std::nullopt;
  // A loop whose step is the size of the grid or the block has too few turns to repay the test.
  const std::optional<llvm::APSInt> step =
      addition ? addition->getRHS()->getIntegerConstantExpr(context.ast) : llvm::APSInt::get(1);
  if (!step || !step->isStrictlyPositive() || step->getActiveBits() > 20) return std::nullopt;

  plain_loop found{{type.getAsString(), name_of(variable).str(), repeatable_text(*variable->getInit(), context),
                    repeatable_text(*test->getRHS(), context),
                    addition ? repeatable_text(*addition->getRHS(), context) : "1", test->getOpcode() == BO_LE},
                   variable,
                   {variable->getInit(), test->getRHS()},
                   changed_in(loop.getBody())};
  if (addition) found.limits.push_back(addition->getRHS());
  if (found.text.first.empty() || found.text.bound.empty() || found.text.step.empty()) return std::nullopt;
  if (!found.changed.insert(variable).second || !loop.getBeginLoc().isFileID() ||
      context.log.is_exempt(loop.getBeginLoc()))
    return std::nullopt;
  const StringRef whole = source_of(loop.getSourceRange(), context.ast);
  if (whole.empty() || has_directive(whole) ||
      any_in(loop.getBody(), [&](const Stmt& part) { return interrupts(part, context); }))
    return std::nullopt;
  return found;
}

/// Loops that lie directly in one another, outermost first.
struct nest {
  const FunctionDecl& function;
  const loop_finder::variable_set& escaped;
  ArrayRef<const plain_loop*> loops;

  /// Whether it has the same value throughout, and can be worked out beforehand without touching memory.
  bool is_fixed(const Expr& written) const {
    const Expr* value = written.IgnoreParens();
    const auto* unary = dyn_cast<UnaryOperator>(value);
    const auto* binary = dyn_cast<BinaryOperator>(value);
    const auto* member = dyn_cast<MemberExpr>(value);
    if (const auto* named = dyn_cast<DeclRefExpr>(value)) return is_fixed(*named->getDecl());
    if (isa<IntegerLiteral, SubstNonTypeTemplateParmExpr>(value)) return true;
    const bool is_plain = isa<CastExpr, ConditionalOperator, ConstantExpr>(value) ||
                          (unary && unary->isArithmeticOp()) ||
                          (binary && !binary->isAssignmentOp() && !binary->isPtrMemOp()) ||
                          (member && !member->isArrow() && !member->getMemberDecl()->getType()->isReferenceType());
    return is_plain && llvm::all_of(value->children(), [&](const Stmt* part) { return is_fixed(*cast<Expr>(part)); });
  }

  bool is_fixed(const ValueDecl& named) const {
    const auto* variable = dyn_cast<VarDecl>(&named);
    if (!variable) return isa<EnumConstantDecl>(named);
    const QualType type = variable->getType();
    if (loops.front()->changed.contains(variable) || type->isReferenceType() || type.isVolatileQualified())
      return false;
    if (!variable->hasLocalStorage())
      return type->isArrayType() || type.isConstQualified() || variable->hasAttr<CUDAConstantAttr>();
    return variable->getDeclContext() == &function && !escaped.contains(variable);
  }

  /// A bit for each loop whose variable it is linear in. Nothing if it is not linear, or if some part of it is worked out in
  /// other than `bits` bits, where it could wrap round in another way than the whole.
  std::optional<unsigned> variables_of(const Expr& written, std::uint64_t bits) const {
    const ASTContext& ast = function.getASTContext();
    const Expr* value = written.IgnoreParens();
    if (is_fixed(*value)) return 0;
    if (!is_index_type(value->getType(), ast) || ast.getTypeSize(value->getType()) != bits) return std::nullopt;
    const auto* conversion = dyn_cast<CastExpr>(value);
    if (isa<ExplicitCastExpr>(value) && bits != 64) return std::nullopt;
    const Expr* bare = isa<ExplicitCastExpr>(value) ? conversion->getSubExpr() : value;
    for (const auto& [depth, loop] : llvm::enumerate(loops))
      if (names(*bare, loop->variable))
        return ast.getTypeSize(loop->variable->getType()) <= bits ? std::optional(1U << depth) : std::nullopt;
    if (conversion) return variables_of(*conversion->getSubExpr(), bits);
    const auto* binary = dyn_cast<BinaryOperator>(value);
    const std::optional<unsigned> left = binary ? variables_of(*binary->getLHS(), bits) : std::nullopt;
    const std::optional<unsigned> right = left ? variables_of(*binary->getRHS(), bits) : std::nullopt;
    if (!left || !right) return std::nullopt;
    const bool is_linear = binary->isAdditiveOp() || (binary->getOpcode() == BO_Mul && !(*left & *right));
    return is_linear ? std::optional(*left | *right) : std::nullopt;
  }

  bool suits(const ArraySubscriptExpr& access) const {
    const auto has_fixed_limits = [&](const plain_loop* loop) {
      return !escaped.contains(loop->variable) &&
             llvm::all_of(loop->limits, [&](const Expr* limit) { return is_fixed(*limit); });
    };
    const Expr& index = *access.getIdx();
    // A base that is worked out, as `p + n` or a cast of an array is, sets its origin where it stands.
    const Expr* named = access.getBase()->IgnoreParenCasts();
    const bool is_named = isa<DeclRefExpr, MemberExpr>(named) &&
                          (named->getType()->isPointerType() || named == access.getBase()->IgnoreParenImpCasts());
    return llvm::all_of(loops, has_fixed_limits) && is_named && is_fixed(*access.getBase()) &&
           variables_of(index, function.getASTContext().getTypeSize(index.getType()));
  }
};

/// Whether `part`, which is directly in `parent`, runs whenever that does.
bool always_runs(const Stmt& part, const Stmt& parent) {
  if (const auto* logic = dyn_cast<BinaryOperator>(&parent); logic && logic->isLogicalOp())
    return logic->getLHS() == &part;
  if (const auto* choice = dyn_cast<AbstractConditionalOperator>(&parent)) return choice->getCond() == &part;
  if (const auto* branch = dyn_cast<IfStmt>(&parent)) return branch->getCond() == &part && !branch->isConstexpr();
  return isa<Expr, CompoundStmt, DeclStmt, AttributedStmt>(parent);
}

/// The target of an assignment is accessed after all that is in its value.
unsigned order_of(const visit& at, const SourceManager& sources) {
  const Stmt* last = &at.statement;
  for (const Stmt* outer : llvm::reverse(at.path)) {
    const auto* assignment = dyn_cast<BinaryOperator>(outer);
    if (assignment && assignment->isAssignmentOp() && assignment->getLHS() == last)
      return sources.getFileOffset(sources.getExpansionLoc(assignment->getEndLoc())) * 2 + 1;
    if (!isa<ParenExpr, MemberExpr>(outer)) break;
    last = outer;
  }
  return sources.getFileOffset(at.statement.getEndLoc()) * 2;
}

} // namespace

std::optional<loop_test> loop_finder::test_for(scan_context& context, const visit& at) {
  const auto* access = dyn_cast<ArraySubscriptExpr>(&at.statement);
  // The test is a statement in an expression, which no constant expression may have.
  if (!access || !access->getRBracketLoc().isFileID() || at.function->isConstexpr() ||
      context.facts.functions[at.node].is_lost)
    return std::nullopt;
  if (!is_in_loop(at.path, context.ast) || !is_index_type(access->getIdx()->getType(), context.ast))
    return std::nullopt;
  if (std::exchange(function_, at.function) != at.function) {
    escaped_.clear();
    loops_.clear();
    for (const Stmt* code : code_of(*at.function))
      walk(code, [&](const Stmt& part, statement_path path) {
        const auto* named = dyn_cast<DeclRefExpr>(&part);
        if (named && !named->getDecl()->getType().isConstQualified() && escapes(named, path))
          escaped_.insert(named->getDecl());
      });
  }

  SmallVector<const plain_loop*, most_loops> loops;
  const Stmt* part = access;
  for (const Stmt* parent : llvm::reverse(at.path)) {
    const auto* loop = dyn_cast<ForStmt>(parent);
    if (loop ? loop->getBody() != part || loops.size() == most_loops : !always_runs(*part, *parent)) break;
    part = parent;
    if (!loop) continue;
    const auto [entry, is_new] = loops_.try_emplace(loop);
    std::optional<plain_loop>& plain = entry->second;
    if (is_new) plain = read_loop(*loop, context);
    if (!plain) break;
    loops.insert(loops.begin(), &*plain);
    if (nest{*at.function, escaped_, loops}.suits(*access)) continue;
    loops.erase(loops.begin());
    break;
  }
  if (loops.empty()) return std::nullopt;

  const std::optional<anchor> first =
      llvm::expectedToOptional(context.anchor_of(loops.front()->variable->getInit()->getSourceRange()));
  loop_test test{first ? first->where : place(),
                 {},
                 order_of(at, context.ast.getSourceManager()),
                 repeatable_text(*access->getBase(), context),
                 repeatable_text(*access->getIdx(), context),
                 access->getIdx()->getType().getCanonicalType().getAsString()};
  for (const plain_loop* loop : loops) test.loops.push_back(loop->text);
  if (!first || !first->where.use.empty() || test.base.empty() || test.index.empty()) return std::nullopt;
  return test;
}

} // namespace culprit::tool
