// Calls of the CUDA runtime that launch, wait or read the last error, or whose result is discarded; and whether the program handles them.
#include "tool/scan/call_roles.h"
#include "tool/scan/context.h"

#include "culprit/detail/site.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// Whether a program would make this call in order to wait, and so expects a kernel's failure to be raised there. The other
/// calls with the role `wait`, such as cudaMemset, wait only by the way.
bool is_meant_to_wait(StringRef name) {
  if (name.contains("Async")) return false;
  return name.ends_with("Synchronize") || name.ends_with("Query") || name.starts_with("cudaMemcpy") ||
         name.starts_with("cudaFree") || name == "cudaDeviceReset";
}

/// Such a call often runs in cleanup code, so its own error is only reported.
bool releases(StringRef name) {
  return name.starts_with("cudaFree") || name.contains("Destroy") || name.contains("Unregister") ||
         name == "cudaIpcCloseMemHandle" || name.ends_with("Unload");
}

/// detail::result_discarded, detail::result_voided, or 0 for a result that is used.
unsigned fate_of_result(const visit& at) {
  const Stmt* value = &at.statement;
  for (size_t i = at.path.size(); i-- > 0; value = at.path[i]) {
    const Stmt* parent = at.path[i];
    if (const auto* cast = dyn_cast<ExplicitCastExpr>(parent); cast && cast->getType()->isVoidType())
      return detail::result_voided;
    if (const auto* comma = dyn_cast<BinaryOperator>(parent); comma && comma->isCommaOp()) {
      if (comma->getLHS() == value) return detail::result_discarded;
      continue;
    }
    if (const auto* conditional = dyn_cast<ConditionalOperator>(parent); conditional && conditional->getCond() != value)
      continue;
    if (isa<ParenExpr, FullExpr>(parent)) continue;
    if (const auto* block = dyn_cast<CompoundStmt>(parent)) {
      if (i == 0 || !isa<StmtExpr>(at.path[i - 1]) || block->body_back() != value) return detail::result_discarded;
      --i;
      continue;
    }
    const auto* loop = dyn_cast<ForStmt>(parent);
    const bool is_statement = is_whole_statement(*value, at.path.take_front(i + 1)) ||
                              (loop && loop->getCond() != value) ||
                              (isa<IfStmt>(parent) && cast<IfStmt>(parent)->getInit() == value);
    return is_statement ? static_cast<unsigned>(detail::result_discarded) : 0;
  }
  return 0;
}

bool statement_reads_last_error(scan_context& context, const Stmt* root) {
  return any_in(root, [&](const Stmt& statement) {
    const auto* call = dyn_cast<CallExpr>(&statement);
    if (call && role_of_source_name(global_callee(*call).name) == call_role::last_error) return true;
    return llvm::any_of(callees_of(statement), [&](const FunctionDecl* callee) {
      // Thrust and CUB read the last error to clear it, not to handle it.
      if (!callee->hasBody(callee) || context.log.is_standard(callee->getLocation())) return false;
      return answer_once(context.reads_last_error, *callee,
                         [&] { return statement_reads_last_error(context, callee->getBody()); });
    });
  });
}

/// Calls `take` with what runs after `at`, in order, until it returns false or the order is no longer certain.
void for_each_following(const visit& at, const ASTContext& ast, llvm::function_ref<bool(const Stmt&)> take) {
  const Stmt* done = &at.statement;
  bool breaking = false;
  for (size_t i = at.path.size(); i-- > 0; done = at.path[i]) {
    const Stmt* parent = at.path[i];
    const bool is_loop = isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(parent);
    if (breaking) {
      breaking = !is_loop && !isa<SwitchStmt>(parent);
    } else if (const auto* comma = dyn_cast<BinaryOperator>(parent); comma && comma->isCommaOp()) {
      if (comma->getLHS() == done && !take(*comma->getRHS())) return;
    } else if (const auto* block = dyn_cast<CompoundStmt>(parent)) {
      const auto* next = std::next(llvm::find(block->body(), done));
      for (; next != block->body_end() && !breaking; ++next) {
        breaking = isa<BreakStmt>(*next);
        if (!breaking && !isa<NullStmt>(*next) && !take(**next)) return;
      }
    } else if (isa<ReturnStmt>(parent) || (is_loop && !is_run_once(*parent, ast))) {
      return;
    }
  }
}

/// The function that the statement calls, if it is one of the CUDA runtime's that returns a code. Otherwise it has no name.
callee_name runtime_callee(scan_context& context, const visit& at) {
  const auto* call = dyn_cast<CallExpr>(&at.statement);
  if (!call || isa<CUDAKernelCallExpr>(call) || !at.is_users_code || !at.sides.host) return {};
  const callee_name callee = global_callee(*call);
  if (!callee.name.starts_with("cuda")) return {};
  context.accounted.insert(callee.location);
  const FunctionDecl* function = call->getDirectCallee();
  // A dependent call is seen in its instantiations.
  if (!function || !context.log.is_standard(function->getFirstDecl()->getLocation())) return {};
  if (name_of(function->getReturnType()->getAsEnumDecl()) != "cudaError") return {};
  return {public_name(callee.name), callee.location};
}

void add_call(scan_context& context, const visit& at, const callee_name& callee, site_details details, unsigned flags,
              bool is_optional) {
  if (flags & detail::result_discarded && is_handled_next(context, at, callee.location)) flags |= detail::handled_next;
  const SourceRange range = at.statement.getSourceRange();
  site_fact* site = context.site_at(std::move(details), {callee.location, range, range}, at);
  if (!site) return;
  const bool is_first_visit = site->text.empty();
  site->is_optional = is_optional && (is_first_visit || site->is_optional);
  site->text = callee.name;
  site->flags |= flags;
}

} // namespace

bool is_handled_next(scan_context& context, const visit& at, SourceLocation mark) {
  const SourceManager& sources = context.ast.getSourceManager();
  const auto in_launching_macro = [&](SourceLocation location) {
    return mark.isMacroID() && location.isMacroID() &&
           sources.getExpansionLoc(location) == sources.getExpansionLoc(mark);
  };
  const auto is_unseen_call = [&](const Stmt& statement) {
    const auto* call = dyn_cast<CallExpr>(&statement);
    if (!call || isa<CUDAKernelCallExpr>(call) || call->isTypeDependent()) return false;
    // Code that is merely passed to the macro, such as a lambda with a launch in it, is not the macro's doing.
    if (context.macro_name_of(call->getRParenLoc()) == sources.getSpellingLoc(call->getRParenLoc())) return false;
    const FunctionDecl* callee = call->getDirectCallee();
    return !callee || (!callee->hasBody() && !context.log.is_standard(callee->getLocation()));
  };
  bool handled = false, is_first = true;
  for_each_following(at, context.ast, [&](const Stmt& next) {
    const bool in_macro = in_launching_macro(next.getBeginLoc());
    if (is_first) handled = statement_reads_last_error(context, &next);
    handled = handled || (in_macro && any_in(&next, is_unseen_call));
    is_first = false;
    return in_macro && !handled;
  });
  return handled;
}

void find_launch_call_site(scan_context& context, const visit& at) {
  const callee_name callee = runtime_callee(context, at);
  if (role_of_source_name(callee.name) == call_role::launch)
    add_call(context, at, callee, launch_call_facts{}, fate_of_result(at), /*is_optional=*/false);
}

void find_call_site(scan_context& context, const visit& at) {
  const callee_name callee = runtime_callee(context, at);
  const StringRef name = callee.name;
  const call_role role = role_of_source_name(name);
  // Programs call cudaGetDeviceCount to learn whether there is a GPU at all, so its failure is an answer.
  if (name.empty() || role == call_role::launch || name == "cudaGetDeviceCount") return;
  const unsigned fate = fate_of_result(at);
  // The runtime must tell the program's own reads of the last error from Thrust's and CUB's, and must know that a read
  // which is thrown away has told the program nothing. No error of the read itself is ever raised.
  unsigned flags = role == call_role::last_error && fate ? detail::result_voided : fate;
  if (role == call_role::wait || role == call_role::last_error) flags |= detail::call_waits;
  // A failed index check says where its allocation was made.
  const bool allocates = context.request.options.bounds && (name.starts_with("cudaMalloc") || name == "cudaHostAlloc");
  if (role == call_role::other && !allocates && fate != detail::result_discarded) return;
  // Where such a call cannot be edited, its shim still gives the program the code that it is about to look at.
  const bool is_optional = role == call_role::last_error
                               ? !fate
                               : role == call_role::wait && fate != detail::result_discarded && !is_meant_to_wait(name);
  if (releases(name)) flags |= detail::call_releases;
  add_call(context, at, callee, call_facts{}, flags, is_optional);
}

} // namespace culprit::tool
