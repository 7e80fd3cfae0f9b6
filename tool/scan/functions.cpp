// Goes through the unit's functions: hands each statement to the call graph and to the finders of sites.
#include "tool/scan/call_graph.h"
#include "tool/scan/device_calls.h"
#include "tool/scan/meetings.h"
#include "tool/scan/reach.h"
#include "tool/scan/survivors.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/DeclTemplate.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// See function_fact::forbids_throw.
std::string forbids_throw(const FunctionDecl& function) {
  if (isa<CXXDestructorDecl>(function)) return "the destructor " + display_name(&function);
  if (function.isExternC() && !function.isMain()) return "the extern \"C\" function " + display_name(&function);
  const auto* type = function.getType()->getAs<FunctionProtoType>();
  const bool is_noexcept = type && !isUnresolvedExceptionSpec(type->getExceptionSpecType()) && type->isNothrow();
  return is_noexcept || function.hasAttr<NoThrowAttr>() ? "the noexcept function " + display_name(&function) : "";
}

/// Whether its template has a body, which Clang did not instantiate for it.
bool is_uninstantiated(const FunctionDecl& function) {
  const FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  return !function.hasBody() && pattern && pattern->hasBody() &&
         function.getTemplateSpecializationKind() != TSK_ExplicitInstantiationDeclaration;
}

bool is_kernel(const FunctionDecl& function) { return function.hasAttr<CUDAGlobalAttr>(); }

/// The parse defines `__block_size__` as this annotation.
bool has_own_block_size(const FunctionDecl& kernel) {
  return llvm::any_of(kernel.getMostRecentDecl()->specific_attrs<AnnotateAttr>(),
                      [](const AnnotateAttr* mark) { return mark->getAnnotation() == "culprit_block_size"; });
}

void run_finders(scan_context& context, const visit& at) {
#define CULPRIT_SITE_KIND(name, ...) find_##name##_site(context, at);
#include "culprit/detail/kinds.def"
#undef CULPRIT_SITE_KIND
}

class function_scanner {
public:
  explicit function_scanner(scan_context& context)
      : context_(context), facts_(context.facts), graph_(context), lost_(context) {}

  void add(const Decl& declaration) {
    if (declaration.isInvalidDecl() && is_users(declaration)) lost_.note_declaration(declaration);
    if (const auto* function = dyn_cast<FunctionDecl>(&declaration)) {
      context_.accounted.insert(function->getLocation());
      // A library's function matters if it is called, or if it is an instantiation that might call the user's code.
      const bool is_defined = function->doesThisDeclarationHaveABody() || function->isInvalidDecl();
      if (is_defined && (is_users(*function) || function->isTemplateInstantiation())) graph_.node_of(*function);
      return;
    }
    if (!is_users(declaration)) return;
    if (const auto* pattern = dyn_cast<TemplateDecl>(&declaration); pattern && pattern->getTemplatedDecl())
      return add(*pattern->getTemplatedDecl());
    if (const auto* befriended = dyn_cast<FriendDecl>(&declaration); befriended && befriended->getFriendDecl())
      return add(*befriended->getFriendDecl());
    if (const auto* variable = dyn_cast<VarDecl>(&declaration); variable && !variable->isLocalVarDecl())
      initializers_.push_back(variable->getInit());
    if (const auto* field = dyn_cast<FieldDecl>(&declaration)) initializers_.push_back(field->getInClassInitializer());
    if (isa<NamespaceDecl, LinkageSpecDecl, RecordDecl>(declaration))
      for (const Decl* member : cast<DeclContext>(declaration).noload_decls()) add(*member);
  }

  void run() {
    if (context_.request.options.bounds)
      for (size_t i = 0; i < graph_.unscanned.size(); ++i) {
        const FunctionDecl& function = *graph_.unscanned[i];
        find_addressed_accessors(function);
        if (sides_of(&function).device) context_.local_pointers.add_function(function);
      }
    while (!initializers_.empty() || !graph_.unscanned.empty()) {
      if (graph_.unscanned.empty()) {
        const Stmt* initializer = initializers_.pop_back_val();
        scan_code(initializer, nullptr, graph_.new_node());
      } else {
        const FunctionDecl* function = graph_.unscanned.front();
        graph_.unscanned.pop_front();
        scan_function(*function);
      }
    }
    graph_.finish();
    context_.origins.finish(context_);
    context_.products.finish(context_);
    for (const auto& [function, index] : kernels_)
      facts_.kernels[index].launched_on_device = graph_.child_kernels.contains(function);
    cross_check(context_, bodies_);
    if (facts_.architecture == 0 || context_.request.language == dialect::opencl) return;
    if (const std::optional<parse_error> error = lost_.lost_kernel(bodies_))
      facts_.lost_kernel = context_.line_of(error->location);
    find_lost_instantiations();
    follow_survivors();
    list_device_calls(context_, graph_);
  }

private:
  bool is_users(const Decl& declaration) const { return context_.log.file_of(declaration.getLocation()) >= 0; }

  void find_lost_instantiations() {
    llvm::StringSet<> names;
    for (const FunctionDecl* function : bodies_) lost_.add_names_if_lost(*function, names);
    for (kernel_fact& kernel : facts_.kernels)
      kernel.may_have_lost_instantiations = kernel.is_pattern && names.contains(kernel.unqualified_name);
  }

  /// Of each kernel that a thread may leave, asks what its other threads would then do.
  void follow_survivors() {
    const std::vector<kernel_reach> reach = reach_of_kernels(facts_);
    for (const auto& [function, index] : kernels_) {
      kernel_fact& kernel = facts_.kernels[index];
      const bool can_fail =
          llvm::any_of(reach[index].sites, [&](size_t site) { return lets_thread_leave(facts_.sites[site]); });
      if (!kernel.is_pattern && can_fail && reach[index].has_meeting && reach[index].hazard.empty())
        plan_for_survivors(context_, *function, kernel);
    }
  }

  /// Why the unit does not show all that a device function does, if it does not.
  void record_unseen_code(const FunctionDecl& function, int node) {
    function_fact& fact = facts_.functions[node];
    const bool is_standard = context_.log.is_standard(function.getLocation());
    if (const std::optional<parse_error> error = lost_.error_in(function)) {
      fact.is_lost = is_users(function) || !function.hasBody();
      fact.hazard = "Clang could not parse " + display_name(&function) + " at " + context_.line_of(error->location) +
                    ": " + error->message;
      if (is_users(function) && context_.request.options.checks_expressions())
        report_lost_sites(function, node, *error);
    } else if (function.hasBody() || function.isDefaulted() || function.getBuiltinID() || function.isPureVirtual() ||
               is_kernel(function) || is_standard || !sides_of(&function).device) {
      return;
    } else if (is_uninstantiated(function)) {
      fact.is_uninstantiated = true;
      fact.hazard = "it calls " + display_name(&function) + ", which Clang did not instantiate";
    } else {
      fact.is_defined_elsewhere = true;
      fact.hazard = "it calls " + display_name(&function) + ", which is defined in another unit";
    }
  }

  /// Unlike an assert, an access or an operation has no token by which cross_check() could miss it.
  void report_lost_sites(const FunctionDecl& function, int node, const parse_error& error) {
    if (facts_.architecture == 0 || context_.log.is_exempt(error.location)) return;
    site_fact site;
    const rewrite_options& options = context_.request.options;
    if (options.bounds)
      site.details = bounds_facts{.wanted = {bounds_check::in_allocation}};
    else if (options.overflow)
      site.details.emplace<integer_facts>().may_be_undefined = true;
    else
      site.details.emplace<float_facts>().is_wanted = true;
    site.where = context_.log.position_of(error.location);
    site.source_line = context_.log.line_at(error.location);
    site.function = display_name(&function);
    site.functions = {node};
    site.only_if_reached = !is_kernel(function) && !context_.request.relocatable;
    site.refusal = "Clang could not parse the code around it: " + error.message;
    facts_.sites.push_back(std::move(site));
  }

  /// For --bounds: finds each `&accessor(i)`, where `i` may rightly be one past the end.
  void find_addressed_accessors(const FunctionDecl& function) {
    walk(function.getBody(), [&](const Stmt& statement, statement_path) {
      const auto* address = dyn_cast<UnaryOperator>(&statement);
      if (!address || address->getOpcode() != UO_AddrOf) return;
      const Expr* operand = address->getSubExpr()->IgnoreParenImpCasts();
      while (const auto* member = dyn_cast<MemberExpr>(operand)) operand = member->getBase()->IgnoreParenImpCasts();
      if (const auto* call = dyn_cast<CallExpr>(operand)) add_addressed_accessor(call->getDirectCallee());
    });
  }

  /// An accessor may return what another accessor returns.
  void add_addressed_accessor(const FunctionDecl* accessor) {
    if (!accessor || !context_.address_of_result_taken.insert(accessor->getCanonicalDecl()).second) return;
    walk(accessor->getBody(), [&](const Stmt& statement, statement_path) {
      if (const auto* call = dyn_cast<CallExpr>(&statement); call && call->isGLValue())
        add_addressed_accessor(call->getDirectCallee());
    });
  }

  void scan_function(const FunctionDecl& function) {
    const int node = graph_.node_of(function);
    const execution_sides sides = sides_of(&function);
    function_fact& fact = facts_.functions[node];
    if (sides.host) fact.forbids_throw = forbids_throw(function);
    fact.on_device = sides.device || sides.perhaps_device;
    if (is_users(function)) bodies_.push_back(&function);
    if (fact.on_device && context_.request.language != dialect::opencl) record_unseen_code(function, node);
    if (const auto* method = dyn_cast<CXXMethodDecl>(&function)) graph_.link_method(*method, node);
    if (is_kernel(function) && (function.hasBody() || facts_.functions[node].is_lost)) add_kernel(function, node);
    // The toolkit's memcpy_async has a branch for every kind of barrier, so it would always count as a hazard. A barrier that
    // the kernel really uses is found where the kernel waits for it.
    if (name_of(&function) == "memcpy_async" && context_.log.is_standard(function.getLocation())) return;
    if (context_.request.options.bounds && facts_.architecture && sides.device && is_users(function)) {
      context_.origins.follow_pointers(function, facts_.functions[node].is_lost);
      find_early_lookups(context_, function);
    }
    if (context_.request.options.checks_arithmetic() && facts_.architecture && is_users(function)) {
      context_.variables.start_function(function);
      context_.ranges.start_function(context_.ast, context_.variables);
    }
    for (const Stmt* code : code_of(function)) scan_code(code, &function, node);
    context_.float_order.finish_function(context_, function);
  }

  std::optional<anchor> editable_token(SourceLocation token) {
    if (context_.log.is_exempt(token)) return std::nullopt;
    return llvm::expectedToOptional(context_.anchor_of(token));
  }

  void add_kernel(const FunctionDecl& function, int node) {
    kernel_fact kernel;
    kernel.function = node;
    kernel.where = context_.log.position_of(function.getLocation());
    kernel.name = display_name(&function);
    kernel.unqualified_name = name_of(&function);
    kernel.is_users = is_users(function);
    kernel.is_pattern = function.isDependentContext();
    kernel.has_own_block_size = has_own_block_size(function);
    // An instantiation that Clang rejected has no body, and is marked in its template's.
    const FunctionDecl* pattern = function.getTemplateInstantiationPattern();
    const Stmt* written = function.hasBody() || !pattern ? function.getBody() : pattern->getBody();
    if (const auto* body = dyn_cast_or_null<CompoundStmt>(written); body && kernel.is_users) {
      kernel.brace = editable_token(body->getLBracLoc());
      if (context_.request.options.checks_expressions() && !function.hasAttr<CUDALaunchBoundsAttr>())
        kernel.return_type = editable_token(function.getTypeSpecStartLoc());
    }
    for (unsigned i = 0; function.isExternC() && i < function.getNumParams() && i < 64; ++i)
      if (function.getParamDecl(i)->getType()->isObjectPointerType())
        kernel.pointer_parameters |= std::uint64_t{1} << i;
    kernels_.emplace_back(function.getCanonicalDecl(), facts_.kernels.size());
    facts_.kernels.push_back(std::move(kernel));
  }

  void scan_code(const Stmt* code, const FunctionDecl* function, int node) {
    const execution_sides sides = sides_of(function);
    const bool on_device = sides.device || sides.perhaps_device;
    const bool is_device_pass = facts_.architecture != 0;
    const bool is_users_code = !function || is_users(*function);
    const bool may_have_sites = is_users_code || !context_.log.is_standard(function->getLocation());
    const bool may_run_on_device = on_device && is_device_pass && context_.request.language != dialect::opencl;
    // An exception must not leave an OpenMP region, so the statements of one go to a node of its own.
    int region = -1;
    size_t region_depth = 0;
    walk(code, [&](const Stmt& statement, statement_path path) {
      if (region >= 0 && path.size() <= region_depth) region = -1;
      if (region < 0 && !on_device && context_.log.parallel_statements.contains(statement.getBeginLoc())) {
        region = graph_.new_node();
        region_depth = path.size();
        facts_.functions[region].forbids_throw = "an OpenMP region";
      }
      const visit at{statement, path, function, sides, region < 0 ? node : region, is_users_code, may_run_on_device};
      graph_.link(at);
      add_local_declarations(statement);
      if (on_device && is_device_pass && function) record_hazard(at, may_have_sites);
      if (on_device && is_users_code && is_open_loop(statement, context_.ast))
        facts_.functions[node].has_open_loop = true;
      if (may_run_on_device) record_meeting(context_, at);
      if (may_have_sites) run_finders(context_, at);
      if (context_.request.options.checks_expressions()) context_.products.visit_sum(context_, at);
    });
  }

  void record_hazard(const visit& at, bool is_outside_toolkit) {
    const bool may_poll = context_.request.options.bounds && at.is_users_code &&
                          isa<ForStmt, WhileStmt, DoStmt, CompoundStmt>(at.statement);
    if (!facts_.functions[at.node].hazard.empty() && !may_poll) return;
    const std::string hazard = hazard_of(context_, at.statement);
    function_fact& fact = facts_.functions[at.node];
    const SourceLocation where = at.statement.getBeginLoc();
    fact.polls |= may_poll && !hazard.empty();
    if (!hazard.empty() && fact.hazard.empty())
      fact.hazard = is_outside_toolkit ? hazard + " at " + context_.line_of(where) : hazard;
  }

  /// A local class's functions are scanned whether or not anything calls them.
  void add_local_declarations(const Stmt& statement) {
    if (const auto* declarations = dyn_cast<DeclStmt>(&statement))
      for (const Decl* declaration : declarations->decls())
        if (isa<RecordDecl, FunctionDecl>(declaration)) add(*declaration);
  }

  scan_context& context_;
  pass_facts& facts_;
  call_graph graph_;
  lost_code lost_;
  SmallVector<const Stmt*> initializers_;
  std::vector<const FunctionDecl*> bodies_;
  std::vector<std::pair<const FunctionDecl*, size_t>> kernels_;
};

} // namespace

void scan_declarations(scan_context& context, ArrayRef<const Decl*> declarations) {
  function_scanner scanner(context);
  for (const Decl* declaration : declarations) scanner.add(*declaration);
  scanner.run();
}

} // namespace culprit::tool
