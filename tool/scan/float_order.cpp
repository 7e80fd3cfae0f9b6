// A *stretch* is code that runs straight through, with nothing that must not see a value before its test: no call that may have
// checks or meet other threads, and no conversion to an integer, which may become an address.
#include "tool/scan/float_order.h"

#include "tool/scan/operations.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/Support/Regex.h"

#include <map>

namespace culprit::tool {

using namespace clang;

namespace {

using operation_map = llvm::DenseMap<const Stmt*, float_order_finder::operation_site>;

bool ends_stretch(const Stmt& statement, const scan_context& context) {
  static const llvm::Regex copies("^(make_.*|f?abs[fl]?|copysign[fl]?|min|max|is(nan|inf|finite)|__ldg|__h(abs|neg)2?|"
                                  "__[a-z0-9]*2(float|half|bfloat16)2?(_r[nzud])?|__builtin_expect)$");
  if (const auto* conversion = dyn_cast<CastExpr>(&statement))
    return conversion->getCastKind() == CK_FloatingToIntegral;
  if (const auto* made = dyn_cast<CXXConstructExpr>(&statement))
    return !made->getConstructor()->isTrivial() && !is_real(made->getType());
  if (const auto* call = dyn_cast<CallExpr>(&statement)) {
    const FunctionDecl* callee = call->getDirectCallee();
    if (!callee) return true;
    const auto* method = dyn_cast<CXXMethodDecl>(callee);
    const bool is_of_real =
        method && is_real(method->getFunctionObjectParameterType()) && !call->getType()->isIntegerType();
    return !callee->isTrivial() && !is_of_real &&
           !(context.is_standard_or_builtin(*callee) && copies.match(name_of(callee)));
  }
  return isa<AsmStmt, ReturnStmt, BreakStmt, ContinueStmt, GotoStmt, IndirectGotoStmt, CXXThrowExpr, CXXNewExpr,
             CXXDeleteExpr>(statement);
}

/// `variable` may be null.
bool is_plain_local(const VarDecl* variable) {
  return variable && variable->hasLocalStorage() && !variable->getType()->isReferenceType() &&
         !variable->getType().isVolatileQualified();
}

class function_order {
public:
  function_order(scan_context& context, const operation_map& operations) : context_(context), operations_(operations) {}

  void follow(const Stmt* statement) {
    if (!statement || isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr, LambdaExpr>(statement)) return;
    const size_t first_inside = order_.size();
    const auto* binary = dyn_cast<BinaryOperator>(statement);
    if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt, SwitchStmt, SwitchCase, LabelStmt, BinaryConditionalOperator>(
            statement)) {
      follow_apart(statement->children());
    } else if (const auto* choice = dyn_cast<IfStmt>(statement)) {
      for (const Stmt* part : std::initializer_list<const Stmt*>{
               choice->getInit(), choice->getConditionVariableDeclStmt(), choice->getCond()})
        follow(part);
      follow_branches({choice->getThen(), choice->getElse()});
    } else if (const auto* selection = dyn_cast<ConditionalOperator>(statement)) {
      follow(selection->getCond());
      follow_branches({selection->getTrueExpr(), selection->getFalseExpr()});
    } else if (binary && binary->isLogicalOp()) {
      follow(binary->getLHS());
      follow_branches({binary->getRHS()});
    } else if (binary && binary->isAssignmentOp()) {
      follow(binary->getRHS());
      follow(binary->getLHS());
    } else if (const auto* declarations = dyn_cast<DeclStmt>(statement)) {
      for (const Decl* declared : declarations->decls())
        if (const auto* variable = dyn_cast<VarDecl>(declared); variable && variable->hasInit()) {
          const size_t first = order_.size();
          follow(variable->getInit());
          note_stored(variable, first);
          note_held(variable, *variable->getInit());
        }
    } else {
      for (const Stmt* child : statement->children()) follow(child);
    }

    if (const auto found = operations_.find(statement); found != operations_.end())
      add(*statement, found->second, first_inside);
    else if (ends_stretch(*statement, context_))
      ++stretch_;
    const auto* overloaded = dyn_cast<CXXOperatorCallExpr>(statement);
    const Expr* target =
        overloaded && overloaded->isAssignmentOp() ? overloaded->getArg(0) : changed_operand(*statement);
    if (target) note_stored(root_variable(target), first_inside);
    forget_changed_by(*statement);
    if (binary && binary->isAssignmentOp())
      note_held(variable_named(target), *(binary->getOpcode() == BO_Assign ? binary->getRHS() : binary));
  }

  void add_to_sites() {
    for (const ordered& one : order_) {
      auto& facts = context_.facts.sites[one.site].as<float_facts>();
      facts.user.merge(one.user);
      facts.next.merge(one.next);
      facts.waits_for.merge(one.waits_for);
      for (const auto& [known, seen] : llvm::zip(facts.operands, one.operands)) {
        known.made_by.merge(seen.first);
        known.copy_of.merge(seen.second);
      }
    }
  }

private:
  struct ordered {
    size_t site;
    operation_key key;
    unsigned stretch;
    /// It may end in a multiplication, as a division and a math function may.
    bool may_be_fused;
    std::pair<operation_key, unsigned> user = {};
    operation_key next = {}, waits_for = {};
    /// Each has `made_by` and `copy_of`.
    std::vector<std::pair<operation_key, operation_key>> operands = {};
  };

  void follow_apart(auto&& parts) {
    for (const Stmt* part : parts) ++stretch_, follow(part);
    ++stretch_;
  }

  /// Branches with nothing of note in them do not end the stretch.
  void follow_branches(std::initializer_list<const Stmt*> branches) {
    const auto is_of_note = [&](const Stmt& part) {
      return operations_.contains(&part) || ends_stretch(part, context_) || isa<LabelStmt, SwitchCase>(part) ||
             isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(part);
    };
    if (llvm::any_of(branches, [&](const Stmt* branch) { return any_in(branch, is_of_note); }))
      return follow_apart(branches);
    for (const Stmt* branch : branches)
      walk(branch, [&](const Stmt& part, statement_path) { forget_changed_by(part); });
  }

  /// The operations from `first` on have worked out a value that is stored in `variable`.
  void note_stored(const VarDecl* variable, size_t first) {
    if (!variable || first == order_.size() || order_.back().stretch != stretch_) return;
    last_stored_in_[variable] = order_.size() - 1;
    if (!order_.back().may_be_fused) return;
    const auto [entry, is_new] = first_product_in_.try_emplace(variable, order_.size() - 1);
    if (order_[entry->second].stretch != stretch_) entry->second = order_.size() - 1;
  }

  /// The product or quotient that `value` is, if `variable` can hold it as it is.
  std::optional<size_t> kept_by(const VarDecl& variable, const Expr& value) const {
    const std::optional<size_t> made = index_of(value);
    if (!made ||
        !context_.ast.hasSameUnqualifiedType(value.IgnoreUnlessSpelledInSource()->getType(), variable.getType()))
      return std::nullopt;
    const float_facts& facts = facts_of(order_[*made].site);
    return facts.sign == '/' || (facts.sign == '*' && facts.form == operation_form::infix) ? made : std::nullopt;
  }

  /// `value` is stored in `variable`, which may be null.
  void note_held(const VarDecl* variable, const Expr& value) {
    if (!is_plain_local(variable)) return;
    if (const std::optional<size_t> made = kept_by(*variable, value)) held_in_[variable] = *made;
  }

  void forget_changed_by(const Stmt& statement) {
    const Expr* target = changed_operand(statement);
    // A target may name several variables, as `(c ? a : b)` does.
    walk(target, [&](const Stmt& part, statement_path) { held_in_.erase(variable_named(dyn_cast<Expr>(&part))); });
    // The last three end a scope, where a destructor may run.
    const bool may_store_indirectly =
        target ? !is_plain_local(variable_named(target))
               : isa<CallExpr, CXXConstructExpr, ExprWithCleanups, CompoundStmt, IfStmt>(statement);
    if (may_store_indirectly)
      std::erase_if(held_in_, [&](const auto& held) { return !context_.variables.is_private(*held.first); });
  }

  const float_facts& facts_of(size_t site) const { return context_.facts.sites[site].as<float_facts>(); }

  std::optional<size_t> index_of(const Expr& value) const {
    const auto found = index_.find(value.IgnoreUnlessSpelledInSource());
    return found == index_.end() ? std::nullopt : std::optional(found->second);
  }

  /// The key of the product or quotient that `operand` holds, if it is a variable that this stretch has set, or one that never
  /// changes.
  operation_key operation_in(const Expr& operand) const {
    const VarDecl* variable = variable_named(&operand);
    if (const auto held = held_in_.find(variable); held != held_in_.end() && order_[held->second].stretch == stretch_)
      return order_[held->second].key;
    const Expr* value = variable ? context_.variables.only_value_of(*variable) : nullptr;
    const std::optional<size_t> made = value ? kept_by(*variable, *value) : std::nullopt;
    return made ? order_[*made].key : "";
  }

  /// nvcc chooses which of two products to fuse by how recently their factors were loaded, and counts a test as it does a load. So
  /// no test should come between the last few operations that led to the factors.
  size_t first_recent_input_of(const Stmt& sum) const {
    constexpr size_t recent = 12;
    size_t first = order_.size();
    walk(&sum, [&](const Stmt& part, statement_path) {
      const auto stored = last_stored_in_.find(variable_named(dyn_cast<Expr>(&part)));
      if (stored != last_stored_in_.end() && order_[stored->second].stretch == stretch_ &&
          stored->second + recent >= order_.size())
        first = std::min(first, stored->second);
    });
    return first;
  }

  void add(const Stmt& whole, const float_order_finder::operation_site& found, size_t first_inside) {
    const float_facts& facts = facts_of(found.site);
    const bool is_sum = facts.sign == '+' || facts.sign == '-';
    ordered made{found.site, key_of(context_.facts.sites[found.site].at, facts.form), stretch_,
                 !is_sum && facts.sign != conversion_sign};
    size_t first_awaited = first_inside, products = 0;
    while (first_awaited < order_.size() && order_[first_awaited].stretch != stretch_) ++first_awaited;
    for (const auto& [which, operand] : llvm::enumerate(found.operands)) {
      const std::optional<size_t> maker = index_of(*operand);
      if (maker) order_[*maker].user = {made.key, which};
      made.operands.emplace_back(maker ? order_[*maker].key : "", is_sum ? operation_in(*operand) : "");
      const auto product = first_product_in_.find(root_variable(operand));
      const bool is_stored_product =
          !maker && product != first_product_in_.end() && order_[product->second].stretch == stretch_;
      if (is_sum && is_stored_product) first_awaited = std::min(first_awaited, product->second);
      products += is_stored_product || (maker && order_[*maker].may_be_fused);
    }
    if (is_sum && products == 2) first_awaited = std::min(first_awaited, first_recent_input_of(whole));
    if (first_awaited < order_.size()) made.waits_for = order_[first_awaited].key;
    if (!order_.empty() && order_.back().stretch == stretch_) order_.back().next = made.key;
    if (facts.form != operation_form::conversion) index_[&whole] = order_.size();
    order_.push_back(std::move(made));
  }

  scan_context& context_;
  const operation_map& operations_;
  unsigned stretch_ = 0;
  std::vector<ordered> order_;
  /// These have indices into order_.
  llvm::DenseMap<const Stmt*, size_t> index_;
  llvm::DenseMap<const VarDecl*, size_t> first_product_in_, last_stored_in_;
  std::map<const VarDecl*, size_t> held_in_;
};

} // namespace

void float_order_finder::finish_function(scan_context& context, const FunctionDecl& function) {
  if (operations_.empty()) return;
  function_order order(context, operations_);
  order.follow(function.getBody());
  order.add_to_sites();
  operations_.clear();
}

} // namespace culprit::tool
