#include "tool/scan/device_calls.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/Lex/Lexer.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// The same in every unit that declares the function.
std::string symbol_of(const FunctionDecl& function) {
  std::string name;
  llvm::raw_string_ostream out(name);
  function.getNameForDiagnostic(out, function.getASTContext().getPrintingPolicy(), /*Qualified=*/true);
  for (const ParmVarDecl* parameter : function.parameters())
    out << ", " << parameter->getType().getCanonicalType().getUnqualifiedType();
  return name;
}

/// Whether another unit may call this unit's code for it.
bool is_exported(const FunctionDecl& function) {
  return function.hasBody() && function.isExternallyVisible() && !function.hasAttr<CUDAGlobalAttr>() &&
         !function.isInlined() && function.getTemplateSpecializationKind() != TSK_ImplicitInstantiation;
}

/// The object of a member function, and then the arguments.
SmallVector<const Expr*> operands_of(const CallExpr& call) {
  SmallVector<const Expr*> operands(call.arguments());
  if (const auto* member = dyn_cast<CXXMemberCallExpr>(&call))
    operands.insert(operands.begin(), member->getImplicitObjectArgument());
  return operands;
}

bool is_arrow(const Expr& expression) {
  const auto* operation = dyn_cast<CXXOperatorCallExpr>(&expression);
  return operation && operation->getOperator() == OO_Arrow;
}

class call_lister {
public:
  call_lister(scan_context& context, call_graph& graph)
      : context_(context), graph_(graph), functions_(context.facts.functions), calls_(graph.device_calls) {}

  void run() {
    name_functions();
    add_calls_without_text();
    find_leading_functions();
    llvm::erase_if(calls_, [&](const device_call& call) { return !leads_[call.callee] || is_constant(call); });
    for (const device_call& call : calls_) leading_statements_.insert(call.statement);
    if (context_.request.options.callers) find_notes();
    for (const device_call& call : calls_) add_fact(call);
  }

private:
  void name_functions() {
    for (const auto& [declaration, node] : graph_.nodes()) {
      function_fact& fact = functions_[node];
      if (!fact.on_device) continue;
      const FunctionDecl* pattern = declaration->getTemplateInstantiationPattern();
      const FunctionDecl* text = pattern ? pattern : declaration;
      if (const FunctionDecl* definition = text->getDefinition()) text = definition;
      texts_[node] = text->getLocation();
      const FunctionDecl* definition = declaration->getDefinition();
      if (fact.is_defined_elsewhere || (context_.request.relocatable && definition && is_exported(*definition)))
        fact.symbol = symbol_of(*declaration);
    }
  }

  int add_symbol(const char* symbol) {
    const int node = graph_.new_node();
    functions_[node].on_device = true;
    functions_[node].symbol = symbol;
    return node;
  }

  void add_calls_without_text() {
    llvm::DenseSet<std::pair<int, int>> written;
    for (const device_call& call : calls_) written.insert({call.caller, call.callee});
    pointer_ = add_symbol("any function whose address is taken");
    const int unknown = add_symbol("code that was not seen");
    functions_[unknown].is_defined_elsewhere = true;
    for (device_call& call : calls_)
      if (call.callee == device_call::virtual_callee) call.callee = pointer_;
    for (int node = 0; node < pointer_; ++node) {
      const function_fact& function = functions_[node];
      if (!function.on_device) continue;
      for (const int callee : function.callees)
        if (written.insert({node, callee}).second) calls_.push_back({node, callee});
      for (const auto& [parameter, target] : function.functions_passed) calls_.push_back({parameter, target});
      if (function.called_indirectly) calls_.push_back({pointer_, node});
      if (function.calls_indirectly && !texts_.contains(node)) calls_.push_back({node, pointer_});
      if (function.is_lost || function.is_uninstantiated || function.launches_children)
        calls_.push_back({node, unknown});
    }
  }

  /// A template's instantiations share its text, and so the notes that it stores. So if one of them leads to a site, all count.
  void find_leading_functions() {
    std::vector<std::vector<int>> callers(functions_.size());
    for (const device_call& call : calls_) callers[call.callee].push_back(call.caller);
    llvm::DenseMap<SourceLocation, std::vector<int>> instantiations;
    for (const auto& [node, text] : texts_) instantiations[text].push_back(node);

    std::vector<int> pending{pointer_};
    for (const site_fact& site : context_.facts.sites)
      if (lets_thread_leave(site)) llvm::append_range(pending, site.functions);
    for (const auto& [node, function] : llvm::enumerate(functions_))
      if (function.is_defined_elsewhere) pending.push_back(static_cast<int>(node));
    leads_.resize(functions_.size());
    while (!pending.empty()) {
      const int node = pending.back();
      pending.pop_back();
      if (leads_[node] || !functions_[node].on_device) continue;
      leads_[node] = true;
      llvm::append_range(pending, callers[node]);
      if (!texts_.contains(node)) continue;
      functions_[node].identity = context_.log.position_of(texts_[node]).key();
      llvm::append_range(pending, std::exchange(instantiations[texts_[node]], {}));
    }
  }

  /// Such a call cannot fail. With a note, nvcc might no longer take it for a constant.
  bool is_constant(const device_call& call) const {
    const auto* written = dyn_cast_or_null<CallExpr>(call.statement);
    const FunctionDecl* callee = written ? written->getDirectCallee() : nullptr;
    return callee && callee->isConstexpr() && !written->isInstantiationDependent() &&
           written->isCXX11ConstantExpr(context_.ast);
  }

  size_t count_leading_calls(const Expr& expression) const {
    size_t count = 0;
    walk(&expression, [&](const Stmt& part, statement_path) { count += leading_statements_.contains(&part); });
    return count;
  }

  /// Whether `written`, which is the text of `operand`, can go through a function that forwards it.
  bool can_forward(const Expr& operand, const Expr& written) const {
    const bool has_text = !isa<CXXDefaultArgExpr, InitListExpr, CXXStdInitializerListExpr>(written) &&
                          (!isa<CXXConstructExpr>(written) || isa<CXXTemporaryObjectExpr>(written)) &&
                          !is_arrow(written);
    return has_text && written.isOrdinaryOrBitFieldObject() && !written.refersToBitField() &&
           (written.isGLValue() || operand.isGLValue() || written.getType().isTriviallyCopyableType(context_.ast));
  }

  /// Such a call is a site, and is wrapped as one.
  bool fails_at_once(const CallExpr& call) const {
    const auto site = context_.site_statements.find(&call);
    return site != context_.site_statements.end() &&
           !std::holds_alternative<bounds_facts>(context_.facts.sites[site->second].details);
  }

  /// What the instantiations of one call's text allow.
  struct note_text {
    bool is_possible = true;
    /// By operand.
    std::map<size_t, SourceRange> leading_operands;
    std::set<size_t> fixed_operands;
  };

  void find_notes() {
    for (const device_call& call : calls_) {
      const auto* written = dyn_cast_or_null<CallExpr>(call.statement);
      if (!written) continue;
      note_text& note = notes_[{call.statement->getBeginLoc(), call.statement->getEndLoc()}];
      const FunctionDecl* callee = written->getDirectCallee();
      // nvcc does not see through a comma that a call never returns.
      note.is_possible &= call.has_own_text && callee && !callee->isNoReturn() && !isa<CXXConversionDecl>(callee) &&
                          !isa<UserDefinedLiteral>(written) && !is_arrow(*written) && !fails_at_once(*written);
      for (const auto& [index, operand] : llvm::enumerate(operands_of(*written))) {
        if (!operand) continue;
        const Expr& text = *operand->IgnoreUnlessSpelledInSource();
        const size_t count = count_leading_calls(*operand);
        if (count) note.leading_operands[index] = text.getSourceRange();
        if (count != count_leading_calls(text) || !can_forward(*operand, text)) note.fixed_operands.insert(index);
      }
    }
  }

  /// Empty unless the call and each of its leading operands can be edited.
  std::vector<anchor> note_anchors(const Stmt& call) {
    const auto found = notes_.find({call.getBeginLoc(), call.getEndLoc()});
    if (found == notes_.end() || !found->second.is_possible || !isa<CallExpr>(call)) return {};
    SmallVector<SourceRange> ranges{call.getSourceRange()};
    for (const auto& [index, range] : found->second.leading_operands) {
      if (found->second.fixed_operands.contains(index)) return {};
      ranges.push_back(range);
    }
    std::vector<anchor> anchors;
    for (const SourceRange range : ranges) {
      std::optional<anchor> text = llvm::expectedToOptional(context_.anchor_of(range));
      if (!text || context_.log.is_exempt(range.getBegin())) return {};
      // An edit of an argument that a macro repeats would store the note where the call is not made.
      if (!anchors.empty() && text->shared_arguments != anchors.front().shared_arguments) return {};
      anchors.push_back(std::move(*text));
    }
    return anchors;
  }

  /// In a chain such as `a.f().g()[i]`, each call is at its own name or bracket.
  SourceLocation location_of(const Stmt& call) const {
    const auto* operation = dyn_cast<CXXOperatorCallExpr>(&call);
    if (operation && (operation->getOperator() == OO_Subscript || operation->getOperator() == OO_Call))
      if (const SourceLocation object = operation->getArg(0)->getEndLoc(); object.isFileID())
        if (const auto bracket =
                Lexer::findNextToken(object, context_.ast.getSourceManager(), context_.ast.getLangOpts()))
          return bracket->getLocation();
    return isa<Expr>(call) ? cast<Expr>(call).getExprLoc() : call.getBeginLoc();
  }

  void add_fact(const device_call& call) {
    call_fact fact{call.caller, call.callee};
    // The parse has other headers for the C++ library than nvcc has, so their lines could mislead.
    if (call.statement && !(call.function && context_.log.is_standard(call.function->getLocation()))) {
      fact.where = context_.log.position_of(location_of(*call.statement));
      fact.function = display_name(call.function);
      fact.note_texts = note_anchors(*call.statement);
    }
    context_.facts.calls.push_back(std::move(fact));
  }

  scan_context& context_;
  call_graph& graph_;
  std::vector<function_fact>& functions_;
  std::vector<device_call> calls_;
  /// The node that every call through a pointer goes to.
  int pointer_ = 0;
  /// By node: where its definition, or its template's, is written.
  llvm::DenseMap<int, SourceLocation> texts_;
  /// By node: whether it may reach a site, or code that this unit does not show.
  std::vector<bool> leads_;
  llvm::DenseSet<const Stmt*> leading_statements_;
  /// By the first and last tokens of the call.
  std::map<std::pair<SourceLocation, SourceLocation>, note_text> notes_;
};

} // namespace

void list_device_calls(scan_context& context, call_graph& graph) { call_lister(context, graph).run(); }

} // namespace culprit::tool
